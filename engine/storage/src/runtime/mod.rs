//! The workers that run storage, and the handle that the rest of the engine holds on them.

mod committer;
mod compactor;
mod drafts;
mod flusher;
mod post;
mod scheduler;
mod shard;
mod shared;
mod start;
mod stocker;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, SendError, Sender, channel};

use committer::Command;
pub(crate) use drafts::Drafts;
use flusher::FlushState;
pub(crate) use flusher::flush;
use parking_lot::Mutex;
use scheduler::Rank;
pub(crate) use shared::Shared;

use crate::damage::Damage;
use crate::error::{Error, Result};
use crate::key::Group;
use crate::log::Spares;
use crate::mutation::Mutation;
use crate::read::Reader;
use crate::stats::Stats;
use crate::table::Table;
use crate::timekeeper::Timekeeper;
use crate::version::{Edit, tables_by_id};

type Completion = Box<dyn FnOnce(Result<()>) + Send>;

/// A running store. Dropping it stops its workers without a flush, as a crash would.
pub struct Storage {
    shared: Arc<Shared>,
    spares: Arc<Spares>,
    flush_state: Arc<FlushState>,
    commands: Sender<Command>,
    compactors: Mutex<Vec<Sender<compactor::Request>>>,
}

impl Storage {
    /// Stores a mutation. `done` is called, on the log's thread, once it is on disk and every later
    /// read sees it. After an error it may still turn out to be stored, but never in part.
    pub fn write(&self, mutation: Mutation, done: impl FnOnce(Result<()>) + Send + 'static) {
        if let Err(SendError(Command::Write(_, done))) =
            self.commands.send(Command::Write(mutation, Box::new(done)))
        {
            done(Err(Error::Stopping));
        }
    }

    /// Runs `task` on the shard that owns the group. During a shutdown it may be dropped instead.
    pub fn read(&self, group: Group, task: impl FnOnce(&mut Reader<'_>) + Send + 'static) {
        self.shared.shards.send(group, shard::Message::Read(Box::new(task)));
    }

    /// Stores a new schema, and deletes the files of tables that are not in it. It blocks.
    pub fn set_schema(&self, catalog: Vec<u8>, tables: Vec<Arc<Table>>) -> Result<()> {
        self.shared.commit(&Edit {
            schema: Some((catalog.into(), tables_by_id(tables))),
            ..Edit::default()
        })
    }

    fn command(&self, make: fn(Completion) -> Command) -> Result<()> {
        let (done, outcome) = channel();
        let _ = self.commands.send(make(Box::new(move |result| drop(done.send(result)))));
        self.wait(&outcome).unwrap_or(Err(Error::Stopping))?;
        self.shared.wait_for_shards();
        Ok(())
    }

    /// Blocks until all acknowledged writes are in SSTables.
    pub fn flush(&self) -> Result<()> {
        self.command(Command::Flush)
    }

    fn ask_compactors(&self, request: fn(Sender<Result<()>>) -> compactor::Request) -> Result<()> {
        let (report, outcomes) = channel();
        self.compactors
            .lock()
            .iter()
            .for_each(|compactor| drop(compactor.send(request(report.clone()))));
        drop(report);
        let outcomes: Vec<_> = std::iter::from_fn(|| self.wait(&outcomes)).collect();
        if outcomes.len() < self.shared.shards.len() {
            return Err(Error::Stopping);
        }
        outcomes.into_iter().collect()
    }

    /// Blocks until the compactions and drops that are due have been done.
    pub fn settle(&self) -> Result<()> {
        self.ask_compactors(|report| compactor::Request::Routine(Some(report)))
    }

    /// Flushes, then blocks until each window is one file. The shards work side by side.
    pub fn compact(&self) -> Result<()> {
        self.flush()?;
        self.spares.retire(0..0, 1);
        self.ask_compactors(compactor::Request::Major)
    }

    /// Flushes and stops, leaving no log behind. If it fails, the log still has every write.
    pub fn close(&self) -> Result<()> {
        self.shared.stopping.store(true, Ordering::SeqCst);
        let flushed = self.command(Command::Stop);
        self.join();
        self.spares.retire(0..0, 0);
        flushed
    }

    fn join(&self) {
        self.compactors.lock().clear();
        self.shared.scheduler.join(|rank| rank != Rank::Shard);
        self.shared.shards.broadcast(|| shard::Message::Stop);
        self.shared.scheduler.join(|_| true);
    }

    /// Blocks for what a write's or a read's callback sends. With [`crate::Options::seed`], this is
    /// when the work is done.
    pub fn wait<T>(&self, receiver: &Receiver<T>) -> Option<T> {
        self.shared.scheduler.receive(receiver)
    }

    /// With [`crate::Options::seed`], does a little of the work that is waiting.
    pub fn work_a_little(&self) {
        self.shared.scheduler.interleave();
    }

    /// With [`crate::Options::seed`], does all that a quiet moment would.
    pub fn tick(&self) {
        self.shared.scheduler.tick();
    }

    /// The clock that writes should go by.
    pub fn timekeeper(&self) -> Arc<Timekeeper> {
        self.shared.time.clone()
    }

    /// What an operator should know of, as a kind and a sentence for each.
    pub fn troubles(&self) -> Vec<(&'static str, String)> {
        let version = self.shared.version();
        let in_files = version.all_files().filter_map(|file| file.damage().map(Error::to_string));
        let mut damage = version.log_damage.iter().map(Damage::to_string).chain(in_files);
        let damage = damage.next().map(|first| match damage.count() {
            0 => format!("{first}; stop Tidewell, and run tidewell verify --repair"),
            more => {
                format!("{first}, and {more} more; stop Tidewell, and run tidewell verify --repair")
            }
        });
        let (full, failing) = match self.flush_state.failure() {
            Some(error @ Error::DiskFull(_)) => (Some(error), None),
            other => (None, other),
        };
        let troubles = [
            ("disk_full", self.shared.space.check().err().or(full).map(|error| error.to_string())),
            ("flush", failing.map(|error| format!("a flush is being tried again: {error}"))),
            ("damage", damage),
            ("clock", self.shared.time.trouble()),
        ];
        troubles.into_iter().filter_map(|(kind, detail)| Some((kind, detail?))).collect()
    }

    /// The failure after which no write is taken until a restart, if there has been one.
    pub fn poison(&self) -> Option<Error> {
        self.shared.poison.get().cloned()
    }

    /// The counters and sizes as they are now.
    pub fn stats(&self) -> Stats {
        let (counters, version) = (&self.shared.counters, self.shared.version());
        let last_segment = self.shared.last_segment.load(Ordering::Relaxed);
        let segments =
            (last_segment + 1).saturating_sub(version.replay_from) + self.spares.count() as u64;
        Stats {
            memtable_bytes: counters.memtable_bytes.get(),
            sstables: version.all_files().count() as u64,
            sstable_bytes: version.bytes(),
            disk_bytes: version.bytes() + segments * self.shared.space.segment_bytes,
            evictions: counters.evictions.get(),
            free_bytes: self.shared.space.free_bytes().min(i64::MAX as u64),
            retention_clock_ms: self.shared.time.now().retention_ms.max(0) as u64,
            flushes: counters.flushes.get(),
            compactions: counters.compactions.get(),
            compaction_bytes: counters.compaction_bytes.get(),
            compaction_nanos: counters.compaction_nanos.get(),
            expired_sstables: counters.expired_sstables.get(),
            commits: counters.commits.get(),
            writes: counters.writes.get(),
            log_bytes: counters.log_bytes.get(),
            log_sync_nanos: counters.log_sync_nanos.get(),
            cache_hits: counters.cache_hits.get(),
            cache_misses: counters.cache_misses.get(),
            cache_bytes: counters.cache_bytes.get(),
        }
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        self.shared.stopping.store(true, Ordering::SeqCst);
        self.commands = channel().0;
        self.join();
    }
}
