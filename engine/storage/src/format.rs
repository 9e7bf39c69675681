//! What all files share: a header with a magic and a format version, and checksummed parts.
//! `docs/formats.md` gives the bytes.

use crate::bytes::Input;
use crate::disk::File;
use crate::error::{Error, Result};

pub(crate) const HEADER_BYTES: usize = 12;
const CHECKSUM_BYTES: usize = 4;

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

    pub fn check(&self, file: &File) -> Result<()> {
        let header = read_sealed(file, 0, HEADER_BYTES)?;
        let mut input = Input(&header);
        if input.array() != Ok(self.magic) {
            return Err(file.corrupt(0, "it is not the kind of file that its name says"));
        }
        let found = input.u32().map_err(file.malformed(0))?;
        if found > self.version {
            return Err(Error::NewerFormat { path: file.path(), found, known: self.version });
        }
        Ok(())
    }
}

/// Appends the CRC-32C of `buffer[start..]`.
pub(crate) fn seal(buffer: &mut Vec<u8>, start: usize) {
    let checksum = crc32c::crc32c(&buffer[start..]);
    buffer.extend_from_slice(&checksum.to_le_bytes());
}

/// Reads a part that [`seal`] closed, and returns it without its checksum.
pub(crate) fn read_sealed(file: &File, offset: u64, length: usize) -> Result<Vec<u8>> {
    let mut part = file.read(offset, length)?;
    let Some((body, stored)) = part.split_last_chunk::<CHECKSUM_BYTES>() else {
        return Err(file.corrupt(offset, "it ends too early"));
    };
    let (stored, computed) = (u32::from_le_bytes(*stored), crc32c::crc32c(body));
    if stored != computed {
        let cause = format!("checksum {computed:08x} where {stored:08x} was stored");
        return Err(file.corrupt(offset, &cause));
    }
    part.truncate(length - CHECKSUM_BYTES);
    Ok(part)
}
