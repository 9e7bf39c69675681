//! Counters that show what storage is doing.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

/// A snapshot. Counts run from the engine's start; sizes are current.
#[derive(Debug, Clone, Copy, Default)]
pub struct Stats {
    /// Memory held by rows that are not yet in SSTables.
    pub memtable_bytes: u64,
    /// SSTables in use.
    pub sstables: u64,
    /// Their size on disk.
    pub sstable_bytes: u64,
    /// Flushes that wrote something.
    pub flushes: u64,
    /// Merges of SSTables.
    pub compactions: u64,
    /// The size of the SSTables that those merges read.
    pub compaction_bytes: u64,
    /// The time that they took, summed over the shards.
    pub compaction_nanos: u64,
    /// SSTables dropped whole because everything in them had expired.
    pub expired_sstables: u64,
    /// Times that the oldest rows were dropped to keep to the limit on the disk.
    pub evictions: u64,
    /// The size of the SSTables and the log's segments, spare ones too.
    pub disk_bytes: u64,
    /// Room left on the disk.
    pub free_bytes: u64,
    /// The time that retention counts back from, in milliseconds since 1970.
    pub retention_clock_ms: u64,
    /// Syncs of the log, each for a group of writes.
    pub commits: u64,
    /// Writes that those syncs covered.
    pub writes: u64,
    /// Bytes appended to the log.
    pub log_bytes: u64,
    /// The time spent writing and syncing them.
    pub log_sync_nanos: u64,
    /// Blocks and index pages found in the cache.
    pub cache_hits: u64,
    /// Blocks and index pages looked for in the cache, and read from disk.
    pub cache_misses: u64,
    /// Memory held by the cache.
    pub cache_bytes: u64,
}

#[derive(Default)]
pub(crate) struct Counter(AtomicU64);

impl Counter {
    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Ordering::Relaxed);
    }

    pub fn add_nanos_since(&self, began: Instant) {
        self.add(began.elapsed().as_nanos() as u64);
    }

    pub fn subtract(&self, amount: u64) {
        self.0.fetch_sub(amount, Ordering::Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

#[derive(Default)]
pub(crate) struct Counters {
    pub memtable_bytes: Counter,
    pub flushes: Counter,
    pub compactions: Counter,
    pub compaction_bytes: Counter,
    pub compaction_nanos: Counter,
    pub expired_sstables: Counter,
    pub evictions: Counter,
    pub commits: Counter,
    pub writes: Counter,
    pub log_bytes: Counter,
    pub log_sync_nanos: Counter,
    pub cache_hits: Counter,
    pub cache_misses: Counter,
    pub cache_bytes: Counter,
}
