//! Random changes to tables of every kind, and a plain map that says what they should leave.

use std::collections::BTreeMap;
use std::ops::Range;

use fastrand::Rng;
use tidewell_storage::*;

use crate::rig::*;

pub const PARTITIONS: u32 = 3;
/// Longer than any run, so that tombstones in these tables must go on hiding backdated writes.
const LONG_GRACE_MS: i64 = 100_000 * DAY_MS;
pub const TABLE_KINDS: usize = 8;

pub fn table_of_kind(kind: usize, id: TableId) -> Table {
    let (by_log, by_stamp) =
        (table(id, WriteOrder::Log, None), table(id, WriteOrder::Timestamp, None));
    let plain = |table: Table| Table { windowing: None, ..table };
    let collection = |table: Table| Table {
        cells: vec![Kind::Bytes, Kind::Elements],
        element_orders: [(1, KeyOrder::default())].into(),
        ..table
    };
    match kind {
        0 => by_log,
        1 => by_stamp,
        2 => collection(by_stamp),
        3 => collection(Table { grace_ms: LONG_GRACE_MS, ..by_stamp }),
        4 => Table { grace_ms: LONG_GRACE_MS, ..by_stamp },
        5 => plain(by_log),
        6 => Table { colocated: true, ..plain(by_log) },
        _ => Table { colocated: true, ..plain(by_stamp) },
    }
}

#[derive(Clone, Copy)]
struct Written {
    stamp: i64,
    value: Option<u64>,
    expiry: Option<i64>,
}

#[derive(Default)]
pub struct Partition {
    cells: BTreeMap<(i64, usize), Written>,
    deletions: Vec<(Range<i64>, i64)>,
}

impl Partition {
    fn write(&mut self, time: i64, index: usize, new: Written) {
        let rank = |it: &Written| (it.stamp, it.value.is_none(), it.expiry, it.value);
        let slot = self.cells.entry((time, index)).or_insert(new);
        if rank(&new) > rank(slot) {
            *slot = new;
        }
    }

    pub fn rows(&self, times: &Range<i64>, now_ms: i64) -> Vec<Row> {
        let mut rows = BTreeMap::<i64, [Option<u64>; 3]>::new();
        for ((time, index), cell) in &self.cells {
            let is_deleted = self
                .deletions
                .iter()
                .any(|(range, stamp)| range.contains(time) && cell.stamp <= *stamp);
            if times.contains(time)
                && !is_deleted
                && cell.value.is_some()
                && cell.expiry.is_none_or(|it| it > now_ms)
            {
                rows.entry(*time).or_default()[*index] = cell.value;
            }
        }
        rows.into_iter().map(|(time, [_, first, second])| (time, [first, second])).collect()
    }
}

/// Cells as the elements of one collection, where deleting both deletes the collection.
fn put_elements(rows: &mut Rows, written: &[(usize, Written)]) {
    let Some((_, first)) = written.first() else { return };
    let bytes: Vec<_> = written
        .iter()
        .map(|(index, it)| ([*index as u8], it.value.map(u64::to_be_bytes)))
        .collect();
    let mut elements: Vec<_> = (written.iter().zip(&bytes))
        .map(|((_, it), (key, value))| Element {
            key: Some(key),
            value: value.as_ref().map(|it| &it[..]),
            stamp: it.stamp,
            expiry: it.expiry,
        })
        .collect();
    if elements.len() == 2 && elements.iter().all(|it| it.value.is_none()) {
        elements = vec![Element { key: None, ..elements[0] }];
    }
    let mut cell = Vec::new();
    Element::write_all(elements, &mut cell);
    rows.put(Plane::Value, 1, Cell::Bytes(&cell));
    rows.put(Plane::Stamp, 1, Cell::integer(first.stamp));
}

enum Effect {
    Delete(Range<i64>, i64),
    Write(i64, Vec<(usize, Written)>),
}

/// One change, as the model takes it.
pub struct Change(TableId, u32, Effect);

#[derive(Default)]
pub struct Model(pub BTreeMap<(TableId, u32), Partition>);

impl Model {
    pub fn apply(&mut self, Change(table, partition, effect): &Change) {
        let partition = self.0.entry((*table, *partition)).or_default();
        match effect {
            Effect::Delete(times, stamp) => partition.deletions.push((times.clone(), *stamp)),
            Effect::Write(time, cells) => {
                cells.iter().for_each(|(index, it)| partition.write(*time, *index, *it))
            }
        }
    }
}

pub struct Generator {
    pub random: Rng,
    sequence: i64,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self { random: Rng::with_seed(seed), sequence: 0 }
    }

    fn time(&mut self) -> i64 {
        START_MS + self.random.i64(-12..12) * 2 * DAY_MS + self.random.i64(0..2)
    }

    pub fn times(&mut self) -> Range<i64> {
        let start = self.time();
        [i64::MIN..i64::MAX, start..start + 1, start..start + 9 * DAY_MS, start..i64::MAX]
            [self.random.usize(..4)]
        .clone()
    }

    /// Adds a random change of the table to the mutation.
    pub fn change(&mut self, table: &Table, now_ms: i64, mutation: &mut Mutation) -> Change {
        let partition = self.random.u32(..PARTITIONS);
        self.sequence += 1;
        let stamp = if table.grace_ms == LONG_GRACE_MS {
            self.sequence / 20 - self.random.i64(0..6)
        } else {
            self.sequence
        };
        if self.random.u8(..12) == 0 {
            let times = self.times();
            let tombstone =
                Tombstone { slice: between(times.clone()), stamp, deleted_at_ms: now_ms };
            mutation.delete(key(table, partition), tombstone);
            return Change(table.id, partition, Effect::Delete(times, stamp));
        }
        let (time, cells) = (self.time(), self.random.u8(1..8));
        let ttl = self.random.bool().then(|| now_ms + self.random.i64(1..4) * DAY_MS);
        let mut written = Vec::new();
        for index in (0..3).filter(|index| cells >> index & 1 == 1) {
            let value = (self.random.u8(..6) > 0).then(|| self.random.u64(..1000));
            let expiry = if value.is_some() { ttl } else { Some(now_ms) };
            written.push((index, Written { stamp, value, expiry }));
        }
        let change = Change(table.id, partition, Effect::Write(time, written.clone()));
        let upsert = mutation.upsert(table.id);
        upsert.rows.put(Plane::Key, 0, Cell::integer(time));
        if !table.element_orders.is_empty() {
            put_elements(&mut upsert.rows, &written.split_off(usize::from(cells & 1)));
        }
        for (index, Written { stamp, value, expiry }) in written {
            upsert.rows.put(Plane::Value, index, value.map_or(Cell::Null, Cell::Word));
            upsert.rows.put(Plane::Expiry, index, expiry.map_or(Cell::Absent, Cell::integer));
            if table.write_order == WriteOrder::Timestamp {
                upsert.rows.put(Plane::Stamp, index, Cell::integer(stamp));
            }
        }
        upsert.end_row([&partition.to_be_bytes()[..]].into_iter());
        change
    }
}
