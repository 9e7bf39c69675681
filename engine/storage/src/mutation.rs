//! A write: changes to any tables that are logged, and survive, as one.

use std::sync::OnceLock;

use crate::bytes::{Input, Put};
use crate::damage::{ALL_TIME_MS, Loss};
use crate::error::{Decoded, Malformed};
use crate::key::{PartitionKey, RANGE_COUNT};
use crate::rows::{Cell, Column, Plane, Rows};
use crate::table::TableId;
use crate::tombstone::Tombstone;
use crate::version::Tables;

/// Far more than a request can hold.
const ROWS_MAX: usize = 1 << 26;
/// A change feed records a deletion in at most this many rows.
const FEED_ROWS_PER_DELETION: usize = 2;
/// So many stay in the processor's cache while they are made.
const KEYS_AT_ONCE: usize = 64;

/// Changes that take effect in order, all or none.
#[derive(Debug, Default)]
pub struct Mutation {
    pub(crate) changes: Vec<Change>,
}

#[derive(Debug)]
pub(crate) enum Change {
    Upsert(Upsert),
    Delete(PartitionKey, Tombstone),
}

/// Rows for any partitions of one table, in any order.
#[derive(Debug)]
pub struct Upsert {
    /// The table.
    pub table: TableId,
    /// For each column of the partition key, every row's serialized value.
    pub partition: Vec<Column>,
    /// The rows.
    pub rows: Rows,
    /// Worked out by the first shard that needs them, which keeps that out of the way of the ack.
    keys: OnceLock<Keys>,
}

/// The partitions of an upsert's rows.
#[derive(Debug)]
pub(crate) enum Keys {
    /// That of every row.
    One(PartitionKey),
    /// For each token range its rows, in their order and each with its key.
    Each(Vec<Vec<(PartitionKey, usize)>>),
}

impl Upsert {
    /// Rows, and their partition keys by column.
    pub fn new(table: TableId, partition: Vec<Column>, rows: Rows) -> Self {
        Self { table, partition, rows, keys: OnceLock::new() }
    }

    /// Ends the row being built, as one of this partition.
    pub fn end_row<'a>(&mut self, partition: impl Iterator<Item = &'a [u8]>) {
        for (index, part) in partition.enumerate() {
            if index == self.partition.len() {
                self.partition.push(Column::default());
            }
            self.partition[index].push(Cell::Bytes(part));
        }
        self.rows.end_row();
    }

    pub(crate) fn key_parts(&self, row: usize) -> impl ExactSizeIterator<Item = &[u8]> {
        self.partition.iter().map(move |column| column.get(row).bytes().unwrap_or_default())
    }

    /// REQUIRES: no row is added afterwards.
    pub(crate) fn keys(&self) -> &Keys {
        self.keys.get_or_init(|| self.find_keys())
    }

    fn find_keys(&self) -> Keys {
        let len = self.rows.len();
        if len > 0 && self.partition.iter().all(|it| it.as_uniform().is_some()) {
            return Keys::One(PartitionKey::new(self.table, self.key_parts(0)));
        }
        let room = len / usize::from(RANGE_COUNT - 1);
        let mut ranges: Vec<_> = (0..RANGE_COUNT).map(|_| Vec::with_capacity(room)).collect();
        // Reading a key just after writing it would wait for those writes, so each step is a loop.
        let (mut keys, mut places) = (Vec::with_capacity(KEYS_AT_ONCE), [0; KEYS_AT_ONCE]);
        for start in (0..len).step_by(KEYS_AT_ONCE) {
            keys.extend(
                (start..len.min(start + KEYS_AT_ONCE)).map(|row| (PartitionKey::blank(), row)),
            );
            keys.iter_mut().for_each(|(key, row)| key.fill(self.key_parts(*row)));
            keys.iter_mut().zip(&mut places).for_each(|((key, _), at)| *at = key.seal(self.table));
            keys.drain(..).zip(places).for_each(|(keyed, at)| ranges[at].push(keyed));
        }
        Keys::Each(ranges)
    }
}

impl Mutation {
    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// Adds rows.
    pub fn push(&mut self, upsert: Upsert) {
        self.changes.push(Change::Upsert(upsert));
    }

    /// Where to build a table's next row. Rows for one table in a row share their columns.
    pub fn upsert(&mut self, table: TableId) -> &mut Upsert {
        if !matches!(self.changes.last(), Some(Change::Upsert(last)) if last.table == table) {
            self.push(Upsert::new(table, Vec::new(), Rows::default()));
        }
        match self.changes.last_mut() {
            Some(Change::Upsert(upsert)) => upsert,
            _ => unreachable!("an upsert was just pushed"),
        }
    }

    /// Adds a deletion.
    pub fn delete(&mut self, partition: PartitionKey, tombstone: Tombstone) {
        self.changes.push(Change::Delete(partition, tombstone));
    }

    /// The partition of each row and deletion.
    pub fn partitions(&self) -> impl Iterator<Item = PartitionKey> {
        self.changes.iter().flat_map(|change| match change {
            Change::Upsert(it) => (0..it.rows.len())
                .map(|row| PartitionKey::new(it.table, it.key_parts(row)))
                .collect(),
            Change::Delete(key, _) => vec![key.clone()],
        })
    }

    /// Whether it is there to delete, and so is let through when the disk is full.
    pub(crate) fn deletes(&self) -> bool {
        let (mut deletions, mut additions) = (0, 0);
        for change in &self.changes {
            let Change::Upsert(Upsert { rows, .. }) = change else {
                deletions += 1;
                continue;
            };
            let mut cells = rows.plane(Plane::Value).iter().flat_map(|it| it.sample(0..rows.len()));
            *(if cells.any(Cell::is_value) { &mut additions } else { &mut deletions }) +=
                rows.len();
        }
        additions <= deletions * FEED_ROWS_PER_DELETION
    }

    /// What is lost with it. Its bytes may be damaged, so nothing about them is taken for granted.
    pub(crate) fn losses(&self, tables: &Tables) -> Vec<Loss> {
        let of_change = |change: &Change| match change {
            Change::Delete(key, tombstone) => {
                let table = tables.get(&key.table());
                let times_ms = table.map_or(ALL_TIME_MS, |table| tombstone.slice.times_ms(table));
                vec![Loss::of(key.clone(), times_ms, true)]
            }
            Change::Upsert(upsert) => {
                let Upsert { table, partition, rows, .. } = upsert;
                let is_windowed = tables.get(table).is_some_and(|it| it.windowing.is_some());
                let mut columns = partition.iter().chain(rows.plane(Plane::Key));
                let are_alike = columns.all(|column| column.as_uniform().is_some());
                Loss::merged((0..rows.len().min(if are_alike { 1 } else { usize::MAX })).map(
                    |row| {
                        let time_ms = rows.time_ms(row);
                        let times_ms = if is_windowed { (time_ms, time_ms) } else { ALL_TIME_MS };
                        Loss::of(PartitionKey::new(*table, upsert.key_parts(row)), times_ms, false)
                    },
                ))
            }
        };
        self.changes.iter().flat_map(of_change).collect()
    }

    /// The oldest timestamp of any cell in it.
    pub(crate) fn stamp_min(&self) -> i64 {
        let upserts = self.changes.iter().filter_map(|change| match change {
            Change::Upsert(upsert) => Some(&upsert.rows),
            Change::Delete(..) => None,
        });
        let columns = upserts.flat_map(|rows| rows.plane(Plane::Stamp));
        let stamps = columns.flat_map(|column| column.sample(0..column.len()));
        stamps.filter_map(Cell::signed).min().unwrap_or(i64::MAX)
    }

    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        out.put_count(self.changes.len());
        for change in &self.changes {
            match change {
                Change::Upsert(upsert) => {
                    out.push(0);
                    out.put_varint(upsert.table.into());
                    out.put_count(upsert.rows.len());
                    encode_columns(&upsert.partition, out);
                    for plane in Plane::ALL {
                        encode_columns(upsert.rows.plane(plane), out);
                    }
                }
                Change::Delete(key, tombstone) => {
                    out.push(1);
                    out.put_bytes(key.as_bytes());
                    tombstone.encode(out);
                }
            }
        }
    }

    pub(crate) fn decode(input: &mut Input<'_>) -> Decoded<Self> {
        let changes = input.list(|input| match input.byte()? {
            0 => decode_upsert(input).map(Change::Upsert),
            1 => {
                let key = PartitionKey::from_bytes(input.bytes()?);
                Ok(Change::Delete(
                    key.ok_or(Malformed("a key is short"))?,
                    Tombstone::decode(input)?,
                ))
            }
            _ => Err(Malformed("a change is of an unknown kind")),
        })?;
        Ok(Self { changes })
    }
}

/// The log is written before the acknowledgement and seldom read, so columns go in uncompressed.
fn encode_columns(columns: &[Column], out: &mut Vec<u8>) {
    out.put_count(columns.len());
    for column in columns {
        if let Some(cell) = column.as_uniform() {
            out.push(0);
            cell.encode(out);
        } else if let Some(words) = column.as_words() {
            out.push(1);
            out.extend(words.iter().flat_map(|word| word.to_le_bytes()));
        } else {
            out.push(2);
            out.reserve(column.len() + column.value_bytes(0..column.len()));
            (0..column.len()).for_each(|row| column.get(row).encode(out));
        }
    }
}

fn decode_columns(input: &mut Input<'_>, len: usize) -> Decoded<Vec<Column>> {
    input.list(|input| match input.byte()? {
        0 => Ok(Column::uniform(Cell::decode(input)?, len)),
        1 => {
            let (words, _) = input.take(len.saturating_mul(8))?.as_chunks();
            Ok(Column::from_words(words.iter().copied().map(u64::from_le_bytes).collect()))
        }
        2 => (0..len).map(|_| Cell::decode(input)).collect(),
        _ => Err(Malformed("a column is of an unknown kind")),
    })
}

fn decode_upsert(input: &mut Input<'_>) -> Decoded<Upsert> {
    let table = input.count(TableId::MAX as usize)? as TableId;
    let len = input.count(ROWS_MAX)?;
    let partition = decode_columns(input, len)?;
    let mut rows = Rows::with_len(len);
    for plane in Plane::ALL {
        for (index, column) in decode_columns(input, len)?.into_iter().enumerate() {
            rows.set_column(plane, index, column);
        }
    }
    Ok(Upsert::new(table, partition, rows))
}
