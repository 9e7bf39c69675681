//! Ranges of clustering keys.

use std::cmp::Ordering;
use std::ops::Range;

use super::{Cell, OwnedCell, Rows};
use crate::table::Table;

/// A position between rows: just before, or just after, all those whose key starts with `prefix`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edge {
    /// The first cells of a clustering key.
    pub prefix: Vec<OwnedCell>,
    /// Which side of those rows.
    pub after: bool,
}

impl Edge {
    /// The position before or after the rows that start with these cells.
    pub fn new<'a>(prefix: impl IntoIterator<Item = Cell<'a>>, after: bool) -> Self {
        Self { prefix: prefix.into_iter().map(OwnedCell::from).collect(), after }
    }

    pub(crate) fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        self.prefix.iter().map(OwnedCell::cell)
    }

    /// Whether a row with this key comes before the edge.
    pub(crate) fn follows<'a>(&self, table: &Table, key: impl Iterator<Item = Cell<'a>>) -> bool {
        match table.compare(key, self.cells()) {
            Ordering::Equal => self.after,
            order => order.is_lt(),
        }
    }

    /// Compares two positions.
    pub fn compare(&self, table: &Table, other: &Self) -> Ordering {
        let side = |edge: &Self| if edge.after { Ordering::Greater } else { Ordering::Less };
        table.compare(self.cells(), other.cells()).then_with(|| {
            match self.prefix.len().cmp(&other.prefix.len()) {
                Ordering::Less => side(self),
                Ordering::Equal => self.after.cmp(&other.after),
                Ordering::Greater => side(other).reverse(),
            }
        })
    }

    fn time_ms(&self) -> i64 {
        match self.cells().next() {
            None if self.after => i64::MAX,
            first => first.and_then(Cell::signed).unwrap_or(i64::MIN),
        }
    }
}

/// The rows between two edges.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Slice {
    /// Where it starts.
    pub start: Edge,
    /// Where it ends.
    pub end: Edge,
}

impl Slice {
    /// A whole partition.
    pub const ALL: Self = Self {
        start: Edge { prefix: Vec::new(), after: false },
        end: Edge { prefix: Vec::new(), after: true },
    };

    /// The rows whose key starts with these cells.
    pub fn prefixed<'a>(prefix: impl IntoIterator<Item = Cell<'a>> + Clone) -> Self {
        Self { start: Edge::new(prefix.clone(), false), end: Edge::new(prefix, true) }
    }

    /// Moves the start up to an edge, if that is later.
    pub fn start_from(&mut self, table: &Table, edge: Edge) {
        if edge.compare(table, &self.start).is_gt() {
            self.start = edge;
        }
    }

    /// Moves the end down to an edge, if that is earlier.
    pub fn end_at(&mut self, table: &Table, edge: Edge) {
        if edge.compare(table, &self.end).is_lt() {
            self.end = edge;
        }
    }

    /// Whether no row can be in it.
    pub fn is_empty(&self, table: &Table) -> bool {
        self.start.compare(table, &self.end).is_ge()
    }

    /// Which of some sorted rows are in it.
    pub(crate) fn locate(&self, table: &Table, rows: &Rows, within: Range<usize>) -> Range<usize> {
        let start = Rows::bisect(within.clone(), |row| self.start.follows(table, rows.key(row)));
        let is_inside = |row| self.end.follows(table, rows.key(row));
        // Many slices hold one row at most, and a search for their end would wait for far memory.
        let next = within.end.min(start + 1);
        match next < within.end && is_inside(next) {
            true => start..Rows::bisect(next + 1..within.end, is_inside),
            false => start..Rows::bisect(start..next, is_inside),
        }
    }

    /// The earliest and latest time that a row in it can have.
    pub(crate) fn times_ms(&self, table: &Table) -> (i64, i64) {
        match table.windowing {
            Some(_) => (self.start.time_ms(), self.end.time_ms()),
            None => (i64::MIN, i64::MAX),
        }
    }
}
