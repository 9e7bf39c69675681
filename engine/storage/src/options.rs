//! How much of the machine to use. None of it is part of the stored data.

/// What [`crate::Storage::open`] may be told.
#[derive(Debug, Clone)]
pub struct Options {
    /// The budget for memtables and cache together.
    pub memory_bytes: usize,
    /// The number of shards; at most [`crate::RANGE_COUNT`] are used.
    pub shards: usize,
    /// The size of a log segment, unless the disk is small.
    pub segment_bytes: u64,
    /// The folder is kept below this size by dropping the oldest rows of tables with windows.
    pub max_disk_bytes: Option<u64>,
    /// Whether to believe the system clock, however far it is from what it showed before.
    pub accept_clock: bool,
    /// With a seed there are no threads: their work is done inside calls, in an order that the seed
    /// decides. For simulations.
    pub seed: Option<u64>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            memory_bytes: 128 << 20,
            shards: std::thread::available_parallelism().map_or(1, usize::from),
            segment_bytes: 8 << 20,
            max_disk_bytes: None,
            accept_clock: false,
            seed: None,
        }
    }
}

/// At some 700 bytes each, the partitions with buffers of their own then take a quarter of the
/// memtables, in a table that has all eight groups.
const MEMTABLE_BYTES_PER_OWN_PARTITION: usize = 24 << 10;

impl Options {
    pub(crate) fn shard_count(&self) -> usize {
        self.shards.clamp(1, crate::RANGE_COUNT.into())
    }

    /// For each memtable.
    pub(crate) fn own_partitions_max(&self) -> usize {
        self.memtable_bytes() / MEMTABLE_BYTES_PER_OWN_PARTITION
    }

    /// There can be two generations: one being written and one being flushed.
    pub(crate) fn memtable_bytes(&self) -> usize {
        self.memory_bytes * 3 / 8
    }

    pub(crate) fn cache_bytes(&self) -> usize {
        self.memory_bytes / 4
    }
}
