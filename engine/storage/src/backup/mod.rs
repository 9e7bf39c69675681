//! Backups: the data as it was at one moment, in a folder that later backups add to.
//!
//! A backup's files are named by their contents, and one index, replaced whole, says which of them
//! make up the backup. So one that is cut off leaves the one before it intact.

mod restore;
mod take;

pub use restore::restore;
pub use take::back_up;

use crate::bytes::{Input, Put};
use crate::disk::Directory;
use crate::error::{Decoded, Malformed, Result};
use crate::format::Format;
use crate::manifest::{DRAFT_EXTENSION, Manifest};
use crate::sstable::{self, Meta, SsTable};

const INDEX_FORMAT: Format = Format { magic: *b"TWBK", version: 1 };
const INDEX_NAME: &str = "BACKUP";
const WRITES_FORMAT: Format = Format { magic: *b"TWWR", version: 1 };
const WRITES_EXTENSION: &str = ".writes";

/// How much a backup holds, and how much of that was copied just now.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Tally {
    /// The files of data in the backup.
    pub files: u64,
    /// Their size.
    pub bytes: u64,
    /// Those that were copied.
    pub copied_files: u64,
    /// Their size.
    pub copied_bytes: u64,
}

impl Tally {
    fn count(&mut self, bytes: u64, is_copied: bool) {
        (self.files, self.bytes) = (self.files + 1, self.bytes + bytes);
        if is_copied {
            (self.copied_files, self.copied_bytes) =
                (self.copied_files + 1, self.copied_bytes + bytes);
        }
    }
}

struct Index {
    manifest: Manifest,
    /// The files with the writes that no SSTable had yet, in the order of the log.
    writes: Vec<String>,
}

impl Index {
    fn read(directory: &Directory) -> Result<Self> {
        INDEX_FORMAT.read(&directory.open(INDEX_NAME)?, Self::decode)
    }

    fn decode(input: &mut Input<'_>) -> Decoded<Self> {
        let (manifest, writes) = (Manifest::decode(input)?, input.list(Input::text)?);
        // Names come from a file, and must not lead out of the folder.
        match writes.iter().all(|name| is_stored_name(name)) {
            true => Ok(Self { manifest, writes }),
            false => Err(Malformed("it names a file that no backup has")),
        }
    }

    fn names(&self) -> impl Iterator<Item = String> {
        self.manifest.files.iter().map(sstable_name).chain(self.writes.iter().cloned())
    }

    fn write(&self, directory: &Directory) -> Result<()> {
        let (mut body, draft) = (Vec::new(), format!("{INDEX_NAME}{DRAFT_EXTENSION}"));
        self.manifest.encode(&mut body);
        body.put_count(self.writes.len());
        self.writes.iter().for_each(|name| body.put_bytes(name.as_bytes()));
        directory.put(&draft, &INDEX_FORMAT.wrap(&body))?;
        directory.sync()?;
        directory.rename(&draft, INDEX_NAME)?;
        directory.sync()
    }
}

fn stored_name(number: u64, checksum: u32, extension: &str) -> String {
    format!("{number:08}-{checksum:08x}{extension}")
}

fn is_stored_name(name: &str) -> bool {
    let stem = name.strip_suffix(sstable::EXTENSION).or(name.strip_suffix(WRITES_EXTENSION));
    stem.and_then(|stem| stem.split_once('-')).is_some_and(|(number, checksum)| {
        number.parse::<u64>().is_ok()
            && checksum.len() == 8
            && u32::from_str_radix(checksum, 16).is_ok()
    })
}

fn sstable_name(meta: &Meta) -> String {
    stored_name(meta.id, meta.fingerprint, sstable::EXTENSION)
}

/// Opens a copy of an SSTable, if every byte of it is right.
fn open_checked(directory: &Directory, name: &str, meta: &Meta) -> Result<SsTable> {
    let file = SsTable::open_as(directory, name, meta.clone())?;
    file.check().map(|()| file)
}

fn read_writes(directory: &Directory, name: &str) -> Result<Vec<u8>> {
    WRITES_FORMAT.read(&directory.open(name)?, |input| Ok(input.0.to_vec()))
}
