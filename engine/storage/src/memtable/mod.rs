//! Rows that are in the log but not yet in SSTables.

mod generation;
mod partition;
mod pool;

use std::borrow::Cow;

pub(crate) use generation::Generation;
use hashbrown::HashTable;
pub(crate) use partition::Partition;
use pool::{Chain, Pool};

use crate::key::PartitionKey;
use crate::rows::{Plane, Rows};
use crate::table::Table;
use crate::tombstone::Tombstone;
use crate::version::Tables;

/// A partition's places in the list, the hash table and the order, with room for them to grow.
const SLOT_BYTES: usize = size_of::<Slot>() * 3 / 2 + 16;
const OWN_BYTES: usize = size_of::<Partition>() * 3 / 2;

/// So many rows of different partitions are appended together, and stay in the processor's cache.
const SCATTER_ROWS: usize = 64;

/// Where a partition's rows are.
#[derive(Clone, Copy)]
enum Home {
    Own(u32),
    Pooled(Chain),
}

struct Slot {
    key: PartitionKey,
    home: Home,
}

/// The partitions of one group. Whatever adds to it returns the memory that it took.
#[derive(Default)]
pub(crate) struct Memtable {
    slots: Vec<Slot>,
    by_hash: HashTable<u32>,
    /// Slot numbers in key order, as of the last [`Self::sort_keys`].
    by_key: Vec<u32>,
    own: Vec<Partition>,
    /// Once so many partitions have their own buffers, new ones start in the pool.
    own_max: usize,
    pool: Pool,
}

/// A token is already a hash, but one group's tokens share their top bits, which the table uses.
fn hash(key: &PartitionKey) -> u64 {
    (key.token() as u64 ^ u64::from(key.table())).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl Memtable {
    fn new(own_max: usize) -> Self {
        Self { own_max, ..Self::default() }
    }

    #[inline]
    fn find(&self, key: &PartitionKey) -> Option<usize> {
        let found = self.by_hash.find(hash(key), |at| self.slots[*at as usize].key == *key);
        found.map(|at| *at as usize)
    }

    /// The number of a partition's slot, which is made if it is new.
    #[inline]
    fn slot(&mut self, table: &Table, key: &PartitionKey, grown: &mut usize) -> usize {
        self.find(key).unwrap_or_else(|| self.add(table, key, grown))
    }

    #[inline(never)]
    fn add(&mut self, table: &Table, key: &PartitionKey, grown: &mut usize) -> usize {
        let (at, slots) = (self.slots.len(), &self.slots);
        *grown += SLOT_BYTES + key.heap_bytes();
        self.by_hash.insert_unique(hash(key), at as u32, |at| hash(&slots[*at as usize].key));
        self.slots.push(Slot { key: key.clone(), home: Home::Pooled(Chain::default()) });
        if self.own.len() < self.own_max {
            self.own(table, at, grown);
        }
        at
    }

    /// The number of a slot's own buffers. If it has none, its rows leave the pool.
    fn own(&mut self, table: &Table, at: usize, grown: &mut usize) -> usize {
        let chain = match self.slots[at].home {
            Home::Own(own) => return own as usize,
            Home::Pooled(chain) => chain,
        };
        let rows = self.pool.gather(table, chain);
        *grown += OWN_BYTES + rows.heap_bytes();
        self.slots[at].home = Home::Own(self.own.len() as u32);
        self.own.push(Partition::of_sorted(rows));
        self.own.len() - 1
    }

    /// Adds a row to the pool if that is its place, and else gives the buffers that must take it.
    #[inline]
    fn pool_or_own(
        &mut self,
        table: &Table,
        at: usize,
        (source, row): (&Rows, usize),
        grown: &mut usize,
    ) -> Option<usize> {
        match &mut self.slots[at].home {
            Home::Own(own) => Some(*own as usize),
            Home::Pooled(chain) if self.pool.takes(*chain) => {
                *grown += self.pool.push(chain, source, row);
                None
            }
            Home::Pooled(_) => Some(self.own(table, at, grown)),
        }
    }

    fn append(&mut self, table: &Table, key: &PartitionKey, source: &Rows) -> usize {
        let mut grown = 0;
        let at = self.slot(table, key, &mut grown);
        let own = match source.len() {
            1 => self.pool_or_own(table, at, (source, 0), &mut grown),
            _ => Some(self.own(table, at, &mut grown)),
        };
        grown + own.map_or(0, |own| self.own[own].append_all(table, source))
    }

    fn delete(
        &mut self,
        table: &Table,
        key: &PartitionKey,
        tombstone: &Tombstone,
        generation: u64,
    ) -> usize {
        let mut grown = tombstone.heap_bytes();
        let at = self.slot(table, key, &mut grown);
        let own = self.own(table, at, &mut grown);
        self.own[own].delete(table, tombstone.clone(), generation);
        grown
    }

    /// Appends rows to their partitions. Each step runs over all the rows before the next begins, so
    /// that the processor waits for many partitions' memory at once.
    fn scatter(&mut self, table: &Table, source: &Rows, rows: &[(PartitionKey, usize)]) -> usize {
        let (mut grown, mut places, mut count) = (0, [(0, 0); SCATTER_ROWS], 0);
        for (place, (key, row)) in places.iter_mut().zip(rows) {
            *place = (self.slot(table, key, &mut grown), *row);
        }
        for index in 0..rows.len() {
            let (at, row) = places[index];
            if let Some(own) = self.pool_or_own(table, at, (source, row), &mut grown) {
                (places[count], count) = ((own, row), count + 1);
            }
        }
        let (places, partitions) = (&places[..count], &mut self.own[..]);
        for (at, _) in places {
            grown += partitions[*at].rows.widen_for(source);
        }
        for plane in Plane::ALL {
            for (index, column) in source.plane(plane).iter().enumerate() {
                for (at, row) in places {
                    grown += partitions[*at].rows.column_mut(plane, index).push(column.get(*row));
                }
            }
        }
        for (at, _) in places {
            grown += partitions[*at].rows.end_row_from(source);
            partitions[*at].note_order(table);
        }
        grown
    }

    fn partition(&self, table: &Table, slot: &Slot) -> Cow<'_, Partition> {
        match slot.home {
            Home::Own(own) => Cow::Borrowed(&self.own[own as usize]),
            Home::Pooled(chain) => Cow::Owned(Partition::of_sorted(self.pool.gather(table, chain))),
        }
    }

    /// A partition, whose rows are sorted only if it has been settled.
    pub fn get(&self, table: &Table, key: &PartitionKey) -> Option<Cow<'_, Partition>> {
        self.find(key).map(|at| self.partition(table, &self.slots[at]))
    }

    /// Readies a partition for reading.
    pub fn settle(&mut self, table: &Table, key: &PartitionKey) {
        if let Some(Home::Own(own)) = self.find(key).map(|at| self.slots[at].home) {
            self.own[own as usize].settle(table);
        }
    }

    /// Readies the memtable for [`Self::first_from`].
    pub fn sort_keys(&mut self) {
        if self.by_key.len() < self.slots.len() {
            self.by_key.extend(self.by_key.len() as u32..self.slots.len() as u32);
            self.by_key.sort_by_key(|at| &self.slots[*at as usize].key);
        }
    }

    /// The first key that is not before this one.
    pub fn first_from(&self, key: &PartitionKey) -> Option<&PartitionKey> {
        let key_at = |at: &u32| &self.slots[*at as usize].key;
        self.by_key.get(self.by_key.partition_point(|at| key_at(at) < key)).map(key_at)
    }

    fn seal(&mut self, tables: &Tables) {
        self.sort_keys();
        for Slot { key, home } in &self.slots {
            if let (Home::Own(own), Some(table)) = (home, tables.get(&key.table())) {
                self.own[*own as usize].settle(table);
            }
        }
    }

    /// A sealed memtable's partitions in order, but for those of tables that have been dropped.
    pub fn partitions<'a>(
        &'a self,
        tables: &'a Tables,
    ) -> impl Iterator<Item = (&'a Table, &'a PartitionKey, Cow<'a, Partition>)> {
        self.by_key.iter().map(|at| &self.slots[*at as usize]).filter_map(|slot| {
            let table = &**tables.get(&slot.key.table())?;
            Some((table, &slot.key, self.partition(table, slot)))
        })
    }
}

#[cfg(test)]
mod tests;
