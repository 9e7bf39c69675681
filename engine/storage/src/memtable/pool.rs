//! The rows of many partitions, in shared columns and in the order in which they came.
//!
//! A partition's own buffers take as much memory as thirty readings. With very many partitions they
//! alone would fill the memtables, and each flush would write a single row of each.

use crate::rows::{Rows, combine};
use crate::table::Table;

/// Every read gathers a chain anew, so a longer one gets buffers of its own.
const CHAIN_ROWS_MAX: u8 = 64;
/// A column that one row has takes a place in every row of its chunk, so chunks are short.
const CHUNK_ROWS: usize = 256;

/// One partition's rows in a pool.
#[derive(Clone, Copy, Default)]
pub(super) struct Chain {
    last: u32,
    len: u8,
}

#[derive(Default)]
pub(super) struct Pool {
    chunks: Vec<Rows>,
    /// For each row, the one before it in its chain.
    previous: Vec<u32>,
}

impl Pool {
    pub fn takes(&self, chain: Chain) -> bool {
        chain.len < CHAIN_ROWS_MAX && self.previous.len() < u32::MAX as usize
    }

    /// Returns the memory that it took.
    pub fn push(&mut self, chain: &mut Chain, source: &Rows, row: usize) -> usize {
        let (number, capacity) = (self.previous.len(), self.previous.capacity());
        self.previous.push(chain.last);
        *chain = Chain { last: number as u32, len: chain.len + 1 };
        let mut grown = (self.previous.capacity() - capacity) * size_of::<u32>();
        if number.is_multiple_of(CHUNK_ROWS) {
            self.chunks.push(Rows::default());
            grown += 2 * size_of::<Rows>();
        }
        grown + self.chunks[number / CHUNK_ROWS].push_from(source, row)
    }

    /// A chain's rows, sorted and distinct.
    pub fn gather(&self, table: &Table, chain: Chain) -> Rows {
        let (mut parts, mut number) = (Vec::with_capacity(chain.len.into()), chain.last as usize);
        for _ in 0..chain.len {
            let row = number % CHUNK_ROWS;
            parts.push((&self.chunks[number / CHUNK_ROWS], row..row + 1));
            number = self.previous[number] as usize;
        }
        parts.reverse();
        combine(table, &parts)
    }
}
