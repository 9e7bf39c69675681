//! The worker that writes frozen memtables out, and frees the log behind them.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, Sender};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::scheduler::{Rank, Scheduler, Worker};
use super::{Completion, Drafts, Shared, compactor};
use crate::error::{Error, Result};
use crate::flush::write_generation;
use crate::log::Spares;
use crate::memtable::Generation;
use crate::version::Edit;

const RETRY_PAUSE: Duration = Duration::from_secs(1);

pub(super) enum Flush {
    /// Each shard sends its part of one generation.
    Write { generations: Receiver<Arc<Generation>>, replay_from: u64 },
    /// Tells how the flushes before it went. Unless the log has gone on since so many commits, it
    /// gives back the disk that spare segments hold.
    Report { done: Completion, commits: u64 },
}

#[derive(Default)]
enum State {
    #[default]
    Idle,
    Busy,
    /// It is being tried again; meanwhile writes that need the room are refused.
    Failing(Error),
}

#[derive(Default)]
pub(super) struct FlushState {
    state: Mutex<State>,
    changed: Condvar,
}

impl FlushState {
    fn set(&self, state: State) {
        *self.state.lock() = state;
        self.changed.notify_all();
    }

    pub fn begin(&self) {
        self.set(State::Busy);
    }

    pub fn is_idle(&self) -> bool {
        matches!(*self.state.lock(), State::Idle)
    }

    pub fn failure(&self) -> Option<Error> {
        if let State::Failing(error) = &*self.state.lock() { Some(error.clone()) } else { None }
    }

    pub fn wait_idle(&self, scheduler: &Scheduler) -> Result<()> {
        scheduler.run_until(|| !matches!(*self.state.lock(), State::Busy));
        let mut state = self.state.lock();
        loop {
            match &*state {
                State::Idle => return Ok(()),
                State::Busy => self.changed.wait(&mut state),
                State::Failing(error) => return Err(error.clone()),
            }
        }
    }
}

pub(super) struct Frozen {
    generations: Vec<Arc<Generation>>,
    replay_from: u64,
}

pub(super) struct Flusher {
    pub shared: Arc<Shared>,
    pub state: Arc<FlushState>,
    pub spares: Arc<Spares>,
    pub compactors: Vec<Sender<compactor::Request>>,
    /// What has yet to be written.
    pub frozen: Option<Frozen>,
}

impl Worker for Flusher {
    type Message = Flush;
    const RANK: Rank = Rank::Flusher;

    fn handle(&mut self, flush: Flush, _: &Receiver<Flush>) -> ControlFlow<()> {
        match flush {
            Flush::Write { generations, replay_from } => {
                let parts = std::iter::from_fn(|| self.shared.scheduler.receive(&generations));
                let generations = parts.take(self.shared.shards.len()).collect();
                let unwritten = self.frozen.replace(Frozen { generations, replay_from });
                assert!(unwritten.is_none(), "nothing freezes while a flush is failing");
                self.tick();
            }
            Flush::Report { done, commits } => {
                self.tick();
                if self.shared.counters.commits.get() == commits {
                    self.spares.retire(0..0, 1);
                }
                done(self.state.failure().map_or(Ok(()), Err));
            }
        }
        ControlFlow::Continue(())
    }

    fn patience(&self) -> Duration {
        if self.frozen.is_some() { RETRY_PAUSE } else { Duration::MAX }
    }

    /// Each attempt makes new files, so no sync that failed is ever tried again.
    fn tick(&mut self) {
        let Some(Frozen { generations, replay_from }) = &self.frozen else { return };
        let shared = &*self.shared;
        let flushed = shared.version().replay_from..*replay_from;
        if let Err(error) = shared.space.with_last_room(|| flush(shared, generations, flushed.end))
        {
            if self.state.failure().is_none() {
                log::error!("cannot flush, and will keep trying: {error}");
            }
            return self.state.set(State::Failing(error));
        }
        self.frozen = None;
        shared.frozen_stamp_min.store(i64::MAX, Ordering::SeqCst);
        shared.counters.flushes.add(1);
        // The next generation will need about as many segments as this one did.
        let keep = if shared.space.refusal().is_some() { 1 } else { flushed.clone().count() };
        self.spares.retire(flushed, keep);
        self.state.set(State::Idle);
        for compactor in &self.compactors {
            let _ = compactor.send(compactor::Request::Routine(None));
        }
    }
}

/// Makes SSTables of the log up to a segment, which these generations hold.
pub(crate) fn flush(
    shared: &Shared,
    generations: &[Arc<Generation>],
    replay_from: u64,
) -> Result<()> {
    let (tables, now_ms) = (shared.version().tables.clone(), shared.time.now().steady_ms);
    let mut drafts = Drafts::new(shared);
    for generation in generations {
        write_generation(generation, &tables, now_ms, &mut drafts)?;
    }
    drafts.commit(Edit { replay_from: Some(replay_from), ..Edit::default() })
}
