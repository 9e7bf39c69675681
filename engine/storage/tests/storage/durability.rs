//! What an acknowledgement promises, and what happens when the disk lets it down.

use std::sync::mpsc::channel;

use tidewell_storage::disk::{Disk, Faults};
use tidewell_storage::*;

use crate::rig::*;

fn rig() -> Rig {
    Rig::new(vec![table(1, WriteOrder::Log, None)], 1 << 20)
}

fn readings(rig: &Rig, times: std::ops::Range<i64>) -> Mutation {
    series(&rig.tables[0], 0, times, |time| (time * time % 1009) as u64, Cell::Absent)
}

#[test]
fn a_write_is_on_disk_at_the_moment_of_its_acknowledgement() {
    let mut rig = rig();
    let (disk, (done, snapshot)) = (rig.disk.clone(), channel());
    rig.storage.write(readings(&rig, 0..3), move |_| done.send(disk.after_power_cut()).unwrap());
    rig.disk = snapshot.recv().unwrap().into();
    rig.cut_power().unwrap();
    assert_eq!(rig.all(0, 0).len(), 3);
}

#[test]
fn writes_that_wait_share_one_sync() {
    let rig = rig();
    let ((entered, is_held), (release, gate), (done, outcomes)) =
        (channel(), channel::<()>(), channel());
    rig.storage.write(readings(&rig, 0..1), move |_| {
        entered.send(()).unwrap();
        let _ = gate.recv();
    });
    is_held.recv().unwrap();
    for time in 1..=50 {
        let done = done.clone();
        rig.storage.write(readings(&rig, time..time + 1), move |result| done.send(result).unwrap());
    }
    drop(release);
    assert!(outcomes.iter().take(50).all(|result| result.is_ok()));
    let stats = rig.storage.stats();
    assert_eq!((stats.writes, stats.commits), (51, 2));
}

#[test]
fn after_a_failed_sync_nothing_is_acknowledged_until_a_restart() {
    let mut rig = rig();
    rig.write(readings(&rig, 0..1)).unwrap();
    rig.disk.set_faults(Faults { syncs_fail: true, ..Faults::default() });
    assert!(matches!(rig.write(readings(&rig, 1..2)), Err(Error::Poisoned(_))));
    rig.disk.set_faults(Faults::default());
    assert!(matches!(rig.write(readings(&rig, 2..3)), Err(Error::Poisoned(_))));
    assert_eq!(rig.all(0, 0).len(), 1);

    rig.cut_power().unwrap();
    rig.write(readings(&rig, 3..4)).unwrap();
    // The write whose sync failed may have reached the disk.
    assert!([vec![0, 3], vec![0, 1, 3]].contains(&rig.times(0, 0)));
}

#[test]
fn a_clean_stop_leaves_no_log() {
    let mut rig = rig();
    rig.write(readings(&rig, 0..5000)).unwrap();
    rig.storage.close().unwrap();
    assert_eq!([rig.named(".log"), rig.named(".spare")].concat(), [""; 0]);
    rig.cut_power().unwrap();
    assert_eq!(rig.all(0, 0).len(), 5000);
}

#[test]
fn every_kind_of_file_from_a_newer_format_is_refused_by_name() {
    for ending in ["MANIFEST", ".copy", ".sst", ".log"] {
        let mut rig = Rig::with(vec![table(1, WriteOrder::Log, None)], stepped());
        rig.write(readings(&rig, 0..10)).unwrap();
        rig.storage.flush().unwrap();
        let name = rig.named(ending).pop().unwrap();
        let mut header = [0; 8];
        rig.disk.open(&name).unwrap().read_at(0, &mut header).unwrap();
        header[4] += 1;
        overwrite(
            &rig.disk,
            &name,
            0,
            &[&header[..], &crc32c::crc32c(&header).to_le_bytes()].concat(),
        );
        let error = rig.cut_power().unwrap_err().to_string();
        assert!(error.starts_with(&format!("memory/{name} has format version 2")), "{error}");
    }
}

#[test]
fn an_old_segment_that_cannot_be_removed_does_not_make_new_writes_lose() {
    let mut rig = rig();
    let overwritten = |rig: &Rig, value| {
        rig.write(series(&rig.tables[0], 0, 0..1, value, Cell::Absent)).unwrap();
        rig.storage.flush().unwrap();
    };
    (0..3).for_each(|_| overwritten(&rig, |_| 1));
    rig.storage.close().unwrap();
    rig.disk.create("00000001.log").unwrap();
    rig.disk.set_faults(Faults { removals_fail: true, ..Faults::default() });

    rig.restart().unwrap();
    overwritten(&rig, |_| 2);
    assert_eq!(rig.all(0, 0), [(0, [Some(2), None])]);
}
