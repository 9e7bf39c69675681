//! Writes a file from partitions given in order, in memory that does not grow with the file.

use std::ops::Range;

use super::page::{Entry, Extent, PageBuilder, Payload};
use super::{FORMAT, Meta, SsTable, file_name, summary};
use crate::bytes::Put;
use crate::codec::{BLOCK_ROWS_MAX, Effort, encode_block};
use crate::disk::{Directory, File};
use crate::error::Result;
use crate::format::{CHECKSUM_BYTES, seal_for};
use crate::key::PartitionKey;
use crate::rows::Rows;
use crate::table::Table;
use crate::tombstone::Tombstone;

/// A block with long values is cut once it holds this many bytes of them.
const BLOCK_VALUE_BYTES: usize = 128 << 10;
const INLINE_BYTES_MAX: usize = 128;
const PAGE_BYTES: usize = 4 << 10;
const BUFFER_BYTES: usize = 128 << 10;
/// A large file is synced as it grows, so that the log's syncs never queue behind all of it.
const SYNC_EVERY_BYTES: u64 = 8 << 20;

pub(crate) struct Writer {
    meta: Meta,
    effort: Effort,
    file: File,
    /// Bytes that follow the `meta.bytes` already written.
    buffer: Vec<u8>,
    /// The open page of each level of the index, the leaf first.
    levels: Vec<PageBuilder>,
    block: Rows,
    block_value_bytes: usize,
}

impl Writer {
    pub fn create(directory: &Directory, meta: Meta, effort: Effort) -> Result<Self> {
        let file = directory.create(&file_name(meta.id))?;
        let (buffer, levels, block) = (FORMAT.header(), Vec::new(), Rows::default());
        Ok(Self { meta, effort, file, buffer, levels, block, block_value_bytes: 0 })
    }

    pub fn bytes(&self) -> u64 {
        self.meta.bytes + self.buffer.len() as u64
    }

    /// Adds sorted rows. [`Self::end_block`] must follow a partition's last.
    pub fn push_rows(
        &mut self,
        table: &Table,
        key: &PartitionKey,
        rows: &Rows,
        mut range: Range<usize>,
    ) -> Result<()> {
        while !range.is_empty() {
            let mut count = range.len().min(BLOCK_ROWS_MAX - self.block.len());
            let value_bytes = |count| rows.value_bytes(range.start..range.start + count);
            while count > 1 && value_bytes(count) > BLOCK_VALUE_BYTES {
                count /= 2;
            }
            self.block_value_bytes += value_bytes(count);
            self.block.extend_from(rows, range.start..range.start + count);
            range.start += count;
            if self.block.len() == BLOCK_ROWS_MAX || self.block_value_bytes >= BLOCK_VALUE_BYTES {
                self.end_block(table, key)?;
            }
        }
        Ok(())
    }

    pub fn end_block(&mut self, table: &Table, key: &PartitionKey) -> Result<()> {
        if self.block.is_empty() {
            return Ok(());
        }
        let rows = std::mem::take(&mut self.block);
        self.block_value_bytes = 0;
        self.meta.include_rows(table, &rows);
        let [mut body, mut first, mut last, mut figures] = <[Vec<u8>; 4]>::default();
        encode_block(&rows, &table.cells, self.effort, &mut body);
        rows.key(0).for_each(|cell| cell.encode(&mut first));
        rows.key(rows.len() - 1).for_each(|cell| cell.encode(&mut last));
        let payload = self.place(key, &body)?;
        if matches!(payload, Payload::At(_)) {
            summary::encode(table, &rows, &mut figures);
        }
        self.index(
            0,
            &Entry { partition: key.as_bytes(), first: &first, last: &last, payload },
            &figures,
        )
    }

    /// Adds all of a partition's tombstones.
    pub fn push_tombstones(
        &mut self,
        table: &Table,
        key: &PartitionKey,
        tombstones: &[Tombstone],
    ) -> Result<()> {
        let mut body = Vec::new();
        body.put_count(tombstones.len());
        for tombstone in tombstones {
            self.meta.include_tombstone(table, tombstone);
            tombstone.encode(&mut body);
        }
        let payload = self.place(key, &body)?;
        self.index(0, &Entry { partition: key.as_bytes(), first: &[], last: &[], payload }, &[])
    }

    fn place<'a>(&mut self, key: &PartitionKey, body: &'a [u8]) -> Result<Payload<'a>> {
        if body.len() <= INLINE_BYTES_MAX {
            return Ok(Payload::Inline(body));
        }
        self.append(key.as_bytes(), body).map(Payload::At)
    }

    fn append(&mut self, owner: &[u8], body: &[u8]) -> Result<Extent> {
        let start = self.buffer.len();
        self.buffer.extend_from_slice(body);
        seal_for(owner, &mut self.buffer, start);
        let checksum = &self.buffer[self.buffer.len() - CHECKSUM_BYTES..];
        self.meta.fingerprint = crc32c::crc32c_append(self.meta.fingerprint, checksum);
        let extent =
            Extent { offset: self.meta.bytes + start as u64, length: self.buffer.len() - start };
        if self.buffer.len() >= BUFFER_BYTES {
            self.drain()?;
        }
        Ok(extent)
    }

    fn drain(&mut self) -> Result<()> {
        let before = self.meta.bytes;
        self.file.write(before, &self.buffer)?;
        self.meta.bytes += self.buffer.len() as u64;
        self.buffer.clear();
        if before / SYNC_EVERY_BYTES < self.meta.bytes / SYNC_EVERY_BYTES {
            self.file.pace()?;
        }
        Ok(())
    }

    fn index(&mut self, level: usize, entry: &Entry<'_>, summary: &[u8]) -> Result<()> {
        match self.levels.get(level) {
            None => self.levels.push(PageBuilder::default()),
            // With two entries a page, the tree narrows even when keys are longer than a page.
            Some(page) if page.bytes.len() >= PAGE_BYTES && page.count >= 2 => {
                self.end_page(level)?
            }
            Some(_) => {}
        }
        self.levels[level].push(level, entry, summary);
        Ok(())
    }

    fn end_page(&mut self, level: usize) -> Result<()> {
        let page = std::mem::take(&mut self.levels[level]);
        let payload = Payload::At(self.append(&[], &page.bytes)?);
        let entry =
            Entry { partition: &page.last_partition, first: &[], last: &page.last_key, payload };
        self.index(level + 1, &entry, &[])
    }

    /// Ends and syncs a file that has been given something.
    pub fn finish(mut self) -> Result<SsTable> {
        let mut level = 0;
        while level + 1 < self.levels.len() {
            self.end_page(level)?;
            level += 1;
        }
        let root = std::mem::take(&mut self.levels[level]);
        self.meta.root_bytes = self.append(&[], &root.bytes)?.length;
        self.drain()?;
        self.file.sync()?;
        self.meta.first_ms = self.meta.times_ms.min;
        Ok(SsTable::new(self.meta, self.file.path(), Ok(self.file)))
    }
}
