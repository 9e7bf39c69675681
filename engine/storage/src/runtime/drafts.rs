//! New SSTables that no manifest lists yet. Unless they are committed, they are removed.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::Shared;
use crate::codec::Effort;
use crate::error::{Error, Result};
use crate::key::Group;
use crate::sstable::{self, Content, Meta, SsTable, Writer};
use crate::version::Edit;

pub(crate) struct Drafts<'a> {
    shared: &'a Shared,
    ids: Vec<u64>,
    finished: Vec<Arc<SsTable>>,
}

impl<'a> Drafts<'a> {
    pub fn new(shared: &'a Shared) -> Self {
        Self { shared, ids: Vec::new(), finished: Vec::new() }
    }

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
        let meta = Meta::new(id, group, content, generation, cleaned);
        Writer::create(&self.shared.directory, meta, effort)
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
