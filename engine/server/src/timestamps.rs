//! The write timestamps that the server gives out, in microseconds.
//!
//! Drivers count up from the start of the millisecond, and a request takes far less than one here.
//! So the server counts the same way, and keeps track of its clients' counts: a client's plain
//! write, its conditional write and its next plain write then win in that order.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use tidewell_storage::Clock;

/// A client's timestamp that is further than this from the clock says nothing about the time.
const SKEW_MAX_MICROS: u64 = 1_000_000;

pub(crate) struct Timestamps {
    clock: Arc<dyn Clock>,
    last: AtomicI64,
}

impl Timestamps {
    pub fn new(clock: Arc<dyn Clock>) -> Self {
        Self { clock, last: AtomicI64::new(0) }
    }

    fn is_current(&self, timestamp: &i64) -> bool {
        timestamp.abs_diff(self.clock.now_micros()) <= SKEW_MAX_MICROS
    }

    /// For a write with conditions or to counters: later than every write before it.
    pub fn guarded(&self, client: Option<i64>) -> i64 {
        let floor =
            client.filter(|it| self.is_current(it)).unwrap_or_else(|| self.clock.now_ms() * 1000);
        self.last.fetch_max(floor - 1, Ordering::Relaxed);
        self.last.fetch_add(1, Ordering::Relaxed) + 1
    }

    /// For any other write: the client's own, if it gave one.
    pub fn plain(&self, client: Option<i64>) -> i64 {
        client.unwrap_or_else(|| self.guarded(None))
    }

    /// Notes the timestamp of a plain write that is about to be stored.
    pub fn observe(&self, timestamp: i64) {
        if self.is_current(&timestamp) {
            self.last.fetch_max(timestamp, Ordering::Relaxed);
        }
    }
}
