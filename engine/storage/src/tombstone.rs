//! Deletions of a row, a range or a partition.
//!
//! Tombstones are kept apart from rows, in files of their own, and each carries what it needs to
//! say which rows it hides. So a partition's deletion does not tie its time windows together.

use std::ops::Range;

use crate::bytes::{Input, Put};
use crate::error::Decoded;
use crate::rows::{Cell, Edge, Life, Rows, Slice, sift};
use crate::table::{Table, WriteOrder};

/// A deletion within one partition.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tombstone {
    /// The rows that it covers.
    pub slice: Slice,
    /// It hides cells with timestamps up to this one. In a log-ordered table the memtable sets it
    /// to its generation, and it hides the rows of earlier generations.
    pub stamp: i64,
    /// When it was written; its grace counts from here.
    pub deleted_at_ms: i64,
}

impl Tombstone {
    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        for edge in [&self.slice.start, &self.slice.end] {
            out.put_count(edge.prefix.len());
            edge.cells().for_each(|cell| cell.encode(out));
            out.push(edge.after.into());
        }
        out.put_signed(self.stamp);
        out.put_signed(self.deleted_at_ms);
    }

    pub(crate) fn decode(input: &mut Input<'_>) -> Decoded<Self> {
        let mut edge = || Ok(Edge::new(input.list(Cell::decode)?, input.byte()? != 0));
        let slice = Slice { start: edge()?, end: edge()? };
        Ok(Self { slice, stamp: input.signed()?, deleted_at_ms: input.signed()? })
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let cells = self.slice.start.cells().chain(self.slice.end.cells());
        2 * size_of::<Self>()
            + cells.map(|it| 32 + it.bytes().map_or(0, <[u8]>::len)).sum::<usize>()
    }
}

/// What is left of some sorted rows of one generation, or `None` if no tombstone touches them.
pub(crate) fn apply(
    table: &Table,
    tombstones: &[Tombstone],
    generation: u64,
    rows: &Rows,
    range: Range<usize>,
) -> Option<Rows> {
    let by_log = table.write_order == WriteOrder::Log;
    let mut deleted: Vec<Option<i64>> = Vec::new();
    for tombstone in tombstones.iter().filter(|it| !by_log || it.stamp > generation as i64) {
        for row in tombstone.slice.locate(table, rows, range.clone()) {
            deleted.resize(range.len(), None);
            let stamp = &mut deleted[row - range.start];
            *stamp = (*stamp).max(Some(tombstone.stamp));
        }
    }
    let first = range.start;
    // A log-ordered cell has no timestamp, and `None` is below every tombstone's.
    let keep = |row: usize, life: Life| deleted[row - first].is_none_or(|it| life.stamp > Some(it));
    (!deleted.is_empty()).then(|| sift(table, rows, range, keep))
}
