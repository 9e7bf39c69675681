//! The rows of many partitions, in one set of columns and in the order in which they came.
//!
//! A partition's own buffers take as much memory as thirty readings. With very many partitions they
//! alone would fill the memtables, and each flush would write a single row of each.

use crate::rows::{Rows, combine};
use crate::table::Table;

/// Every read gathers a chain anew, so a longer one gets buffers of its own.
const CHAIN_ROWS_MAX: u8 = 64;

/// One partition's rows in a pool.
#[derive(Clone, Copy, Default)]
pub(super) struct Chain {
    last: u32,
    len: u8,
}

#[derive(Default)]
pub(super) struct Pool {
    rows: Rows,
    /// For each row, the one before it in its chain.
    previous: Vec<u32>,
}

impl Pool {
    pub fn takes(&self, chain: Chain) -> bool {
        chain.len < CHAIN_ROWS_MAX && self.rows.len() < u32::MAX as usize
    }

    /// Returns the memory that it took.
    pub fn push(&mut self, chain: &mut Chain, source: &Rows, row: usize) -> usize {
        let capacity = self.previous.capacity();
        self.previous.push(chain.last);
        *chain = Chain { last: self.rows.len() as u32, len: chain.len + 1 };
        self.rows.push_from(source, row) + (self.previous.capacity() - capacity) * size_of::<u32>()
    }

    /// A chain's rows, sorted and distinct.
    pub fn gather(&self, table: &Table, chain: Chain) -> Rows {
        let mut parts = vec![(&self.rows, 0..0); chain.len.into()];
        let mut row = chain.last as usize;
        for (_, range) in parts.iter_mut().rev() {
            (*range, row) = (row..row + 1, self.previous[row] as usize);
        }
        combine(table, &parts)
    }
}
