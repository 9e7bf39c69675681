//! How long a read keeps its shard before other work gets a turn. Writes wait behind it too.

use std::time::{Duration, Instant};

const ROWS_MAX: usize = 1 << 16;
const SEEK_COST_ROWS: usize = 32;
/// So many rows are summarized in the time that one takes to send.
const SUMMARIZED_PER_ROW: usize = 8;
/// Filters and functions can make a row cost thousands of plain ones, so rows alone are no bound.
const TIME_MAX: Duration = Duration::from_millis(20);
const ROWS_BETWEEN_CLOCK_READS: usize = 16;

pub(super) struct Turn {
    began: Instant,
    rows: usize,
    rows_at_clock_read: usize,
    is_late: bool,
}

impl Turn {
    pub fn begin() -> Self {
        Self { began: Instant::now(), rows: 0, rows_at_clock_read: 0, is_late: false }
    }

    #[inline]
    pub fn count_rows(&mut self, rows: usize) {
        self.rows += rows;
        if self.rows >= self.rows_at_clock_read + ROWS_BETWEEN_CLOCK_READS {
            (self.rows_at_clock_read, self.is_late) = (self.rows, self.began.elapsed() > TIME_MAX);
        }
    }

    pub fn count_seek(&mut self) {
        self.count_rows(SEEK_COST_ROWS);
    }

    /// Counts a run of rows, or with none a block that was taken by its summary.
    pub fn count_summarized(&mut self, rows: usize) {
        self.count_rows(SEEK_COST_ROWS + rows / SUMMARIZED_PER_ROW);
    }

    pub fn is_over(&self) -> bool {
        self.is_late || self.rows >= ROWS_MAX
    }
}
