//! Merges one partition from memtables and files.
//!
//! Every source shows a run of sorted rows. The run that ends first sets a horizon, and all rows up
//! to it are final. Where only one source has such rows, as is usual for time series, they are
//! passed on without a copy. A file is not touched until the horizon reaches its times.
//!
//! A reader with a [`Shortcut`] is first offered the summary of each block that nothing overlaps.
//! One that wants only the newest row gets it from the summary too, and the block only if it goes on.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::ops::{ControlFlow, Deref, Range};
use std::sync::Arc;

use super::{Selection, Shortcut, Sources};
use crate::codec::BLOCK_ROWS_MAX;
use crate::error::{Malformed, Result};
use crate::key::PartitionKey;
use crate::memtable::Partition;
use crate::rows::{Cell, Rows, combine};
use crate::sstable::{Cursor, Entry, SsTable};
use crate::table::{Table, WriteOrder};
use crate::tombstone::{self, Tombstone};

pub(crate) type Sink<'s> = dyn FnMut(&Rows, Range<usize>) -> Result<ControlFlow<()>> + 's;

enum Held<'a> {
    Memtable(&'a Rows),
    Block(Arc<Rows>),
    /// From a block's summary, for its last row alone.
    Ends(Box<Rows>),
}

impl Deref for Held<'_> {
    type Target = Rows;

    fn deref(&self) -> &Rows {
        match self {
            Self::Memtable(rows) => rows,
            Self::Block(rows) => rows,
            Self::Ends(rows) => rows,
        }
    }
}

/// The rows that a source has yet to give of its memtable or its current block; never none.
struct Run<'a> {
    /// The source's place among all, oldest first. Files come before memtables.
    source: usize,
    generation: u64,
    rows: Held<'a>,
    range: Range<usize>,
}

/// A file that has more to give, and no run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Waiting {
    /// The first time that it could give.
    time_ms: i64,
    source: usize,
    /// Whether its cursor is at the block that starts then.
    is_at_block: bool,
}

struct Merge<'a> {
    table: &'a Table,
    key: &'a PartitionKey,
    selection: &'a Selection,
    tombstones: Vec<Tombstone>,
    /// Ordered by source.
    runs: Vec<Run<'a>>,
    /// The one needed soonest comes last.
    waiting: Vec<Waiting>,
    /// Whether a block waits until it is needed, so that its summary may serve instead.
    is_lazy: bool,
    /// The most rows to take from a run at once.
    stride: usize,
}

impl Sources<'_> {
    /// Gives `sink` the partition's rows with tombstones applied, but dead cells still in them.
    pub fn merge(
        &mut self,
        table: &Table,
        key: &PartitionKey,
        in_memory: &[(u64, Cow<'_, Partition>)],
        selection: &Selection,
        mut shortcut: Option<Shortcut<'_>>,
        sink: &mut Sink<'_>,
    ) -> Result<ControlFlow<()>> {
        let times_ms = selection.slice.times_ms(table);
        let tombstones = self.tombstones(key, times_ms)?;
        let stride = selection.rows_hint.clamp(1, BLOCK_ROWS_MAX);
        let is_lazy = shortcut.is_some() && table.windowing.is_some() && !selection.reversed;
        let (runs, waiting) = Default::default();
        let mut merge = Merge { table, key, selection, tombstones, runs, waiting, is_lazy, stride };
        for (source, (generation, partition)) in (self.rows.len()..).zip(in_memory) {
            merge.tombstones.extend_from_slice(&partition.tombstones);
            merge.add(
                source,
                *generation,
                Held::Memtable(&partition.rows),
                0..partition.rows.len(),
            );
        }

        let mut waiting: Vec<Waiting> = (self.rows.iter().enumerate())
            .map(|(source, cursor)| (cursor.file.meta.times_ms, source))
            .filter(|(times, _)| times.overlaps(times_ms))
            .map(|(times, source)| (if selection.reversed { times.max } else { times.min }, source))
            .map(|(time_ms, source)| Waiting { time_ms, source, is_at_block: false })
            .collect();
        waiting.sort_by(|a, b| merge.directed(b.cmp(a)));
        merge.waiting = waiting;

        loop {
            let horizon = merge.horizon();
            let flow = match (merge.take_reached(horizon), horizon) {
                (Some(Waiting { source, is_at_block: false, .. }), _) => {
                    merge.open(source, &mut self.rows[source]).map(ControlFlow::Continue)?
                }
                (Some(Waiting { source, .. }), _) => {
                    merge.skip_or_load(source, &mut self.rows[source], shortcut.as_mut())?
                }
                (None, Some(horizon)) => merge.emit(horizon, &self.rows, sink)?,
                (None, None) => return Ok(ControlFlow::Continue(())),
            };
            if flow.is_break() {
                return Ok(flow);
            }
            merge.refill(&mut self.rows)?;
        }
    }
}

fn time_of<'c>(mut key: impl Iterator<Item = Cell<'c>>) -> i64 {
    key.next().and_then(Cell::signed).unwrap_or(i64::MIN)
}

impl<'a> Merge<'a> {
    /// Turns ascending order into the order of reading.
    fn directed(&self, order: Ordering) -> Ordering {
        if self.selection.reversed { order.reverse() } else { order }
    }

    fn add(&mut self, source: usize, generation: u64, rows: Held<'a>, range: Range<usize>) {
        let range = self.selection.slice.locate(self.table, &rows, range);
        if !range.is_empty() {
            let at = self.runs.partition_point(|run| run.source < source);
            self.runs.insert(at, Run { source, generation, rows, range });
        }
    }

    /// Whether the cursor's block reaches into the selected rows.
    fn is_relevant(&self, cursor: &Cursor<'_>) -> bool {
        let slice = &self.selection.slice;
        cursor.entry().is_some_and(|entry| {
            entry.partition == self.key.as_bytes()
                && !slice.start.follows(self.table, entry.last())
                && !self.has_expired(cursor.file, &entry)
                && slice.end.follows(self.table, entry.first())
        })
    }

    fn has_expired(&self, file: &SsTable, entry: &Entry<'_>) -> bool {
        file.floor.as_ref().is_some_and(|floor| floor.follows(self.table, entry.last()))
    }

    fn open(&mut self, source: usize, cursor: &mut Cursor<'_>) -> Result<()> {
        let Selection { slice, reversed, .. } = self.selection;
        let edge = if *reversed { &slice.end } else { &slice.start };
        let file = cursor.file;
        cursor.seek(|entry| match entry.partition.cmp(self.key.as_bytes()) {
            Ordering::Equal => {
                edge.follows(self.table, entry.last()) || self.has_expired(file, entry)
            }
            order => order.is_lt(),
        })?;
        if *reversed && !self.is_relevant(cursor) && !cursor.step(true)? {
            return Ok(());
        }
        self.arrive(source, cursor)
    }

    /// The waiting file that is needed before the rows up to the horizon are final, if there is one.
    fn take_reached(&mut self, horizon: Option<(usize, usize)>) -> Option<Waiting> {
        let Waiting { time_ms, .. } = self.waiting.last()?;
        let is_reached =
            horizon.filter(|_| self.table.windowing.is_some()).is_none_or(|(run, row)| {
                self.directed(time_ms.cmp(&self.runs[run].rows.time_ms(row))).is_le()
            });
        self.waiting.pop_if(|_| is_reached)
    }

    /// Deals with the block that a cursor has come to.
    fn arrive(&mut self, source: usize, cursor: &Cursor<'_>) -> Result<()> {
        let Some(entry) = cursor.entry().filter(|_| self.is_lazy && self.is_relevant(cursor))
        else {
            return self.load(source, cursor);
        };
        let block = Waiting { time_ms: time_of(entry.first()), source, is_at_block: true };
        self.waiting.insert(self.waiting.partition_point(|other| *other > block), block);
        Ok(())
    }

    /// Whether all of a block is wanted, and its rows are the next, just as they are stored.
    fn stands_alone(&self, file: &SsTable, entry: &Entry<'_>) -> bool {
        let (table, slice) = (self.table, &self.selection.slice);
        let (first_ms, last_ms) = (time_of(entry.first()), time_of(entry.last()));
        let mut deleted = self.tombstones.iter().map(|it| it.slice.times_ms(table));
        !slice.start.follows(table, entry.first())
            && slice.end.follows(table, entry.last())
            && file.floor.as_ref().is_none_or(|floor| !floor.follows(table, entry.first()))
            && self.waiting.last().is_none_or(|next| next.time_ms > last_ms)
            && self.runs.iter().all(|run| run.rows.time_ms(run.range.start) > last_ms)
            && deleted.all(|(from_ms, to_ms)| to_ms < first_ms || from_ms > last_ms)
    }

    fn skip_or_load(
        &mut self,
        source: usize,
        cursor: &mut Cursor<'_>,
        shortcut: Option<&mut Shortcut<'_>>,
    ) -> Result<ControlFlow<()>> {
        if let Some(shortcut) = shortcut
            && cursor.entry().is_some_and(|entry| self.stands_alone(cursor.file, &entry))
            && let Some(summary) = cursor.summary(shortcut.cell)?
            && let Some(flow) = (shortcut.offer)(&summary)
        {
            if flow.is_continue() && cursor.step(false)? {
                self.arrive(source, cursor)?;
            }
            return Ok(flow);
        }
        self.load(source, cursor).map(ControlFlow::Continue)
    }

    fn load(&mut self, source: usize, cursor: &Cursor<'_>) -> Result<()> {
        if !self.is_relevant(cursor) {
            return Ok(());
        }
        let (Selection { slice, reversed, cells, .. }, table) = (self.selection, self.table);
        // A summary has no timestamps.
        if (*reversed && self.stride == 1 && table.write_order == WriteOrder::Log)
            && cursor.entry().is_some_and(|entry| slice.end.follows(table, entry.last()))
            && let Some(ends) = cursor.ends(*cells)?
        {
            let last = ends.len() - 1..ends.len();
            self.add(source, cursor.file.meta.generation, Held::Ends(ends.into()), last);
            return Ok(());
        }
        self.decode(source, cursor, 0)
    }

    /// Adds a block but for so many of its last rows. A relevant one with no row in the slice spans
    /// all of it, so no other block need be tried.
    fn decode(&mut self, source: usize, cursor: &Cursor<'_>, given: usize) -> Result<()> {
        // Whether a collection has a live element decides whether its row exists.
        let collections = self.table.element_orders.range(..64).map(|(index, _)| 1 << index);
        let rows = cursor.rows(collections.fold(self.selection.cells, |a, b| a | b))?;
        let end = rows.len().saturating_sub(given);
        let start = cursor.file.first_live_row(self.table, &rows).min(end);
        self.add(source, cursor.file.meta.generation, Held::Block(rows), start..end);
        Ok(())
    }

    fn refill(&mut self, cursors: &mut [Cursor<'_>]) -> Result<()> {
        while let Some(at) = self.runs.iter().position(|run| run.range.is_empty()) {
            let Run { source, rows, .. } = self.runs.remove(at);
            let Some(cursor) = cursors.get_mut(source) else { continue };
            if matches!(rows, Held::Ends(_)) {
                self.decode(source, cursor, 1)?;
            } else if cursor.step(self.selection.reversed)? {
                self.arrive(source, cursor)?;
            }
        }
        Ok(())
    }

    /// The run and row up to which no source can have rows that are not yet in sight.
    fn horizon(&self) -> Option<(usize, usize)> {
        let far_rows = self.runs.iter().enumerate().map(|(at, Run { range, .. })| {
            let count = range.len().min(self.stride);
            (at, if self.selection.reversed { range.end - count } else { range.start + count - 1 })
        });
        let key = |(at, row): &(usize, usize)| self.runs[*at].rows.key(*row);
        far_rows.min_by(|a, b| self.directed(self.table.compare(key(a), key(b))))
    }

    /// Passes on, and takes out of the runs, all rows up to the horizon.
    fn emit(
        &mut self,
        (at, row): (usize, usize),
        cursors: &[Cursor<'_>],
        sink: &mut Sink<'_>,
    ) -> Result<ControlFlow<()>> {
        let (table, reversed) = (self.table, self.selection.reversed);
        let horizon = self.runs[at].rows.key(row);
        let taken: Vec<Range<usize>> = (self.runs.iter())
            .map(|Run { rows, range, .. }| {
                let split = Rows::bisect(range.clone(), |row| {
                    let order = table.compare(rows.key(row), horizon.clone());
                    if reversed { order.is_lt() } else { order.is_le() }
                });
                if reversed { split..range.end } else { range.start..split }
            })
            .collect();
        drop(horizon);
        // Only unsorted rows can miss their own horizon, and the merge would then never move on.
        if let Some(cursor) =
            cursors.get(self.runs[at].source).filter(|_| !taken[at].contains(&row))
        {
            cursor.decode::<()>(|_| Err(Malformed("a block's rows are out of order")))?;
        }

        let flow = self.deliver(&taken, sink)?;
        for (Run { range, .. }, taken) in self.runs.iter_mut().zip(taken) {
            *range = if reversed { range.start..taken.start } else { taken.end..range.end };
        }
        // The caller wants more than it said, so there are dead rows to get past.
        self.stride = (self.stride * 2).min(BLOCK_ROWS_MAX);
        Ok(flow)
    }

    fn deliver(&self, taken: &[Range<usize>], sink: &mut Sink<'_>) -> Result<ControlFlow<()>> {
        let runs = self.runs.iter().zip(taken).filter(|(_, taken)| !taken.is_empty());
        let survivors: Vec<Option<Rows>> = (runs.clone())
            .map(|(run, taken)| {
                tombstone::apply(
                    self.table,
                    &self.tombstones,
                    run.generation,
                    &run.rows,
                    taken.clone(),
                )
            })
            .collect();
        let parts: Vec<(&Rows, Range<usize>)> = (runs.zip(&survivors))
            .map(|((run, taken), survivors)| match survivors {
                Some(rows) => (rows, 0..rows.len()),
                None => (&*run.rows, taken.clone()),
            })
            .filter(|(_, range)| !range.is_empty())
            .collect();
        match parts.as_slice() {
            [] => Ok(ControlFlow::Continue(())),
            [(rows, range)] => sink(rows, range.clone()),
            _ => {
                let merged = combine(self.table, &parts);
                sink(&merged, 0..merged.len())
            }
        }
    }
}
