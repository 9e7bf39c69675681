//! Immutable files of sorted partitions.
//!
//! A file holds compressed blocks under a tree of index pages. Only the root page stays in memory,
//! so memory does not grow with the data. Every block and page has a checksum.

mod cache;
mod cursor;
mod inspect;
mod meta;
mod page;
mod summary;
mod writer;

use std::sync::{Arc, OnceLock};

pub(crate) use cache::Cache;
pub(crate) use cursor::Cursor;
pub(crate) use inspect::Block;
pub(crate) use meta::{Content, Meta};
pub(crate) use page::Entry;
use page::{Extent, Page};
pub use summary::{Piece, Summary};
pub(crate) use writer::Writer;

use crate::disk::{Directory, File};
use crate::error::{Error, Result};
use crate::format::{Format, read_sealed_for};
use crate::rows::{Cell, Edge, Rows};
use crate::table::Table;

const FORMAT: Format = Format { magic: *b"TWST", version: 1 };
pub(crate) const EXTENSION: &str = ".sst";

pub(crate) fn file_name(id: u64) -> String {
    format!("{id:08}{EXTENSION}")
}

struct Opened {
    path: String,
    /// A file that is missing fails the reads that need it, and no others.
    file: Result<File>,
    root: OnceLock<Arc<Page>>,
    /// The first damage that has been met in it.
    damage: OnceLock<Error>,
}

pub(crate) struct SsTable {
    pub meta: Meta,
    /// Rows before this have expired, though their bytes are still there.
    pub floor: Option<Edge>,
    opened: Arc<Opened>,
}

impl SsTable {
    fn new(meta: Meta, path: String, file: Result<File>) -> Self {
        let opened = Opened { path, file, root: OnceLock::new(), damage: OnceLock::new() };
        Self::described(meta, Arc::new(opened))
    }

    fn described(meta: Meta, opened: Arc<Opened>) -> Self {
        let floor = (meta.first_ms < meta.times_ms.min)
            .then(|| Edge::new([Cell::integer(meta.times_ms.min)], false));
        Self { meta, floor, opened }
    }

    pub fn open(directory: &Directory, meta: Meta) -> Result<Self> {
        Self::open_as(directory, &file_name(meta.id), meta)
    }

    /// Damage does not fail it; [`Self::damage`] tells.
    pub fn open_as(directory: &Directory, name: &str, meta: Meta) -> Result<Self> {
        let table = Self::new(meta, directory.0.path(name), directory.open(name));
        match table.check_outline() {
            Ok(()) | Err(Error::Corrupt { .. }) => Ok(table),
            Err(error) => Err(error),
        }
    }

    /// The same file, without the rows before a time that lies within it.
    pub fn cut(&self, before_ms: i64) -> Self {
        let mut meta = self.meta.clone();
        meta.times_ms.min = before_ms;
        Self::described(meta, self.opened.clone())
    }

    /// Where, in one of its blocks, the rows start that have not been cut off.
    pub fn first_live_row(&self, table: &Table, rows: &Rows) -> usize {
        self.floor.as_ref().map_or(0, |floor| {
            Rows::bisect(0..rows.len(), |row| floor.follows(table, rows.key(row)))
        })
    }

    pub fn damage(&self) -> Option<&Error> {
        self.opened.damage.get()
    }

    pub fn file(&self) -> Result<&File> {
        self.opened.file.as_ref().map_err(|error| self.noted(error.clone()))
    }

    fn noted(&self, error: Error) -> Error {
        if matches!(error, Error::Corrupt { .. }) {
            let _ = self.opened.damage.set(error.clone());
        }
        error
    }

    pub fn corrupt(&self, offset: u64, cause: &str) -> Error {
        self.noted(Error::Corrupt { path: self.opened.path.clone(), offset, cause: cause.into() })
    }

    /// Checks the header and the length.
    fn check_outline(&self) -> Result<()> {
        let file = self.file()?;
        FORMAT.check(file).map_err(|error| self.noted(error))?;
        let (size, written) = (file.size()?, self.meta.bytes);
        match size == written {
            true => Ok(()),
            false => {
                Err(self.corrupt(size.min(written), &format!("it has {size} bytes, not {written}")))
            }
        }
    }

    /// `owner` is a block's partition key, and nothing for a page.
    fn read(&self, extent: Extent, owner: &[u8]) -> Result<Vec<u8>> {
        if extent.offset.saturating_add(extent.length as u64) > self.meta.bytes {
            return Err(self.corrupt(extent.offset, "the index points past the file's end"));
        }
        read_sealed_for(owner, self.file()?, extent.offset, extent.length)
            .map_err(|error| self.noted(error))
    }

    fn read_page(&self, extent: Extent) -> Result<Arc<Page>> {
        let page = Page::parse(self.read(extent, &[])?, extent.offset);
        page.map(Arc::new).map_err(|malformed| self.corrupt(extent.offset, malformed.0))
    }

    fn root_extent(&self) -> Extent {
        let length = self.meta.root_bytes;
        Extent { offset: self.meta.bytes.saturating_sub(length as u64), length }
    }

    fn root(&self) -> Result<Arc<Page>> {
        if let Some(root) = self.opened.root.get() {
            return Ok(root.clone());
        }
        let root = self.read_page(self.root_extent())?;
        Ok(self.opened.root.get_or_init(|| root).clone())
    }
}
