//! What was asked of the store, and whether what it holds can be explained by that.
//!
//! A write that was not acknowledged may be there or not. So each batch also writes a row of its own
//! to a witness table, and exactly the batches whose witnesses are there must be there, whole.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::mpsc::Receiver;

use tidewell_storage::*;

use crate::model::{Change, Model, PARTITIONS};
use crate::rig::*;

pub const WITNESS: TableId = 1;

struct Batch {
    changes: Vec<Change>,
    reply: Receiver<Result<()>>,
    /// It was acknowledged, or was seen before a later one was.
    is_owed: bool,
    is_seen: bool,
}

#[derive(Default)]
pub struct Ledger {
    batches: Vec<Batch>,
    /// For each table, the time before which rows may have gone, by retention or for room.
    horizons_ms: BTreeMap<TableId, i64>,
    pub acknowledged: u64,
    pub refused_for_room: u64,
}

pub fn witness() -> Table {
    Table { windowing: None, ..table(WITNESS, WriteOrder::Log, None) }
}

impl Ledger {
    /// A mutation that starts with the next batch's witness.
    pub fn begin(&self) -> Mutation {
        series(&witness(), 0, [self.batches.len() as i64].into_iter(), |_| 1, Cell::Absent)
    }

    pub fn record(&mut self, changes: Vec<Change>, reply: Receiver<Result<()>>) {
        self.batches.push(Batch { changes, reply, is_owed: false, is_seen: false });
    }

    pub fn allow_loss_before(&mut self, table: TableId, time_ms: i64) {
        let horizon = self.horizons_ms.entry(table).or_insert(i64::MIN);
        *horizon = time_ms.max(*horizon);
    }

    pub fn collect_replies(&mut self) {
        for at in 0..self.batches.len() {
            match self.batches[at].reply.try_recv() {
                Ok(Ok(())) => {
                    self.acknowledged += 1;
                    self.batches[at].is_owed = true;
                    self.batches[..at].iter_mut().for_each(|it| it.is_owed |= it.is_seen);
                }
                Ok(Err(Error::DiskFull(_))) => self.refused_for_room += 1,
                _ => {}
            }
        }
    }

    /// The store must be quiet. `tables` starts with the witness.
    pub fn check(
        &mut self,
        storage: &Storage,
        tables: &[Arc<Table>],
        now_ms: i64,
    ) -> std::result::Result<(), String> {
        self.collect_replies();
        let all = |table, partition| {
            read(storage, table, partition, Selection::of(Slice::ALL), false)
                .map_err(|it| it.to_string())
        };
        let witnesses: BTreeSet<i64> = all(&tables[0], 0)?.iter().map(|row| row.0).collect();
        let mut model = Model::default();
        for (number, batch) in self.batches.iter_mut().enumerate() {
            batch.is_seen = witnesses.contains(&(number as i64));
            if batch.is_seen {
                batch.changes.iter().for_each(|change| model.apply(change));
            } else if batch.is_owed {
                return Err(format!("batch {number} is lost"));
            }
        }
        for (table, partition) in
            tables[1..].iter().flat_map(|it| (0..PARTITIONS).map(move |at| (it, at)))
        {
            let retention_ms = table.windowing.and_then(|it| it.retention_ms);
            let times = retention_ms.map_or(i64::MIN, |ms| now_ms - ms)..i64::MAX;
            let expected = model.0.entry((table.id, partition)).or_default().rows(&times, now_ms);
            let found = all(table, partition)?;
            if !agrees(&found, &expected, *self.horizons_ms.get(&table.id).unwrap_or(&i64::MIN)) {
                return Err(format!(
                    "table {}, partition {partition} has {found:?}, not {expected:?}",
                    table.id
                ));
            }
        }
        Ok(())
    }
}

/// Before the horizon a cell may be missing, but never one that is deleted, overwritten or made up.
fn agrees(found: &[Row], expected: &[Row], horizon_ms: i64) -> bool {
    let is_old = |row: &Row| row.0 < horizon_ms;
    let (old, recent) = found.split_at(found.partition_point(is_old));
    let is_part_of = |(time, cells): &Row, whole: &Row| {
        *time == whole.0
            && cells.iter().zip(whole.1).all(|(cell, it)| cell.is_none() || *cell == it)
    };
    recent == &expected[expected.partition_point(is_old)..]
        && old.iter().all(|row| expected.iter().any(|whole| is_part_of(row, whole)))
}
