//! Bytes that go bad: they are reported and never served, and the rest of the data stays usable.

use std::collections::BTreeSet;
use std::sync::Arc;

use tidewell_storage::disk::Disk;
use tidewell_storage::*;

use crate::rig::*;

const SECTOR: u64 = 4096;

fn rig() -> Rig {
    Rig::with(vec![table(1, WriteOrder::Log, None)], stepped())
}

fn write(rig: &Rig, partition: u32, times: std::ops::Range<i64>) {
    rig.write(series(&rig.tables[0], partition, times, noise, Cell::Absent)).unwrap();
}

fn verify(rig: &Rig) -> Vec<Damage> {
    Folder::read_existing(rig.disk.clone()).unwrap().verify(rig.tables.clone()).unwrap().damage
}

fn repair(rig: &mut Rig) -> Vec<Damage> {
    rig.stop_dead();
    let folder = Folder::read_existing(rig.disk.clone()).unwrap();
    let damage = folder.repair(rig.tables.clone(), rig.clock.clone()).unwrap().damage;
    assert_eq!(verify(rig), []);
    rig.cut_power().unwrap();
    assert_eq!(rig.trouble("damage"), None);
    damage
}

/// Partitions that share their files.
fn neighbours(rig: &Rig, count: usize) -> Vec<u32> {
    let group = |partition| Group::of(&rig.tables[0], key(&rig.tables[0], partition).token());
    (0..).filter(|it| group(*it) == group(0)).take(count).collect()
}

/// Three frames, for partitions 0, 1 and 2, in a log that has gone quiet.
fn with_log() -> (Rig, String) {
    let mut rig = rig();
    (0..3).for_each(|partition| write(&rig, partition, 10..20));
    rig.storage.tick();
    rig.stop_dead();
    let name = rig.named(".log").remove(0);
    (rig, name)
}

#[test]
fn a_change_to_any_byte_of_a_stopped_folder_is_found_and_repair_names_all_that_is_lost() {
    let mut rig = rig();
    let partitions = neighbours(&rig, 3);
    partitions.iter().zip([20, 2, 20]).for_each(|(it, count)| write(&rig, *it, 0..count));
    rig.storage.close().unwrap();
    rig.restart().unwrap();
    let whole: Vec<_> = partitions.iter().map(|it| rig.all(0, *it)).collect();
    rig.storage.close().unwrap();
    let sound = rig.disk.clone();
    for (name, size) in sound.sizes().into_iter().filter(|(name, _)| name != "BALLAST") {
        for offset in 0..size {
            rig.disk = Arc::new(sound.after_power_cut());
            flip(&rig.disk, &name, offset);
            let found = verify(&rig);
            assert!(
                found.iter().any(|it| it.path == format!("memory/{name}") && it.offset <= offset),
                "{name} {offset}"
            );

            rig.restart().unwrap();
            for (partition, rows) in partitions.iter().zip(&whole) {
                let read = rig.read(0, *partition, Selection::of(Slice::ALL), false);
                assert!(
                    read.as_ref().map_or_else(|it| it.to_string().contains(&name), |it| it == rows)
                );
            }
            let lost: Vec<Loss> = repair(&mut rig).into_iter().flat_map(|it| it.lost).collect();
            for (partition, rows) in partitions.iter().zip(&whole) {
                let (key, left) = (key(&rig.tables[0], *partition), rig.all(0, *partition));
                let is_named = lost.iter().any(|it| it.key.as_ref().is_none_or(|it| *it == key));
                assert!(left == *rows || left.is_empty() && is_named, "{name} {offset}");
            }
        }
    }
}

#[test]
fn a_damaged_block_fails_only_its_own_reads_and_repair_keeps_the_others() {
    let mut rig = rig();
    let partitions = neighbours(&rig, 2);
    partitions.iter().for_each(|it| write(&rig, *it, 100..600));
    rig.storage.flush().unwrap();
    let name = rig.named(".sst").remove(0);
    flip(&rig.disk, &name, 100);
    let is_first = |partition: &u32| {
        partitions.iter().all(|it| key(&rig.tables[0], *partition) <= key(&rig.tables[0], *it))
    };
    let (first, second): (Vec<u32>, Vec<u32>) = partitions.iter().copied().partition(is_first);

    let error = rig.read(0, first[0], Selection::of(Slice::ALL), false).unwrap_err().to_string();
    assert!(
        error.starts_with(&format!("memory/{name} is damaged at offset 12: checksum")),
        "{error}"
    );
    assert!(rig.trouble("damage").unwrap().starts_with(&error));
    assert_eq!(rig.all(0, second[0]).len(), 500);
    assert!(rig.storage.compact().unwrap_err().to_string().contains(&name));

    for start in (1000..9000).step_by(1000) {
        write(&rig, second[0], start..start + 10);
        rig.storage.flush().unwrap();
    }
    rig.storage.settle().unwrap();
    assert!(rig.named(".sst").len() < 6, "the other files go on being merged");

    let [damage] = &repair(&mut rig)[..] else { panic!("not one part") };
    let key = Some(key(&rig.tables[0], first[0]));
    assert_eq!(damage.lost, [Loss { table: 1, key, times_ms: (100, 599), is_deletion: false }]);
    assert_eq!(damage.set_aside, Some(format!("memory/{name}.damaged")));
    assert_eq!(rig.named(".damaged"), [format!("{name}.damaged")]);
    assert_eq!((rig.all(0, first[0]).len(), rig.all(0, second[0]).len()), (0, 580));
}

#[test]
fn blocks_under_a_damaged_index_page_are_saved() {
    let mut rig = rig();
    let partitions = neighbours(&rig, 200);
    partitions.iter().for_each(|it| write(&rig, *it, 0..30));
    rig.storage.compact().unwrap();
    let name = rig.named(".sst").remove(0);
    flip(&rig.disk, &name, rig.disk.sizes()[&name] - 1);
    assert_eq!(repair(&mut rig).len(), 1);
    assert!(partitions.iter().all(|it| rig.all(0, *it).len() == 30));
}

#[test]
fn a_missing_or_shortened_file_fails_only_the_reads_that_need_it() {
    for is_missing in [true, false] {
        let mut rig = rig();
        write(&rig, 0, 0..500);
        write(&rig, 0, START_MS..START_MS + 500);
        rig.storage.close().unwrap();
        let name = rig.named(".sst").remove(0);
        let mut start = [0; 100];
        rig.disk.open(&name).unwrap().read_at(0, &mut start).unwrap();
        if is_missing {
            rig.disk.remove(&name)
        } else {
            rig.disk.create(&name).unwrap().write_at(0, &start)
        }
        .unwrap();
        rig.restart().unwrap();
        assert!(rig.trouble("damage").unwrap().contains(&name));
        assert!(matches!(
            rig.read(0, 0, Selection::of(Slice::ALL), false),
            Err(Error::Corrupt { .. })
        ));
        assert_eq!(
            rig.read(0, 0, Selection::of(between(START_MS..i64::MAX)), false).unwrap().len(),
            500
        );
        let lost: Vec<_> = repair(&mut rig).into_iter().flat_map(|it| it.lost).collect();
        assert_eq!(lost, [Loss { table: 1, key: None, times_ms: (0, 499), is_deletion: false }]);
        assert_eq!(rig.all(0, 0).len(), 500);
    }
}

#[test]
fn lost_deletions_are_reported_as_such() {
    let mut rig = rig();
    write(&rig, 0, 0..500);
    rig.storage.flush().unwrap();
    let before = rig.named(".sst");
    let mut mutation = Mutation::default();
    mutation.delete(
        key(&rig.tables[0], 0),
        Tombstone { slice: between(0..9), stamp: 0, deleted_at_ms: 0 },
    );
    rig.write(mutation).unwrap();
    rig.storage.close().unwrap();
    let name = rig.named(".sst").into_iter().find(|it| !before.contains(it)).unwrap();
    flip(&rig.disk, &name, rig.disk.sizes()[&name] - 1);
    rig.restart().unwrap();
    assert!(rig.read(0, 0, Selection::of(Slice::ALL), false).is_err());
    let lost: Vec<_> = repair(&mut rig).into_iter().flat_map(|it| it.lost).collect();
    assert!(!lost.is_empty() && lost.iter().all(|it| it.is_deletion));
}

#[test]
fn a_damaged_frame_is_reported_until_a_repair_and_the_others_are_replayed() {
    for partition in 0..3 {
        let (mut rig, name) = with_log();
        let frame = SECTOR * (1 + u64::from(partition));
        flip(&rig.disk, &name, frame + 150);
        let before = verify(&rig);
        for _ in 0..2 {
            rig.restart().unwrap();
            let expected = format!("memory/{name} is damaged at offset {frame}");
            assert!(rig.trouble("damage").unwrap().starts_with(&expected));
            let present: BTreeSet<_> = (0..3).filter(|it| rig.all(0, *it).len() == 10).collect();
            assert_eq!(present, (0..3).filter(|it| *it != partition).collect());
            rig.storage.close().unwrap();
        }
        let [damage] = &repair(&mut rig)[..] else { panic!("not one part") };
        let key = Some(key(&rig.tables[0], partition));
        assert_eq!(damage.lost, [Loss { table: 1, key, times_ms: (10, 19), is_deletion: false }]);
        assert_eq!(before, [Damage { set_aside: None, ..damage.clone() }]);
        assert_eq!(rig.named(".damaged"), [format!("{name}.{frame}.damaged")]);
    }
}

#[test]
fn a_torn_end_is_no_damage() {
    let (mut rig, name) = with_log();
    overwrite(&rig.disk, &name, 3 * SECTOR + 100, &[7; 2 * SECTOR as usize]);
    assert_eq!(verify(&rig), []);
    rig.restart().unwrap();
    assert_eq!((rig.trouble("damage"), rig.all(0, 1).len(), rig.all(0, 2).len()), (None, 10, 0));
}

#[test]
fn a_segment_with_one_damaged_heading_loses_nothing() {
    let (mut rig, name) = with_log();
    flip(&rig.disk, &name, 20);
    assert!(repair(&mut rig).iter().map(|it| it.lost.len()).eq([0]));
    assert!((0..3).all(|it| rig.all(0, it).len() == 10));
}

#[test]
fn any_segment_that_goes_missing_or_loses_its_last_frame_is_noticed() {
    let mut rig = rig();
    (0..35).for_each(|time| write(&rig, 0, time..time + 1));
    rig.storage.tick();
    rig.stop_dead();
    let names = rig.named(".log");
    assert_eq!(names.len(), 3);
    names.iter().for_each(|name| rig.disk.open(name).unwrap().sync().unwrap());
    let sound = rig.disk.clone();
    for name in &names {
        rig.disk = Arc::new(sound.after_power_cut());
        rig.disk.remove(name).unwrap();
        assert!(
            verify(&rig)
                .iter()
                .map(Damage::to_string)
                .eq([format!("memory/{name} is damaged at offset 0: it is missing")])
        );
    }
    rig.disk = Arc::new(sound.after_power_cut());
    overwrite(&rig.disk, &names[0], 14 * SECTOR, &[0; 2 * SECTOR as usize]);
    assert!(verify(&rig).iter().map(|it| it.offset).eq([14 * SECTOR]));
    rig.restart().unwrap();
    assert_eq!(rig.all(0, 0).len(), 34);

    let (rig, only) = with_log();
    rig.disk.remove(&only).unwrap();
    assert_eq!(verify(&rig).len(), 1);
}

#[test]
fn either_manifest_is_enough_and_data_without_both_is_not_taken_for_an_empty_folder() {
    let mut rig = rig();
    write(&rig, 0, 0..10);
    for name in ["MANIFEST", "MANIFEST.copy"] {
        rig.storage.close().unwrap();
        rig.disk.remove(name).unwrap();
        assert_eq!(verify(&rig).len(), 1);
        rig.restart().unwrap();
        assert_eq!((rig.all(0, 0).len(), verify(&rig).len()), (10, 0));
    }
    rig.storage.close().unwrap();
    ["MANIFEST", "MANIFEST.copy"].iter().for_each(|name| rig.disk.remove(name).unwrap());
    assert!(rig.restart().unwrap_err().to_string().ends_with("restore a backup"));
    assert_eq!(rig.named(".sst").len(), 1);
}

#[test]
fn the_fuzzers_seeds_are_read_without_a_failure() {
    fuzzing::log_seeds().iter().for_each(|seed| fuzzing::log(seed).unwrap());
    fuzzing::sstable_seeds().unwrap().iter().for_each(|seed| fuzzing::sstable(seed).unwrap());
}
