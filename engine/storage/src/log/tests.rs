use std::ops::Range;
use std::sync::Arc;

use super::*;
use crate::disk::{Directory, MemoryDisk};
use crate::error::{Error, Result};
use crate::mutation::{Change, Mutation};
use crate::rows::{Cell, Plane};

const SEGMENT_BYTES: u64 = 256;
/// What each of these tests' frames takes, so that six fit a segment.
const FRAME_BYTES: u64 = 32;

fn start() -> (Directory, Arc<Spares>, Log) {
    let directory = Directory(Arc::new(MemoryDisk::default()));
    let spares = Arc::new(Spares::new(directory.clone(), SEGMENT_BYTES));
    let log = Log::begin(directory.clone(), spares.clone(), 1).unwrap();
    (directory, spares, log)
}

fn append(log: &mut Log, numbers: Range<u64>) {
    for number in numbers {
        let mut mutation = Mutation::default();
        let upsert = mutation.upsert(1);
        upsert.rows.put(Plane::Value, 0, Cell::Word(number));
        upsert.end_row([&b"k"[..]].into_iter());
        let mut frame = Frame::new();
        frame.push(&mutation);
        log.append(frame).unwrap();
    }
}

fn replayed(directory: &Directory, segments: Range<u64>) -> Result<Vec<u64>> {
    let mut numbers = Vec::new();
    replay(directory, segments, |mutation| {
        let Change::Upsert(upsert) = &mutation.changes[0] else { panic!("not an upsert") };
        numbers.extend(upsert.rows.get(Plane::Value, 0, 0).word());
    })?;
    Ok(numbers)
}

fn spoil(directory: &Directory, segment: u64, frame: u64) -> u64 {
    let offset = FIRST_FRAME_OFFSET + frame * FRAME_BYTES;
    directory.open(&segment_name(segment)).unwrap().write(offset + 14, &[0xff]).unwrap();
    offset
}

#[test]
fn a_torn_last_frame_is_left_out() {
    let (directory, _, mut log) = start();
    append(&mut log, 0..9);
    assert_eq!(replayed(&directory, 1..3).unwrap(), (0..9).collect::<Vec<_>>());
    spoil(&directory, 2, 2);
    assert_eq!(replayed(&directory, 1..3).unwrap(), (0..8).collect::<Vec<_>>());
}

#[test]
fn a_bad_frame_before_the_end_is_reported_with_file_and_offset() {
    for (segment, frame) in [(1, 2), (1, 5), (2, 0)] {
        let (directory, _, mut log) = start();
        append(&mut log, 0..9);
        let spoilt = spoil(&directory, segment, frame);
        let Err(Error::Corrupt { path, offset, .. }) = replayed(&directory, 1..3) else {
            panic!("damage in frame {frame} of segment {segment} went unnoticed");
        };
        assert_eq!((path, offset), (format!("memory/{}", segment_name(segment)), spoilt));
    }
}

#[test]
fn a_reused_segment_does_not_replay_its_old_frames() {
    let (directory, spares, mut log) = start();
    append(&mut log, 0..7);
    spares.retire(1..2, 1);
    log.rotate().unwrap();
    append(&mut log, 20..21);
    assert!(!directory.list().unwrap().contains(&segment_name(1)));
    assert_eq!(replayed(&directory, 2..4).unwrap(), [6, 20]);
}
