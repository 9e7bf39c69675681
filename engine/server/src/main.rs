//! The engine as a process: start-up, signals and exit codes.

mod arguments;

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use arguments::Arguments;
use tidewell_engine::{Engine, Identity, serve, serve_metrics};
use tidewell_storage::SystemClock;
use tidewell_storage::disk::OsDisk;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// An engine whose parent was just killed may hold the lock for a moment more.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
const POISON_POLL: Duration = Duration::from_secs(1);

/// A supervisor tells the failures apart by their exit codes.
const FAILED: u8 = 1;
const PORT_IN_USE: u8 = 3;
const FOLDER_LOCKED: u8 = 4;
const METRICS_PORT_IN_USE: u8 = 5;

struct Failure(u8, String);

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(FAILED, error.to_string())
    }
}

struct Stderr;

impl log::Log for Stderr {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        let _ =
            writeln!(io::stderr(), "{}: {}", record.level().as_str().to_lowercase(), record.args());
    }

    fn flush(&self) {}
}

fn main() -> ExitCode {
    let _ = log::set_logger(&Stderr);
    log::set_max_level(log::LevelFilter::Info);
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(8).build();
    match runtime.map_err(Failure::from).and_then(|runtime| runtime.block_on(run())) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure(code, cause)) => {
            log::error!("{cause}");
            code.into()
        }
    }
}

async fn run() -> Result<(), Failure> {
    let arguments =
        Arguments::parse().map_err(|error| Failure(FAILED, format!("{error}; see --help")))?;
    // From here on a signal waits its turn, even if it comes during recovery or comes twice.
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    if arguments.exit_with_stdin {
        std::thread::spawn(exit_with_stdin);
    }
    // Every SSTable stays open. If the limit cannot rise, the open that meets it says so.
    let _ = rlimit::increase_nofile_limit(u64::MAX);

    let disk = OsDisk::lock(&arguments.data_dir, LOCK_PATIENCE).map_err(|error| match error {
        tidewell_storage::Error::Locked(_) => Failure(FOLDER_LOCKED, error.to_string()),
        _ => error.into(),
    })?;
    let listener = bind(&arguments.listen, PORT_IN_USE).await?;
    let metrics_listener = match &arguments.metrics_listen {
        Some(listen) => Some(bind(listen, METRICS_PORT_IN_USE).await?),
        None => None,
    };
    let address = listener.local_addr()?;
    let identity = Identity { address, datacenter: arguments.datacenter };
    let engine = Engine::open(Arc::new(disk), Arc::new(SystemClock), &arguments.options, identity)?;
    if let Some(listener) = metrics_listener {
        log::info!("serving http://{}/metrics", listener.local_addr()?);
        tokio::spawn(serve_metrics(listener, engine.clone()));
    }
    let _ = writeln!(io::stdout(), "engine ready {address}");

    tokio::select! {
        () = serve(listener, engine.clone()) => {}
        () = poisoned(&engine) => {}
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
    }
    let closed = engine.storage.close();
    Ok(engine.storage.poison().map_or(closed, Err)?)
}

async fn bind(listen: &str, code_if_in_use: u8) -> Result<TcpListener, Failure> {
    TcpListener::bind(listen).await.map_err(|error| match error.kind() {
        io::ErrorKind::AddrInUse => Failure(
            code_if_in_use,
            format!("{listen} is in use; stop what uses it, or use another port"),
        ),
        _ => Failure(FAILED, format!("cannot listen on {listen}: {error}")),
    })
}

/// After a failed sync only a restart, which reads what is really on disk, makes writes safe.
async fn poisoned(engine: &Engine) {
    while engine.storage.poison().is_none() {
        tokio::time::sleep(POISON_POLL).await;
    }
}

/// The parent holds the other end, so this is how the engine learns of its death. The log has
/// everything that was acknowledged, so there is no need to keep a successor waiting for a flush.
fn exit_with_stdin() {
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
    std::process::exit(0);
}
