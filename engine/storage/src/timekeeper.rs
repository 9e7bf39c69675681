//! The time by which data expires. It follows the system clock as long as that behaves, never runs
//! backwards, and answers a leap ahead by running at double speed. So a wrong clock costs at most a
//! second of data for each second that it stays wrong, and a right one is caught up with.
//!
//! Retention has a second hand, which moves alike but does go back to a clock that stays behind.
//! Else a clock that was far ahead at the first start could leap there again, and be believed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};

use parking_lot::Mutex;

use crate::bytes::Input;
use crate::clock::Clock;
use crate::error::Decoded;

const HOUR_MICROS: i64 = 3_600_000_000;
/// The largest step ahead that is believed while running, and the longest stop.
const STEP_MICROS_MAX: i64 = HOUR_MICROS;
const STOP_MICROS_MAX: i64 = 7 * 24 * HOUR_MICROS;
/// A clock that is wrong only from the boot until it is set does not move retention back.
const BEHIND_MICROS_MAX: i64 = HOUR_MICROS / 6;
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

#[derive(Clone, Copy)]
struct Reading {
    system_micros: i64,
    uptime_micros: i64,
    steady_micros: i64,
    retention_micros: i64,
    /// For how long a clock that has been set has been far behind the retention's hand.
    behind_micros: i64,
}

/// The system clock, with a memory of how far it has got.
pub struct Timekeeper {
    clock: Arc<dyn Clock>,
    last: Mutex<Reading>,
    stamp_micros: AtomicI64,
    has_gone_back: AtomicBool,
}

/// Where a hand that was at `before` stands after some time.
fn moved(before: i64, elapsed: i64, system: i64) -> i64 {
    match system - (before + elapsed) {
        _ if before < SET_MICROS_MIN => system,
        lead if lead > STEP_MICROS_MAX => system.min(before + 2 * elapsed),
        lead if lead < -STEP_MICROS_MAX => before + elapsed,
        _ if system >= before => system,
        _ => before + elapsed / 2,
    }
}

impl Timekeeper {
    /// With `accept`, the system clock is right whatever it showed before.
    pub(crate) fn resume(
        clock: Arc<dyn Clock>,
        mark: HighWater,
        retention_micros: i64,
        accept: bool,
    ) -> Self {
        let system_micros = clock.now_micros();
        let resumed = |before: i64| {
            let is_believed = (0..=STOP_MICROS_MAX).contains(&system_micros.saturating_sub(before));
            if accept || is_believed { system_micros } else { before }
        };
        let last = Mutex::new(Reading {
            system_micros,
            uptime_micros: clock.uptime_micros(),
            steady_micros: resumed(mark.steady_micros),
            retention_micros: resumed(retention_micros),
            behind_micros: 0,
        });
        Self { clock, last, stamp_micros: mark.stamp_micros.into(), has_gone_back: false.into() }
    }

    fn read(&self) -> Reading {
        let mut last = self.last.lock();
        let (system_micros, uptime_micros) = (self.clock.now_micros(), self.clock.uptime_micros());
        let elapsed = uptime_micros - last.uptime_micros;
        let steady_micros = moved(last.steady_micros, elapsed, system_micros);
        let mut retention_micros = moved(last.retention_micros, elapsed, system_micros);
        let is_behind =
            (SET_MICROS_MIN..retention_micros - STEP_MICROS_MAX).contains(&system_micros);
        let behind_micros = if is_behind { last.behind_micros + elapsed } else { 0 };
        if behind_micros >= BEHIND_MICROS_MAX {
            retention_micros = system_micros;
            self.has_gone_back.store(true, Ordering::Relaxed);
        }
        *last = Reading {
            system_micros,
            uptime_micros,
            steady_micros,
            retention_micros,
            behind_micros,
        };
        *last
    }

    pub(crate) fn now(&self) -> Now {
        let Reading { system_micros, steady_micros, retention_micros, .. } = self.read();
        Now {
            steady_ms: steady_micros / 1000,
            retention_ms: retention_micros.min(system_micros) / 1000,
        }
    }

    pub(crate) fn high_water(&self) -> HighWater {
        HighWater { steady_micros: self.read().steady_micros, stamp_micros: self.stamp_micros() }
    }

    pub(crate) fn retention_micros(&self) -> i64 {
        self.read().retention_micros
    }

    /// Whether the retention's hand has gone back since this was last asked, and should be stored.
    pub(crate) fn has_gone_back(&self) -> bool {
        self.read();
        self.has_gone_back.swap(false, Ordering::Relaxed)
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
        let Reading { system_micros: system, steady_micros, retention_micros, .. } = self.read();
        let has_leapt = system - retention_micros >= HOUR_MICROS;
        let steady = if has_leapt { retention_micros } else { steady_micros };
        let span = match system.abs_diff(steady) as i64 / HOUR_MICROS {
            0 => return None,
            hours @ 1..48 => format!("{hours} h"),
            hours => format!("{} days", hours / 24),
        };
        let fault = match system > steady {
            true => format!("has leapt {span} ahead, so expiry only gains on it gradually"),
            false => format!("is {span} behind what it has shown before"),
        };
        Some(format!(
            "the system clock {fault}; set it, or start with --accept-clock if it is right"
        ))
    }
}

/// The later of the two times. TTLs count from here.
impl Clock for Timekeeper {
    fn now_micros(&self) -> i64 {
        let Reading { system_micros, steady_micros, .. } = self.read();
        system_micros.max(steady_micros)
    }

    fn uptime_micros(&self) -> i64 {
        self.clock.uptime_micros()
    }
}
