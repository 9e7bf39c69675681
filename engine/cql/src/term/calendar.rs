//! Arithmetic on timestamps, dates and time UUIDs, all in UTC.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicI64, Ordering};

use jiff::civil::DateTime;
use jiff::{SignedDuration, Span};
use tidewell_protocol::value::{self, integer, uuid_ticks};
use tidewell_protocol::{DataType, Error, Result, invalid, require};

use crate::time_text::{DAY_MS, EPOCH_DAY};

/// A time UUID counts 100 nanoseconds since 15 October 1582.
const UUID_EPOCH_MS: i64 = -12_219_292_800_000;
const TICKS_PER_MS: i64 = 10_000;
const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

static LAST_TICKS: AtomicI64 = AtomicI64::new(0);
/// The clock sequence and node of this process's time UUIDs; a random UUID has the right variant.
static NODE: LazyLock<u64> = LazyLock::new(|| uuid::Uuid::new_v4().as_u64_pair().1);

fn out_of_range<T>(_: T) -> Error {
    invalid!("the time is out of range")
}

/// A timestamp, date or time UUID in milliseconds.
pub(super) fn read_ms(data_type: &DataType, bytes: &[u8]) -> i64 {
    match data_type {
        DataType::Timeuuid => uuid_ticks(bytes) / TICKS_PER_MS + UUID_EPOCH_MS,
        DataType::Date => (i64::from(integer(bytes) as u32) - EPOCH_DAY) * DAY_MS,
        _ => integer(bytes),
    }
}

/// Milliseconds as a date, a time of day, or a timestamp or bigint.
pub(super) fn write_ms(data_type: &DataType, ms: i64) -> Vec<u8> {
    match data_type {
        DataType::Date => ((ms.div_euclid(DAY_MS) + EPOCH_DAY) as u32).to_be_bytes().into(),
        DataType::Time => (ms.rem_euclid(DAY_MS) * 1_000_000).to_be_bytes().into(),
        _ => ms.to_be_bytes().into(),
    }
}

fn ticks(ms: i64) -> i64 {
    ms.wrapping_sub(UUID_EPOCH_MS).wrapping_mul(TICKS_PER_MS)
}

fn time_uuid(ticks: i64, low: u64) -> Vec<u8> {
    let ticks = ticks as u64;
    let high = ticks << 32 | (ticks >> 32 & 0xffff) << 16 | 0x1000 | ticks >> 48 & 0x0fff;
    [high.to_be_bytes(), low.to_be_bytes()].concat()
}

/// A time UUID that is later than all that this process has made.
pub(super) fn next_uuid(now_ms: i64) -> Vec<u8> {
    LAST_TICKS.fetch_max(ticks(now_ms), Ordering::Relaxed);
    time_uuid(LAST_TICKS.fetch_add(1, Ordering::Relaxed), *NODE)
}

/// The first or last time UUID of a millisecond.
pub(super) fn uuid_bound(ms: i64, last: bool) -> Vec<u8> {
    match last {
        true => time_uuid(ticks(ms).wrapping_add(TICKS_PER_MS - 1), 0x7f7f_7f7f_7f7f_7f7f),
        false => time_uuid(ticks(ms), 0x8080_8080_8080_8080),
    }
}

pub(super) fn civil(ms: i64) -> Result<DateTime> {
    EPOCH.checked_add(SignedDuration::from_millis(ms)).map_err(out_of_range)
}

/// A time plus a duration taken so many times, which may be negative.
pub(super) fn add(ms: i64, [months, days, nanos]: [i64; 3], times: i64) -> Result<i64> {
    let mut ms = ms;
    if months != 0 {
        let span = Span::new().try_months(months.saturating_mul(times)).map_err(out_of_range)?;
        let moved = civil(ms)?.checked_add(span).map_err(out_of_range)?;
        ms = moved.duration_since(EPOCH).as_millis() as i64;
    }
    (i128::from(ms) + i128::from(days * DAY_MS + nanos / 1_000_000) * i128::from(times))
        .try_into()
        .map_err(out_of_range)
}

pub(super) fn duration(bytes: &[u8]) -> [i64; 3] {
    value::duration(bytes).unwrap_or_default()
}

/// The start of the step that holds `ms`, where steps are counted from `start_ms`.
pub(super) fn floor(ms: i64, step @ [months, days, nanos]: [i64; 3], start_ms: i64) -> Result<i64> {
    require!(step.iter().all(|part| *part >= 0), "floor takes no negative duration");
    require!(nanos % 1_000_000 == 0, "floor takes no duration finer than a millisecond");
    require!(start_ms <= ms, "floor's start is after the time");
    if months == 0 {
        let width = i128::from(days * DAY_MS + nanos / 1_000_000).max(1);
        return Ok(ms - ((i128::from(ms) - i128::from(start_ms)) % width) as i64);
    }
    let month = |ms| civil(ms).map(|it| i64::from(it.year()) * 12 + i64::from(it.month()));
    let mut count = (month(ms)? - month(start_ms)?) / months;
    while add(start_ms, step, count)? > ms {
        count -= 1;
    }
    add(start_ms, step, count)
}
