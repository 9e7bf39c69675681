//! A system clock that jumps, with and without a restart.

use tidewell_storage::*;

use crate::rig::*;

const YEAR_MS: i64 = 365 * DAY_MS;

/// Eight days under a retention of ten, and a row that lives for two more days.
fn rig() -> Rig {
    let tables =
        vec![table(1, WriteOrder::Log, Some(10 * DAY_MS)), table(2, WriteOrder::Log, None)];
    let rig = Rig::with(tables, stepped());
    rig.write(series(&rig.tables[0], 0, hours(-8..0), noise, Cell::Absent)).unwrap();
    rig.write(series(&rig.tables[1], 0, 0..1, noise, Cell::integer(START_MS + 2 * DAY_MS)))
        .unwrap();
    rig.storage.flush().unwrap();
    rig
}

fn counts(rig: &Rig) -> (usize, usize) {
    rig.storage.compact().unwrap();
    (rig.all(0, 0).len(), rig.all(1, 0).len())
}

#[test]
fn a_leap_ahead_expires_nothing_at_a_stroke() {
    for restarts in [false, true] {
        let mut rig = rig();
        rig.clock.set_ms(START_MS + 9 * YEAR_MS);
        if restarts {
            rig.cut_power().unwrap();
        }
        rig.idle(DAY_MS / 2);
        assert_eq!(counts(&rig), (8 * 24, 1));
        assert!(rig.trouble("clock").unwrap().contains("leapt 3284 days ahead"));

        rig.clock.set_ms(START_MS + DAY_MS);
        rig.cut_power().unwrap();
        assert_eq!((counts(&rig), rig.trouble("clock")), ((8 * 24, 1), None));
    }
}

#[test]
fn a_long_stop_is_caught_up_with_at_double_speed() {
    let mut rig = rig();
    rig.clock.set_ms(START_MS + 20 * DAY_MS);
    rig.cut_power().unwrap();
    rig.idle(2 * DAY_MS);
    assert_eq!(counts(&rig), (6 * 24, 0));
    rig.idle(18 * DAY_MS);
    assert_eq!(
        (rig.storage.stats().retention_clock_ms as i64, rig.trouble("clock")),
        (rig.clock.now_ms(), None)
    );
}

#[test]
fn a_short_stop_or_an_accepted_clock_is_believed() {
    for (days, accept_clock, left) in [(5, false, 5 * 24), (20, true, 0)] {
        let mut rig = rig();
        rig.clock.set_ms(START_MS + days * DAY_MS);
        rig.options.accept_clock = accept_clock;
        rig.cut_power().unwrap();
        assert_eq!((counts(&rig), rig.trouble("clock")), ((left, 0), None));
    }
}

#[test]
fn nothing_that_expired_returns_in_1970_and_the_step_to_the_real_time_is_no_leap() {
    let mut rig = rig();
    rig.idle(5 * DAY_MS + DAY_MS / 2);
    rig.clock.set_ms(0);
    rig.cut_power().unwrap();
    assert_eq!((rig.all(0, 0).len(), rig.all(1, 0).len()), (4 * 24 + 12, 0));
    assert!(rig.trouble("clock").unwrap().contains("behind"));
    assert!(rig.storage.timekeeper().now_ms() >= START_MS + 5 * DAY_MS);
    rig.clock.set_ms(START_MS + 5 * DAY_MS + DAY_MS / 2);
    assert_eq!(rig.trouble("clock"), None);
}

#[test]
fn a_clock_that_was_wrong_from_the_first_start_costs_no_new_rows() {
    for first_ms in [0, START_MS + 9 * YEAR_MS] {
        let mut rig = rig();
        rig.options.accept_clock = true;
        rig.clock.set_ms(first_ms);
        rig.cut_power().unwrap();
        rig.clock.set_ms(START_MS);
        rig.write(series(&rig.tables[0], 1, hours(-8..0), noise, Cell::Absent)).unwrap();
        rig.idle(3 * DAY_MS);
        assert_eq!(rig.all(0, 1).len(), 7 * 24);
    }
}

#[test]
fn the_high_water_mark_is_as_durable_as_a_write() {
    let mut rig = rig();
    rig.clock.advance_ms(1000);
    rig.storage.timekeeper().note_stamp(77);
    rig.write(series(&rig.tables[1], 1, 0..1, noise, Cell::Absent)).unwrap();
    rig.clock.set_ms(0);
    rig.cut_power().unwrap();
    let time = rig.storage.timekeeper();
    assert_eq!((time.now_ms(), time.stamp_micros()), (START_MS + 1000, 77));
}

#[test]
fn a_clock_that_boots_far_ahead_every_time_expires_nothing() {
    let mut rig = Rig::with(vec![table(1, WriteOrder::Log, Some(10 * DAY_MS))], stepped());
    rig.options.accept_clock = true;
    rig.clock.set_ms(START_MS + 70 * YEAR_MS);
    rig.cut_power().unwrap();
    rig.clock.set_ms(START_MS);
    rig.write(series(&rig.tables[0], 0, hours(-8..0), noise, Cell::Absent)).unwrap();
    rig.idle(DAY_MS / 96);
    rig.options.accept_clock = false;
    rig.clock.set_ms(START_MS + 70 * YEAR_MS);
    rig.cut_power().unwrap();
    rig.idle(1000);
    assert_eq!(rig.all(0, 0).len(), 8 * 24);
}

#[test]
fn a_clock_that_is_behind_only_until_it_is_set_does_not_hold_retention_up() {
    let rig = rig();
    rig.clock.set_ms(START_MS - 2 * YEAR_MS);
    rig.idle(60_000);
    rig.clock.set_ms(START_MS + 60_000);
    assert_eq!(rig.storage.stats().retention_clock_ms as i64, START_MS + 60_000);
}
