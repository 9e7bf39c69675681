//! The bytes of a frame, and of the marks that follow the last one.
#![deny(clippy::indexing_slicing)]

use crate::bytes::Input;
use crate::disk::SECTOR_BYTES;
use crate::mutation::Mutation;
use crate::timekeeper::HighWater;

/// The payload's length, its checksum, and a checksum of those two.
const HEADER_BYTES: usize = 12;

/// Stands where the next frame will, and vouches for the frames before it. Marks are never synced:
/// one that is lost only leaves damage to the last frame looking like a torn end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Mark {
    Quiet = 1,
    /// The next segment exists.
    Continued = 2,
}

pub(super) enum Found<'a> {
    Frame(&'a [u8]),
    Mark(Mark),
}

/// The mutations of one commit.
pub(crate) struct Frame(Vec<u8>);

fn header(salt: u64, offset: u64, length: u32, checksum: u32) -> [[u8; 4]; 3] {
    let fields = [salt, offset, u64::from(length) | u64::from(checksum) << 32];
    let own_checksum = crc32c::crc32c(fields.map(u64::to_le_bytes).as_flattened());
    [length, checksum, own_checksum].map(u32::to_le_bytes)
}

pub(super) fn stored_bytes(payload: &[u8]) -> usize {
    (HEADER_BYTES + payload.len()).next_multiple_of(SECTOR_BYTES)
}

impl Frame {
    pub fn new() -> Self {
        let mut bytes = Vec::with_capacity(SECTOR_BYTES);
        bytes.resize(HEADER_BYTES + HighWater::BYTES, 0);
        Self(bytes)
    }

    pub fn push(&mut self, mutation: &Mutation) {
        mutation.encode(&mut self.0);
    }

    /// Adds mutations as another frame held them.
    pub fn push_encoded(&mut self, mutations: &[u8]) {
        self.0.extend_from_slice(mutations);
    }

    /// What it takes of its segment.
    pub fn len(&self) -> usize {
        self.0.len().next_multiple_of(SECTOR_BYTES)
    }

    pub(super) fn close(mut self, high_water: HighWater, salt: u64, offset: u64) -> Vec<u8> {
        let (place, payload) = self.0.split_at_mut(HEADER_BYTES);
        payload.iter_mut().zip(high_water.to_bytes()).for_each(|(place, byte)| *place = byte);
        let length = u32::try_from(payload.len()).expect("requests are far below 4 GiB");
        place.copy_from_slice(header(salt, offset, length, crc32c::crc32c(payload)).as_flattened());
        self.0.resize(self.len(), 0);
        self.0
    }
}

impl Mark {
    /// A whole sector, so that the system need not read the old one first.
    pub fn sector(self, salt: u64, offset: u64) -> Vec<u8> {
        let mut sector = header(salt, offset, 0, self as u32).as_flattened().to_vec();
        sector.resize(SECTOR_BYTES, 0);
        sector
    }
}

/// What starts at this offset of a segment, if it is whole.
pub(super) fn find(segment: &[u8], salt: u64, offset: usize) -> Option<Found<'_>> {
    let mut input = Input(segment.get(offset..)?);
    let (length, checksum, own_checksum) =
        (input.u32().ok()?, input.u32().ok()?, input.array().ok()?);
    let [.., expected] = header(salt, offset as u64, length, checksum);
    if own_checksum != expected {
        return None;
    }
    if length == 0 {
        let mut marks = [Mark::Quiet, Mark::Continued].into_iter();
        return marks.find(|mark| *mark as u32 == checksum).map(Found::Mark);
    }
    let payload = input.take(length as usize).ok()?;
    (checksum == crc32c::crc32c(payload)).then_some(Found::Frame(payload))
}

/// The mutations of what may once have been a frame.
pub(super) fn presumed_mutations(bytes: &[u8]) -> Option<&[u8]> {
    let mut input = Input(bytes);
    let length = input.u32().ok()? as usize;
    let is_only_frame = (HEADER_BYTES + length).next_multiple_of(SECTOR_BYTES) == bytes.len();
    bytes.get(HEADER_BYTES + HighWater::BYTES..HEADER_BYTES + length).filter(|_| is_only_frame)
}
