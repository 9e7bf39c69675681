//! One seed's run: several lives of an engine on one disk, each with its own faults and its own end.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::Location;
use std::sync::Arc;
use std::sync::mpsc::channel;

use tidewell_storage::disk::{Faults, MemoryDisk};
use tidewell_storage::*;

use super::ledger::{Ledger, WITNESS, witness};
use crate::model::{Generator, TABLE_KINDS, table_of_kind};
use crate::rig::{DAY_MS, START_MS};

const LIVES: usize = 3;
const STEPS_MAX: usize = 40;
const SEGMENT_BYTES: u64 = 24 << 10;
/// What the engine sets aside for the log of so small a folder.
const LOG_ALLOWANCE_BYTES: u64 = 6 * (16 << 10);
/// Within a week, so that no restart takes the time that has passed for a leap of the clock.
const RUN_MS_MAX: i64 = 6 * DAY_MS;

type Checked<T = ()> = std::result::Result<T, String>;

/// Each table's id, kind and days of retention (or zero), which is also the catalog.
type Schema = Vec<[u8; 3]>;

#[derive(Debug, Default, PartialEq)]
pub struct Outcome {
    pub events: BTreeMap<&'static str, u64>,
    pub sync_sites: BTreeSet<&'static Location<'static>>,
    sizes: BTreeMap<String, u64>,
}

pub struct Run {
    generator: Generator,
    disk: Arc<MemoryDisk>,
    clock: Arc<ManualClock>,
    options: Options,
    skipped_sync: Option<&'static Location<'static>>,
    ledger: Ledger,
    /// The schema in force, then those whose change failed and may yet turn out to be stored.
    schemas: Vec<Schema>,
    last_table_id: u8,
    outcome: Outcome,
}

fn tables(schema: &Schema) -> Vec<Arc<Table>> {
    let tables = schema.iter().map(|[id, kind, days]| {
        let mut table = table_of_kind((*kind).into(), (*id).into());
        if let Some(windowing) = table.windowing.as_mut().filter(|_| *days > 0) {
            let retention_ms = i64::from(*days) * DAY_MS;
            (windowing.retention_ms, windowing.width_max_ms) =
                (Some(retention_ms), retention_ms / 4);
        }
        table
    });
    [witness()].into_iter().chain(tables).map(Arc::new).collect()
}

impl Run {
    pub fn new(seed: u64, skipped_sync: Option<&'static Location<'static>>) -> Self {
        let (mut generator, clock) = (Generator::new(seed), Arc::<ManualClock>::default());
        clock.advance_ms(START_MS);
        let random = &mut generator.random;
        let options = Options {
            memory_bytes: [16 << 10, 64 << 10][random.usize(..2)],
            segment_bytes: SEGMENT_BYTES,
            max_disk_bytes: (random.u8(..5) == 0)
                .then(|| LOG_ALLOWANCE_BYTES + random.u64(2000..5000)),
            ..Options::default()
        };
        Self {
            generator,
            disk: Arc::new(MemoryDisk::seeded(seed)),
            clock,
            options,
            skipped_sync,
            ledger: Ledger::default(),
            schemas: vec![Vec::new()],
            last_table_id: WITNESS as u8,
            outcome: Outcome::default(),
        }
    }

    fn count(&mut self, event: &'static str, count: impl Into<u64>) {
        *self.outcome.events.entry(event).or_default() += count.into();
    }

    fn set_faults(&self, faults: Faults) {
        self.disk.set_faults(Faults { skipped_sync: self.skipped_sync, ..faults });
    }

    fn random_faults(&mut self, changes_max: u32) -> Faults {
        let (random, used) = (&mut self.generator.random, self.disk.sizes().values().sum::<u64>());
        Faults {
            failures_per_thousand: [0, 0, 3, 30][random.usize(..4)],
            changes_left: (random.u8(..4) > 0).then(|| random.u32(1..changes_max)),
            room_bytes: (random.u8(..5) == 0)
                .then(|| used.saturating_sub(SEGMENT_BYTES) + random.u64(..5 * SEGMENT_BYTES)),
            ..Faults::default()
        }
    }

    /// The inner error is the engine's; the outer one is a broken promise.
    fn open(&mut self) -> Checked<Result<Storage>> {
        let random = &mut self.generator.random;
        (self.options.shards, self.options.seed) = (random.usize(1..4), Some(random.u64(..)));
        let folder = match Folder::read(self.disk.clone()) {
            Ok(folder) => folder,
            Err(error) => return Ok(Err(error)),
        };
        let found = self.schemas.iter().position(|it| it.as_flattened() == folder.catalog());
        let found = found.ok_or(format!("the schema is {:?}", folder.catalog()))?;
        let opened =
            Storage::open(folder, tables(&self.schemas[found]), self.clock.clone(), &self.options);
        if opened.is_ok() {
            self.schemas = vec![self.schemas.swap_remove(found)];
        }
        Ok(opened)
    }

    /// With no faults, it must start unaided, with no damage to report, and with all that it owes.
    fn open_and_check(&mut self) -> Checked<Storage> {
        self.set_faults(Faults::default());
        let storage = self.open()?.map_err(|error| format!("it does not start: {error}"))?;
        self.check(&storage)?;
        Ok(storage)
    }

    fn check(&mut self, storage: &Storage) -> Checked {
        self.ledger.check(storage, &tables(&self.schemas[0]), self.clock.now_ms())?;
        let trouble =
            storage.troubles().into_iter().find(|(kind, _)| ["damage", "clock"].contains(kind));
        trouble.map_or(Ok(()), |(_, detail)| Err(detail))
    }

    fn note_horizons(&mut self) {
        for table in self.schemas.iter().flat_map(tables) {
            let Some(Windowing { retention_ms, .. }) = table.windowing else { continue };
            let expired_ms = retention_ms.map_or(i64::MIN, |ms| self.clock.now_ms() - ms);
            let is_limited = self.options.max_disk_bytes.is_some();
            self.ledger.allow_loss_before(table.id, if is_limited { i64::MAX } else { expired_ms });
        }
    }

    fn write(&mut self, storage: &Storage) {
        let (tables, mut mutation) = (tables(&self.schemas[0]), self.ledger.begin());
        // A large batch takes several sectors of the log.
        let count = if self.generator.random.u8(..16) == 0 {
            250
        } else {
            self.generator.random.usize(1..10)
        };
        let changes = (0..if tables.len() > 1 { count } else { 0 }).map(|_| {
            let table = &tables[self.generator.random.usize(1..tables.len())];
            self.generator.change(table, self.clock.now_ms(), &mut mutation)
        });
        let (done, reply) = channel();
        self.ledger.record(changes.collect(), reply);
        storage.write(mutation, move |outcome| drop(done.send(outcome)));
    }

    fn change_schema(&mut self, storage: &Storage) {
        let (random, mut schema) = (&mut self.generator.random, self.schemas[0].clone());
        let days = [0, 0, 4, 20][random.usize(..4)];
        match random.u8(..4) {
            0 if schema.len() > 2 => drop(schema.remove(random.usize(..schema.len()))),
            1 | 2 if schema.len() > 2 => schema[random.usize(..2)][2] = days,
            _ => {
                self.last_table_id += 1;
                let kind = if schema.is_empty() { 0 } else { random.u8(..TABLE_KINDS as u8) };
                schema.push([self.last_table_id, kind, days]);
            }
        }
        // Backdated writes lose to rows that expire later, and the model does not follow that.
        let may_lose_rows =
            |[_, _, days]: &[u8; 3]| *days > 0 || self.options.max_disk_bytes.is_some();
        if schema.iter().any(|table| may_lose_rows(table) && matches!(table[1], 3 | 4)) {
            return;
        }
        self.schemas.push(schema.clone());
        self.note_horizons();
        let outcome = storage.set_schema(schema.concat(), tables(&schema));
        self.count("schema changes", outcome.is_ok());
        if outcome.is_ok() {
            self.schemas = vec![schema];
        }
    }

    fn step(&mut self, storage: &Storage) {
        match self.generator.random.u8(..100) {
            _ if self.schemas[0].len() < 2 => self.change_schema(storage),
            0..6 => self.change_schema(storage),
            6..14 => drop(storage.flush()),
            14..17 => drop(storage.settle()),
            17..19 => drop(storage.compact()),
            19..25 => {
                let left_ms = START_MS + RUN_MS_MAX - self.clock.now_ms();
                self.clock.advance_ms(self.generator.random.i64(0..DAY_MS).min(left_ms));
                self.note_horizons();
                storage.tick();
            }
            25..30 => storage.tick(),
            _ => self.write(storage),
        }
        storage.work_a_little();
    }

    fn live(&mut self, storage: &Storage) -> Checked {
        let faults = self.random_faults(500);
        self.set_faults(faults);
        for _ in 0..self.generator.random.usize(..STEPS_MAX) {
            if !self.disk.is_dead() {
                self.step(storage);
            }
        }
        let Stats { flushes, compactions, expired_sstables, evictions, .. } = storage.stats();
        self.count("flushes", flushes);
        self.count("compactions", compactions);
        self.count("files dropped whole", expired_sstables);
        self.count("evictions", evictions);
        self.count("lives that ended inside a step", self.disk.is_dead());
        self.count(
            "lives that a failed call poisoned",
            storage.poison().is_some() && !self.disk.is_dead(),
        );
        match self.generator.random.u8(..8) {
            0 => drop(storage.close()),
            1 | 2 if !self.disk.is_dead() => {
                self.set_faults(Faults::default());
                storage.tick();
                self.check(storage)?;
            }
            _ => {}
        }
        Ok(())
    }

    /// The process is gone. Usually the power is too; else the system keeps what was not synced.
    fn end_life(&mut self) {
        self.ledger.collect_replies();
        let is_cut = self.generator.random.u8(..3) > 0;
        self.count(if is_cut { "power cuts" } else { "kills" }, 1u8);
        if is_cut {
            self.disk = Arc::new(self.disk.after_power_cut());
        }
    }

    pub fn finish(mut self) -> Checked<Outcome> {
        for _ in 0..LIVES {
            // What a kill left half done is at most risk in the first calls of the next start.
            while self.disk.is_dead() || self.generator.random.u8(..3) == 0 {
                let faults = self.random_faults(if self.disk.is_dead() { 10 } else { 60 });
                self.set_faults(faults);
                let opened = self.open()?;
                self.count("recoveries that failed or were cut off", opened.is_err());
                if let Ok(storage) = opened {
                    self.live(&storage)?;
                }
                self.end_life();
            }
            let storage = self.open_and_check()?;
            self.live(&storage)?;
            drop(storage);
            self.end_life();
        }
        self.end_well()?;
        self.count("acknowledged batches", self.ledger.acknowledged);
        self.count("batches refused for room", self.ledger.refused_for_room);
        Ok(Outcome { sync_sites: self.disk.sync_sites(), sizes: self.disk.sizes(), ..self.outcome })
    }

    /// Whatever happened, the store takes writes again, stops cleanly and has no bad byte.
    fn end_well(&mut self) -> Checked {
        self.options.max_disk_bytes = None;
        let storage = self.open_and_check()?;
        let acknowledged = self.ledger.acknowledged;
        self.write(&storage);
        storage.compact().map_err(|error| error.to_string())?;
        self.check(&storage)?;
        storage.close().map_err(|error| error.to_string())?;
        let report =
            Folder::read(self.disk.clone()).and_then(|it| it.verify(tables(&self.schemas[0])));
        match report.map_err(|error| error.to_string())?.damage.first() {
            Some(damage) => Err(damage.to_string()),
            None if self.ledger.acknowledged == acknowledged => Err("it takes no write".into()),
            None => Ok(()),
        }
    }
}
