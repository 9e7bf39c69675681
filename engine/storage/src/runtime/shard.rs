//! A shard: the one thread that touches its groups' memtables and its cache.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, Sender};

use super::Shared;
use super::scheduler::{Rank, Worker};
use crate::memtable::Generation;
use crate::mutation::Mutation;
use crate::read::Reader;
use crate::sstable::Cache;
use crate::version::Version;

pub(super) type Task = Box<dyn FnOnce(&mut Reader<'_>) + Send>;

pub(super) enum Message {
    /// Writes that are on disk, and the count of their generation's memory in all shards.
    Apply(Arc<Vec<Mutation>>, Arc<AtomicUsize>),
    Read(Task),
    /// Hands the memtables over for flushing, and starts the generation with this number.
    Freeze(u64, Sender<Arc<Generation>>),
    Install(Arc<Version>),
    /// Drops the sender, which tells whoever waits that all before it is done.
    Barrier(Sender<()>),
    Stop,
}

pub(super) struct Shard {
    shared: Arc<Shared>,
    number: usize,
    version: Arc<Version>,
    active: Generation,
    frozen: Option<Arc<Generation>>,
    cache: Cache,
}

impl Worker for Shard {
    type Message = Message;
    const RANK: Rank = Rank::Shard;

    fn handle(&mut self, message: Message, _: &Receiver<Message>) -> ControlFlow<()> {
        match message {
            Message::Apply(mutations, generation_bytes) => {
                generation_bytes.fetch_add(self.apply(&mutations), Ordering::Relaxed);
            }
            Message::Read(task) => task(&mut self.reader()),
            Message::Freeze(next, flusher) => drop(flusher.send(self.freeze(next))),
            Message::Install(version) => self.install(version),
            Message::Barrier(done) => drop(done),
            Message::Stop => return ControlFlow::Break(()),
        }
        ControlFlow::Continue(())
    }
}

impl Shard {
    /// `recovered` is being flushed, and new writes go to `active`.
    pub fn new(
        shared: Arc<Shared>,
        number: usize,
        cache_bytes: usize,
        recovered: Option<Arc<Generation>>,
        active: Generation,
    ) -> Self {
        let version = shared.version();
        let cache = Cache::new(cache_bytes, shared.counters.clone());
        shared.counters.memtable_bytes.add(recovered.as_ref().map_or(0, |it| it.bytes as u64));
        Self { shared, number, version, active, frozen: recovered, cache }
    }

    /// Returns the memory that the writes took.
    fn apply(&mut self, mutations: &[Mutation]) -> usize {
        let (before, shard_count) = (self.active.bytes, self.shared.shards.len());
        for mutation in mutations {
            self.active.apply(&self.version.tables, mutation, |group| {
                group.shard(shard_count) == self.number
            });
        }
        let grown = self.active.bytes - before;
        self.shared.counters.memtable_bytes.add(grown as u64);
        grown
    }

    fn reader(&mut self) -> Reader<'_> {
        Reader {
            active: &mut self.active,
            frozen: self.frozen.as_deref(),
            version: &self.version,
            cache: Some(&self.cache),
            shard: (self.number, self.shared.shards.len()),
            now: self.shared.time.now(),
            opened: Vec::new(),
        }
    }

    fn freeze(&mut self, next: u64) -> Arc<Generation> {
        assert!(self.frozen.is_none(), "a freeze came before the last flush was installed");
        self.active.seal(&self.version.tables);
        let next = self.active.next(next);
        let sealed = std::mem::replace(&mut self.active, next);
        self.frozen.insert(Arc::new(sealed)).clone()
    }

    fn install(&mut self, version: Arc<Version>) {
        if let Some(flushed) = self.frozen.take_if(|frozen| frozen.number < version.replay_from) {
            self.shared.counters.memtable_bytes.subtract(flushed.bytes as u64);
        }
        self.version = version;
    }
}
