//! Immutable files of sorted partitions.
//!
//! A file holds compressed blocks under a tree of index pages. Only the root page stays in memory,
//! so memory does not grow with the data. Every block and page has a checksum.

mod cache;
mod cursor;
mod meta;
mod page;
mod summary;
mod writer;

use std::sync::{Arc, OnceLock};

pub(crate) use cache::Cache;
pub(crate) use cursor::Cursor;
pub(crate) use meta::{Content, Meta};
use page::{Extent, Page};
pub(crate) use writer::Writer;

use crate::disk::{Directory, File};
use crate::error::Result;
use crate::format::{Format, read_sealed};

const FORMAT: Format = Format { magic: *b"TWST", version: 1 };
pub(crate) const EXTENSION: &str = ".sst";

pub(crate) fn file_name(id: u64) -> String {
    format!("{id:08}{EXTENSION}")
}

pub(crate) struct SsTable {
    pub meta: Meta,
    file: File,
    root: OnceLock<Arc<Page>>,
}

impl SsTable {
    pub fn open(directory: &Directory, meta: Meta) -> Result<Self> {
        let file = directory.open(&file_name(meta.id))?;
        FORMAT.check(&file)?;
        Ok(Self { meta, file, root: OnceLock::new() })
    }

    fn read(&self, extent: Extent) -> Result<Vec<u8>> {
        if extent.offset.saturating_add(extent.length as u64) > self.meta.bytes {
            return Err(self.file.corrupt(extent.offset, "the index points past the file's end"));
        }
        read_sealed(&self.file, extent.offset, extent.length)
    }

    fn read_page(&self, extent: Extent) -> Result<Arc<Page>> {
        let page = Page::parse(self.read(extent)?, extent.offset);
        page.map(Arc::new).map_err(self.file.malformed(extent.offset))
    }

    fn root(&self) -> Result<Arc<Page>> {
        if let Some(root) = self.root.get() {
            return Ok(root.clone());
        }
        let offset = self.meta.bytes.saturating_sub(self.meta.root_bytes as u64);
        let root = self.read_page(Extent { offset, length: self.meta.root_bytes })?;
        Ok(self.root.get_or_init(|| root).clone())
    }
}
