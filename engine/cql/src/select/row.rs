//! One row as CQL sees it, over storage's columns.

use tidewell_storage::{Cell, PartitionKey, Plane, Rows};

use crate::cells::{Bytes, from_cell};
use crate::schema::{Role, TableDef};

#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    pub table: &'a TableDef,
    pub key: &'a PartitionKey,
    /// The partition's one row of static cells.
    pub statics: Option<&'a Rows>,
    /// `None` where a partition shows only its static cells.
    pub at: Option<(&'a Rows, usize)>,
}

impl<'a> Row<'a> {
    /// What storage holds for a column that is not in the partition key.
    #[inline]
    pub fn cell(&self, column: usize, plane: Plane) -> Cell<'a> {
        let column = &self.table.columns[column];
        let (source, plane) = match column.role {
            Role::Partition => (None, plane),
            Role::Clustering => (self.at, Plane::Key),
            Role::Static => (self.statics.map(|rows| (rows, 0)), plane),
            Role::Regular => (self.at, plane),
        };
        source.map_or(Cell::Absent, |(rows, row)| rows.get(plane, column.index, row))
    }

    #[inline]
    pub fn value(&self, column: usize) -> Option<Bytes<'a>> {
        let def = &self.table.columns[column];
        match def.role {
            Role::Partition => {
                self.key.parts(self.table.partition_key().len()).nth(def.index).map(Bytes::Borrowed)
            }
            _ => from_cell(&def.data_type, self.cell(column, Plane::Value)),
        }
    }
}
