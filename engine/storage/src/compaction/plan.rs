//! Chooses a group's next compaction, and says what may be forgotten without an old write
//! coming back.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::key::Group;
use crate::sstable::{Content, Meta, SsTable};
use crate::table::{Table, WriteOrder};
use crate::version::Version;
use crate::window::Window;

/// Files of about one size that make a merge worth its cost, in a window still being written to.
const BUSY_FILES_MIN: usize = 4;
const QUIET_FILES_MIN: usize = 2;
const FILES_MAX: usize = 32;
/// Files this small merge with anything.
const SMALL_FILE_BYTES: u64 = 64 << 10;
/// A merge needs this much free disk, and holds up the shard's other merges while it runs.
const MERGE_BYTES_MAX: u64 = 512 << 20;

type Files<'a> = Vec<&'a Arc<SsTable>>;

pub(crate) enum Job<'a> {
    Drop(Files<'a>),
    /// Files with the same kind of content.
    Merge(Files<'a>),
}

pub(crate) struct Planner<'a> {
    pub version: &'a Version,
    pub group: Group,
    pub now_ms: i64,
    /// No cell outside the version's files has an older timestamp.
    pub unflushed_stamp_min: i64,
}

impl<'a> Planner<'a> {
    /// `None` for the colocated tables, which share their files.
    fn table(&self) -> Option<&'a Table> {
        self.version.tables.get(&self.group.table).map(Arc::as_ref)
    }

    pub(super) fn files(
        &self,
        content: Content,
    ) -> impl Iterator<Item = &'a Arc<SsTable>> + Clone + use<'a> {
        self.version.files(self.group).iter().filter(move |file| file.meta.content == content)
    }

    /// The routine work that is due, if any.
    pub fn next(&self) -> Option<Job<'a>> {
        let newest =
            self.version.files(self.group).iter().map(|file| file.meta.generation).max()?;
        self.expired().or_else(|| {
            self.windows().into_values().find_map(|files| {
                let is_busy = files[0].meta.generation == newest;
                let tier =
                    similar_sizes(&files, if is_busy { BUSY_FILES_MIN } else { QUIET_FILES_MIN });
                tier.map(|files| Job::Merge(self.close(files.to_vec())))
            })
        })
    }

    /// The next step towards one clean file a window, among files with ids below `before_id`.
    pub fn next_major(&self, before_id: u64) -> Option<Job<'a>> {
        let is_clean = |Meta { cleaned, expiries_ms, .. }: &Meta| {
            *cleaned > 0
                && expiries_ms.min > self.now_ms
                && self.files(Content::Tombstones).all(|file| file.meta.generation < *cleaned)
                && self.group != Group::COLOCATED
        };
        self.expired().or_else(|| {
            let mut windows = self.windows().into_values();
            let due = windows.find(|files| {
                files.iter().any(|file| file.meta.id < before_id)
                    && (files.len() > 1 || !is_clean(&files[0].meta))
            });
            due.map(|files| Job::Merge(self.close(files)))
        })
    }

    /// The files by window, newest first in each. Tombstones come after all rows.
    fn windows(&self) -> BTreeMap<(Content, Option<Window>), Files<'a>> {
        let mut windows = BTreeMap::<_, Files<'a>>::new();
        for file in self.version.files(self.group) {
            let windowing = self.table().and_then(|table| table.windowing);
            let windowing = windowing.filter(|_| file.meta.content == Content::Rows);
            let window = Window::of(windowing, file.meta.times_ms.max, self.now_ms);
            windows.entry((file.meta.content, window)).or_default().push(file);
        }
        for files in windows.values_mut() {
            files.sort_by_key(|file| Reverse(file.meta.generation));
        }
        windows
    }

    /// A merged file takes the generation of its newest input. So a file that overrides an input,
    /// and is not newer than that, must be merged too, or the input would override it.
    fn close(&self, mut inputs: Files<'a>) -> Files<'a> {
        let newest = inputs.iter().map(|file| file.meta.generation).max().unwrap_or(0);
        while let Some(between) = self.files(inputs[0].meta.content).find(|file| {
            let other = &file.meta;
            other.generation <= newest
                && inputs.iter().all(|input| input.meta.id != other.id)
                && (inputs.iter()).any(|input| {
                    input.meta.generation < other.generation && input.meta.overlaps(other)
                })
        }) {
            inputs.push(between);
        }
        inputs
    }

    fn expired(&self) -> Option<Job<'a>> {
        let table = self.table()?;
        let is_dead = |meta: &Meta| self.is_past_grace(table, meta.expiries_ms.max);
        let living = self.files(Content::Rows).map(|file| &file.meta).filter(|meta| !is_dead(meta));
        let can_go = |meta: &Meta| match meta.content {
            _ if table.cutoff_ms(self.now_ms).is_some_and(|it| meta.times_ms.max < it) => true,
            _ if !is_dead(meta) => false,
            Content::Rows => {
                let others = living.clone().filter(|other| other.overlaps(meta));
                self.hides_nothing(table, meta.generation, meta.stamps.max, others)
            }
            Content::Tombstones => {
                let times_ms = (meta.times_ms.min, meta.times_ms.max);
                self.is_spent(table, meta.generation, meta.stamps.max, times_ms)
            }
        };
        let files = self.version.files(self.group).iter();
        let doomed: Files<'a> = files.filter(|file| can_go(&file.meta)).collect();
        (!doomed.is_empty()).then_some(Job::Drop(doomed))
    }

    pub(super) fn is_past_grace(&self, table: &Table, dead_since_ms: i64) -> bool {
        dead_since_ms.saturating_add(table.effective_grace_ms()) <= self.now_ms
    }

    /// Whether a dead cell of this generation and timestamp overrides nothing in `others` or in
    /// the memtables.
    pub(super) fn hides_nothing<'m>(
        &self,
        table: &Table,
        generation: u64,
        stamp: i64,
        mut others: impl Iterator<Item = &'m Meta>,
    ) -> bool {
        match table.write_order {
            WriteOrder::Log => others.all(|other| other.generation > generation),
            WriteOrder::Timestamp => {
                stamp < self.unflushed_stamp_min && others.all(|other| stamp < other.stamps.min)
            }
        }
    }

    /// Whether the rows that a tombstone hid, from a file of this generation, are all gone.
    pub(super) fn is_spent(
        &self,
        table: &Table,
        generation: u64,
        stamp: i64,
        times_ms: (i64, i64),
    ) -> bool {
        let uncleaned = (self.files(Content::Rows).map(|file| &file.meta))
            .filter(|meta| meta.cleaned <= generation && meta.times_ms.overlaps(times_ms));
        // A log-ordered tombstone's stamp is a generation, and it hides only those before it.
        self.hides_nothing(table, (stamp as u64).saturating_sub(1), stamp, uncleaned)
    }
}

/// The newest stretch of files in which none is much larger than all those newer than it.
fn similar_sizes<'f, 'a>(
    files: &'f [&'a Arc<SsTable>],
    count_min: usize,
) -> Option<&'f [&'a Arc<SsTable>]> {
    (0..files.len()).find_map(|start| {
        let mut total = 0;
        let fitting = files[start..].iter().take(FILES_MAX).take_while(|file| {
            let fits = total == 0 || file.meta.bytes <= total * 3 / 2 + SMALL_FILE_BYTES;
            total += file.meta.bytes;
            fits && total <= MERGE_BYTES_MAX
        });
        let count = fitting.count();
        (count >= count_min).then(|| &files[start..start + count])
    })
}
