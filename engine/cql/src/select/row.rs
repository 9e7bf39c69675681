//! One row as CQL sees it, over storage's columns.

use tidewell_protocol::DataType;
use tidewell_protocol::wire::Put;
use tidewell_storage::{Cell, Element, PartitionKey, Plane, Rows};

use crate::cells::{Bytes, from_cell};
use crate::collection;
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
            _ if def.multi_cell => {
                collection::serialize(&def.data_type, self.cell(column, Plane::Value).bytes()?)
                    .map(Bytes::Owned)
            }
            _ => from_cell(&def.data_type, self.cell(column, Plane::Value)),
        }
    }

    /// The size of the key and static cells, which every row of the partition repeats.
    pub fn shared_bytes(&self) -> usize {
        let key = self.key.parts(self.table.partition_key().len()).map(<[u8]>::len);
        key.sum::<usize>() + self.statics.map_or(0, |statics| statics.value_bytes(0..1))
    }

    /// A column's WRITETIME or TTL; for a collection that is not frozen, a list of its elements'.
    pub fn life(&self, column: usize, plane: Plane, now_ms: i64) -> Option<Bytes<'static>> {
        let spell = |number: Option<i64>| match plane {
            Plane::Expiry => Some(Bytes::word((number? / 1000 - now_ms / 1000) as u64, 4)),
            _ => Some(Bytes::word(number? as u64, 8)),
        };
        if !self.table.columns[column].multi_cell {
            return spell(self.cell(column, plane).signed());
        }
        let live = Element::all(self.cell(column, Plane::Value).bytes()?)
            .filter(|it| it.key.is_some() && it.value.is_some());
        live.clone().next()?;
        let time =
            |it: Element<'_>| if plane == Plane::Expiry { it.expiry } else { Some(it.stamp) };
        let times: Vec<_> = match &self.table.columns[column].data_type {
            DataType::User(user) => (0..user.fields.len())
                .map(|at| live.clone().find(|it| it.key == Some(&*collection::field_key(at))))
                .map(|field| field.and_then(time))
                .collect(),
            _ => live.map(time).collect(),
        };
        let mut list = Vec::new();
        list.put_int(times.len() as i32);
        times.into_iter().for_each(|time| list.put_bytes(spell(time).as_deref()));
        Some(Bytes::Owned(list))
    }
}
