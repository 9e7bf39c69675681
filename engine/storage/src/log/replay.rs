//! Reads the log back at start, and tells a torn end from damage.
#![deny(clippy::indexing_slicing)]

use std::ops::Range;

use super::{
    FIRST_FRAME_OFFSET, FORMAT, FRAME_ALIGNMENT, FRAME_HEADER_BYTES, IDENTITY_BYTES,
    frame_header_checksum, segment_name,
};
use crate::bytes::Input;
use crate::disk::{Directory, File};
use crate::error::{Decoded, Result};
use crate::format::{HEADER_BYTES, read_sealed};
use crate::mutation::Mutation;

/// Gives `apply` every mutation in these segments, in order.
pub(crate) fn replay(
    directory: &Directory,
    segments: Range<u64>,
    mut apply: impl FnMut(Mutation),
) -> Result<()> {
    let mut previous: Option<(File, u64)> = None;
    for number in segments {
        let file = directory.open(&segment_name(number))?;
        let [stored_number, salt, previous_end] = identity(&file)?;
        if stored_number != number {
            return Err(file.corrupt(0, &format!("it holds segment {stored_number}")));
        }
        if let Some((previous, end)) = previous.filter(|(_, end)| *end < previous_end) {
            return Err(previous.corrupt(end, "a frame has a bad checksum, and the log goes on"));
        }
        let end = replay_segment(&file, salt, &mut apply)?;
        previous = Some((file, end));
    }
    Ok(())
}

fn identity(file: &File) -> Result<[u64; 3]> {
    FORMAT.check(file)?;
    let bytes = read_sealed(file, HEADER_BYTES as u64, IDENTITY_BYTES)?;
    let mut input = Input(&bytes);
    let mut field = || input.array().map(u64::from_le_bytes).map_err(file.malformed(0));
    Ok([field()?, field()?, field()?])
}

/// Returns the offset after the last good frame.
fn replay_segment(file: &File, salt: u64, apply: &mut impl FnMut(Mutation)) -> Result<u64> {
    let bytes = file.read(0, file.size()? as usize)?;
    let mut offset = FIRST_FRAME_OFFSET as usize;
    while let Ok(Some(payload)) = frame_at(&bytes, salt, offset) {
        let mut input = Input(payload);
        while !input.is_empty() {
            apply(Mutation::decode(&mut input).map_err(file.malformed(offset as u64))?);
        }
        offset = (offset + FRAME_HEADER_BYTES + payload.len()).next_multiple_of(FRAME_ALIGNMENT);
    }
    let mut later = (offset..bytes.len()).step_by(FRAME_ALIGNMENT);
    if later.any(|offset| matches!(frame_at(&bytes, salt, offset), Ok(Some(_)))) {
        return Err(file.corrupt(offset as u64, "a frame has a bad checksum, and the log goes on"));
    }
    Ok(offset as u64)
}

fn frame_at(bytes: &[u8], salt: u64, offset: usize) -> Decoded<Option<&[u8]>> {
    let mut input = Input(bytes.get(offset..).unwrap_or_default());
    let (length, checksum, header_checksum) = (input.u32()?, input.u32()?, input.u32()?);
    let payload = input.take(length as usize)?;
    let is_good = length > 0
        && header_checksum == frame_header_checksum(salt, offset as u64, length, checksum)
        && checksum == crc32c::crc32c(payload);
    Ok(is_good.then_some(payload))
}
