//! The thread that owns the log: it gathers whatever writes are waiting, syncs them as one frame,
//! queues them on the shards, and only then acknowledges them. It also starts the flushes, since
//! only it knows a point in the log that is the same for all shards.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use super::flusher::{Flush, FlushState};
use super::{Completion, Options, Shared, shard};
use crate::error::Result;
use crate::log::{Frame, Log};
use crate::mutation::Mutation;

/// No more writes join a commit once it is this large.
const GROUP_BYTES: usize = 4 << 20;
/// How far, in bytes of log, the shards may fall behind before commits wait for them.
const LAG_BYTES: usize = 256 << 10;
/// Bounds the log's size, and so the time that recovery takes, where rows take little memory.
const LOG_BYTES_PER_MEMTABLE_BYTE: usize = 3;
/// A quiet engine flushes this often, so that old data can expire and the log stays short.
const FLUSH_AGE: Duration = Duration::from_secs(3600);
const TICK: Duration = Duration::from_secs(10);

pub(super) enum Command {
    Write(Mutation, Completion),
    Flush(Completion),
    /// Flushes, and ends the thread.
    Stop(Completion),
}

/// The writes since the last freeze.
struct Unflushed {
    memtable_bytes: Arc<AtomicUsize>,
    log_bytes: usize,
    since: Instant,
}

impl Unflushed {
    fn new() -> Self {
        Self { memtable_bytes: Arc::default(), log_bytes: 0, since: Instant::now() }
    }
}

pub(super) struct Committer {
    shared: Arc<Shared>,
    log: Log,
    memtable_bytes_max: usize,
    flusher: Sender<Flush>,
    flush_state: Arc<FlushState>,
    /// Asks for a new spare segment.
    restock: Sender<()>,
    unflushed: Unflushed,
    lag_bytes: usize,
    lag_barrier: Option<Receiver<()>>,
}

impl Committer {
    pub fn new(
        shared: Arc<Shared>,
        log: Log,
        options: &Options,
        (flusher, flush_state): (Sender<Flush>, Arc<FlushState>),
        restock: Sender<()>,
    ) -> Self {
        let (memtable_bytes_max, unflushed) = (options.memtable_bytes(), Unflushed::new());
        Self {
            shared,
            log,
            memtable_bytes_max,
            flusher,
            flush_state,
            restock,
            unflushed,
            lag_bytes: 0,
            lag_barrier: None,
        }
    }

    pub fn run(mut self, inbox: &Receiver<Command>) {
        let mut held_over = None;
        loop {
            let segment = self.log.segment();
            match held_over.take().map_or_else(|| inbox.recv_timeout(TICK), Ok) {
                Ok(Command::Write(mutation, done)) => {
                    held_over = self.commit(mutation, done, inbox)
                }
                Ok(Command::Flush(done)) => self.flush(done),
                Ok(Command::Stop(done)) => return self.flush(done),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            let is_old =
                self.unflushed.log_bytes > 0 && self.unflushed.since.elapsed() >= FLUSH_AGE;
            if (is_old || self.is_full()) && self.flush_state.is_idle() {
                // If this fails, the next write finds the memtables full and reports why.
                let _ = self.freeze();
            }
            if self.log.segment() != segment {
                let _ = self.restock.send(());
            }
        }
    }

    fn is_full(&self) -> bool {
        self.unflushed.memtable_bytes.load(Ordering::Relaxed) >= self.memtable_bytes_max
            || self.unflushed.log_bytes >= self.memtable_bytes_max * LOG_BYTES_PER_MEMTABLE_BYTE
    }

    /// Commits a write and those that wait behind it. Returns the command that ended the group.
    fn commit(
        &mut self,
        first: Mutation,
        done: Completion,
        inbox: &Receiver<Command>,
    ) -> Option<Command> {
        let room = if self.is_full() { self.freeze() } else { Ok(()) };
        let mut frame = Frame::new();
        frame.push(&first);
        let (mut mutations, mut completions, mut held_over) = (vec![first], vec![done], None);
        while held_over.is_none() && frame.len() < GROUP_BYTES {
            match inbox.try_recv() {
                Ok(Command::Write(mutation, done)) => {
                    frame.push(&mutation);
                    mutations.push(mutation);
                    completions.push(done);
                }
                Ok(other) => held_over = Some(other),
                Err(_) => break,
            }
        }

        let (bytes, began) = (frame.len(), Instant::now());
        let outcome = room.and_then(|()| self.shared.unless_poisoned(|| self.log.append(frame)));
        if outcome.is_ok() {
            self.shared.counters.log_sync_nanos.add_nanos_since(began);
            self.dispatch(mutations, bytes);
        }
        completions.into_iter().for_each(|done| done(outcome.clone()));
        self.limit_lag();
        held_over
    }

    fn dispatch(&mut self, mutations: Vec<Mutation>, bytes: usize) {
        let Shared { counters, active_stamp_min, .. } = &*self.shared;
        counters.commits.add(1);
        counters.writes.add(mutations.len() as u64);
        counters.log_bytes.add(bytes as u64);
        self.unflushed.log_bytes += bytes;
        self.lag_bytes += bytes;
        let stamp_min = mutations.iter().map(Mutation::stamp_min).min().unwrap_or(i64::MAX);
        active_stamp_min.fetch_min(stamp_min, Ordering::SeqCst);
        let mutations = Arc::new(mutations);
        let memtable_bytes = &self.unflushed.memtable_bytes;
        self.shared.broadcast(|| shard::Message::Apply(mutations.clone(), memtable_bytes.clone()));
    }

    /// Waits for the barrier before this one, which shards that keep up have long passed.
    fn limit_lag(&mut self) {
        if self.lag_bytes >= LAG_BYTES {
            self.lag_bytes = 0;
            let (done, passed) = channel();
            self.shared.broadcast(|| shard::Message::Barrier(done.clone()));
            if let Some(previous) = self.lag_barrier.replace(passed) {
                let _ = previous.recv();
            }
        }
    }

    /// Starts a new generation, once the flush of the one before is done.
    fn freeze(&mut self) -> Result<()> {
        self.flush_state.wait_idle()?;
        self.shared.unless_poisoned(|| self.log.rotate())?;
        let Shared { active_stamp_min, frozen_stamp_min, .. } = &*self.shared;
        frozen_stamp_min.store(active_stamp_min.load(Ordering::SeqCst), Ordering::SeqCst);
        active_stamp_min.store(i64::MAX, Ordering::SeqCst);

        let next = self.log.segment();
        let (sealed, generations) = channel();
        self.shared.broadcast(|| shard::Message::Freeze(next, sealed.clone()));
        self.unflushed = Unflushed::new();
        self.flush_state.begin();
        let _ = self.flusher.send(Flush::Write { generations, replay_from: next });
        Ok(())
    }

    fn flush(&mut self, done: Completion) {
        let frozen = if self.unflushed.log_bytes > 0 { self.freeze() } else { Ok(()) };
        match frozen {
            Ok(()) => drop(self.flusher.send(Flush::Report(done))),
            Err(error) => done(Err(error)),
        }
    }
}
