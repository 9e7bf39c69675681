//! Backups of a running store, and what a restore makes of them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};

use tidewell_storage::disk::{Disk, Faults, MemoryDisk};
use tidewell_storage::*;

use crate::rig::*;

fn tables() -> Vec<Table> {
    vec![table(1, WriteOrder::Log, None)]
}

/// One batch for each time, across all partitions.
fn write(rig: &Rig, times: std::ops::Range<i64>) {
    for time in times {
        let mut mutation = series(&rig.tables[0], 0, time..time + 1, noise, Cell::Absent);
        for partition in 1u32..8 {
            let upsert = mutation.upsert(1);
            upsert.rows.put(Plane::Key, 0, Cell::integer(time));
            upsert.rows.put(Plane::Value, 1, Cell::Word(noise(time)));
            upsert.end_row([&partition.to_be_bytes()[..]].into_iter());
        }
        rig.write(mutation).unwrap();
    }
}

/// How many batches a restore of the backup has. They must be the first ones, and whole.
fn restored_batches(backup: &Arc<MemoryDisk>) -> i64 {
    let mut rig = Rig::with(tables(), stepped());
    rig.disk = Arc::default();
    restore(backup.clone(), rig.disk.clone()).unwrap();
    rig.cut_power().unwrap();
    let count = rig.all(0, 0).len() as i64;
    let expected: Vec<Row> = (0..count).map(|time| (time, [Some(noise(time)), None])).collect();
    assert!((0..8).all(|partition| rig.all(0, partition) == expected));
    assert_eq!(rig.trouble("damage"), None);
    count
}

/// Some batches in SSTables, and some only in the log.
fn backed_up() -> (Rig, Arc<MemoryDisk>) {
    let (rig, backup) = (Rig::with(tables(), stepped()), Arc::<MemoryDisk>::default());
    write(&rig, 0..30);
    rig.storage.flush().unwrap();
    write(&rig, 30..50);
    back_up(rig.disk.clone(), backup.clone()).unwrap();
    (rig, backup)
}

#[test]
fn a_backup_under_load_is_one_moment_of_the_data() {
    let (rig, backup) = (Rig::new(tables(), 256 << 10), Arc::<MemoryDisk>::default());
    let (acknowledged, is_done) = (AtomicI64::new(0), AtomicBool::new(false));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for time in (0..20_000).take_while(|_| !is_done.load(Ordering::SeqCst)) {
                write(&rig, time..time + 1);
                acknowledged.store(time + 1, Ordering::SeqCst);
                std::thread::sleep(std::time::Duration::from_micros(200));
            }
            is_done.store(true, Ordering::SeqCst);
        });
        while rig.storage.stats().compactions < 16 && !is_done.load(Ordering::SeqCst) {
            let owed = acknowledged.load(Ordering::SeqCst);
            back_up(rig.disk.clone(), backup.clone()).unwrap();
            assert!(restored_batches(&backup) >= owed);
        }
        is_done.store(true, Ordering::SeqCst);
    });
}

#[test]
fn a_later_backup_copies_only_what_is_new_or_has_gone_bad() {
    let (rig, backup) = backed_up();
    let again = || back_up(rig.disk.clone(), backup.clone()).unwrap();
    assert_eq!(again().copied_files, 0);
    write(&rig, 50..51);
    assert_eq!(again().copied_files, 1);
    flip(&backup, backup.sizes().keys().find(|it| it.ends_with(".sst")).unwrap(), 20);
    assert_eq!(again().copied_files, 1);
    rig.storage.compact().unwrap();
    assert_eq!(again().files + 1, backup.sizes().len() as u64);
    assert_eq!(restored_batches(&backup), 51);
}

#[test]
fn a_backup_that_is_cut_off_leaves_the_one_before() {
    let (rig, first) = backed_up();
    write(&rig, 50..60);
    rig.storage.compact().unwrap();
    write(&rig, 60..62);
    for changes in 1.. {
        let backup = Arc::new(first.after_power_cut());
        backup.set_faults(Faults { changes_left: Some(changes), ..Faults::default() });
        let is_done = back_up(rig.disk.clone(), backup.clone()).is_ok();
        let count = restored_batches(&Arc::new(backup.after_power_cut()));
        assert!(count == 62 || count == 50 && !is_done);

        backup.set_faults(Faults::default());
        back_up(rig.disk.clone(), backup.clone()).unwrap();
        assert_eq!(restored_batches(&Arc::new(backup.after_power_cut())), 62);
        if is_done {
            break;
        }
    }
}

#[test]
fn a_restore_that_is_cut_off_does_not_start_and_can_be_run_again() {
    let (mut rig, backup) = backed_up();
    for changes in 1.. {
        let disk = Arc::new(MemoryDisk::seeded(changes.into()));
        disk.set_faults(Faults { changes_left: Some(changes), ..Faults::default() });
        let is_done = restore(backup.clone(), disk.clone()).is_ok();
        rig.disk = Arc::new(disk.after_power_cut());
        if let Err(error) = Folder::read_existing(rig.disk.clone()) {
            assert!(!is_done && matches!(error, Error::Unfit(_)), "{error}");
            restore(backup.clone(), rig.disk.clone()).unwrap();
        }
        rig.restart().unwrap();
        assert_eq!(rig.all(0, 7).len(), 50);
        if is_done {
            break;
        }
    }
}

#[test]
fn a_restore_checks_every_file_first_and_never_overwrites_data() {
    let (rig, sound) = backed_up();
    let before = rig.disk.sizes();
    let error = restore(sound.clone(), rig.disk.clone()).unwrap_err().to_string();
    assert!(error.contains("already holds data") && rig.disk.sizes() == before, "{error}");
    for (name, size) in sound.sizes() {
        let (backup, target) = (Arc::new(sound.after_power_cut()), Arc::<MemoryDisk>::default());
        flip(&backup, &name, size / 2);
        let error = restore(backup, target.clone()).unwrap_err().to_string();
        assert!(error.starts_with(&format!("memory/{name} is damaged")), "{error}");
        assert_eq!(target.list().unwrap(), [""; 0]);
    }
}

#[test]
fn neither_other_data_nor_damage_replaces_a_backup() {
    let (rig, backup) = backed_up();
    let stranger = Rig::with(tables(), stepped());
    let error = back_up(stranger.disk.clone(), backup.clone()).unwrap_err().to_string();
    assert!(error.contains("a backup of other data"), "{error}");

    write(&rig, 50..60);
    rig.storage.compact().unwrap();
    flip(&rig.disk, &rig.named(".sst")[0], 20);
    let error = back_up(rig.disk.clone(), backup.clone()).unwrap_err().to_string();
    assert!(error.contains("is damaged at offset 12") && error.contains("--repair"), "{error}");
    assert_eq!(restored_batches(&backup), 50);
}

#[test]
fn writes_that_recovery_lost_stay_in_the_backup() {
    let (mut rig, backup) = backed_up();
    rig.stop_dead();
    flip(&rig.disk, &rig.named(".log")[0], 4096 + 50);
    rig.restart().unwrap();
    assert!(
        back_up(rig.disk.clone(), backup.clone()).unwrap_err().to_string().contains("--repair")
    );
    assert_eq!(restored_batches(&backup), 50);
}
