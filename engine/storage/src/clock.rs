//! The system's clocks, behind a trait so that tests can move them.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Instant, SystemTime, UNIX_EPOCH};

/// Tells the time.
pub trait Clock: Send + Sync {
    /// Microseconds since 1970, by a clock that can be set, and be wrong.
    fn now_micros(&self) -> i64;

    /// Microseconds since some moment of this process's life, by a clock that nobody sets.
    fn uptime_micros(&self) -> i64;

    /// Milliseconds since 1970.
    fn now_ms(&self) -> i64 {
        self.now_micros().div_euclid(1000)
    }
}

/// The operating system's clock.
pub struct SystemClock;

impl Clock for SystemClock {
    fn now_micros(&self) -> i64 {
        SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_micros() as i64)
    }

    fn uptime_micros(&self) -> i64 {
        static START: OnceLock<Instant> = OnceLock::new();
        START.get_or_init(Instant::now).elapsed().as_micros() as i64
    }
}

/// A clock that moves only when told to.
#[derive(Default)]
pub struct ManualClock {
    now_micros: AtomicI64,
    uptime_micros: AtomicI64,
}

impl ManualClock {
    /// Lets time pass.
    pub fn advance_ms(&self, ms: i64) {
        self.uptime_micros.fetch_add(ms * 1000, Ordering::SeqCst);
        self.now_micros.fetch_add(ms * 1000, Ordering::SeqCst);
    }

    /// Sets the clock, with no time passing.
    pub fn set_ms(&self, ms: i64) {
        self.now_micros.store(ms * 1000, Ordering::SeqCst);
    }
}

impl Clock for ManualClock {
    fn now_micros(&self) -> i64 {
        self.now_micros.load(Ordering::SeqCst)
    }

    fn uptime_micros(&self) -> i64 {
        self.uptime_micros.load(Ordering::SeqCst)
    }
}
