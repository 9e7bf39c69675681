//! What the engine's threads have in common, and the one way that the set of files changes.
//! Reads and writes take none of the locks here.

use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::shard;
use crate::clock::Clock;
use crate::codec::Effort;
use crate::disk::Directory;
use crate::error::{Error, Result};
use crate::key::Group;
use crate::manifest::Manifest;
use crate::sstable::{self, Content, Meta, SsTable, Writer};
use crate::stats::Counters;
use crate::version::{Edit, Version};

pub(crate) struct Shared {
    pub directory: Directory,
    pub clock: Arc<dyn Clock>,
    pub counters: Arc<Counters>,
    pub(super) shards: Vec<Sender<shard::Message>>,
    pub(super) current: Mutex<Arc<Version>>,
    /// Held from reading a version to publishing the next.
    pub(super) committing: Mutex<()>,
    pub(super) next_file_id: AtomicU64,
    /// The oldest timestamps in the active memtables, and in those being flushed.
    pub(super) active_stamp_min: AtomicI64,
    pub(super) frozen_stamp_min: AtomicI64,
    pub(super) poison: OnceLock<Error>,
    pub(super) stopping: AtomicBool,
}

impl Shared {
    pub fn version(&self) -> Arc<Version> {
        self.current.lock().clone()
    }

    /// Timestamps move from active to frozen to the version, so they are looked for in that order.
    pub(super) fn unflushed_stamp_min(&self) -> i64 {
        let active = self.active_stamp_min.load(Ordering::SeqCst);
        active.min(self.frozen_stamp_min.load(Ordering::SeqCst))
    }

    /// Runs a step that changes the disk, unless an earlier one left it in doubt.
    pub(super) fn unless_poisoned(&self, step: impl FnOnce() -> Result<()>) -> Result<()> {
        if let Some(error) = self.poison.get() {
            return Err(error.clone());
        }
        step().inspect_err(|error| {
            if matches!(error, Error::Poisoned(_)) && self.poison.set(error.clone()).is_ok() {
                log::error!("{error}");
            }
        })
    }

    pub(super) fn commit(&self, edit: &Edit) -> Result<()> {
        let committing = self.committing.lock();
        let (next, obsolete) = self.version().edited(edit);
        let next_file_id = self.next_file_id.load(Ordering::SeqCst);
        self.unless_poisoned(|| Manifest::write(&self.directory, &next, next_file_id))?;
        let next = Arc::new(next);
        self.broadcast(|| shard::Message::Install(next.clone()));
        *self.current.lock() = next;
        drop(committing);
        obsolete.into_iter().for_each(|id| self.directory.discard(&sstable::file_name(id)));
        Ok(())
    }

    pub(super) fn broadcast(&self, message: impl Fn() -> shard::Message) {
        for shard in &self.shards {
            // A shard is gone only after everything that could wait for it.
            let _ = shard.send(message());
        }
    }

    pub fn drafts(&self) -> Drafts<'_> {
        Drafts { shared: self, ids: Vec::new(), finished: Vec::new() }
    }
}

/// New SSTables that no manifest lists yet. Unless they are committed, they are removed.
pub(crate) struct Drafts<'a> {
    shared: &'a Shared,
    ids: Vec<u64>,
    finished: Vec<Arc<SsTable>>,
}

impl Drafts<'_> {
    pub fn create(
        &mut self,
        group: Group,
        content: Content,
        generation: u64,
        cleaned: u64,
        effort: Effort,
    ) -> Result<Writer> {
        let id = self.shared.next_file_id.fetch_add(1, Ordering::SeqCst);
        self.ids.push(id);
        Writer::create(
            &self.shared.directory,
            Meta::new(id, group, content, generation, cleaned),
            effort,
        )
    }

    pub fn finish(&mut self, writer: Writer) -> Result<()> {
        self.finished.push(Arc::new(writer.finish()?));
        Ok(())
    }

    /// Lets long work give way to a shutdown.
    pub fn check_running(&self) -> Result<()> {
        if self.shared.stopping.load(Ordering::Relaxed) { Err(Error::Stopping) } else { Ok(()) }
    }

    pub fn commit(mut self, edit: Edit) -> Result<()> {
        let outcome =
            self.shared.commit(&Edit { added: std::mem::take(&mut self.finished), ..edit });
        // After a poisoned commit, the manifest on disk may list them.
        if matches!(outcome, Ok(()) | Err(Error::Poisoned(_))) {
            self.ids.clear();
        }
        outcome
    }
}

impl Drop for Drafts<'_> {
    fn drop(&mut self) {
        self.ids.iter().for_each(|id| self.shared.directory.discard(&sstable::file_name(*id)));
    }
}
