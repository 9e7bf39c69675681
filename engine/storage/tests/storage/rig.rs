//! A store on a disk in memory, with blocking calls.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;
use std::sync::mpsc::channel;

use tidewell_storage::disk::{Disk, MemoryDisk};
use tidewell_storage::*;

pub const DAY_MS: i64 = 86_400_000;
pub const START_MS: i64 = 20_000 * DAY_MS;

/// A row's time, and the words of its two cells, or of its collection's elements 1 and 2.
pub type Row = (i64, [Option<u64>; 2]);

/// One clustering column of times, and two cells after the marker.
pub fn table(id: TableId, write_order: WriteOrder, retention_ms: Option<i64>) -> Table {
    let width_max_ms = retention_ms.map_or(i64::MAX, |ms| ms / 4);
    Table {
        id,
        clustering: vec![KeyOrder::default()],
        cells: vec![Kind::Bytes, Kind::Integer, Kind::Integer],
        element_orders: Default::default(),
        write_order,
        grace_ms: 0,
        windowing: Some(Windowing {
            base_ms: DAY_MS,
            width_max_ms,
            retention_ms,
            retain_from_ms: i64::MAX,
        }),
        colocated: false,
        uses_reserve: false,
    }
}

pub fn key(table: &Table, partition: u32) -> PartitionKey {
    PartitionKey::new(table.id, [&partition.to_be_bytes()[..]].into_iter())
}

/// Rows whose first cell is `value(time)`.
pub fn series(
    table: &Table,
    partition: u32,
    times: impl Iterator<Item = i64>,
    value: fn(i64) -> u64,
    expiry: Cell,
) -> Mutation {
    let mut mutation = Mutation::default();
    let upsert = mutation.upsert(table.id);
    for time in times {
        upsert.rows.put(Plane::Key, 0, Cell::integer(time));
        upsert.rows.put(Plane::Value, 1, Cell::Word(value(time)));
        upsert.rows.put(Plane::Expiry, 1, expiry);
        upsert.end_row([&partition.to_be_bytes()[..]].into_iter());
    }
    mutation
}

pub fn between(times: Range<i64>) -> Slice {
    let edge = |time| Edge::new([Cell::integer(time)], false);
    Slice { start: edge(times.start), end: edge(times.end) }
}

pub fn options() -> Options {
    Options { memory_bytes: 1 << 20, shards: 2, segment_bytes: 64 << 10, ..Options::default() }
}

/// With no threads, so that time passes only at [`Storage::tick`].
pub fn stepped() -> Options {
    Options { seed: Some(0), ..options() }
}

/// Values that do not compress.
pub fn noise(time: i64) -> u64 {
    fastrand::Rng::with_seed(time as u64).u64(..)
}

pub fn hours(days: Range<i64>) -> impl Iterator<Item = i64> {
    (days.start * 24..days.end * 24).map(|hour| START_MS + hour * DAY_MS / 24)
}

pub struct Rig {
    pub disk: Arc<MemoryDisk>,
    pub clock: Arc<ManualClock>,
    pub tables: Vec<Arc<Table>>,
    pub options: Options,
    pub storage: Storage,
}

impl Rig {
    pub fn new(tables: Vec<Table>, memory_bytes: usize) -> Self {
        Self::with(tables, Options { memory_bytes, ..options() })
    }

    pub fn with(tables: Vec<Table>, options: Options) -> Self {
        let (disk, clock) = (Arc::<MemoryDisk>::default(), Arc::<ManualClock>::default());
        clock.advance_ms(START_MS);

        let tables: Vec<_> = tables.into_iter().map(Arc::new).collect();
        let storage =
            Storage::open(Folder::read(disk.clone()).unwrap(), Vec::new(), clock.clone(), &options)
                .unwrap();
        storage.set_schema(b"schema".into(), tables.clone()).unwrap();
        Self { disk, clock, tables, options, storage }
    }

    /// Starts again on what was synced.
    pub fn cut_power(&mut self) -> Result<()> {
        self.disk = Arc::new(self.disk.after_power_cut());
        self.restart()
    }

    /// Starts again on the disk as it is.
    pub fn restart(&mut self) -> Result<()> {
        let folder = Folder::read(self.disk.clone())?;
        assert_eq!(folder.catalog(), b"schema");
        self.storage =
            Storage::open(folder, self.tables.clone(), self.clock.clone(), &self.options)?;
        Ok(())
    }

    /// Leaves the engine a disk of its own, as a kill would, and this one to the test.
    pub fn stop_dead(&mut self) {
        let folder = Folder::read(Arc::<MemoryDisk>::default()).unwrap();
        self.storage = Storage::open(folder, Vec::new(), self.clock.clone(), &stepped()).unwrap();
    }

    pub fn write(&self, mutation: Mutation) -> Result<()> {
        let (done, outcome) = channel();
        self.storage.write(mutation, move |result| done.send(result).unwrap());
        self.storage.wait(&outcome).unwrap()
    }

    pub fn read(
        &self,
        table: usize,
        partition: u32,
        selection: Selection,
        bypass_cache: bool,
    ) -> Result<Vec<Row>> {
        read(&self.storage, &self.tables[table], partition, selection, bypass_cache)
    }

    pub fn all(&self, table: usize, partition: u32) -> Vec<Row> {
        self.read(table, partition, Selection::of(Slice::ALL), false).unwrap()
    }

    pub fn times(&self, table: usize, partition: u32) -> Vec<i64> {
        self.all(table, partition).iter().map(|row| row.0).collect()
    }

    pub fn named(&self, ending: &str) -> Vec<String> {
        self.disk.sizes().into_keys().filter(|name| name.ends_with(ending)).collect()
    }

    pub fn bytes(&self) -> u64 {
        self.disk.sizes().values().sum()
    }

    pub fn trouble(&self, kind: &str) -> Option<String> {
        self.storage.troubles().into_iter().find(|it| it.0 == kind).map(|it| it.1)
    }

    /// Lets time pass with no writes.
    pub fn idle(&self, ms: i64) {
        self.clock.advance_ms(ms);
        (0..3).for_each(|_| self.storage.tick());
    }
}

pub fn overwrite(disk: &MemoryDisk, name: &str, offset: u64, bytes: &[u8]) {
    let file = disk.open(name).unwrap();
    file.write_at(offset, bytes).and_then(|()| file.sync()).unwrap();
}

pub fn flip(disk: &MemoryDisk, name: &str, offset: u64) {
    let mut byte = [0];
    disk.open(name).unwrap().read_at(offset, &mut byte).unwrap();
    overwrite(disk, name, offset, &[byte[0] ^ 1 << (offset % 8)]);
}

pub fn on_shard<T: Send + 'static>(
    storage: &Storage,
    group: Group,
    task: impl FnOnce(&mut Reader) -> T + Send + 'static,
) -> T {
    let (done, outcome) = channel();
    storage.read(group, move |reader| done.send(task(reader)).unwrap());
    storage.wait(&outcome).unwrap()
}

fn row_at(rows: &Rows, row: usize) -> Row {
    let cells = [1, 2].map(|index| match rows.get(Plane::Value, 1, row).bytes() {
        Some(collection) => Element::all(collection)
            .find(|it| it.key == Some(&[index as u8]))
            .map(|it| u64::from_be_bytes(it.value.unwrap().try_into().unwrap())),
        None => rows.get(Plane::Value, index, row).word(),
    });
    (rows.get(Plane::Key, 0, row).signed().unwrap(), cells)
}

pub fn read(
    storage: &Storage,
    table: &Arc<Table>,
    partition: u32,
    selection: Selection,
    bypass_cache: bool,
) -> Result<Vec<Row>> {
    let (table, key) = (table.clone(), key(table, partition));
    on_shard(storage, Group::of(&table, key.token()), move |reader| {
        if bypass_cache {
            reader.bypass_cache();
        }
        let mut found = Vec::new();
        let _ = reader.rows(&table, &key, &selection, &mut |rows, range| {
            let start = found.len();
            found.extend(range.map(|row| row_at(rows, row)));
            if selection.reversed {
                found[start..].reverse();
            }
            if found.len() < selection.rows_hint {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        })?;
        found.truncate(selection.rows_hint);
        Ok(found)
    })
}
