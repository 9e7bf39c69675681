//! A disk that fills, a limit on the folder, and retention giving room back.

use std::sync::Arc;

use tidewell_storage::disk::Faults;
use tidewell_storage::*;

use crate::rig::*;

const HOUR_MS: i64 = DAY_MS / 24;
const ROOM_BYTES: u64 = 2 << 20;

fn rig(retention_ms: Option<i64>) -> Rig {
    Rig::with(
        vec![table(1, WriteOrder::Log, retention_ms)],
        Options { memory_bytes: 256 << 10, ..stepped() },
    )
}

fn leave_room(rig: &Rig, room_bytes: u64) {
    rig.disk.set_faults(Faults { room_bytes: Some(room_bytes), ..Faults::default() });
}

/// 500 rows in one hour, about 4 KB.
fn write_hour(rig: &Rig, table: usize, partition: u32, hour: i64) -> Result<()> {
    let times = (0..500).map(|row| START_MS + hour * HOUR_MS + row);
    rig.write(series(&rig.tables[table], partition, times, noise, Cell::Absent))
}

/// Writes until it is refused, and returns how many hours were taken.
fn fill(rig: &Rig, table: usize) -> i64 {
    let refused = (0..5000).find_map(|hour| {
        rig.idle(10);
        write_hour(rig, table, hour as u32 % 8, -hour).err().map(|error| (hour, error))
    });
    let (hours, error) = refused.unwrap();
    assert!(error.to_string().starts_with("the disk is full"), "{error}");
    hours
}

fn rows(rig: &Rig) -> i64 {
    (0..8).map(|partition| rig.all(0, partition).len() as i64).sum()
}

fn delete(rig: &Rig, partition: u32) -> Result<()> {
    let mut mutation = Mutation::default();
    mutation.delete(
        key(&rig.tables[0], partition),
        Tombstone { slice: Slice::ALL, stamp: 0, deleted_at_ms: 0 },
    );
    rig.write(mutation)
}

#[test]
fn writes_are_refused_before_the_disk_is_full_and_taken_again_when_there_is_room() {
    let rig = rig(None);
    leave_room(&rig, ROOM_BYTES);
    let hours = fill(&rig, 0);
    assert!(rig.storage.stats().free_bytes > 100_000);
    assert!(rig.trouble("disk_full").unwrap().contains("MiB free"));
    assert_eq!(rows(&rig), hours * 500);
    leave_room(&rig, 2 * ROOM_BYTES);
    assert_eq!(rig.trouble("disk_full"), None);
    write_hour(&rig, 0, 0, 1).unwrap();
}

#[test]
fn deletes_give_room_back_even_when_another_program_has_taken_the_last_byte() {
    for restarts in [false, true] {
        let mut rig = rig(None);
        (0..400).for_each(|hour| write_hour(&rig, 0, hour as u32 % 8, -hour).unwrap());
        rig.storage.flush().unwrap();
        if restarts {
            rig.storage.close().unwrap();
        }
        leave_room(&rig, rig.bytes());
        if restarts {
            rig.restart().unwrap();
        }
        assert!(matches!(write_hour(&rig, 0, 0, 1), Err(Error::DiskFull(_))));
        assert_eq!(rows(&rig), 400 * 500);
        (0..4).for_each(|partition| delete(&rig, partition).unwrap());
        rig.idle(2000);
        write_hour(&rig, 0, 0, 1).unwrap();
        assert_eq!(rows(&rig), 201 * 500);
    }
}

#[test]
fn it_starts_and_serves_its_log_with_no_room_to_flush_it() {
    let mut rig = rig(None);
    (0..5).for_each(|hour| write_hour(&rig, 0, 0, hour).unwrap());
    rig.stop_dead();
    leave_room(&rig, 0);
    rig.restart().unwrap();
    assert_eq!(rows(&rig), 2500);
    assert!(matches!(write_hour(&rig, 0, 0, 5), Err(Error::DiskFull(_))));
    leave_room(&rig, ROOM_BYTES);
    rig.idle(1000);
    write_hour(&rig, 0, 0, 5).unwrap();
    rig.cut_power().unwrap();
    assert_eq!(rows(&rig), 3000);
}

#[test]
fn expiry_frees_a_full_disk() {
    let rig = rig(Some(30 * DAY_MS));
    leave_room(&rig, ROOM_BYTES);
    fill(&rig, 0);
    leave_room(&rig, rig.bytes());
    rig.idle(25 * DAY_MS);
    write_hour(&rig, 0, 0, 25 * 24).unwrap();
}

#[test]
fn retention_empties_a_quiet_folder() {
    let rig = rig(Some(60_000));
    write_hour(&rig, 0, 0, 0).unwrap();
    rig.idle(16_000);
    assert_eq!((rig.named(".sst").len(), rig.storage.stats().memtable_bytes), (1, 0));
    rig.idle(45_000);
    assert_eq!(
        (rig.named(".sst").len(), rig.named(".log").len(), rig.named(".spare").len()),
        (0, 1, 1)
    );
}

#[test]
fn a_shorter_retention_frees_wide_files_and_a_longer_one_brings_nothing_back() {
    let mut rig = rig(None);
    let mut set_retention = |retention_ms| {
        rig.tables = vec![Arc::new(table(1, WriteOrder::Log, retention_ms))];
        rig.storage.set_schema(b"schema".into(), rig.tables.clone()).unwrap();
        if retention_ms.is_none() && rig.named(".sst").is_empty() {
            rig.write(series(&rig.tables[0], 0, hours(-280..-40), noise, Cell::Absent)).unwrap();
            rig.storage.compact().unwrap();
        }
        rig.idle(0);
        (rig.all(0, 0).len(), rig.storage.stats().sstable_bytes)
    };
    let (before, shortened) = (set_retention(None), set_retention(Some(64 * DAY_MS)));
    assert_eq!((before.0, shortened.0), (240 * 24, 24 * 24));
    assert!(shortened.1 < before.1 / 8);
    assert_eq!(set_retention(None), shortened);
}

#[test]
fn the_folder_keeps_to_its_limit_by_dropping_the_oldest_rows_of_all_partitions_alike() {
    let options = Options { max_disk_bytes: Some(1 << 20), ..stepped() };
    let rig = Rig::with(vec![table(1, WriteOrder::Log, None)], options);
    for hour in 0..150 {
        for partition in 0..8 {
            write_hour(&rig, 0, partition, hour).unwrap();
            rig.storage.tick();
            assert!(rig.bytes() <= 1 << 20, "{:?}", rig.disk.sizes());
        }
        rig.idle(HOUR_MS);
    }
    let times = rig.times(0, 0);
    assert!((1..8).all(|partition| rig.times(0, partition) == times));
    let all = (0..150).flat_map(|hour| (0..500).map(move |row| START_MS + hour * HOUR_MS + row));
    assert!(all.filter(|time| *time >= times[0]).eq(times.iter().copied()));
    assert!(rig.storage.stats().sstable_bytes > 600_000);
}

#[test]
fn tables_without_windows_are_never_dropped_for_the_limit() {
    let options = Options { max_disk_bytes: Some(1 << 20), ..stepped() };
    let rig =
        Rig::with(vec![Table { windowing: None, ..table(1, WriteOrder::Log, None) }], options);
    let hours = fill(&rig, 0);
    assert!(rig.trouble("disk_full").unwrap().contains("limit of 1.0 MiB"));
    assert_eq!(rows(&rig), hours * 500);
}

#[test]
fn the_reserve_has_room_to_rewrite_the_largest_file() {
    let rig = rig(None);
    (0..150).for_each(|hour| write_hour(&rig, 0, 0, -100_000 - hour).unwrap());
    rig.storage.compact().unwrap();
    leave_room(&rig, ROOM_BYTES);
    let (largest, hours) = (*rig.disk.sizes().values().max().unwrap(), fill(&rig, 0));
    let (before, mut mutation) = (rig.storage.stats().sstable_bytes, Mutation::default());
    let slice = between(i64::MIN..START_MS - 100_100 * HOUR_MS);
    mutation.delete(key(&rig.tables[0], 0), Tombstone { slice, stamp: 0, deleted_at_ms: 0 });
    rig.write(mutation).unwrap();
    rig.idle(2000);
    assert!(largest > 500_000 && rig.storage.stats().sstable_bytes < before - largest / 4);
    assert_eq!(rows(&rig), (hours + 101) * 500);
}

#[test]
fn a_table_may_use_half_of_the_reserve() {
    let favoured = Table { uses_reserve: true, ..table(2, WriteOrder::Log, None) };
    let options = Options { memory_bytes: 256 << 10, ..stepped() };
    let rig = Rig::with(vec![table(1, WriteOrder::Log, None), favoured], options);
    leave_room(&rig, ROOM_BYTES);
    fill(&rig, 0);
    assert!(fill(&rig, 1) > 0);
    assert!(rig.storage.stats().free_bytes > 0);
    rig.storage.flush().unwrap();
}

#[test]
fn expired_rows_stay_for_as_long_as_they_are_held() {
    let mut rig = rig(None);
    (1..=100).for_each(|day| write_hour(&rig, 0, 0, -24 * day).unwrap());
    for (held_days, days_left) in [(200, 100), (50, 50), (0, 10)] {
        let mut held = table(1, WriteOrder::Log, Some(10 * DAY_MS + HOUR_MS));
        held.windowing.as_mut().unwrap().retain_from_ms = START_MS - held_days * DAY_MS;
        rig.tables = vec![Arc::new(held)];
        rig.storage.set_schema(b"schema".into(), rig.tables.clone()).unwrap();
        rig.storage.compact().unwrap();
        assert_eq!(rows(&rig), days_left * 500);
    }
}
