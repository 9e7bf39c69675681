//! Random writes, deletes, flushes, compactions, clock steps and power cuts, against a plain map.

use std::collections::BTreeMap;
use std::ops::Range;

use fastrand::Rng;
use tidewell_storage::*;

use crate::rig::*;

const SEEDS: u64 = 40;
const STEPS: usize = 400;
const PARTITIONS: u32 = 3;
/// Longer than any run, so that tombstones in these tables must go on hiding backdated writes.
const LONG_GRACE_MS: i64 = 100_000 * DAY_MS;

#[derive(Clone, Copy)]
struct Written {
    stamp: i64,
    value: Option<u64>,
    expiry: Option<i64>,
}

#[derive(Default)]
struct Partition {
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

    fn rows(&self, times: &Range<i64>, now_ms: i64) -> Vec<Row> {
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

struct Run {
    rig: Rig,
    random: Rng,
    model: BTreeMap<(usize, u32), Partition>,
    sequence: i64,
}

impl Run {
    fn new(seed: u64) -> Self {
        let plain = |table: Table| Table { windowing: None, ..table };
        let collection = |table: Table| Table {
            cells: vec![Kind::Bytes, Kind::Elements],
            element_orders: [(1, KeyOrder::default())].into(),
            ..table
        };
        let tables = vec![
            collection(table(7, WriteOrder::Timestamp, None)),
            collection(Table { grace_ms: LONG_GRACE_MS, ..table(8, WriteOrder::Timestamp, None) }),
            table(1, WriteOrder::Log, None),
            table(2, WriteOrder::Timestamp, None),
            Table { grace_ms: LONG_GRACE_MS, ..table(3, WriteOrder::Timestamp, None) },
            plain(table(4, WriteOrder::Log, None)),
            Table { colocated: true, ..plain(table(5, WriteOrder::Log, None)) },
            Table { colocated: true, ..plain(table(6, WriteOrder::Timestamp, None)) },
        ];
        Self {
            rig: Rig::new(tables, 64 << 10),
            random: Rng::with_seed(seed),
            model: BTreeMap::new(),
            sequence: 0,
        }
    }

    fn time(&mut self) -> i64 {
        START_MS + self.random.i64(-12..12) * 2 * DAY_MS + self.random.i64(0..2)
    }

    fn times(&mut self) -> Range<i64> {
        let start = self.time();
        [i64::MIN..i64::MAX, start..start + 1, start..start + 9 * DAY_MS, start..i64::MAX]
            [self.random.usize(..4)]
        .clone()
    }

    fn change(&mut self, mutation: &mut Mutation) {
        let (at, partition) =
            (self.random.usize(..self.rig.tables.len()), self.random.u32(..PARTITIONS));
        let (table, now_ms) = (self.rig.tables[at].clone(), self.rig.clock.now_ms());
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
            mutation.delete(key(&table, partition), tombstone);
            return self.model.entry((at, partition)).or_default().deletions.push((times, stamp));
        }
        let (time, cells) = (self.time(), self.random.u8(1..8));
        let ttl = self.random.bool().then(|| now_ms + self.random.i64(1..4) * DAY_MS);
        let model = self.model.entry((at, partition)).or_default();
        let mut written = Vec::new();
        for index in (0..3).filter(|index| cells >> index & 1 == 1) {
            let value = (self.random.u8(..6) > 0).then(|| self.random.u64(..1000));
            let expiry = if value.is_some() { ttl } else { Some(now_ms) };
            model.write(time, index, Written { stamp, value, expiry });
            written.push((index, Written { stamp, value, expiry }));
        }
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
    }

    fn check(&mut self, context: &str) {
        for (at, partition) in self.model.keys().copied().collect::<Vec<_>>() {
            let (times, reversed) = (self.times(), self.random.bool());
            let rows_hint = if self.random.bool() { usize::MAX } else { self.random.usize(1..6) };
            let mut expected = self.model[&(at, partition)].rows(&times, self.rig.clock.now_ms());
            if reversed {
                expected.reverse();
            }
            expected.truncate(rows_hint);
            let selection = Selection { reversed, rows_hint, ..Selection::of(between(times)) };
            let found = self.rig.read(at, partition, selection, self.random.bool()).unwrap();
            assert_eq!(found, expected, "{context}, table {at}, partition {partition}");
        }
    }

    fn step(&mut self, context: &str) {
        match self.random.u8(..100) {
            0..8 => self.rig.storage.flush().unwrap(),
            8..11 => self.rig.storage.settle().unwrap(),
            11 => self.rig.storage.compact().unwrap(),
            12..14 => {
                self.rig.options.shards = self.random.usize(1..4);
                self.rig.cut_power().unwrap();
            }
            14..18 => self.rig.clock.advance_ms(self.random.i64(0..2 * DAY_MS)),
            18..30 => self.check(context),
            _ => {
                let mut mutation = Mutation::default();
                (0..self.random.u8(1..12)).for_each(|_| self.change(&mut mutation));
                self.rig.write(mutation).unwrap();
            }
        }
    }
}

#[test]
fn reads_match_the_model_across_flushes_compactions_and_power_cuts() {
    let seeds = std::env::var("MODEL_SEEDS").map_or(SEEDS, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let mut run = Run::new(seed);
        for step in 0..STEPS {
            run.step(&format!("seed {seed}, step {step}"));
        }
        run.rig.storage.compact().unwrap();
        run.check(&format!("seed {seed}, at the end"));
        assert!(run.rig.storage.stats().compactions > 0);
    }
}
