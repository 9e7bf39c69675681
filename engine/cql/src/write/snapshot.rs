//! The stored rows that some writes depend on: conditions, counters and list positions.
//!
//! Writes are first bound against an empty snapshot, which notes what they ask of it. If they ask
//! for anything, the server locks those partitions, fetches the rows, and binds the writes again.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use tidewell_storage::{
    Cell, Edge, Group, MARKER, OwnedCell, PartitionKey, Plane, Reader, Rows, Selection, Slice,
    Table,
};

use crate::schema::TableDef;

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
    /// Where `id` names a whole partition: whether to look from its end, and for an inserted row.
    reversed: bool,
    needs_marker: bool,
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

    /// The size of the row that [`Self::fetch`] found.
    pub fn bytes(&self) -> usize {
        self.found.as_ref().map_or(0, |row| row.value_bytes(0..1))
    }

    /// Reads the row.
    pub fn fetch(mut self, reader: &mut Reader<'_>) -> tidewell_storage::Result<Self> {
        let slice = Slice::prefixed(self.id.1.iter().map(OwnedCell::cell));
        let selection = Selection { reversed: self.reversed, rows_hint: 1, ..Selection::of(slice) };
        let _ = reader.rows(&self.table, &self.id.0, &selection, &mut |rows, range| {
            let mut fitting = range
                .filter(|at| !self.needs_marker || rows.get(Plane::Value, MARKER, *at).is_value());
            let first = if self.reversed { fitting.next_back() } else { fitting.next() };
            self.found = first.map(|at| rows.copy(at..at + 1));
            first.map_or(ControlFlow::Continue(()), |_| ControlFlow::Break(()))
        })?;
        Ok(self)
    }
}

/// Rows as they were before any of a request's writes.
#[derive(Default)]
pub struct Snapshot {
    known: HashMap<RowId, Option<Arc<Rows>>>,
    missing: Vec<Lookup>,
    /// What the first binding learnt of the request as a whole.
    pub(super) has_conditions: bool,
    pub(super) has_counters: bool,
    pub(super) deletions: Vec<(PartitionKey, Slice)>,
}

impl Snapshot {
    /// The rows to fetch.
    pub fn take_lookups(&mut self) -> Vec<Lookup> {
        std::mem::take(&mut self.missing)
    }

    /// Whether the writes must come after all earlier ones, whatever timestamp the client sent.
    pub fn needs_server_time(&self) -> bool {
        self.has_conditions || self.has_counters
    }

    /// Whether the request itself deletes what is stored in a row.
    pub(super) fn is_deleted(&self, table: &Table, (partition, key): &RowId) -> bool {
        self.deletions.iter().filter(|(deleted, _)| deleted == partition).any(|(_, slice)| {
            let mut common = Slice::prefixed(key.iter().map(OwnedCell::cell));
            common.start_from(table, slice.start.clone());
            common.end_at(table, slice.end.clone());
            !common.is_empty(table)
        })
    }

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
        self.ask(Lookup {
            table: table.clone(),
            id,
            found: None,
            reversed: false,
            needs_marker: false,
        })
    }

    /// The same for a partition's first row, in a table that has clustering columns.
    pub(super) fn first_row(
        &mut self,
        table: &TableDef,
        partition: &PartitionKey,
        needs_marker: bool,
    ) -> Option<Arc<Rows>> {
        let (id, reversed) = ((partition.clone(), Vec::new()), table.is_flipped());
        self.ask(Lookup { table: table.storage.clone(), id, found: None, reversed, needs_marker })
    }

    fn ask(&mut self, lookup: Lookup) -> Option<Arc<Rows>> {
        let asked = self.known.entry(lookup.id.clone()).or_insert_with(|| {
            self.missing.push(lookup);
            None
        });
        asked.clone()
    }
}
