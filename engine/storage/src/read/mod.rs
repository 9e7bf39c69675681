//! Reads: what a shard shows of its memtables and files, merged, with nothing dead in it.

mod merge;
mod sources;

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

pub(crate) use sources::Sources;

use crate::error::Result;
use crate::key::{Group, PartitionKey};
use crate::memtable::Generation;
use crate::mutation::Mutation;
use crate::rows::{Cell, Edge, Rows, Slice, may_hold_dead, sift};
use crate::sstable::{Cache, Summary};
use crate::table::Table;
use crate::timekeeper::Now;
use crate::version::Version;

/// What to read of a partition.
#[derive(Debug, Clone)]
pub struct Selection {
    /// The rows.
    pub slice: Slice,
    /// Whether the last rows come first.
    pub reversed: bool,
    /// A bit for each of the first 64 cells whose value is needed; others may read as zero.
    pub cells: u64,
    /// About how many rows the caller will take, so that no more than that are merged.
    pub rows_hint: usize,
}

impl Selection {
    /// Every cell of some rows, in order.
    pub fn of(slice: Slice) -> Self {
        Self { slice, reversed: false, cells: u64::MAX, rows_hint: usize::MAX }
    }

    pub(crate) fn within_retention(&self, table: &Table, now_ms: i64) -> Option<Self> {
        let cutoff = Edge::new([Cell::integer(table.cutoff_ms(now_ms)?)], false);
        let mut selection = self.clone();
        selection.slice.start_from(table, cutoff);
        Some(selection)
    }
}

/// A reader's way to take whole blocks by their summaries.
pub struct Shortcut<'s> {
    /// The cell whose figures it needs.
    pub cell: usize,
    /// Says whether to go on, or with `None` asks for the block's rows.
    pub offer: &'s mut dyn FnMut(&Summary) -> Option<ControlFlow<()>>,
}

/// One shard's data at one instant.
pub struct Reader<'a> {
    pub(crate) active: &'a mut Generation,
    pub(crate) frozen: Option<&'a Generation>,
    pub(crate) version: &'a Version,
    pub(crate) cache: Option<&'a Cache>,
    /// This shard's number, and how many there are.
    pub(crate) shard: (usize, usize),
    pub(crate) now: Now,
    /// The cursors of the groups read so far.
    pub(crate) opened: Vec<(Group, Sources<'a>)>,
}

impl<'a> Reader<'a> {
    /// Whether the group's partitions can be read here.
    pub fn owns(&self, group: Group) -> bool {
        group.shard(self.shard.1) == self.shard.0
    }

    /// From now on, neither reads nor fills the cache.
    pub fn bypass_cache(&mut self) {
        self.cache = None;
        self.opened.clear();
    }

    fn open(&mut self, group: Group) -> usize {
        self.opened.iter().position(|(opened, _)| *opened == group).unwrap_or_else(|| {
            self.opened.push((group, Sources::new(self.version.files(group), self.cache)));
            self.opened.len() - 1
        })
    }

    /// The first partition from `key` on in its table and group. It may have no live rows.
    pub fn next_partition(
        &mut self,
        table: &Table,
        key: &PartitionKey,
    ) -> Result<Option<PartitionKey>> {
        let group = Group::of(table, key.token());
        if let Some(memtable) = self.active.memtables.get_mut(&group) {
            memtable.sort_keys();
        }
        let at = self.open(group);
        let in_files = self.opened[at].1.next_partition(key)?;
        let generations = self.frozen.into_iter().chain([&*self.active]);
        let in_memory = generations.filter_map(|it| it.memtables.get(&group)?.first_from(key));
        let next = in_memory.cloned().chain(in_files).min();
        Ok(next.filter(|next| next.table() == table.id))
    }

    /// Hands `sink` the live rows of a partition, in runs. Each run is in ascending order; when the
    /// selection is reversed the runs come last first. A cell is a value or absent, never null.
    pub fn rows(
        &mut self,
        table: &Table,
        key: &PartitionKey,
        selection: &Selection,
        sink: &mut dyn FnMut(&Rows, Range<usize>) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>> {
        self.rows_or_summaries(table, key, selection, None, sink)
    }

    /// As [`Self::rows`]. Between the runs, and in order with them, come the shortcut's summaries.
    pub fn rows_or_summaries(
        &mut self,
        table: &Table,
        key: &PartitionKey,
        selection: &Selection,
        shortcut: Option<Shortcut<'_>>,
        sink: &mut dyn FnMut(&Rows, Range<usize>) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>> {
        let group = Group::of(table, key.token());
        if let Some(memtable) = self.active.memtables.get_mut(&group) {
            memtable.settle(table, key);
        }
        let (at, now_ms) = (self.open(group), self.now.steady_ms);
        let generations = self.frozen.into_iter().chain([&*self.active]);
        let in_memory: Vec<_> = generations
            .filter_map(|it| Some((it.number, it.memtables.get(&group)?.get(table, key)?)))
            .collect();
        let retained = selection.within_retention(table, self.now.retention_ms);
        let selection = retained.as_ref().unwrap_or(selection);
        self.opened[at].1.merge(table, key, &in_memory, selection, shortcut, &mut |rows, range| {
            if !may_hold_dead(table, rows, range.clone(), now_ms) {
                return Ok(sink(rows, range));
            }
            let live = sift(table, rows, range, |_, life| !life.is_dead(now_ms));
            Ok(if live.is_empty() { ControlFlow::Continue(()) } else { sink(&live, 0..live.len()) })
        })
    }
}

/// A table that lives only in memory, for rows that are made up on demand.
pub struct Scratch {
    rows: Generation,
    version: Version,
}

impl Scratch {
    /// The table as the mutation leaves it.
    pub fn new(table: Arc<Table>, mutation: Mutation) -> Self {
        let version =
            Version { tables: Arc::new([(table.id, table)].into()), ..Version::default() };
        let mut rows = Generation::new(1, usize::MAX);
        rows.apply(&version.tables, &mutation, |_| true);
        Self { rows, version }
    }

    /// A reader that owns every group.
    pub fn reader(&mut self, now_ms: i64) -> Reader<'_> {
        let (active, version) = (&mut self.rows, &self.version);
        Reader {
            active,
            frozen: None,
            version,
            cache: None,
            shard: (0, 1),
            now: Now { steady_ms: now_ms, retention_ms: now_ms },
            opened: Vec::new(),
        }
    }
}
