//! One partition's own column buffers. Rows that come out of order are appended too, and sorted in
//! only when the partition is next read or flushed.

use crate::rows::{Rows, combine};
use crate::table::{Table, WriteOrder};
use crate::tombstone::Tombstone;

#[derive(Clone, Default)]
pub(crate) struct Partition {
    pub rows: Rows,
    pub tombstones: Vec<Tombstone>,
    /// How many of the rows are known to be sorted and distinct.
    sorted: usize,
}

impl Partition {
    pub(super) fn of_sorted(rows: Rows) -> Self {
        Self { sorted: rows.len(), rows, tombstones: Vec::new() }
    }

    /// Counts the last row as sorted, if it and all before it are.
    pub(super) fn note_order(&mut self, table: &Table) {
        let (rows, last) = (&self.rows, self.rows.len() - 1);
        let is_later = || {
            // The first key of a table with windows is a rising time, and nearly always decides.
            (table.windowing.is_some() && rows.time_ms(last - 1) < rows.time_ms(last))
                || table.compare(rows.key(last - 1), rows.key(last)).is_lt()
        };
        if self.sorted == last && (last == 0 || is_later()) {
            self.sorted += 1;
        }
    }

    /// Returns the memory that it took.
    pub(super) fn append_all(&mut self, table: &Table, source: &Rows) -> usize {
        if source.len() == 1 {
            let grown = self.rows.push_from(source, 0);
            self.note_order(table);
            return grown;
        }
        let before = self.rows.heap_bytes();
        let was_sorted = self.sorted == self.rows.len();
        self.rows.extend_from(source, 0..source.len());
        if was_sorted {
            let rows = &self.rows;
            let is_late = |row: &usize| table.compare(rows.key(row - 1), rows.key(*row)).is_ge();
            self.sorted = (self.sorted.max(1)..rows.len()).find(is_late).unwrap_or(rows.len());
        }
        self.rows.heap_bytes().saturating_sub(before)
    }

    /// Sorts the late rows in, touching only the rows from the earliest of them on.
    pub(super) fn settle(&mut self, table: &Table) {
        let (rows, len) = (&self.rows, self.rows.len());
        let compare = |a: &usize, b: &usize| table.compare(rows.key(*a), rows.key(*b));
        let Some(earliest) = (self.sorted..len).min_by(compare) else { return };
        let from = Rows::bisect(0..self.sorted, |row| compare(&row, &earliest).is_lt());
        let tail = combine(table, &[(rows, from..len)]);
        self.replace_from(from, tail);
    }

    fn replace_from(&mut self, from: usize, tail: Rows) {
        if from == 0 {
            self.rows = tail;
        } else {
            self.rows.truncate(from);
            self.rows.extend_from(&tail, 0..tail.len());
        }
        self.sorted = self.rows.len();
    }

    pub(super) fn delete(&mut self, table: &Table, mut tombstone: Tombstone, generation: u64) {
        if table.write_order == WriteOrder::Log {
            // Within a generation nothing records the order, so the rows must go now.
            self.settle(table);
            let doomed = tombstone.slice.locate(table, &self.rows, 0..self.rows.len());
            if !doomed.is_empty() {
                self.replace_from(doomed.start, self.rows.copy(doomed.end..self.rows.len()));
            }
            tombstone.stamp = generation as i64;
        }
        match self.tombstones.last_mut() {
            Some(last) if last.slice == tombstone.slice && last.stamp <= tombstone.stamp => {
                *last = tombstone;
            }
            _ => self.tombstones.push(tombstone),
        }
    }
}
