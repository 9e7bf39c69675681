//! Appends frames to the log and syncs them.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use super::frame::{Frame, Mark};
use super::{FIRST_FRAME_OFFSET, FORMAT, HEADING_OFFSETS, Spares, segment_name};
use crate::disk::{Directory, File, SECTOR_BYTES};
use crate::error::{Error, Result};
use crate::format::{HEADER_BYTES, seal};
use crate::timekeeper::HighWater;

struct Segment {
    file: File,
    salt: u64,
    size: u64,
    end: u64,
}

/// After [`Error::Poisoned`] the log must not be used again: a sync that failed can seem to work
/// the next time, with the data gone. Other errors leave it as it was.
pub(crate) struct Log {
    directory: Directory,
    spares: Arc<Spares>,
    /// The number of the next segment to begin.
    next: u64,
    /// Where the segment before that ends.
    previous_end: u64,
    /// None at first, and when there was no room for one.
    segment: Option<Segment>,
}

impl Segment {
    fn mark(&self, mark: Mark) -> Result<()> {
        match self.end < self.size {
            true => self.file.write(self.end, &mark.sector(self.salt, self.end)),
            // A frame has grown the segment. A mark could find the disk full, and is not worth it.
            false => Ok(()),
        }
    }
}

impl Log {
    pub fn new(directory: Directory, spares: Arc<Spares>, next: u64) -> Self {
        Self { directory, spares, next, previous_end: 0, segment: None }
    }

    pub fn next_segment(&self) -> u64 {
        self.next
    }

    pub fn is_open(&self) -> bool {
        self.segment.is_some()
    }

    /// The heading is synced under the spare's name, so a file named as a segment always has one.
    fn write_heading(&self, name: &str, salt: u64) -> Result<u64> {
        let file = self.directory.open(name)?;
        let size = file.size()?;
        let mut heading = FORMAT.header();
        heading.extend(
            [self.next, salt, size, self.previous_end].map(u64::to_le_bytes).as_flattened(),
        );
        seal(&mut heading, HEADER_BYTES);
        let mut sector = vec![0; SECTOR_BYTES];
        for offset in HEADING_OFFSETS {
            sector[offset as usize..][..heading.len()].copy_from_slice(&heading);
        }
        file.write(0, &sector)?;
        file.sync()?;
        Ok(size)
    }

    /// Goes on in a new segment.
    pub fn rotate(&mut self, is_disk_full: bool) -> Result<()> {
        let (spare, name) = (self.spares.take(is_disk_full)?, segment_name(self.next));
        let salt = RandomState::new().hash_one(self.next);
        let size =
            self.write_heading(&spare, salt).inspect_err(|_| self.directory.discard(&spare))?;
        let file = (self.directory.rename(&spare, &name))
            .and_then(|()| self.directory.sync())
            .and_then(|()| self.directory.open(&name))
            .map_err(Error::poisoned)?;
        (self.next, self.previous_end) = (self.next + 1, FIRST_FRAME_OFFSET);
        let previous = self.segment.replace(Segment { file, salt, size, end: FIRST_FRAME_OFFSET });
        previous.map_or(Ok(()), |it| it.mark(Mark::Continued).map_err(Error::poisoned))
    }

    /// Leaves the segment, so that the next frame begins a new one.
    pub fn close(&mut self) {
        self.segment = None;
    }

    /// Vouches for the last frame, so that damage to it is not taken for a torn end.
    pub fn mark_quiet(&self) -> Result<()> {
        self.segment.as_ref().map_or(Ok(()), |it| it.mark(Mark::Quiet).map_err(Error::poisoned))
    }

    /// Whether the frame can be appended without a rotation. One that is larger than a segment gets
    /// a new one, and makes it grow.
    pub fn takes(&self, frame: &Frame) -> bool {
        let length = frame.len() as u64;
        self.segment
            .as_ref()
            .is_some_and(|it| it.end + length < it.size || it.end == FIRST_FRAME_OFFSET)
    }

    /// Returns once the frame is on disk.
    pub fn append(&mut self, frame: Frame, high_water: HighWater) -> Result<()> {
        let Segment { file, salt, end, .. } = self.segment.as_mut().expect("the log is open");
        let bytes = frame.close(high_water, *salt, *end);
        file.write(*end, &bytes).map_err(Error::poisoned)?;
        file.sync().map_err(Error::poisoned)?;
        *end += bytes.len() as u64;
        self.previous_end = *end;
        Ok(())
    }
}
