//! Reads every byte of a file, hands out the blocks that are sound, and says what the others held.
//!
//! A block's checksum covers its partition's key. So a block that checks out is sound, and is that
//! partition's, even if a damaged page of the index led to it.

use std::collections::HashSet;

use super::page::{Entry, Extent, Page, Payload};
use super::{Content, SsTable};
use crate::bytes::Input;
use crate::codec::{CellMask, decode_block};
use crate::damage::{ALL_TIME_MS, Damage, Loss};
use crate::error::{Decoded, Error, Result};
use crate::format::CHECKSUM_BYTES;
use crate::key::PartitionKey;
use crate::rows::{Cell, Rows};
use crate::tombstone::Tombstone;

/// With two entries a page, no index can be deeper.
const DEPTH_MAX: usize = 64;

pub(crate) enum Block {
    Rows(Rows),
    Tombstones(Vec<Tombstone>),
}

type Sink<'s> = dyn FnMut(&PartitionKey, Block) -> Result<()> + 's;

struct Inspection<'a, 's> {
    file: &'a SsTable,
    sink: &'a mut Sink<'s>,
    damage: Vec<Damage>,
    /// The offsets of the parts that have been met.
    visited: HashSet<u64>,
}

impl SsTable {
    /// Gives `sink` the sound blocks in order, expired rows included.
    pub fn inspect(&self, sink: &mut Sink<'_>) -> Result<Vec<Damage>> {
        let mut inspection =
            Inspection { file: self, sink, damage: Vec::new(), visited: HashSet::new() };
        if let Err(error) = self.file() {
            return Ok(vec![Damage::from_error(error, vec![inspection.unknown_loss()])?]);
        }
        if let Err(error) = self.check_outline() {
            inspection.damage.push(Damage::from_error(error, Vec::new())?);
        }
        inspection.page(self.root_extent(), 0)?;
        Ok(inspection.damage)
    }

    /// Fails at any damage.
    pub fn check(&self) -> Result<()> {
        let damage = self.inspect(&mut |_, _| Ok(()))?;
        damage.first().map_or(Ok(()), |it| Err(self.corrupt(it.offset, &it.cause)))
    }
}

impl Inspection<'_, '_> {
    fn unknown_loss(&self) -> Loss {
        let meta = &self.file.meta;
        let (times_ms, is_deletion) =
            ((meta.times_ms.min, meta.times_ms.max), meta.content == Content::Tombstones);
        Loss { table: meta.group.table, key: None, times_ms, is_deletion }
    }

    fn loss(&self, entry: &Entry<'_>) -> Loss {
        let whole = self.unknown_loss();
        let key = PartitionKey::from_bytes(entry.partition).filter(PartitionKey::is_intact);
        let Some(key) = key else { return whole };
        let time = |cell: Option<Cell<'_>>| cell.and_then(Cell::signed);
        let own = time(entry.first().next()).zip(time(entry.last().next()));
        let (min, max) = whole.times_ms;
        let own = own.filter(|(first, last)| {
            whole.times_ms != ALL_TIME_MS
                && self.file.meta.first_ms <= *first
                && first <= last
                && *last <= max
        });
        Loss::of(key, own.unwrap_or((min, max)), whole.is_deletion)
    }

    fn read(&mut self, extent: Extent, owner: &[u8]) -> Result<Vec<u8>> {
        let bytes = self.file.read(extent, owner)?;
        if !self.visited.insert(extent.offset) {
            return Err(self.file.corrupt(extent.offset, "the index leads to a part twice"));
        }
        Ok(bytes)
    }

    fn page(&mut self, extent: Extent, depth: usize) -> Result<()> {
        let parsed = self.read(extent, &[]).and_then(|bytes| {
            let page = Page::parse(bytes, extent.offset);
            page.map_err(|malformed| self.file.corrupt(extent.offset, malformed.0))
        });
        let page = match parsed {
            Ok(_) if depth > DEPTH_MAX => {
                let error = self.file.corrupt(extent.offset, "the index is too deep");
                return self.note(error, vec![self.unknown_loss()]);
            }
            Ok(page) => page,
            Err(error @ Error::Corrupt { .. }) => return self.damaged_page(extent, depth, error),
            Err(error) => return Err(error),
        };
        for entry in (0..page.len()).filter_map(|index| page.entry(index)) {
            match entry.payload {
                Payload::At(child) if !page.is_leaf => self.page(child, depth + 1)?,
                _ => match self.block(&entry, page.offset) {
                    Err(error @ Error::Corrupt { .. }) => {
                        self.note(error, vec![self.loss(&entry)])?
                    }
                    outcome => outcome?,
                },
            }
        }
        Ok(())
    }

    /// Follows as many entries as still decode. Short blocks sit in the page, and go with it.
    fn damaged_page(&mut self, extent: Extent, depth: usize, error: Error) -> Result<()> {
        let is_within = extent.offset.saturating_add(extent.length as u64) <= self.file.meta.bytes;
        let length = extent.length.saturating_sub(CHECKSUM_BYTES);
        let bytes = match is_within && depth <= DEPTH_MAX && self.visited.insert(extent.offset) {
            true => self.file.file()?.read(extent.offset, length).unwrap_or_default(),
            false => Vec::new(),
        };
        let (page, _) = Page::parse_start(bytes, extent.offset);
        // An entry with a wrong length can swallow those after it, so there may always be more.
        let (mut lost, mut last_offset) = (vec![self.unknown_loss()], 0);
        for entry in (0..page.len()).filter_map(|index| page.entry(index)) {
            match entry.payload {
                Payload::At(child)
                    if child.offset > last_offset && self.is_sound(&page, &entry, child) =>
                {
                    last_offset = child.offset;
                    match page.is_leaf {
                        true => self.block(&entry, page.offset)?,
                        false => self.page(child, depth + 1)?,
                    }
                }
                _ if page.is_leaf => lost.push(self.loss(&entry)),
                _ => {}
            }
        }
        self.note(error, Loss::merged(lost))
    }

    fn is_sound(&self, page: &Page, entry: &Entry<'_>, child: Extent) -> bool {
        let owner = if page.is_leaf { entry.partition } else { &[] };
        !self.visited.contains(&child.offset)
            && self
                .file
                .read(child, owner)
                .is_ok_and(|it| !page.is_leaf || self.decode(&it).is_ok())
    }

    fn decode(&self, bytes: &[u8]) -> Decoded<Block> {
        match self.file.meta.content {
            Content::Rows => decode_block(bytes, CellMask::MAX).map(Block::Rows),
            Content::Tombstones => Input(bytes).list(Tombstone::decode).map(Block::Tombstones),
        }
    }

    fn block(&mut self, entry: &Entry<'_>, page_offset: u64) -> Result<()> {
        let (offset, decoded) = match entry.payload {
            Payload::Inline(bytes) => (page_offset, self.decode(bytes)),
            Payload::At(extent) => {
                let bytes = self.read(extent, entry.partition)?;
                (extent.offset, self.decode(&bytes))
            }
        };
        let block = decoded.map_err(|malformed| self.file.corrupt(offset, malformed.0))?;
        let key = PartitionKey::from_bytes(entry.partition);
        (self.sink)(&key.ok_or_else(|| self.file.corrupt(page_offset, "a key is short"))?, block)
    }

    fn note(&mut self, error: Error, lost: Vec<Loss>) -> Result<()> {
        self.damage.push(Damage::from_error(error, lost)?);
        Ok(())
    }
}
