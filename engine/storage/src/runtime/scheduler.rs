//! Runs the workers: each on a thread of its own, or, in a simulation, all on the caller's thread in
//! an order that a seed decides. The workers are the same code either way.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, TryRecvError};
use std::thread::JoinHandle;
use std::time::Duration;

use fastrand::Rng;
use parking_lot::Mutex;

use crate::error::{Error, Result};

/// How many turns the others may get where a simulation lets them in.
const INTERLEAVED_TURNS_MAX: usize = 8;
/// It leaves a thread a tenth of a core that others want too.
const BACKGROUND_NICENESS: i32 = 10;

/// A worker waits only for those of lower rank, so none waits for itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    Shard,
    Stocker,
    Flusher,
    Log,
    Compactor,
    Caller,
}

pub(super) trait Worker: Send + 'static {
    type Message: Send + 'static;
    const RANK: Rank;

    fn handle(
        &mut self,
        message: Self::Message,
        inbox: &Receiver<Self::Message>,
    ) -> ControlFlow<()>;

    /// How long it may go without a message before [`Self::tick`] is called.
    fn patience(&self) -> Duration {
        Duration::MAX
    }

    fn tick(&mut self) {}
}

/// Gives a worker a turn, or with `true` a tick. Returns whether it had anything to do.
type Turn = Arc<Mutex<dyn FnMut(bool) -> bool + Send>>;

struct Simulation {
    random: Rng,
    running: Rank,
    workers: Vec<(Rank, Turn)>,
}

pub(super) struct Scheduler {
    simulation: Option<Mutex<Simulation>>,
    threads: Mutex<Vec<(Rank, JoinHandle<()>)>>,
}

fn run<W: Worker>(mut worker: W, inbox: &Receiver<W::Message>) {
    // No ack waits for these two. Only Linux has a priority for each thread.
    if cfg!(target_os = "linux") && matches!(W::RANK, Rank::Compactor | Rank::Stocker) {
        let _ = rustix::process::nice(BACKGROUND_NICENESS);
    }
    loop {
        match inbox.recv_timeout(worker.patience()) {
            Ok(message) => {
                if worker.handle(message, inbox).is_break() {
                    return;
                }
            }
            Err(RecvTimeoutError::Timeout) => worker.tick(),
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

fn turns<W: Worker>(worker: W, inbox: Receiver<W::Message>) -> Turn {
    let mut living = Some((worker, inbox));
    Arc::new(Mutex::new(move |is_tick| {
        let Some((worker, inbox)) = &mut living else { return false };
        if is_tick {
            worker.tick();
            return true;
        }
        let Ok(message) = inbox.try_recv() else { return false };
        if worker.handle(message, inbox).is_break() {
            living = None;
        }
        true
    }))
}

impl Scheduler {
    pub fn new(seed: Option<u64>) -> Self {
        let simulation = seed.map(|seed| {
            let (random, running) = (Rng::with_seed(seed), Rank::Caller);
            Mutex::new(Simulation { random, running, workers: Vec::new() })
        });
        Self { simulation, threads: Mutex::default() }
    }

    pub fn start<W: Worker>(&self, worker: W, inbox: Receiver<W::Message>) -> Result<()> {
        if let Some(simulation) = &self.simulation {
            simulation.lock().workers.push((W::RANK, turns(worker, inbox)));
            return Ok(());
        }
        let name = format!("{:?}", W::RANK).to_lowercase();
        let thread =
            std::thread::Builder::new().name(name.clone()).spawn(move || run(worker, &inbox));
        let failed =
            |error| Error::Io { action: "start the thread", path: name, source: Arc::new(error) };
        self.threads.lock().push((W::RANK, thread.map_err(failed)?));
        Ok(())
    }

    /// Waits for the workers of some ranks, which have been told to end. A simulation just drops
    /// them, with whatever they had left to do.
    pub fn join(&self, ranks: impl Fn(Rank) -> bool) {
        let threads: Vec<_> =
            self.threads.lock().extract_if(.., |(rank, _)| ranks(*rank)).collect();
        threads.into_iter().for_each(|(_, thread)| drop(thread.join()));
        if let Some(simulation) = &self.simulation {
            simulation.lock().workers.retain(|(rank, _)| !ranks(*rank));
        }
    }

    /// Goes through the workers that may run now, in random order, until `visit` returns true.
    fn any(&self, visit: impl Fn(&mut dyn FnMut(bool) -> bool) -> bool) -> bool {
        let Some(simulation) = &self.simulation else { return false };
        let (waiting, mut workers) = {
            let simulation = simulation.lock();
            (simulation.running, simulation.workers.clone())
        };
        workers.retain(|(rank, _)| *rank < waiting);
        simulation.lock().random.shuffle(&mut workers);
        let found = workers.iter().any(|(rank, turn)| {
            simulation.lock().running = *rank;
            visit(&mut *turn.lock())
        });
        simulation.lock().running = waiting;
        found
    }

    /// In a simulation, lets the others work until the caller need not block for them.
    pub fn run_until(&self, mut is_ready: impl FnMut() -> bool) {
        while self.simulation.is_some() && !is_ready() {
            assert!(self.any(|turn| turn(false)), "a worker waits for work that nobody has");
        }
    }

    /// The next message, or `None` once all senders have gone.
    pub fn receive<T>(&self, receiver: &Receiver<T>) -> Option<T> {
        let mut outcome = Err(TryRecvError::Empty);
        self.run_until(|| {
            outcome = receiver.try_recv();
            !matches!(outcome, Err(TryRecvError::Empty))
        });
        outcome.ok().or_else(|| receiver.recv().ok())
    }

    /// In a simulation, lets the others get ahead a little, as threads might.
    pub fn interleave(&self) {
        let Some(simulation) = &self.simulation else { return };
        let count = simulation.lock().random.usize(..INTERLEAVED_TURNS_MAX);
        for _ in 0..count {
            self.any(|turn| turn(false));
        }
    }

    /// In a simulation, acts as if every worker's patience had run out, and lets them all finish.
    pub fn tick(&self) {
        self.any(|turn| {
            turn(true);
            false
        });
        while self.any(|turn| turn(false)) {}
    }
}
