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
