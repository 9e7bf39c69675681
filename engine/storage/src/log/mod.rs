//! The write-ahead log: one for the whole engine, in numbered, preallocated segments.
//!
//! Each group commit is one checksummed frame in sectors of its own, and a frame is written only
//! after the one before it is synced. So only the last frame can be torn, tearing it harms no other,
//! and a bad frame with anything good after it is damage. Old segments are used again; a salt in
//! each frame's checksum tells new from stale.

mod frame;
mod replay;
mod spares;
mod writer;

pub(crate) use frame::Frame;
pub(crate) use replay::{Flaw, decode_mutations, replay, segments_of};
pub(crate) use spares::{SPARE_EXTENSION, Spares};
pub(crate) use writer::Log;

use crate::disk::SECTOR_BYTES;
use crate::format::Format;

const FORMAT: Format = Format { magic: *b"TWLG", version: 1 };
pub(crate) const EXTENSION: &str = ".log";

/// The segment's number, salt and size, where the segment before it ends, and their checksum.
const IDENTITY_BYTES: usize = 36;
/// The header and identity are written twice, since no frame can be read without the salt.
const HEADING_OFFSETS: [u64; 2] = [0, SECTOR_BYTES as u64 / 2];
const FIRST_FRAME_OFFSET: u64 = SECTOR_BYTES as u64;
/// The heading, two small frames and a mark.
pub(crate) const SEGMENT_BYTES_MIN: u64 = 4 * SECTOR_BYTES as u64;

pub(crate) fn segment_name(number: u64) -> String {
    format!("{number:08}{EXTENSION}")
}
