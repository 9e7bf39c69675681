//! Time windows: which files are merged, and which are dropped without being read.

use tidewell_storage::*;

use crate::rig::*;

fn flush_series(rig: &Rig, times: impl Iterator<Item = i64>, value: fn(i64) -> u64, expiry: Cell) {
    rig.write(series(&rig.tables[0], 0, times, value, expiry)).unwrap();
    rig.storage.flush().unwrap();
}

#[test]
fn a_file_whose_cells_have_all_expired_is_dropped_whole() {
    let rig = Rig::new(vec![table(1, WriteOrder::Log, None)], 1 << 20);
    flush_series(&rig, hours(0..1), |_| 1, Cell::integer(START_MS + 1000));
    flush_series(&rig, hours(-900..-899), |_| 2, Cell::Absent);
    rig.clock.advance_ms(1000);
    assert_eq!(rig.all(0, 0).len(), 24);
    rig.storage.settle().unwrap();
    let stats = rig.storage.stats();
    assert_eq!((stats.sstables, stats.expired_sstables, stats.compactions), (1, 1, 0));
}

#[test]
fn an_expired_file_stays_while_it_hides_an_older_write() {
    let rig = Rig::new(vec![table(1, WriteOrder::Log, None)], 1 << 20);
    flush_series(&rig, hours(0..1), |_| 1, Cell::Absent);
    flush_series(&rig, hours(0..1), |_| 2, Cell::integer(START_MS + 1000));
    rig.clock.advance_ms(1000);
    rig.storage.settle().unwrap();
    assert_eq!((rig.all(0, 0).len(), rig.storage.stats().expired_sstables), (0, 0));
    rig.storage.compact().unwrap();
    assert_eq!((rig.all(0, 0).len(), rig.storage.stats().sstables), (0, 0));
}

#[test]
fn retention_hides_old_rows_at_once_and_drops_their_windows() {
    let rig = Rig::new(vec![table(1, WriteOrder::Log, Some(8 * DAY_MS))], 1 << 20);
    flush_series(&rig, hours(-8..0), |_| 1, Cell::Absent);
    assert_eq!((rig.all(0, 0).len(), rig.storage.stats().sstables), (8 * 24, 8));
    rig.clock.advance_ms(5 * DAY_MS / 2);
    assert_eq!(rig.all(0, 0).len(), 5 * 24 + 12);
    rig.storage.settle().unwrap();
    let stats = rig.storage.stats();
    assert_eq!((stats.sstables, stats.expired_sstables, stats.compactions), (6, 2, 0));
}

#[test]
fn daily_files_merge_into_wider_windows_as_they_age() {
    let rig = Rig::new(vec![table(1, WriteOrder::Log, None)], 1 << 20);
    for day in 0..200 {
        flush_series(&rig, hours(day..day + 1), |_| 1, Cell::Absent);
        rig.clock.advance_ms(DAY_MS);
    }
    rig.storage.settle().unwrap();
    assert!(rig.storage.stats().sstables <= 12, "{:?}", rig.storage.stats());
    assert_eq!(rig.all(0, 0).len(), 200 * 24);
}

#[test]
fn dropping_a_table_removes_its_files() {
    let rig = Rig::new(vec![table(1, WriteOrder::Log, None)], 1 << 20);
    flush_series(&rig, hours(0..1), |_| 1, Cell::Absent);
    rig.storage.set_schema(Vec::new(), Vec::new()).unwrap();
    assert_eq!(
        disk::Disk::list(&*rig.disk).unwrap().iter().filter(|it| it.ends_with(".sst")).count(),
        0
    );
}
