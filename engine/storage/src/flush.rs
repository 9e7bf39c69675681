//! Writes sealed memtables out as SSTables: one for each group and time window.

use std::collections::BTreeMap;

use crate::codec::Effort;
use crate::error::Result;
use crate::key::{Group, PartitionKey};
use crate::memtable::{Generation, Memtable, Partition};
use crate::rows::Rows;
use crate::runtime::Drafts;
use crate::sstable::{Content, Writer};
use crate::table::Table;
use crate::version::Tables;
use crate::window::Window;

/// Times scattered over more windows than this share one more file, not a file each.
const WINDOWS_MAX: usize = 64;

struct GroupFlush<'a, 'd> {
    drafts: &'a mut Drafts<'d>,
    group: Group,
    generation: u64,
    now_ms: i64,
    writers: BTreeMap<(Content, Option<Window>), Writer>,
}

pub(crate) fn write_generation(
    generation: &Generation,
    tables: &Tables,
    now_ms: i64,
    drafts: &mut Drafts<'_>,
) -> Result<()> {
    for (group, memtable) in &generation.memtables {
        let writers = BTreeMap::new();
        GroupFlush { drafts, group: *group, generation: generation.number, now_ms, writers }
            .write(memtable, tables)?;
    }
    Ok(())
}

impl GroupFlush<'_, '_> {
    fn write(mut self, memtable: &Memtable, tables: &Tables) -> Result<()> {
        for (table, key, partition) in memtable.partitions(tables) {
            self.write_partition(table, key, &partition)?;
        }
        self.writers.into_values().try_for_each(|writer| self.drafts.finish(writer))
    }

    fn write_partition(
        &mut self,
        table: &Table,
        key: &PartitionKey,
        partition: &Partition,
    ) -> Result<()> {
        let Partition { rows, tombstones, .. } = partition;
        if !tombstones.is_empty() {
            self.writer(Content::Tombstones, None)?.push_tombstones(table, key, tombstones)?;
        }
        let mut start = 0;
        while start < rows.len() {
            let window = Window::of(table.windowing, rows.time_ms(start), self.now_ms);
            let end = Rows::bisect(start..rows.len(), |row| {
                window.is_none_or(|window| window.contains(rows.time_ms(row)))
            });
            let writer = self.writer(Content::Rows, window)?;
            writer.push_rows(table, key, rows, start..end)?;
            writer.end_block(table, key)?;
            start = end;
        }
        Ok(())
    }

    fn writer(&mut self, content: Content, window: Option<Window>) -> Result<&mut Writer> {
        use std::collections::btree_map::Entry;
        let has_room =
            self.writers.len() < WINDOWS_MAX || self.writers.contains_key(&(content, window));
        Ok(match self.writers.entry((content, window.filter(|_| has_room))) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(self.drafts.create(
                self.group,
                content,
                self.generation,
                0,
                Effort::Fast,
            )?),
        })
    }
}
