//! The time by which data expires. It follows the system clock as long as that behaves, never runs
//! backwards, and answers a leap ahead by running at double speed. So a wrong clock costs at most a
//! second of data for each second that it stays wrong, and a right one is caught up with.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use parking_lot::Mutex;

use crate::bytes::Input;
use crate::clock::Clock;
use crate::error::Decoded;

const HOUR_MICROS: i64 = 3_600_000_000;
/// The largest step ahead that is believed while running, and the longest stop.
const STEP_MICROS_MAX: i64 = HOUR_MICROS;
const STOP_MICROS_MAX: i64 = 7 * 24 * HOUR_MICROS;
/// 2020. A clock that shows less has never been set, so its step to the real time is no leap.
const SET_MICROS_MIN: i64 = 1_577_836_800_000_000;

/// How far time has got. Every frame of the log and every manifest records it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct HighWater {
    steady_micros: i64,
    stamp_micros: i64,
}

impl HighWater {
    pub const BYTES: usize = 16;

    pub fn max(self, other: Self) -> Self {
        Self {
            steady_micros: self.steady_micros.max(other.steady_micros),
            stamp_micros: self.stamp_micros.max(other.stamp_micros),
        }
    }

    pub fn to_bytes(self) -> impl Iterator<Item = u8> {
        [self.steady_micros, self.stamp_micros].into_iter().flat_map(i64::to_le_bytes)
    }

    pub fn decode(input: &mut Input<'_>) -> Decoded<Self> {
        let mut field = || input.array().map(i64::from_le_bytes);
        Ok(Self { steady_micros: field()?, stamp_micros: field()? })
    }
}

/// The present, as expiry sees it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Now {
    /// What TTLs are judged by.
    pub steady_ms: i64,
    /// What retention counts back from. Rows carry times from the world outside, so it is never
    /// ahead of the system clock, which may have been put right.
    pub retention_ms: i64,
}

struct Reading {
    steady_micros: i64,
    uptime_micros: i64,
}

/// The system clock, with a memory of how far it has got.
pub struct Timekeeper {
    clock: Arc<dyn Clock>,
    last: Mutex<Reading>,
    stamp_micros: AtomicI64,
}

impl Timekeeper {
    /// With `accept`, the system clock is right whatever it showed before.
    pub(crate) fn resume(clock: Arc<dyn Clock>, mark: HighWater, accept: bool) -> Self {
        let (system, before) = (clock.now_micros(), mark.steady_micros);
        let is_believed = accept || (0..=STOP_MICROS_MAX).contains(&system.saturating_sub(before));
        let steady_micros = if is_believed { system } else { before };
        let last = Mutex::new(Reading { steady_micros, uptime_micros: clock.uptime_micros() });
        Self { clock, last, stamp_micros: mark.stamp_micros.into() }
    }

    /// The system's time and the steady one.
    fn read(&self) -> (i64, i64) {
        let mut last = self.last.lock();
        let (system, uptime_micros) = (self.clock.now_micros(), self.clock.uptime_micros());
        let (before, elapsed) = (last.steady_micros, uptime_micros - last.uptime_micros);
        let steady_micros = match system - (before + elapsed) {
            _ if before < SET_MICROS_MIN => system,
            lead if lead > STEP_MICROS_MAX => system.min(before + 2 * elapsed),
            lead if lead < -STEP_MICROS_MAX => before + elapsed,
            _ if system >= before => system,
            _ => before + elapsed / 2,
        };
        *last = Reading { steady_micros, uptime_micros };
        (system, steady_micros)
    }

    pub(crate) fn now(&self) -> Now {
        let (system, steady) = self.read();
        Now { steady_ms: steady / 1000, retention_ms: steady.min(system) / 1000 }
    }

    pub(crate) fn high_water(&self) -> HighWater {
        HighWater { steady_micros: self.read().1, stamp_micros: self.stamp_micros() }
    }

    /// What the system clock shows, right or wrong.
    pub fn system_micros(&self) -> i64 {
        self.clock.now_micros()
    }

    /// The greatest write timestamp that has been noted, before a restart too.
    pub fn stamp_micros(&self) -> i64 {
        self.stamp_micros.load(Ordering::Relaxed)
    }

    /// Notes the timestamp of a write, which takes the note to disk with it.
    pub fn note_stamp(&self, micros: i64) {
        self.stamp_micros.fetch_max(micros, Ordering::Relaxed);
    }

    /// What is wrong with the system clock, if anything seems to be.
    pub(crate) fn trouble(&self) -> Option<String> {
        let (system, steady) = self.read();
        let span = match system.abs_diff(steady) as i64 / HOUR_MICROS {
            0 => return None,
            hours @ 1..48 => format!("{hours} h"),
            hours => format!("{} days", hours / 24),
        };
        let fault = match system > steady {
            true => format!("has leapt {span} ahead, so expiry only gains on it gradually"),
            false => format!("is {span} behind what it has shown before, so retention waits"),
        };
        Some(format!(
            "the system clock {fault}; set it, or start with --accept-clock if it is right"
        ))
    }
}

/// The later of the two times. A TTL that counts from here never ends early.
impl Clock for Timekeeper {
    fn now_micros(&self) -> i64 {
        let (system, steady) = self.read();
        system.max(steady)
    }

    fn uptime_micros(&self) -> i64 {
        self.clock.uptime_micros()
    }
}
