//! The worker that owns the log: it gathers whatever writes are waiting, syncs them as one frame,
//! hands them in for the shards, and only then acknowledges them. It also starts the flushes, since
//! only it knows a point in the log that is the same for all shards.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use super::flusher::{Flush, FlushState};
use super::scheduler::{Rank, Worker};
use super::stocker::Order;
use super::{Completion, Shared, shard};
use crate::clock::Clock;
use crate::error::{Error, Result};
use crate::log::{Frame, Log};
use crate::mutation::Mutation;
use crate::version::Edit;

/// No more writes join a commit once it is this large.
const GROUP_BYTES: usize = 4 << 20;
/// Writes are held back from the shards until they make up this much log,
const HELD_BYTES_MAX: usize = 128 << 10;
/// or less where the memtables are small, since they count as memory only once they are applied.
const MEMTABLE_BYTES_PER_HELD: usize = 256;
/// Commits wait for shards that are behind by more than this many times as much.
const LAG_STEPS_MAX: usize = 8;
/// A quiet engine flushes at least this often, so that the log stays short.
const FLUSH_AGE_MS_MAX: i64 = 3_600_000;
/// Rows expire only from SSTables, so they wait for a flush at most this part of their retention.
const FLUSHES_PER_RETENTION: i64 = 4;
/// A log that has been quiet for so long needs only one spare segment.
const TRIM_AFTER_MS: i64 = 30_000;
const MARK_AFTER: Duration = Duration::from_millis(20);
const TICK: Duration = Duration::from_secs(1);

pub(super) enum Command {
    Write(Mutation, Completion),
    Flush(Completion),
    /// Flushes, and ends the worker.
    Stop(Completion),
}

/// The writes since the last freeze.
struct Unflushed {
    /// The segment that they start in.
    generation: u64,
    memtable_bytes: Arc<AtomicUsize>,
    log_bytes: u64,
    since_ms: Option<i64>,
}

impl Unflushed {
    fn new(generation: u64) -> Self {
        Self { generation, memtable_bytes: Arc::default(), log_bytes: 0, since_ms: None }
    }
}

pub(super) struct Committer {
    shared: Arc<Shared>,
    log: Log,
    memtable_bytes_max: usize,
    flusher: Sender<Flush>,
    flush_state: Arc<FlushState>,
    stocker: Sender<Order>,
    unflushed: Unflushed,
    /// Of log, since the last of the barriers.
    held_bytes: usize,
    held_bytes_max: usize,
    /// Each with the bytes of log that it follows.
    barriers: VecDeque<(usize, Receiver<()>)>,
    /// Whether the log may still hold frames from before the start.
    is_recovering: bool,
    needs_mark: bool,
    /// By the uptime.
    written_at_ms: Option<i64>,
    tended_at_ms: i64,
}

impl Worker for Committer {
    type Message = Command;
    const RANK: Rank = Rank::Log;

    fn handle(&mut self, command: Command, inbox: &Receiver<Command>) -> ControlFlow<()> {
        match command {
            Command::Write(mutation, done) => {
                let held_over = self.commit(mutation, done, inbox);
                if self.uptime_ms() - self.tended_at_ms >= TICK.as_millis() as i64 {
                    self.tend();
                } else if self.is_full() {
                    self.start_flush();
                }
                if let Some(command) = held_over {
                    return self.handle(command, inbox);
                }
            }
            Command::Flush(done) => {
                let frozen = if self.unflushed.log_bytes > 0 { self.freeze() } else { Ok(()) };
                self.report(frozen, done);
            }
            Command::Stop(done) => {
                self.mark();
                self.log.close();
                let has_segment = self.log.next_segment() > self.unflushed.generation;
                let frozen = if has_segment { self.freeze() } else { Ok(()) };
                self.report(frozen, done);
                return ControlFlow::Break(());
            }
        }
        ControlFlow::Continue(())
    }

    fn patience(&self) -> Duration {
        if self.needs_mark { MARK_AFTER } else { TICK }
    }

    fn tick(&mut self) {
        self.shared.shards.release();
        self.mark();
        self.tend();
    }
}

impl Committer {
    pub fn new(
        shared: Arc<Shared>,
        log: Log,
        memtable_bytes_max: usize,
        (flusher, flush_state): (Sender<Flush>, Arc<FlushState>),
        stocker: Sender<Order>,
    ) -> Self {
        Self {
            unflushed: Unflushed::new(log.next_segment()),
            shared,
            log,
            memtable_bytes_max,
            flusher,
            flush_state,
            stocker,
            held_bytes: 0,
            held_bytes_max: HELD_BYTES_MAX.min(memtable_bytes_max / MEMTABLE_BYTES_PER_HELD),
            barriers: VecDeque::new(),
            is_recovering: true,
            needs_mark: false,
            written_at_ms: None,
            tended_at_ms: 0,
        }
    }

    fn uptime_ms(&self) -> i64 {
        self.shared.time.uptime_micros() / 1000
    }

    fn mark(&mut self) {
        if std::mem::take(&mut self.needs_mark) {
            let _ = self.shared.unless_poisoned(|| self.log.mark_quiet());
        }
    }

    /// What is due with time.
    fn tend(&mut self) {
        let (now_ms, space) = (self.uptime_ms(), &self.shared.space);
        self.tended_at_ms = now_ms;
        // On a full disk a flush frees the log, and lets compaction see the deletes.
        let is_tight = space.check().is_err();
        if !is_tight && space.lacks_ballast() {
            let _ = self.stocker.send(Order::Refill);
        }
        if self.written_at_ms.take_if(|at| is_tight || now_ms - *at >= TRIM_AFTER_MS).is_some() {
            let _ = self.stocker.send(Order::Trim);
        }
        let Some(age_ms) = self.unflushed.since_ms.map(|since| now_ms - since) else { return };
        let version = self.shared.version();
        let retentions = version.tables.values().filter_map(|table| table.windowing?.retention_ms);
        let age_max_ms =
            retentions.map(|ms| ms / FLUSHES_PER_RETENTION).fold(FLUSH_AGE_MS_MAX, i64::min);
        if is_tight || age_ms >= age_max_ms || self.is_full() {
            self.start_flush();
        }
    }

    fn is_full(&self) -> bool {
        self.unflushed.memtable_bytes.load(Ordering::Relaxed) >= self.memtable_bytes_max
            || self.unflushed.log_bytes >= self.shared.space.log_bytes_max
    }

    fn start_flush(&mut self) {
        if self.flush_state.is_idle() {
            // If this fails, the next write finds the memtables full and reports why.
            let _ = self.freeze();
        }
    }

    /// Commits a write and those that wait behind it. Returns the command that ended the group.
    fn commit(
        &mut self,
        first: Mutation,
        done: Completion,
        inbox: &Receiver<Command>,
    ) -> Option<Command> {
        let room = if self.is_full() { self.freeze() } else { Ok(()) };
        let disk = self.shared.space.check();
        let mut frame = Frame::new();
        let (mut mutations, mut completions) = (Vec::new(), Vec::new());
        let mut next = Some(Command::Write(first, done));
        while let Some(Command::Write(mutation, done)) =
            next.take_if(|command| matches!(command, Command::Write(..)))
        {
            if disk.is_ok() || mutation.deletes() || self.may_use_reserve(&mutation) {
                frame.push(&mutation);
                mutations.push(mutation);
                completions.push(done);
            } else {
                done(disk.clone());
            }
            next = (disk.is_ok() && frame.len() < GROUP_BYTES)
                .then(|| inbox.try_recv().ok())
                .flatten();
        }
        if !mutations.is_empty() {
            let outcome = room.and_then(|()| self.append(frame, mutations));
            completions.into_iter().for_each(|done| done(outcome.clone()));
            self.limit_lag();
        }
        next
    }

    fn may_use_reserve(&self, mutation: &Mutation) -> bool {
        let (space, tables) = (&self.shared.space, &self.shared.version().tables);
        space.free_bytes() > space.reserve_bytes() / 2
            && mutation
                .partitions()
                .all(|key| tables.get(&key.table()).is_some_and(|it| it.uses_reserve))
    }

    fn append(&mut self, frame: Frame, mutations: Vec<Mutation>) -> Result<()> {
        let (bytes, began) = (frame.len(), Instant::now());
        if !self.log.takes(&frame) {
            self.rotate()?;
        }
        let shared = &*self.shared;
        shared.unless_poisoned(|| self.log.append(frame, shared.time.high_water()))?;
        shared.counters.log_sync_nanos.add_nanos_since(began);
        self.needs_mark = true;
        self.written_at_ms = Some(self.uptime_ms());
        self.unflushed.since_ms = self.unflushed.since_ms.or(self.written_at_ms);
        self.dispatch(mutations, bytes);
        Ok(())
    }

    /// Begins a segment. What was recovered may have been read from a cache that a failed sync left
    /// behind, so no new frame may follow it in the log: it must be in SSTables first.
    pub fn rotate(&mut self) -> Result<()> {
        let shared = &*self.shared;
        if self.is_recovering {
            self.flush_state.wait_idle(&shared.scheduler)?;
            self.is_recovering = false;
        }
        let (number, is_first) = (self.log.next_segment(), !self.log.is_open());
        let is_disk_full = shared.space.check().is_err();
        shared.unless_poisoned(|| shared.space.with_last_room(|| self.log.rotate(is_disk_full)))?;
        shared.last_segment.store(number, Ordering::SeqCst);
        let _ = self.stocker.send(Order::Refill);
        // No segment before it tells of it, so the manifest should, or it could vanish unnoticed.
        match is_first.then(|| shared.commit(&Edit::default())) {
            Some(Err(error @ Error::Poisoned(_))) => Err(error),
            _ => Ok(()),
        }
    }

    fn dispatch(&mut self, mutations: Vec<Mutation>, bytes: usize) {
        let Shared { counters, active_stamp_min, .. } = &*self.shared;
        counters.commits.add(1);
        counters.writes.add(mutations.len() as u64);
        counters.log_bytes.add(bytes as u64);
        self.unflushed.log_bytes += bytes as u64;
        self.held_bytes += bytes;
        let stamp_min = mutations.iter().map(Mutation::stamp_min).min().unwrap_or(i64::MAX);
        active_stamp_min.fetch_min(stamp_min, Ordering::SeqCst);
        self.shared.shards.hold(mutations, &self.unflushed.memtable_bytes);
    }

    /// Has the shards apply what is held, once that is enough, and waits for earlier such steps while
    /// too much is outstanding. Shards that keep up have long passed them.
    fn limit_lag(&mut self) {
        if self.held_bytes < self.held_bytes_max {
            return;
        }
        let (done, passed) = channel();
        self.shared.shards.broadcast(|| shard::Message::Barrier(done.clone()));
        let lag_bytes =
            |barriers: &VecDeque<(usize, _)>| barriers.iter().map(|it| it.0).sum::<usize>();
        while lag_bytes(&self.barriers) + self.held_bytes > LAG_STEPS_MAX * self.held_bytes_max
            && let Some((_, oldest)) = self.barriers.pop_front()
        {
            self.shared.scheduler.receive(&oldest);
        }
        self.barriers.push_back((std::mem::take(&mut self.held_bytes), passed));
    }

    /// Starts a new generation, once the flush of the one before is done.
    fn freeze(&mut self) -> Result<()> {
        self.flush_state.wait_idle(&self.shared.scheduler)?;
        let next = self.log.next_segment();
        // Without room for another segment, the flush is all the more needed.
        if self.log.is_open() && self.rotate().is_err() {
            self.log.close();
        }
        self.shared.check_poison()?;
        let Shared { active_stamp_min, frozen_stamp_min, .. } = &*self.shared;
        frozen_stamp_min.store(active_stamp_min.load(Ordering::SeqCst), Ordering::SeqCst);
        active_stamp_min.store(i64::MAX, Ordering::SeqCst);

        let (sealed, generations) = channel();
        self.shared.shards.broadcast(|| shard::Message::Freeze(next, sealed.clone()));
        self.unflushed = Unflushed::new(next);
        self.flush_state.begin();
        let _ = self.flusher.send(Flush::Write { generations, replay_from: next });
        Ok(())
    }

    fn report(&self, frozen: Result<()>, done: Completion) {
        let commits = self.shared.counters.commits.get();
        match frozen {
            Ok(()) => drop(self.flusher.send(Flush::Report { done, commits })),
            Err(error) => done(Err(error)),
        }
    }
}
