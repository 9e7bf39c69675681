//! The file that says what the folder holds: the schema, the SSTables and where the log starts.
//! It is replaced whole, so every flush, compaction and schema change happens in one step.

use crate::bytes::{Input, Put};
use crate::disk::Directory;
use crate::error::{Decoded, Error, Result};
use crate::format::{Format, HEADER_BYTES, read_sealed, seal};
use crate::sstable::Meta;
use crate::version::Version;

const FORMAT: Format = Format { magic: *b"TWMF", version: 1 };
pub(crate) const NAME: &str = "MANIFEST";
pub(crate) const DRAFT_NAME: &str = "MANIFEST.draft";

pub(crate) struct Manifest {
    pub replay_from: u64,
    pub next_file_id: u64,
    pub catalog: Vec<u8>,
    pub files: Vec<Meta>,
}

impl Default for Manifest {
    fn default() -> Self {
        Self { replay_from: 1, next_file_id: 1, catalog: Vec::new(), files: Vec::new() }
    }
}

impl Manifest {
    pub fn read(directory: &Directory) -> Result<Self> {
        let file = directory.open(NAME)?;
        FORMAT.check(&file)?;
        let length = (file.size()? as usize).saturating_sub(HEADER_BYTES);
        let body = read_sealed(&file, HEADER_BYTES as u64, length)?;
        Self::decode(&mut Input(&body)).map_err(file.malformed(HEADER_BYTES as u64))
    }

    fn decode(input: &mut Input<'_>) -> Decoded<Self> {
        Ok(Self {
            replay_from: input.varint()?,
            next_file_id: input.varint()?,
            catalog: input.bytes()?.to_vec(),
            files: input.list(Meta::decode)?,
        })
    }

    /// After [`Error::Poisoned`], either manifest may be the one that a restart finds. After any
    /// other error, the old one stands.
    pub fn write(directory: &Directory, version: &Version, next_file_id: u64) -> Result<()> {
        let mut bytes = FORMAT.header();
        bytes.put_varint(version.replay_from);
        bytes.put_varint(next_file_id);
        bytes.put_bytes(&version.catalog);
        bytes.put_count(version.all_files().count());
        version.all_files().for_each(|file| file.meta.encode(&mut bytes));
        seal(&mut bytes, HEADER_BYTES);

        let draft = directory.create(DRAFT_NAME)?;
        draft.write(0, &bytes)?;
        draft.sync()?;
        // The names of new SSTables must be durable before a manifest that lists them is.
        (directory.sync())
            .and_then(|()| directory.rename(DRAFT_NAME, NAME))
            .and_then(|()| directory.sync())
            .map_err(|error| Error::Poisoned(Box::new(error)))
    }
}
