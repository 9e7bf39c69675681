//! What the engine's threads have in common, and the one way that the set of files changes.

use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering};
use std::sync::mpsc::channel;
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};

use super::post::Post;
use super::scheduler::Scheduler;
use super::shard;
use crate::clock::Clock;
use crate::disk::Directory;
use crate::error::{Error, Result};
use crate::manifest::Manifest;
use crate::options::Options;
use crate::recovery::Recovered;
use crate::space::Space;
use crate::sstable;
use crate::stats::Counters;
use crate::timekeeper::Timekeeper;
use crate::version::{Edit, Version};

/// The last manifest that was written.
struct Committed {
    sequence: u64,
    uptime_micros: i64,
}

pub(crate) struct Shared {
    pub directory: Directory,
    pub time: Arc<Timekeeper>,
    pub space: Space,
    pub counters: Arc<Counters>,
    pub(super) scheduler: Scheduler,
    instance: u64,
    pub(super) shards: Post,
    current: Mutex<Arc<Version>>,
    /// Held from reading a version to publishing the next.
    committing: Mutex<Committed>,
    /// Each compactor reads it while it works on its own groups. One that needs all the groups, or
    /// all the free room, writes it.
    pub(super) rewriting: RwLock<()>,
    pub(super) last_segment: AtomicU64,
    pub(super) next_file_id: AtomicU64,
    /// The oldest timestamps in the active memtables, and in those being flushed.
    pub(super) active_stamp_min: AtomicI64,
    pub(super) frozen_stamp_min: AtomicI64,
    pub(super) poison: OnceLock<Error>,
    pub(super) stopping: AtomicBool,
}

impl Shared {
    /// For work on a stopped engine's folder.
    pub fn alone(recovered: &Recovered, clock: Arc<dyn Clock>) -> Result<Self> {
        Self::new(recovered, clock, &Options::default(), Post::default())
    }

    pub(super) fn new(
        Recovered { directory, manifest, version, stamp_min, .. }: &Recovered,
        clock: Arc<dyn Clock>,
        options: &Options,
        shards: Post,
    ) -> Result<Self> {
        let committed =
            Committed { sequence: manifest.sequence, uptime_micros: clock.uptime_micros() };
        let space = Space::new(directory.clone(), options)?;
        space.note_files(version);
        Ok(Self {
            directory: directory.clone(),
            time: Arc::new(Timekeeper::resume(
                clock,
                manifest.high_water,
                manifest.retention_micros,
                options.accept_clock,
            )),
            space,
            counters: Arc::default(),
            scheduler: Scheduler::new(options.seed),
            instance: manifest.instance,
            shards,
            current: Mutex::new(Arc::new(version.clone())),
            committing: Mutex::new(committed),
            rewriting: RwLock::default(),
            last_segment: manifest.last_segment.into(),
            next_file_id: manifest.next_file_id.into(),
            active_stamp_min: i64::MAX.into(),
            frozen_stamp_min: (*stamp_min).into(),
            poison: OnceLock::new(),
            stopping: false.into(),
        })
    }

    pub fn version(&self) -> Arc<Version> {
        self.current.lock().clone()
    }

    /// Timestamps move from active to frozen to the version, so they are looked for in that order.
    pub(super) fn unflushed_stamp_min(&self) -> i64 {
        let active = self.active_stamp_min.load(Ordering::SeqCst);
        active.min(self.frozen_stamp_min.load(Ordering::SeqCst))
    }

    /// Fails if a step has left the disk in doubt.
    pub(super) fn check_poison(&self) -> Result<()> {
        self.poison.get().cloned().map_or(Ok(()), Err)
    }

    /// Runs a step that changes the disk, unless an earlier one left it in doubt.
    pub(super) fn unless_poisoned(&self, step: impl FnOnce() -> Result<()>) -> Result<()> {
        self.check_poison()?;
        step().inspect_err(|error| {
            if matches!(error, Error::Poisoned(_)) && self.poison.set(error.clone()).is_ok() {
                log::error!("{error}");
            }
        })
    }

    pub fn commit(&self, edit: &Edit) -> Result<()> {
        let mut committed = self.committing.lock();
        let (next, obsolete) = self.version().edited(edit);
        let manifest = Manifest {
            instance: self.instance,
            sequence: committed.sequence + 1,
            replay_from: next.replay_from,
            last_segment: self.last_segment.load(Ordering::SeqCst),
            next_file_id: self.next_file_id.load(Ordering::SeqCst),
            high_water: self.time.high_water(),
            retention_micros: self.time.retention_micros(),
            catalog: next.catalog.to_vec(),
            files: next.all_files().map(|file| file.meta.clone()).collect(),
            log_damage: next.log_damage.to_vec(),
        };
        self.unless_poisoned(|| self.space.with_last_room(|| manifest.write(&self.directory)))?;
        *committed =
            Committed { sequence: manifest.sequence, uptime_micros: self.time.uptime_micros() };
        self.space.note_files(&next);
        let next = Arc::new(next);
        if edit.schema.is_some() {
            self.shards.release();
        }
        self.shards.overtake(|| shard::Message::Install(next.clone()));
        *self.current.lock() = next;
        drop(committed);
        obsolete.into_iter().for_each(|id| self.directory.discard(&sstable::file_name(id)));
        Ok(())
    }

    /// The uptime at which the manifest was last written.
    pub(super) fn committed_at_micros(&self) -> i64 {
        self.committing.lock().uptime_micros
    }

    /// Returns once the shards have dealt with all that they have been sent.
    pub(super) fn wait_for_shards(&self) {
        let (done, passed) = channel::<()>();
        self.shards.broadcast(|| shard::Message::Barrier(done.clone()));
        drop(done);
        self.scheduler.receive(&passed);
    }
}
