//! What storage is told about a table: how its rows sort, which write wins, and when data goes.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::rows::Cell;

/// Names a table in files. An id is never used again, so data with an unknown id is from a table
/// that was dropped. Zero is not an id.
pub type TableId = u32;

/// How to read a column's words, for codecs and summaries.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Signed integers.
    Integer,
    /// The bits of an `f64`.
    Double,
    /// The bits of an `f32`.
    Float,
    /// Not numbers.
    Bytes,
    /// Lists of [`crate::Element`]s, which are merged one by one. A write gives such a cell its
    /// oldest element's timestamp, and no expiry.
    Elements,
    /// A column that has been dropped; its cells are as good as gone.
    Dropped,
}

impl Kind {
    pub(crate) fn number(self, word: u64) -> f64 {
        match self {
            Self::Integer => word as i64 as f64,
            Self::Double => f64::from_bits(word),
            Self::Float => f32::from_bits(word as u32).into(),
            Self::Bytes | Self::Elements | Self::Dropped => f64::NAN,
        }
    }
}

/// An order for cells that do not sort as signed words or plain bytes.
pub type Collation = Arc<dyn Fn(Cell<'_>, Cell<'_>) -> Ordering + Send + Sync>;

/// How one clustering column sorts.
#[derive(Clone, Default)]
pub struct KeyOrder {
    /// Whether the order is turned round. It must not be for a windowed table's first column.
    pub descending: bool,
    /// The order, where it is not the natural one.
    pub collation: Option<Collation>,
}

impl KeyOrder {
    /// Compares two cells of the column.
    #[inline]
    pub fn compare(&self, left: Cell<'_>, right: Cell<'_>) -> Ordering {
        let order = match (&self.collation, left, right) {
            (Some(collation), ..) => collation(left, right),
            (None, Cell::Word(left), Cell::Word(right)) => (left as i64).cmp(&(right as i64)),
            (None, Cell::Bytes(left), Cell::Bytes(right)) => left.cmp(right),
            // An empty value in a column of words comes first.
            (None, left, right) => left.word().is_some().cmp(&right.word().is_some()),
        };
        if self.descending { order.reverse() } else { order }
    }
}

/// What decides between two writes to one cell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WriteOrder {
    /// The timestamp that each cell carries, as in Cassandra.
    Timestamp,
    /// Their order in the log; cells carry no timestamp.
    Log,
}

/// Time windows, for a table whose first clustering column holds milliseconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Windowing {
    /// The width of the current window.
    pub base_ms: i64,
    /// Old windows are merged into ones no wider than this, so that they can still expire whole.
    pub width_max_ms: i64,
    /// Rows whose time is older than this are hidden, and their files dropped.
    pub retention_ms: Option<i64>,
    /// Rows from this time on are kept whatever their age.
    pub retain_from_ms: i64,
}

/// A table.
#[derive(Clone)]
pub struct Table {
    /// Its id.
    pub id: TableId,
    /// Its clustering columns.
    pub clustering: Vec<KeyOrder>,
    /// Its cells by number, starting with the row marker. Numbers are never used again.
    pub cells: Vec<Kind>,
    /// How the keys sort in each cell of [`Kind::Elements`], by its number.
    pub element_orders: BTreeMap<usize, KeyOrder>,
    /// Which write wins.
    pub write_order: WriteOrder,
    /// How long a dead cell or tombstone goes on hiding writes with older timestamps.
    pub grace_ms: i64,
    /// Its time windows, if it has any. A colocated table has none.
    pub windowing: Option<Windowing>,
    /// Whether it shares one set of files with all other colocated tables.
    pub colocated: bool,
    /// Whether its writes go on for a while when the disk is too full for others.
    pub uses_reserve: bool,
}

impl Table {
    /// Compares two clustering keys, as far as the shorter one goes.
    #[inline]
    pub fn compare<'a, 'b>(
        &self,
        left: impl Iterator<Item = Cell<'a>>,
        right: impl Iterator<Item = Cell<'b>>,
    ) -> Ordering {
        let pairs = self.clustering.iter().zip(left.zip(right));
        pairs
            .map(|(order, (left, right))| order.compare(left, right))
            .find(|order| order.is_ne())
            .unwrap_or(Ordering::Equal)
    }

    /// The time before which rows are past retention.
    pub(crate) fn cutoff_ms(&self, now_ms: i64) -> Option<i64> {
        let Windowing { retention_ms, retain_from_ms, .. } = self.windowing?;
        Some(now_ms.saturating_sub(retention_ms?).min(retain_from_ms))
    }

    /// The grace that applies: in log order, no later write can be older.
    pub(crate) fn effective_grace_ms(&self) -> i64 {
        if self.write_order == WriteOrder::Log { 0 } else { self.grace_ms }
    }
}
