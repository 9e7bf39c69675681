//! The write-ahead log: one for the whole engine, in numbered, preallocated segments.
//!
//! Each group commit is one checksummed frame, and a frame is written only after the one before it
//! is synced. So only the last frame can be torn, and a bad frame with a good one after it is
//! damage. Old segments are used again; a salt in each frame's checksum tells new from stale.

mod replay;
mod spares;
mod writer;

pub(crate) use replay::replay;
pub(crate) use spares::{SPARE_EXTENSION, Spares};
pub(crate) use writer::{Frame, Log};

use crate::format::{Format, HEADER_BYTES};

const FORMAT: Format = Format { magic: *b"TWLG", version: 1 };
pub(crate) const EXTENSION: &str = ".log";

/// The segment's number, its salt, where the segment before it ends, and their checksum.
const IDENTITY_BYTES: usize = 28;
const FIRST_FRAME_OFFSET: u64 = (HEADER_BYTES + IDENTITY_BYTES) as u64;
/// The payload's length, its checksum, and a checksum of those two.
const FRAME_HEADER_BYTES: usize = 12;
const FRAME_ALIGNMENT: usize = 8;

pub(crate) fn segment_name(number: u64) -> String {
    format!("{number:08}{EXTENSION}")
}

fn frame_header_checksum(salt: u64, offset: u64, length: u32, payload_checksum: u32) -> u32 {
    let fields = [salt, offset, u64::from(length) | u64::from(payload_checksum) << 32];
    crc32c::crc32c(fields.map(u64::to_le_bytes).as_flattened())
}

#[cfg(test)]
mod tests;
