//! The stored rows that some writes depend on: conditions, counters and list positions.
//!
//! Writes are first bound against an empty snapshot, which notes what they ask of it. If they ask
//! for anything, the server locks those partitions, fetches the rows, and binds the writes again.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use tidewell_storage::{
    Cell, Edge, Group, OwnedCell, PartitionKey, Reader, Rows, Selection, Slice, Table,
};

pub(super) type RowId = (PartitionKey, Vec<OwnedCell>);

pub(super) fn row_id(table: &Table, partition: &[&[u8]], clustering: &[Cell<'_>]) -> RowId {
    (
        PartitionKey::new(table.id, partition.iter().copied()),
        Edge::new(clustering.iter().copied(), false).prefix,
    )
}

/// A row that must be read before the writes can be made.
pub struct Lookup {
    table: Arc<Table>,
    id: RowId,
    found: Option<Rows>,
}

impl Lookup {
    /// Its partition's token, which is what gets locked.
    pub fn token(&self) -> i64 {
        self.id.0.token()
    }

    /// The group whose shard must run [`Self::fetch`].
    pub fn group(&self) -> Group {
        Group::of(&self.table, self.token())
    }

    /// Reads the row.
    pub fn fetch(mut self, reader: &mut Reader<'_>) -> tidewell_storage::Result<Self> {
        let selection = Selection::of(Slice::prefixed(self.id.1.iter().map(OwnedCell::cell)));
        let _ = reader.rows(&self.table, &self.id.0, &selection, &mut |rows, range| {
            self.found = Some(rows.copy(range));
            ControlFlow::Break(())
        })?;
        Ok(self)
    }
}

/// Rows as they were before any of a request's writes.
#[derive(Default)]
pub struct Snapshot {
    known: HashMap<RowId, Option<Arc<Rows>>>,
    pub(super) missing: Vec<Lookup>,
}

impl Snapshot {
    /// Adds a row that has been fetched.
    pub fn insert(&mut self, lookup: Lookup) {
        self.known.insert(lookup.id, lookup.found.map(Arc::new));
    }

    /// Whether nothing that was asked for is missing, so that answers can be trusted.
    pub(super) fn is_complete(&self) -> bool {
        self.missing.is_empty()
    }

    /// The row, if it exists; also `None` if it has yet to be fetched.
    pub(super) fn row(&mut self, table: &Arc<Table>, id: RowId) -> Option<Arc<Rows>> {
        let asked = self.known.entry(id).or_insert_with_key(|id| {
            self.missing.push(Lookup { table: table.clone(), id: id.clone(), found: None });
            None
        });
        asked.clone()
    }
}
