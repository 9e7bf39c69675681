//! Rows for change feeds. They are logged in the same record as the change itself, so a feed has a
//! change if and only if its table does.

use std::ops::ControlFlow;

use tidewell_protocol::value::collection;
use tidewell_storage::{
    Cell, Column, Edge, Group, PartitionKey, Plane, Reader, Rows, Selection, Slice, Table, Upsert,
};

use super::row::{Target, Times};
use crate::cells::to_cell;
use crate::schema::feed::{DELETED, OPERATION, TIMESTAMP, TTL};
use crate::schema::{ColumnDef, TableDef};

/// A feed has one partition, which makes its order total.
const STREAM: [u8; 4] = [0; 4];

/// The last position given out, in any feed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct FeedPosition {
    time_ms: i64,
    sequence: i64,
}

impl FeedPosition {
    /// The group whose shard must run [`Self::last_in`].
    pub fn group(feed: &Table) -> Group {
        Group::of(feed, PartitionKey::new(feed.id, [&STREAM[..]].into_iter()).token())
    }

    /// A feed's last position, from which new ones go on even if the clock has gone back.
    pub fn last_in(feed: &Table, reader: &mut Reader<'_>) -> tidewell_storage::Result<Self> {
        let (key, mut last) =
            (PartitionKey::new(feed.id, [&STREAM[..]].into_iter()), Self::default());
        let selection = Selection { reversed: true, rows_hint: 1, cells: 0, slice: Slice::ALL };
        let _ = reader.rows(feed, &key, &selection, &mut |rows, range| {
            let [time_ms, sequence] =
                [0, 1].map(|at| rows.get(Plane::Key, at, range.end - 1).signed().unwrap_or(0));
            last = Self { time_ms, sequence };
            ControlFlow::Break(())
        })?;
        Ok(last)
    }

    /// Gives the rows the next positions.
    pub(super) fn assign(&mut self, upsert: &mut Upsert, now_ms: i64) {
        let len = upsert.rows.len();
        let first = self.sequence as u64 + 1;
        *self = Self { time_ms: self.time_ms.max(now_ms), sequence: self.sequence + len as i64 };
        upsert.partition = vec![Column::uniform(Cell::Bytes(&STREAM), len)];
        upsert.rows.set_column(Plane::Key, 0, Column::uniform(Cell::integer(self.time_ms), len));
        upsert.rows.set_column(
            Plane::Key,
            1,
            Column::from_words((first..first + len as u64).collect()),
        );
    }
}

/// A request's feed rows, in order, without their positions.
#[derive(Default)]
pub(super) struct Feed {
    pub upserts: Vec<Upsert>,
    /// The columns that the row being built deletes.
    deleted: Vec<String>,
}

fn own_cells(operation: &str, times: Times) -> [(usize, Cell<'_>); 3] {
    let ttl = if times.ttl_seconds == 0 { Cell::Absent } else { Cell::integer(times.ttl_seconds) };
    [(OPERATION, Cell::Bytes(operation.as_bytes())), (TIMESTAMP, times.stamp), (TTL, ttl)]
}

impl Feed {
    fn rows(&mut self, table: &TableDef) -> Option<&mut Rows> {
        let id = table.feed_id?;
        if self.upserts.last().is_none_or(|last| last.table != id) {
            self.upserts.push(Upsert::new(id, Vec::new(), Rows::default()));
        }
        self.upserts.last_mut().map(|last| &mut last.rows)
    }

    /// Notes a column's new value in the row being built.
    pub fn put(&mut self, table: &TableDef, column: &ColumnDef, value: Option<&[u8]>) {
        match (self.rows(table), value) {
            (None, _) => {}
            (Some(rows), Some(value)) => {
                rows.put(Plane::Value, table.feed_cell(column), to_cell(&column.data_type, value))
            }
            (Some(_), None) => self.deleted.push(column.name.clone()),
        }
    }

    pub fn end_row(&mut self, operation: &str, target: &Target<'_, '_>, times: Times) {
        let (table, deleted) = (target.table, std::mem::take(&mut self.deleted));
        let Some(rows) = self.rows(table) else { return };
        let partition = target
            .partition
            .iter()
            .zip(table.partition_key())
            .map(|(value, it)| (it, to_cell(&it.data_type, value)));
        let clustering =
            table.clustering().iter().zip(target.clustering.unwrap_or_default().iter().copied());
        let keys =
            partition.chain(clustering).map(|(column, cell)| (table.feed_cell(column), cell));
        keys.chain(own_cells(operation, times))
            .for_each(|(index, cell)| rows.put(Plane::Value, index, cell));
        if !deleted.is_empty() {
            rows.put(Plane::Value, DELETED, Cell::Bytes(&collection(deleted)));
        }
        rows.end_row();
    }

    /// One row for all that starts with a key; two, in the table's own order, for any other range.
    pub fn delete(&mut self, table: &TableDef, partition: &[&[u8]], slice: &Slice, times: Times) {
        let mut row = |operation, edge: &Edge| {
            let key: Vec<_> = edge.prefix.iter().map(|cell| cell.cell()).collect();
            self.end_row(operation, &Target { table, partition, clustering: Some(&key) }, times);
        };
        if slice.start.prefix == slice.end.prefix {
            return row("delete", &slice.start);
        }
        let mut ends = [(&slice.start, !slice.start.after), (&slice.end, slice.end.after)];
        if table.is_flipped() {
            ends.reverse();
        }
        row(if ends[0].1 { "delete_from" } else { "delete_after" }, ends[0].0);
        row(if ends[1].1 { "delete_through" } else { "delete_before" }, ends[1].0);
    }

    /// A packed insert, column by column.
    pub fn packed<'a>(
        &mut self,
        table: &TableDef,
        len: usize,
        columns: impl Iterator<Item = (&'a ColumnDef, &'a Column)>,
        times: Times,
    ) {
        let Some(id) = table.feed_id.filter(|_| len > 0) else { return };
        let mut rows = Rows::with_len(len);
        for (index, cell) in own_cells("insert", times) {
            rows.set_column(Plane::Value, index, Column::uniform(cell, len));
        }
        columns.for_each(|(def, column)| {
            rows.set_column(Plane::Value, table.feed_cell(def), column.clone())
        });
        self.upserts.push(Upsert::new(id, Vec::new(), rows));
    }
}
