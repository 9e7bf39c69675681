//! Rows as a set of columns, and the operations on them that need no disk.

mod cell;
mod column;
mod combine;
mod elements;
mod sift;
mod slice;

use std::ops::Range;

pub use cell::{Cell, OwnedCell};
pub use column::Column;
pub(crate) use combine::combine;
pub use elements::Element;
pub(crate) use sift::{Life, may_hold_dead, sift};
pub use slice::{Edge, Slice};

/// The number of the cell that an INSERT writes to say that the row exists.
pub const MARKER: usize = 0;

/// The four lists of columns that rows are made of. The last three are indexed by cell number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Plane {
    /// The clustering key.
    Key,
    /// The cells' values.
    Value,
    /// Their write timestamps in microseconds, in tables that keep them.
    Stamp,
    /// The millisecond from which a cell is dead: the end of its TTL, or when it was deleted.
    Expiry,
}

impl Plane {
    pub(crate) const ALL: [Self; 4] = [Self::Key, Self::Value, Self::Stamp, Self::Expiry];
    pub(crate) const CELL: [Self; 3] = [Self::Value, Self::Stamp, Self::Expiry];
}

static ABSENT: Column = Column::absent(0);

/// Rows, column by column. A column that is not there is absent in every row, and every row has at
/// least one cell that is not absent.
#[derive(Debug, Clone, Default)]
pub struct Rows {
    len: usize,
    planes: [Vec<Column>; 4],
}

impl Rows {
    /// So many rows, to be filled with [`Self::set_column`].
    pub fn with_len(len: usize) -> Self {
        Self { len, planes: Default::default() }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(crate) fn plane(&self, plane: Plane) -> &[Column] {
        &self.planes[plane as usize]
    }

    /// One column.
    #[inline]
    pub fn column(&self, plane: Plane, index: usize) -> &Column {
        self.plane(plane).get(index).unwrap_or(&ABSENT)
    }

    /// One cell.
    #[inline]
    pub fn get(&self, plane: Plane, index: usize, row: usize) -> Cell<'_> {
        self.column(plane, index).get(row)
    }

    /// A row's clustering key.
    #[inline]
    pub fn key(&self, row: usize) -> impl Iterator<Item = Cell<'_>> + Clone {
        self.plane(Plane::Key).iter().map(move |column| column.get(row))
    }

    /// A row's time, in a windowed table.
    #[inline(always)]
    pub fn time_ms(&self, row: usize) -> i64 {
        self.column(Plane::Key, 0).get(row).signed().unwrap_or(i64::MIN)
    }

    fn widen(&mut self, plane: Plane, width: usize) -> &mut [Column] {
        let columns = &mut self.planes[plane as usize];
        if columns.len() < width {
            columns.resize(width, Column::absent(self.len));
        }
        columns
    }

    /// Replaces a column with one that has a cell for each row.
    pub fn set_column(&mut self, plane: Plane, index: usize, column: Column) {
        assert_eq!(column.len(), self.len, "a column must be as long as its rows");
        if column.as_uniform() != Some(Cell::Absent) || index < self.plane(plane).len() {
            self.widen(plane, index + 1)[index] = column;
        }
    }

    /// Sets a cell of the row being built; each may be set once.
    pub fn put(&mut self, plane: Plane, index: usize, cell: Cell<'_>) {
        if cell != Cell::Absent {
            let len = self.len;
            let column = &mut self.widen(plane, index + 1)[index];
            assert_eq!(column.len(), len, "a cell was set twice");
            column.push(cell);
        }
    }

    /// Ends the row being built.
    pub fn end_row(&mut self) {
        self.len += 1;
        for column in self.planes.iter_mut().flatten() {
            column.push_many(Cell::Absent, self.len - column.len());
        }
    }

    #[inline]
    pub(crate) fn column_mut(&mut self, plane: Plane, index: usize) -> &mut Column {
        &mut self.planes[plane as usize][index]
    }

    /// Adds the columns that only other rows have, and returns how many bytes of memory that took.
    #[inline]
    pub(crate) fn widen_for(&mut self, other: &Self) -> usize {
        let mut grown = 0;
        for (columns, sources) in self.planes.iter_mut().zip(&other.planes) {
            if columns.len() < sources.len() {
                grown += (sources.len() - columns.len()) * size_of::<Column>();
                columns.reserve_exact(sources.len() - columns.len());
                columns.resize(sources.len(), Column::absent(self.len));
            }
        }
        grown
    }

    /// Ends a row that has been pushed onto each column that other rows have. Returns about how many
    /// bytes of memory that took.
    #[inline]
    pub(crate) fn end_row_from(&mut self, other: &Self) -> usize {
        self.len += 1;
        let mut grown = 0;
        for (columns, sources) in self.planes.iter_mut().zip(&other.planes) {
            for column in &mut columns[sources.len()..] {
                grown += column.push(Cell::Absent);
            }
        }
        grown
    }

    /// Appends a row of other rows, and returns about how many bytes of memory that took.
    pub(crate) fn push_from(&mut self, other: &Self, row: usize) -> usize {
        let mut grown = self.widen_for(other);
        for (columns, sources) in self.planes.iter_mut().zip(&other.planes) {
            for (column, source) in columns.iter_mut().zip(sources) {
                grown += column.push(source.get(row));
            }
        }
        grown + self.end_row_from(other)
    }

    /// Appends some of other rows.
    pub fn extend_from(&mut self, other: &Self, rows: Range<usize>) {
        for plane in Plane::ALL {
            let columns = self.widen(plane, other.plane(plane).len());
            for (index, column) in columns.iter_mut().enumerate() {
                column.extend_from(other.column(plane, index), rows.clone());
            }
        }
        self.len += rows.len();
    }

    /// A copy of some rows.
    pub fn copy(&self, rows: Range<usize>) -> Self {
        let mut copy = Self::default();
        copy.extend_from(self, rows);
        copy
    }

    /// Keeps only the first rows.
    pub fn truncate(&mut self, len: usize) {
        self.len = len;
        self.planes.iter_mut().flatten().for_each(|column| column.truncate(len));
    }

    /// The first row in `rows` for which `before` is false; the rows must be sorted by it.
    pub fn bisect(rows: Range<usize>, mut before: impl FnMut(usize) -> bool) -> usize {
        let Range { mut start, mut end } = rows;
        while start < end {
            let middle = start + (end - start) / 2;
            if before(middle) { start = middle + 1 } else { end = middle }
        }
        start
    }

    /// The total length of the byte values in some rows.
    pub fn value_bytes(&self, rows: Range<usize>) -> usize {
        self.planes.iter().flatten().map(|column| column.value_bytes(rows.clone())).sum()
    }

    /// The memory that the rows hold outside themselves.
    pub fn heap_bytes(&self) -> usize {
        self.planes.iter().flatten().map(|column| size_of::<Column>() + column.heap_bytes()).sum()
    }
}
