//! The write timestamps that the server gives out, in microseconds.
//!
//! Drivers count up from the start of the millisecond, and a request takes far less than one here.
//! So the server counts the same way, and keeps track of its clients' counts: a client's plain
//! write, its conditional write and its next plain write then win in that order.
//!
//! The count is stored, and never goes back. While the system clock is behind what it has shown,
//! clients that share that clock, or that count on from before it fell back, get the count in place of their own timestamps.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use tidewell_storage::Timekeeper;

/// A client's timestamp that is further than this from the clock says nothing about the time.
const SKEW_MAX_MICROS: u64 = 1_000_000;
/// One that is older than this was chosen by the program, and not read from the clock.
const AGE_MAX_MICROS: i64 = 3_600_000_000;

pub(crate) struct Timestamps {
    time: Arc<Timekeeper>,
    last: AtomicI64,
    /// The latest time that the system clock has shown at a write.
    shown: AtomicI64,
}

impl Timestamps {
    pub fn new(time: Arc<Timekeeper>) -> Self {
        Self { last: time.stamp_micros().into(), shown: time.stamp_micros().into(), time }
    }

    fn is_current(&self, timestamp: &i64) -> bool {
        timestamp.abs_diff(self.time.system_micros()) <= SKEW_MAX_MICROS
    }

    fn is_behind(&self) -> bool {
        let shown = self.shown.load(Ordering::Relaxed);
        let now = self.time.system_micros();
        self.shown.fetch_max(now, Ordering::Relaxed);
        now < shown
    }

    /// For a write with conditions or to counters: later than every write before it.
    pub fn guarded(&self, client: Option<i64>) -> i64 {
        let own = || self.time.system_micros().div_euclid(1000) * 1000;
        let floor = client.filter(|it| self.is_current(it)).unwrap_or_else(own);
        self.shown.fetch_max(own(), Ordering::Relaxed);
        self.last.fetch_max(floor - 1, Ordering::Relaxed);
        let timestamp = self.last.fetch_add(1, Ordering::Relaxed) + 1;
        self.time.note_stamp(timestamp);
        timestamp
    }

    /// For any other write: the client's own, if it gave one and its clock has not fallen back.
    pub fn plain(&self, client: Option<i64>) -> i64 {
        let has_fallen_back = |timestamp: &i64| {
            self.is_behind() && *timestamp >= self.time.system_micros() - AGE_MAX_MICROS
        };
        client.filter(|it| !has_fallen_back(it)).unwrap_or_else(|| self.guarded(None))
    }

    /// Notes the timestamp of a plain write that is about to be stored.
    pub fn observe(&self, timestamp: i64) {
        if self.is_current(&timestamp) {
            self.last.fetch_max(timestamp, Ordering::Relaxed);
            self.time.note_stamp(timestamp);
        }
    }
}

#[cfg(test)]
mod tests {
    use tidewell_storage::disk::MemoryDisk;
    use tidewell_storage::{Clock, Folder, ManualClock, Options, Storage};

    use super::*;

    const NOW_MS: i64 = 1_800_000_000_000;
    const YEAR_MS: i64 = 365 * 86_400_000;

    #[test]
    fn later_writes_win_whatever_the_clock_does_and_across_restarts() {
        let (disk, clock) = (Arc::<MemoryDisk>::default(), Arc::<ManualClock>::default());
        let options = Options { segment_bytes: 0, ..Options::default() };
        let mut stamps = Vec::new();
        for settings in
            [[NOW_MS, NOW_MS - 300], [0, NOW_MS + 9 * YEAR_MS], [NOW_MS + 5, NOW_MS + 9]]
        {
            clock.set_ms(settings[0]);
            let folder = Folder::read(disk.clone()).unwrap();
            let storage = Storage::open(folder, Vec::new(), clock.clone(), &options).unwrap();
            let timestamps = Timestamps::new(storage.timekeeper());
            for ms in settings {
                clock.set_ms(ms);
                let by_driver = timestamps.plain(Some(clock.now_micros()));
                timestamps.observe(by_driver);
                stamps.push(by_driver);
                if ms > 0 && clock.now_micros() + 1_000_000 < by_driver {
                    // A driver that never counts backwards.
                    stamps.push(timestamps.plain(Some(by_driver + 1000)));
                }
                stamps.extend([timestamps.plain(None), timestamps.guarded(None)]);
            }
            assert_eq!(timestamps.plain(Some(42)), 42);
            storage.close().unwrap();
        }
        assert_eq!(stamps[0], NOW_MS * 1000);
        assert!(stamps.is_sorted_by(|a, b| a < b), "{stamps:?}");
    }
}
