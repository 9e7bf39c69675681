//! Appends frames to the log and syncs them.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use super::{
    FIRST_FRAME_OFFSET, FORMAT, FRAME_ALIGNMENT, FRAME_HEADER_BYTES, Spares, frame_header_checksum,
    segment_name,
};
use crate::disk::{Directory, File};
use crate::error::{Error, Result};
use crate::format::{HEADER_BYTES, seal};
use crate::mutation::Mutation;

/// The mutations of one commit.
pub(crate) struct Frame(Vec<u8>);

impl Frame {
    pub fn new() -> Self {
        Self(vec![0; FRAME_HEADER_BYTES])
    }

    pub fn push(&mut self, mutation: &Mutation) {
        mutation.encode(&mut self.0);
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    fn close(&mut self, salt: u64, offset: u64) {
        let (header, payload) = self.0.split_at_mut(FRAME_HEADER_BYTES);
        let length = u32::try_from(payload.len()).expect("requests are far below 4 GiB");
        let checksum = crc32c::crc32c(payload);
        let fields = [length, checksum, frame_header_checksum(salt, offset, length, checksum)];
        header.copy_from_slice(fields.map(u32::to_le_bytes).as_flattened());
        self.0.resize(self.0.len().next_multiple_of(FRAME_ALIGNMENT), 0);
    }
}

struct Segment {
    file: File,
    number: u64,
    salt: u64,
    end: u64,
}

/// After [`Error::Poisoned`] the log must not be used again: a sync that failed can seem to work
/// the next time, with the data gone. Other errors leave it as it was.
pub(crate) struct Log {
    directory: Directory,
    spares: Arc<Spares>,
    segment: Segment,
}

fn poisoned(error: Error) -> Error {
    Error::Poisoned(Box::new(error))
}

impl Segment {
    /// The header is synced under the spare's name, so a file named as a segment always has one.
    fn begin(
        directory: &Directory,
        spares: &Spares,
        number: u64,
        previous_end: u64,
    ) -> Result<Self> {
        let name = spares.take()?;
        let file = directory.open(&name)?;
        let salt = RandomState::new().hash_one(number);
        let mut header = FORMAT.header();
        header.extend([number, salt, previous_end].iter().flat_map(|field| field.to_le_bytes()));
        seal(&mut header, HEADER_BYTES);
        file.write(0, &header)?;
        file.sync()?;
        (directory.rename(&name, &segment_name(number)))
            .and_then(|()| directory.sync())
            .and_then(|()| directory.open(&segment_name(number)))
            .map(|file| Self { file, number, salt, end: FIRST_FRAME_OFFSET })
            .map_err(poisoned)
    }
}

impl Log {
    pub fn begin(directory: Directory, spares: Arc<Spares>, number: u64) -> Result<Self> {
        let segment = Segment::begin(&directory, &spares, number, 0)?;
        Ok(Self { directory, spares, segment })
    }

    /// The number of the segment being written.
    pub fn segment(&self) -> u64 {
        self.segment.number
    }

    pub fn rotate(&mut self) -> Result<()> {
        let Segment { number, end, .. } = self.segment;
        self.segment = Segment::begin(&self.directory, &self.spares, number + 1, end)?;
        Ok(())
    }

    /// Returns once the frame is on disk. One that is larger than a segment makes its segment grow.
    pub fn append(&mut self, mut frame: Frame) -> Result<()> {
        let overflows = self.segment.end + frame.len() as u64 > self.spares.segment_bytes;
        if overflows && self.segment.end > FIRST_FRAME_OFFSET {
            self.rotate()?;
        }
        let Segment { file, salt, end, .. } = &mut self.segment;
        frame.close(*salt, *end);
        file.write(*end, &frame.0).and_then(|()| file.sync()).map_err(poisoned)?;
        *end += frame.len() as u64;
        Ok(())
    }
}
