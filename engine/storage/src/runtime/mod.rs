//! The threads that run storage, and the handle that the rest of the engine holds on them.

mod committer;
mod compactor;
mod flusher;
mod shard;
mod shared;

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};
use std::sync::mpsc::{SendError, Sender, channel};
use std::thread::JoinHandle;

use committer::{Command, Committer};
use flusher::{FlushState, Flusher};
use parking_lot::Mutex;
pub(crate) use shared::{Drafts, Shared};

use crate::clock::Clock;
use crate::error::{Error, Result};
use crate::key::{Group, RANGE_COUNT};
use crate::log::{Log, Spares, segment_name};
use crate::mutation::Mutation;
use crate::read::Reader;
use crate::recovery::{Folder, recover};
use crate::stats::Stats;
use crate::table::Table;
use crate::version::{Edit, tables_by_id};

type Completion = Box<dyn FnOnce(Result<()>) + Send>;

/// How much of the machine to use. None of it is part of the stored data.
#[derive(Debug, Clone)]
pub struct Options {
    /// The budget for memtables and cache together.
    pub memory_bytes: usize,
    /// The number of shards; at most [`RANGE_COUNT`] are used.
    pub shards: usize,
    /// The size of a log segment.
    pub segment_bytes: u64,
}

impl Default for Options {
    fn default() -> Self {
        let shards = std::thread::available_parallelism().map_or(1, usize::from);
        Self { memory_bytes: 128 << 20, shards, segment_bytes: 8 << 20 }
    }
}

impl Options {
    /// There can be two generations: one being written and one being flushed.
    fn memtable_bytes(&self) -> usize {
        self.memory_bytes * 3 / 8
    }

    fn cache_bytes(&self) -> usize {
        self.memory_bytes / 4
    }
}

/// A running store. Dropping it stops its threads without a flush, as a crash would.
pub struct Storage {
    shared: Arc<Shared>,
    spares: Arc<Spares>,
    commands: Sender<Command>,
    compactors: Mutex<Vec<Sender<compactor::Request>>>,
    /// In the order in which they end.
    threads: Mutex<Vec<JoinHandle<()>>>,
    shard_threads: Mutex<Vec<JoinHandle<()>>>,
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>> {
    std::thread::Builder::new().name(name.into()).spawn(work).map_err(|error| Error::Io {
        action: "start the thread",
        path: name.into(),
        source: Arc::new(error),
    })
}

impl Storage {
    /// Recovers the folder and starts the threads. `tables` must be those of its catalog.
    pub fn open(
        folder: Folder,
        tables: Vec<Arc<Table>>,
        clock: Arc<dyn Clock>,
        options: &Options,
    ) -> Result<Self> {
        let shard_count = options.shards.clamp(1, RANGE_COUNT.into());
        let (shards, shard_inboxes): (Vec<_>, Vec<_>) = (0..shard_count).map(|_| channel()).unzip();
        let shared = Arc::new(Shared {
            current: Mutex::new(Arc::new(folder.version(tables)?)),
            next_file_id: AtomicU64::new(folder.manifest.next_file_id),
            directory: folder.directory,
            clock,
            shards,
            active_stamp_min: AtomicI64::new(i64::MAX),
            frozen_stamp_min: AtomicI64::new(i64::MAX),
            counters: Default::default(),
            committing: Default::default(),
            poison: Default::default(),
            stopping: Default::default(),
        });
        recover(&shared)?;
        let first_segment = shared.version().replay_from;
        let spares = Arc::new(Spares::new(shared.directory.clone(), options.segment_bytes));
        let log = Log::begin(shared.directory.clone(), spares.clone(), first_segment)?;
        spares.refill()?;

        let (mut threads, mut shard_threads, mut compactors) = (Vec::new(), Vec::new(), Vec::new());
        for (number, inbox) in shard_inboxes.into_iter().enumerate() {
            let shard =
                shard::Shard::new(shared.clone(), number, options.cache_bytes() / shard_count);
            shard_threads.push(spawn("shard", move || shard.run(&inbox))?);
            let (shared, (requests, inbox)) = (shared.clone(), channel());
            threads.push(spawn("compactor", move || compactor::run(&shared, number, &inbox))?);
            compactors.push(requests);
        }

        let (state, (flushes, inbox)) = (Arc::<FlushState>::default(), channel());
        let flusher = Flusher {
            shared: shared.clone(),
            state: state.clone(),
            spares: spares.clone(),
            compactors: compactors.clone(),
        };
        threads.push(spawn("flusher", move || flusher.run(&inbox))?);

        let (stock, (restock, inbox)) = (spares.clone(), channel());
        // If a refill fails, the log tries for itself when it needs the segment, and reports why.
        threads.push(spawn("spares", move || inbox.iter().for_each(|()| drop(stock.refill())))?);

        let (commands, inbox) = channel();
        let committer = Committer::new(shared.clone(), log, options, (flushes, state), restock);
        threads.push(spawn("log", move || committer.run(&inbox))?);

        let (compactors, threads, shard_threads) =
            (compactors.into(), threads.into(), shard_threads.into());
        Ok(Self { shared, spares, commands, compactors, threads, shard_threads })
    }

    /// Stores a mutation. `done` is called, on the log's thread, once it is on disk and every later
    /// read sees it. After an error it may still turn out to be stored, but never in part.
    pub fn write(&self, mut mutation: Mutation, done: impl FnOnce(Result<()>) + Send + 'static) {
        mutation.hash_keys();
        if let Err(SendError(Command::Write(_, done))) =
            self.commands.send(Command::Write(mutation, Box::new(done)))
        {
            done(Err(Error::Stopping));
        }
    }

    /// Runs `task` on the shard that owns the group. During a shutdown it may be dropped instead.
    pub fn read(&self, group: Group, task: impl FnOnce(&mut Reader<'_>) + Send + 'static) {
        let shards = &self.shared.shards;
        let _ = shards[group.shard(shards.len())].send(shard::Message::Read(Box::new(task)));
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
        outcome.recv().unwrap_or(Err(Error::Stopping))?;
        let (done, passed) = channel::<()>();
        self.shared.broadcast(|| shard::Message::Barrier(done.clone()));
        drop(done);
        let _ = passed.recv();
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
        let outcomes: Vec<_> = outcomes.iter().collect();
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
        self.ask_compactors(compactor::Request::Major)
    }

    /// Flushes and stops, leaving no log behind.
    pub fn close(&self) -> Result<()> {
        self.shared.stopping.store(true, Ordering::SeqCst);
        let flushed = self.command(Command::Stop);
        self.join();
        flushed?;
        self.spares.retire(0..0, 0);
        self.shared.directory.discard(&segment_name(self.shared.version().replay_from));
        Ok(())
    }

    fn join(&self) {
        self.compactors.lock().clear();
        self.threads.lock().drain(..).for_each(|thread| drop(thread.join()));
        self.shared.broadcast(|| shard::Message::Stop);
        self.shard_threads.lock().drain(..).for_each(|thread| drop(thread.join()));
    }

    /// The failure after which no write is taken until a restart, if there has been one.
    pub fn poison(&self) -> Option<Error> {
        self.shared.poison.get().cloned()
    }

    /// The counters and sizes as they are now.
    pub fn stats(&self) -> Stats {
        let (counters, version) = (&self.shared.counters, self.shared.version());
        Stats {
            memtable_bytes: counters.memtable_bytes.get(),
            sstables: version.all_files().count() as u64,
            sstable_bytes: version.all_files().map(|file| file.meta.bytes).sum(),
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
