//! Where a read has got to. It names a key, never a place in a file, so it stays right across
//! writes, compactions and restarts.

use tidewell_protocol::wire::{Input, Put};
use tidewell_protocol::{Error, Result};
use tidewell_storage::{Edge, PartitionKey};

use crate::cells::{from_cell, to_cell};
use crate::restriction::partition_key;
use crate::schema::{ColumnDef, TableDef};

const VERSION: u8 = 1;

pub(super) struct Position {
    pub partition: PartitionKey,
    /// Where to go on within the partition; `None` before it has been looked at.
    pub edge: Option<Edge>,
    /// What is left of LIMIT, and of PER PARTITION LIMIT.
    pub rows_left: usize,
    pub partition_rows_left: usize,
}

impl Position {
    pub fn encode(&self, table: &TableDef) -> Vec<u8> {
        let mut out = vec![VERSION, self.edge.as_ref().map_or(2, |edge| edge.after.into())];
        for count in [self.rows_left, self.partition_rows_left] {
            out.extend((count as u64).to_be_bytes());
        }
        self.partition
            .parts(table.partition_key().len())
            .for_each(|part| out.put_short_bytes(part));
        let cells = self.edge.iter().flat_map(|edge| &edge.prefix).zip(table.clustering());
        cells.for_each(|(cell, column)| {
            out.put_bytes(from_cell(&column.data_type, cell.cell()).as_deref())
        });
        out
    }

    pub fn decode(bytes: &[u8], table: &TableDef) -> Result<Self> {
        Self::read(&mut Input(bytes), table).ok_or_else(Self::foreign)
    }

    pub fn foreign() -> Error {
        Error::Protocol("the paging state is not one that this query gave".into())
    }

    fn read<'a>(input: &mut Input<'a>, table: &TableDef) -> Option<Self> {
        let [VERSION, side @ 0..=2] = input.array().ok()? else { return None };
        let [rows_left, partition_rows_left] =
            [input.long().ok()? as usize, input.long().ok()? as usize];
        let checked = |column: &ColumnDef, bytes: &'a [u8]| {
            column.data_type.validate(bytes).ok().map(|()| bytes)
        };
        let parts =
            table.partition_key().iter().map(|column| checked(column, input.short_bytes().ok()?));
        let parts = parts.collect::<Option<Vec<_>>>()?;
        partition_key(parts.iter().copied()).ok()?;
        let (mut cells, mut columns) = (Vec::new(), table.clustering().iter());
        while !input.0.is_empty() {
            let column = columns.next()?;
            cells.push(to_cell(&column.data_type, checked(column, input.bytes().ok()??)?));
        }
        let partition = PartitionKey::new(table.storage.id, parts.into_iter());
        Some(Self {
            partition,
            edge: (side < 2).then(|| Edge::new(cells, side == 1)),
            rows_left,
            partition_rows_left,
        })
    }
}
