//! Sockets: frames in, replies out in whatever order they become ready.
//!
//! Each connection has a budget that a request draws on until its reply is written. A client that
//! sends faster than the disk syncs, or does not read its replies, is simply not read from.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tidewell_protocol::frame::{EVENT_STREAM, HEADER_BYTES, Header};
use tidewell_protocol::request::Request;
use tidewell_protocol::response::{Response, SchemaChange};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader, BufWriter};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, broadcast, mpsc};
use tokio::task::JoinSet;

use crate::engine::Engine;
use crate::session::{Session, Work};

/// A write draws its size in KiB, so thousands of small ones can share a sync.
const BUDGET_KIB: usize = 8192;
/// A read's reply can be large, so only a few may be under way.
const READ_COST_KIB: usize = 256;
const BUFFER_BYTES: usize = 32 << 10;
/// A connection keeps its body buffer between requests, unless one made it larger than this.
const BODY_KEPT_BYTES: usize = 1 << 20;
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
const LINGER: Duration = Duration::from_secs(1);

type Outgoing = (Vec<u8>, Option<OwnedSemaphorePermit>);

#[derive(Clone)]
struct Outbox {
    frames: mpsc::UnboundedSender<Outgoing>,
    budget: Arc<Semaphore>,
}

impl Outbox {
    /// Waits for the budget, and returns the way to reply.
    async fn reserve(&self, stream: i16, cost_kib: usize) -> impl FnOnce(Response) + Send + use<> {
        let permit =
            self.budget.clone().acquire_many_owned(cost_kib.clamp(1, BUDGET_KIB) as u32).await.ok();
        let frames = self.frames.clone();
        move |response| drop(frames.send((response.encode(stream), permit)))
    }
}

/// Serves clients for ever; dropping the future closes their connections.
pub async fn serve(listener: TcpListener, engine: Arc<Engine>) {
    let mut connections = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((socket, _)) => drop(connections.spawn(converse(socket, engine.clone()))),
            Err(error) => {
                log::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
        while connections.try_join_next().is_some() {}
    }
}

async fn converse(socket: TcpStream, engine: Arc<Engine>) {
    let _open = engine.traffic.connection();
    let _ = socket.set_nodelay(true);
    let (incoming, outgoing) = socket.into_split();
    let (frames, queued) = mpsc::unbounded_channel();
    let outbox = Outbox { frames, budget: Arc::new(Semaphore::new(BUDGET_KIB)) };
    // An error on either side means that the client has gone, which is no news.
    let _ = tokio::join!(receive(incoming, engine, outbox), send(outgoing, queued));
}

async fn receive(socket: OwnedReadHalf, engine: Arc<Engine>, outbox: Outbox) -> io::Result<()> {
    let mut session = Session::new(engine.clone());
    session.address = socket.local_addr()?;
    let mut socket = BufReader::with_capacity(BUFFER_BYTES, socket);
    let (mut body, mut events) = (Vec::new(), JoinSet::new());
    loop {
        let mut header = [0; HEADER_BYTES];
        socket.read_exact(&mut header).await?;
        let header = Header::parse(header);
        if let Err(error) = header.check() {
            engine.traffic.count_error(&error);
            outbox.reserve(header.stream, 1).await(Response::Error(error));
            // Closing with bytes unread would reset the connection, and could lose the error.
            let _ =
                tokio::time::timeout(LINGER, tokio::io::copy(&mut socket, &mut tokio::io::sink()))
                    .await;
            return Ok(());
        }
        // The buffer grows as bytes come, not to whatever length a header claims.
        body.clear();
        body.shrink_to(BODY_KEPT_BYTES);
        while body.len() < header.length {
            let missing = header.length - body.len();
            body.reserve(missing.min(BODY_KEPT_BYTES));
            if (&mut socket).take(missing as u64).read_buf(&mut body).await? == 0 {
                return Ok(());
            }
        }

        let received = Instant::now();
        let work = Request::decode(&header, &body).and_then(|request| session.accept(request));
        let cost_kib = if matches!(work, Ok(Work::Write(..) | Work::Guarded(_))) {
            body.len() >> 10
        } else {
            READ_COST_KIB
        };
        if session.wants_schema_events && events.is_empty() {
            events.spawn(forward(engine.schema_events.subscribe(), outbox.clone()));
        }
        let reply = outbox.reserve(header.stream, cost_kib).await;
        let reply = engine.traffic.measured(&work, received, reply);
        session.perform(work, reply);
    }
}

async fn forward(mut changes: broadcast::Receiver<SchemaChange>, outbox: Outbox) {
    loop {
        match changes.recv().await {
            Ok(change) => outbox.reserve(EVENT_STREAM, 1).await(Response::SchemaEvent(change)),
            Err(broadcast::error::RecvError::Lagged(_)) => {}
            Err(broadcast::error::RecvError::Closed) => return,
        }
    }
}

async fn send(
    socket: OwnedWriteHalf,
    mut queued: mpsc::UnboundedReceiver<Outgoing>,
) -> io::Result<()> {
    let mut socket = BufWriter::with_capacity(BUFFER_BYTES, socket);
    while let Some((frame, _permit)) = queued.recv().await {
        socket.write_all(&frame).await?;
        if queued.is_empty() {
            socket.flush().await?;
        }
    }
    Ok(())
}
