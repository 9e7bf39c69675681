//! What all files share: a header with a magic and a format version, and checksummed parts.
//! `docs/formats.md` gives the bytes.

use crate::bytes::Input;
use crate::disk::File;
use crate::error::{Decoded, Error, Result};

pub(crate) const HEADER_BYTES: usize = 12;
pub(crate) const CHECKSUM_BYTES: usize = 4;

/// A kind of file, and the version of it that this engine writes.
pub(crate) struct Format {
    pub magic: [u8; 4],
    pub version: u32,
}

impl Format {
    pub fn header(&self) -> Vec<u8> {
        let mut header = [self.magic, self.version.to_le_bytes()].concat();
        seal(&mut header, 0);
        header
    }

    /// The bytes of a file that is one sealed part.
    pub fn wrap(&self, body: &[u8]) -> Vec<u8> {
        let mut bytes = self.header();
        bytes.extend_from_slice(body);
        seal(&mut bytes, HEADER_BYTES);
        bytes
    }

    /// Reads a file that [`Self::wrap`] made.
    pub fn read<T>(
        &self,
        file: &File,
        decode: impl FnOnce(&mut Input<'_>) -> Decoded<T>,
    ) -> Result<T> {
        self.check(file)?;
        let length = (file.size()? as usize).saturating_sub(HEADER_BYTES);
        let body = read_sealed(file, HEADER_BYTES as u64, length)?;
        decode(&mut Input(&body)).map_err(file.malformed(HEADER_BYTES as u64))
    }

    pub fn check(&self, file: &File) -> Result<()> {
        self.check_at(file, 0)
    }

    pub fn check_at(&self, file: &File, offset: u64) -> Result<()> {
        let header = read_sealed(file, offset, HEADER_BYTES)?;
        let mut input = Input(&header);
        if input.array() != Ok(self.magic) {
            return Err(file.corrupt(offset, "it is not the kind of file that its name says"));
        }
        let found = input.u32().map_err(file.malformed(offset))?;
        if found > self.version {
            return Err(Error::NewerFormat { path: file.path(), found, known: self.version });
        }
        Ok(())
    }
}

/// Appends the CRC-32C of `buffer[start..]`.
pub(crate) fn seal(buffer: &mut Vec<u8>, start: usize) {
    seal_for(&[], buffer, start);
}

/// Appends the CRC-32C of `owner` followed by `buffer[start..]`, so that the part checks out only
/// as that owner's.
pub(crate) fn seal_for(owner: &[u8], buffer: &mut Vec<u8>, start: usize) {
    let checksum = crc32c::crc32c_append(crc32c::crc32c(owner), &buffer[start..]);
    buffer.extend_from_slice(&checksum.to_le_bytes());
}

/// Reads a part that [`seal`] closed, and returns it without its checksum.
pub(crate) fn read_sealed(file: &File, offset: u64, length: usize) -> Result<Vec<u8>> {
    read_sealed_for(&[], file, offset, length)
}

pub(crate) fn read_sealed_for(
    owner: &[u8],
    file: &File,
    offset: u64,
    length: usize,
) -> Result<Vec<u8>> {
    let mut part = file.read(offset, length)?;
    // No part is empty, and four zeros would pass for one that is.
    let split = part.split_last_chunk::<CHECKSUM_BYTES>().filter(|(body, _)| !body.is_empty());
    let Some((body, stored)) = split else {
        return Err(file.corrupt(offset, "it ends too early"));
    };
    let stored = u32::from_le_bytes(*stored);
    let computed = crc32c::crc32c_append(crc32c::crc32c(owner), body);
    // A fuzzer would never get past the checksum to the decoders.
    if stored != computed && !cfg!(fuzzing) {
        let cause = format!("checksum {computed:08x} where {stored:08x} was stored");
        return Err(file.corrupt(offset, &cause));
    }
    part.truncate(length - CHECKSUM_BYTES);
    Ok(part)
}
