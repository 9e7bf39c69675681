//! The thread that writes frozen memtables out, and frees the log behind them.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::{Completion, Shared, compactor};
use crate::error::{Error, Result};
use crate::flush::write_generation;
use crate::log::Spares;
use crate::memtable::Generation;
use crate::version::Edit;

const RETRY_PAUSE: Duration = Duration::from_secs(1);

pub(super) enum Flush {
    /// Each shard sends its part of one generation.
    Write { generations: Receiver<Arc<Generation>>, replay_from: u64 },
    /// Tells how the flushes before it went, and gives back the disk that spare segments hold.
    Report(Completion),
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

    pub fn wait_idle(&self) -> Result<()> {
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

pub(super) struct Flusher {
    pub shared: Arc<Shared>,
    pub state: Arc<FlushState>,
    pub spares: Arc<Spares>,
    pub compactors: Vec<Sender<compactor::Request>>,
}

impl Flusher {
    pub fn run(&self, inbox: &Receiver<Flush>) {
        while let Ok(flush) = inbox.recv() {
            match flush {
                Flush::Write { generations, replay_from } => {
                    let generations = generations.iter().take(self.shared.shards.len()).collect();
                    self.write_until_done(generations, replay_from, inbox);
                }
                Flush::Report(done) => {
                    self.spares.retire(0..0, 1);
                    done(Ok(()));
                }
            }
        }
    }

    /// Each attempt makes new files, so no sync that failed is ever tried again.
    fn write_until_done(
        &self,
        generations: Vec<Arc<Generation>>,
        replay_from: u64,
        inbox: &Receiver<Flush>,
    ) {
        let flushed = self.shared.version().replay_from..replay_from;
        let mut is_first_failure = true;
        while let Err(error) = self.write(&generations, replay_from) {
            if std::mem::take(&mut is_first_failure) {
                log::error!("cannot flush, and will keep trying: {error}");
            }
            self.state.set(State::Failing(error.clone()));
            match inbox.recv_timeout(RETRY_PAUSE) {
                Ok(Flush::Report(done)) => done(Err(error)),
                Ok(Flush::Write { .. }) => unreachable!("nothing freezes while a flush is failing"),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
        drop(generations);
        self.shared.frozen_stamp_min.store(i64::MAX, Ordering::SeqCst);
        self.shared.counters.flushes.add(1);
        // The next generation will need about as many segments as this one did.
        self.spares.retire(flushed.clone(), flushed.count());
        self.state.set(State::Idle);
        for compactor in &self.compactors {
            let _ = compactor.send(compactor::Request::Routine(None));
        }
    }

    fn write(&self, generations: &[Arc<Generation>], replay_from: u64) -> Result<()> {
        let (tables, now_ms) = (self.shared.version().tables.clone(), self.shared.clock.now_ms());
        let mut drafts = self.shared.drafts();
        for generation in generations {
            write_generation(generation, &tables, now_ms, &mut drafts)?;
        }
        drafts.commit(Edit { replay_from: Some(replay_from), ..Edit::default() })
    }
}
