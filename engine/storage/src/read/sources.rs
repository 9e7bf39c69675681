//! Cursors on a set of files of one group, as reads and compactions both need them.

use std::sync::Arc;

use crate::error::Result;
use crate::key::PartitionKey;
use crate::sstable::{Cache, Content, Cursor, SsTable};
use crate::tombstone::Tombstone;

pub(crate) struct Sources<'a> {
    /// Oldest generation first.
    pub(super) rows: Vec<Cursor<'a>>,
    tombstones: Vec<Cursor<'a>>,
}

impl<'a> Sources<'a> {
    pub fn new(
        files: impl IntoIterator<Item = &'a Arc<SsTable>>,
        cache: Option<&'a Cache>,
    ) -> Self {
        let cursors = files.into_iter().map(|file| Cursor::new(file, cache));
        let (mut rows, tombstones): (Vec<_>, _) =
            cursors.partition(|cursor| cursor.file.meta.content == Content::Rows);
        rows.sort_by_key(|cursor| cursor.file.meta.generation);
        Self { rows, tombstones }
    }

    /// The first partition from `key` on that has rows.
    pub fn next_partition(&mut self, key: &PartitionKey) -> Result<Option<PartitionKey>> {
        first_from(&mut self.rows, key)
    }

    /// The first partition from `key` on that has tombstones.
    pub fn next_deleted_partition(&mut self, key: &PartitionKey) -> Result<Option<PartitionKey>> {
        first_from(&mut self.tombstones, key)
    }

    /// A partition's tombstones, from the files that reach into these times.
    pub fn tombstones(
        &mut self,
        key: &PartitionKey,
        times_ms: (i64, i64),
    ) -> Result<Vec<Tombstone>> {
        let mut found = Vec::new();
        for cursor in &mut self.tombstones {
            if cursor.file.meta.times_ms.overlaps(times_ms) {
                found.append(&mut cursor.tombstones(key)?);
            }
        }
        Ok(found)
    }
}

fn first_from(cursors: &mut [Cursor<'_>], key: &PartitionKey) -> Result<Option<PartitionKey>> {
    let mut first = None;
    for cursor in cursors {
        first = first.into_iter().chain(cursor.seek_partition(key)?).min();
    }
    Ok(first.and_then(PartitionKey::from_bytes))
}
