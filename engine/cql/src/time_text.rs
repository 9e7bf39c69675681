//! Timestamps, dates, times and durations as CQL spells them.

use jiff::civil::Date;
use jiff::tz::Offset;

pub(crate) const DAY_MS: i64 = 86_400_000;
const SECOND_NANOS: i64 = 1_000_000_000;
/// A `date` counts days with 1970 at this number.
pub(crate) const EPOCH_DAY: i64 = 1 << 31;

/// Each unit of a duration, largest first: which part it adds to, and how much.
const UNITS: [(&str, usize, i64); 11] = [
    ("y", 0, 12),
    ("mo", 0, 1),
    ("w", 1, 7),
    ("d", 1, 1),
    ("h", 2, 3600 * SECOND_NANOS),
    ("m", 2, 60 * SECOND_NANOS),
    ("s", 2, SECOND_NANOS),
    ("ms", 2, 1_000_000),
    ("us", 2, 1000),
    ("µs", 2, 1000),
    ("ns", 2, 1),
];

fn digits(text: &str) -> Option<i64> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?
}

fn days_since_1970(text: &str) -> Option<i64> {
    let mut parts = text.split('-').map(digits);
    let (Some(year), Some(month), Some(day), None) =
        (parts.next()?, parts.next()?, parts.next()?, parts.next())
    else {
        return None;
    };
    let date =
        Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()?;
    Some(date.duration_since(Date::constant(1970, 1, 1)).as_hours() / 24)
}

/// `hh:mm`, perhaps with seconds and a fraction.
fn nanos_of_day(text: &str) -> Option<i64> {
    let (clock, fraction) = text.split_once('.').unwrap_or((text, "0"));
    let (hours, rest) = clock.split_once(':')?;
    let (minutes, seconds) = rest.split_once(':').unwrap_or((rest, "0"));
    let [hours, minutes, seconds] = [digits(hours)?, digits(minutes)?, digits(seconds)?];
    let nanos = digits(fraction)? * 10i64.pow(9u32.checked_sub(fraction.len() as u32)?);
    (hours < 24 && minutes < 60 && seconds < 60)
        .then(|| ((hours * 60 + minutes) * 60 + seconds) * SECOND_NANOS + nanos)
}

fn offset_ms(zone: &str) -> Option<i64> {
    let zone = zone.trim_start_matches(' ');
    let zone = ["Z", "UTC", "GMT"].iter().find_map(|name| zone.strip_prefix(name)).unwrap_or(zone);
    let Some((sign, amount)) = zone.split_at_checked(1) else {
        return zone.is_empty().then_some(0);
    };
    let amount = amount.replacen(':', "", 1);
    let (hours, minutes) = amount.split_at_checked(2)?;
    let minutes = digits(hours)? * 60
        + if minutes.is_empty() { 0 } else { digits(minutes).filter(|it| *it < 60)? };
    let sign = [("+", 1), ("-", -1)].into_iter().find(|it| it.0 == sign)?.1;
    Offset::from_seconds(i32::try_from(minutes * 60).ok()?).ok().map(|_| sign * minutes * 60_000)
}

/// Without a zone it is UTC.
pub(crate) fn timestamp_ms(text: &str) -> Option<i64> {
    if let Ok(ms) = text.parse() {
        return Some(ms);
    }
    let day_starts = text.match_indices('-').nth(1)?.0 + 1;
    let rest = text[day_starts..].trim_start_matches(|it: char| it.is_ascii_digit());
    let midnight = days_since_1970(&text[..text.len() - rest.len()])? * DAY_MS;
    let Some(clock) =
        rest.strip_prefix([' ', 'T']).filter(|it| it.starts_with(|it: char| it.is_ascii_digit()))
    else {
        return Some(midnight - offset_ms(rest)?);
    };
    let zone = clock.trim_start_matches(|it: char| it.is_ascii_digit() || it == ':' || it == '.');
    Some(
        midnight + nanos_of_day(&clock[..clock.len() - zone.len()])? / 1_000_000 - offset_ms(zone)?,
    )
}

pub(crate) fn date_days(text: &str) -> Option<u32> {
    text.parse().ok().or_else(|| (days_since_1970(text)? + EPOCH_DAY).try_into().ok())
}

pub(crate) fn time_nanos(text: &str) -> Option<i64> {
    let nanos =
        digits(text).or_else(|| nanos_of_day(text).filter(|_| text.matches(':').count() == 2));
    nanos.filter(|nanos| *nanos < DAY_MS * 1_000_000)
}

/// Numbers with the positions of their units in [`UNITS`].
fn quantities(mut text: &str) -> Option<Vec<(i64, usize)>> {
    let mut found = Vec::new();
    while !text.is_empty() {
        let (number, rest) = text.split_at(text.find(|it: char| !it.is_ascii_digit())?);
        let unit;
        (unit, text) =
            rest.split_at(rest.find(|it: char| it.is_ascii_digit()).unwrap_or(rest.len()));
        found.push((digits(number)?, UNITS.iter().position(|it| it.0 == unit)?));
    }
    (!found.is_empty()).then_some(found)
}

/// Whether a word has the form of `1h30m`.
pub(crate) fn is_duration(word: &str) -> bool {
    quantities(&word.to_lowercase()).is_some()
}

/// Months, days and nanoseconds, from `1h30m` or `PT1H30M`.
pub(crate) fn duration(text: &str) -> Option<[i64; 3]> {
    let (sign, text) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let text = match text.strip_prefix('P').map(|iso| iso.split_once('T').unwrap_or((iso, ""))) {
        Some((date, time)) => date.replace('M', "mo") + time,
        None => text.into(),
    };
    let quantities =
        quantities(&text.to_lowercase()).filter(|all| all.is_sorted_by(|a, b| a.1 < b.1))?;
    let mut parts = [0i64; 3];
    for (number, unit) in quantities {
        let (_, part, size) = UNITS[unit];
        parts[part] = parts[part].checked_add(number.checked_mul(size * sign)?)?;
    }
    Some(parts)
}

/// A duration in the form `1h30m`.
pub(crate) fn duration_text(parts: [i64; 3]) -> String {
    let mut text = String::from(if parts.iter().any(|part| *part < 0) { "-" } else { "" });
    let mut left = parts.map(i64::unsigned_abs);
    for (unit, part, size) in UNITS.into_iter().filter(|unit| unit.0 != "w") {
        if left[part] >= size as u64 {
            text += &format!("{}{unit}", left[part] / size as u64);
            left[part] %= size as u64;
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timestamps_take_cassandras_spellings() {
        let spellings = [
            "2011-02-03 04:05+0000",
            "2011-02-03T04:05:00Z",
            "2011-02-03T05:35:00.000+01:30",
            "2011-2-3 4:05",
            "1296705900000",
        ];
        for text in spellings {
            assert_eq!(timestamp_ms(text), Some(1_296_705_900_000), "{text}");
        }
        assert_eq!(timestamp_ms("1969-12-31-01"), Some(-23 * 3_600_000));
        for text in
            ["2011-02-30", "2011-02-03 24:00", "2011-02-03 04:05 noon", "soon", "2011-02-03é"]
        {
            assert_eq!(timestamp_ms(text), None, "{text}");
        }
    }

    #[test]
    fn durations_take_units_in_falling_order() {
        assert_eq!(duration("-1y2mo3w1s"), Some([-14, -21, -SECOND_NANOS]));
        assert_eq!(duration("P1M2DT3M"), Some([1, 2, 180 * SECOND_NANOS]));
        assert_eq!(duration("1s1h"), None);
    }
}
