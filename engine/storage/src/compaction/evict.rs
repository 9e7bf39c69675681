//! Chooses what to give up when the data has reached its limit: all rows before one time, in every
//! table with windows, so that no partition is left with a hole and none loses more than another.

use crate::sstable::{Content, Meta};
use crate::version::{Edit, Version};

/// The edit that leaves about so many bytes, and the time before which it drops rows. There is none
/// if enough has been given up already, or if even giving up everything would not do.
pub(crate) fn eviction(version: &Version, bytes_max: u64) -> Option<(Edit, i64)> {
    let has_windows = |meta: &Meta| {
        version.tables.get(&meta.group.table).is_some_and(|table| table.windowing.is_some())
    };
    let files: Vec<_> = version.all_files().filter(|file| has_windows(&file.meta)).collect();
    let rows = files.iter().map(|file| &file.meta).filter(|meta| meta.content == Content::Rows);
    let excess = version.bytes().saturating_sub(bytes_max);
    let frees_enough = |before_ms: i64| {
        let freed = rows.clone().map(|meta| meta.bytes_before(before_ms.max(meta.times_ms.min)));
        freed.sum::<u64>() >= excess
    };
    let (mut too_early, mut enough) = (i64::MIN, i64::MAX);
    if frees_enough(too_early) || !frees_enough(enough) {
        return None;
    }
    while too_early + 1 < enough {
        let middle = too_early.midpoint(enough);
        *(if frees_enough(middle) { &mut enough } else { &mut too_early }) = middle;
    }
    let mut edit = Edit::default();
    edit.cut(files.iter().copied(), enough);
    Some((edit, enough))
}
