//! One shard's cache of index pages and decoded blocks. A read that bypasses it is given none.

use std::cell::RefCell;
use std::sync::Arc;

use quick_cache::Weighter;

use super::page::Page;
use crate::codec::CellMask;
use crate::error::Result;
use crate::rows::Rows;
use crate::stats::Counters;

const ITEM_OVERHEAD_BYTES: usize = 256;
const ITEM_TYPICAL_BYTES: usize = 16 << 10;

/// A file's id, an offset in it, and the cells that were decoded. Ids are never used again, so
/// nothing has to be invalidated.
pub(super) type Key = (u64, u64, CellMask);

#[derive(Clone)]
pub(super) enum Item {
    Page(Arc<Page>),
    Block(Arc<Rows>),
}

#[derive(Clone)]
struct ByMemory;

impl Weighter<Key, Item> for ByMemory {
    fn weight(&self, _: &Key, item: &Item) -> u64 {
        let bytes = match item {
            Item::Page(page) => page.heap_bytes(),
            Item::Block(rows) => rows.heap_bytes(),
        };
        (ITEM_OVERHEAD_BYTES + bytes) as u64
    }
}

pub(crate) struct Cache {
    items: RefCell<quick_cache::unsync::Cache<Key, Item, ByMemory>>,
    counters: Arc<Counters>,
}

impl Cache {
    pub fn new(bytes: usize, counters: Arc<Counters>) -> Self {
        let expected_items = (bytes / ITEM_TYPICAL_BYTES).max(1);
        let items =
            quick_cache::unsync::Cache::with_weighter(expected_items, bytes as u64, ByMemory);
        Self { items: RefCell::new(items), counters }
    }

    pub(super) fn fetch(
        cache: Option<&Self>,
        key: Key,
        load: impl FnOnce() -> Result<Item>,
    ) -> Result<Item> {
        let Some(Self { items, counters }) = cache else { return load() };
        let mut items = items.borrow_mut();
        if let Some(item) = items.get(&key) {
            counters.cache_hits.add(1);
            return Ok(item.clone());
        }
        counters.cache_misses.add(1);
        let item = load()?;
        counters.cache_bytes.subtract(items.weight());
        items.insert(key, item.clone());
        counters.cache_bytes.add(items.weight());
        Ok(item)
    }
}
