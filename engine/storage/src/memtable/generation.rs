//! One shard's memtables for one stretch of the log.

use std::collections::BTreeMap;

use super::{Memtable, SCATTER_ROWS};
use crate::key::{Group, PartitionKey};
use crate::mutation::{Change, Keys, Mutation, Upsert};
use crate::table::Table;
use crate::version::Tables;

pub(crate) struct Generation {
    /// The first log segment that it holds writes of. Later generations have greater numbers.
    pub number: u64,
    pub memtables: BTreeMap<Group, Memtable>,
    pub bytes: usize,
    own_max: usize,
}

impl Generation {
    /// Of each memtable's partitions, the first `own_max` get buffers of their own at once.
    pub fn new(number: u64, own_max: usize) -> Self {
        Self { number, memtables: BTreeMap::new(), bytes: 0, own_max }
    }

    pub fn next(&self, number: u64) -> Self {
        Self::new(number, self.own_max)
    }

    fn memtable(&mut self, group: Group) -> &mut Memtable {
        // A pool has one table's columns.
        let own_max = if group == Group::COLOCATED { usize::MAX } else { self.own_max };
        self.memtables.entry(group).or_insert_with(|| Memtable::new(own_max))
    }

    /// Applies the changes to the groups that `owns` accepts. Those to dropped tables are skipped.
    pub fn apply(&mut self, tables: &Tables, mutation: &Mutation, owns: impl Fn(Group) -> bool) {
        for change in &mutation.changes {
            match change {
                Change::Upsert(upsert) => {
                    if let Some(table) = tables.get(&upsert.table) {
                        self.upsert(table, upsert, &owns);
                    }
                }
                Change::Delete(key, tombstone) => {
                    let Some(table) = tables.get(&key.table()) else { continue };
                    let (group, number) = (Group::of(table, key.token()), self.number);
                    if owns(group) {
                        self.bytes += self.memtable(group).delete(table, key, tombstone, number);
                    }
                }
            }
        }
    }

    fn upsert(&mut self, table: &Table, upsert: &Upsert, owns: impl Fn(Group) -> bool) {
        let own_group =
            |key: &PartitionKey| Some(Group::of(table, key.token())).filter(|it| owns(*it));
        match upsert.keys() {
            Keys::One(key) => {
                let Some(group) = own_group(key) else { return };
                self.bytes += self.memtable(group).append(table, key, &upsert.rows);
            }
            Keys::Each(ranges) => {
                for rows in ranges {
                    let Some(group) = rows.first().and_then(|it| own_group(&it.0)) else {
                        continue;
                    };
                    let memtable = self.memtable(group);
                    let scatter = |rows| memtable.scatter(table, &upsert.rows, rows);
                    self.bytes += rows.chunks(SCATTER_ROWS).map(scatter).sum::<usize>();
                }
            }
        }
    }

    /// Sorts everything, after which the generation is only read.
    pub fn seal(&mut self, tables: &Tables) {
        self.memtables.values_mut().for_each(|memtable| memtable.seal(tables));
    }
}
