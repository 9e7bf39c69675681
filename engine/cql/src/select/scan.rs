//! Tells the reads that sweep through data from those that look something up.

use super::Select;

impl Select {
    /// Whether it would push through the cache a range of partitions, or an unlimited range of
    /// time in a table with time windows. A slice of any other partition counts as a look-up.
    pub fn scans_through_cache(&self) -> bool {
        let is_limited = self.limit.is_some() || self.per_partition_limit.is_some();
        let reads_history =
            self.table.storage.windowing.is_some() && self.restrictions.prefix.is_empty();
        let is_scan = self.restrictions.partition.is_empty() || (reads_history && !is_limited);
        is_scan && !self.bypass_cache
    }
}
