//! Binds writes' values, and gathers them into one mutation.

use smallvec::SmallVec;
use tidewell_protocol::{Result, invalid, require};
use tidewell_storage::{Cell, MARKER, Mutation, OwnedCell, Plane, Rows, Slice, Tombstone};

use super::plan::{Assignment, Change, split_key};
use super::{Batch, Write, packed_insert};
use crate::cells::{Bytes, to_cell};
use crate::restriction::{Restrictions, partition_key};
use crate::schema::{Role, TTL_SECONDS_MAX, TableDef};
use crate::term::{Bindings, Term};

const CLUSTERING_BYTES_MAX: usize = u16::MAX as usize;

/// What a statement puts on every cell that it writes.
#[derive(Clone, Copy)]
pub(super) struct Times {
    pub stamp: Cell<'static>,
    pub expiry: Cell<'static>,
    now_ms: i64,
}

impl Times {
    fn put(&self, rows: &mut Rows, index: usize, value: Cell<'_>) {
        rows.put(Plane::Value, index, value);
        rows.put(Plane::Stamp, index, self.stamp);
        rows.put(
            Plane::Expiry,
            index,
            if value == Cell::Null { Cell::integer(self.now_ms) } else { self.expiry },
        );
    }
}

/// The writes of one request. After an error it must be thrown away.
pub struct Writes {
    mutation: Mutation,
    /// For statements that give none.
    timestamp: i64,
}

/// The row that cells go to.
struct Target<'a, 'k> {
    table: &'a TableDef,
    partition: &'a [&'k [u8]],
    /// `None` where only static cells are written.
    clustering: Option<&'a [Cell<'k>]>,
    has_marker: bool,
}

impl Writes {
    /// No writes yet, and the request's timestamp in microseconds.
    pub fn new(timestamp: i64) -> Self {
        Self { mutation: Mutation::default(), timestamp }
    }

    /// All that was added, as one.
    pub fn finish(self) -> Mutation {
        self.mutation
    }

    /// Adds a row that the server has made up, from its columns' names and serialized values.
    pub fn add_row(&mut self, table: &TableDef, row: &[(&str, Vec<u8>)]) -> Result<()> {
        let terms = row
            .iter()
            .map(|(name, value)| Ok((table.position(name)?, Term::Constant(Some(value.clone())))));
        let (key, assignments) = split_key(table, terms.collect::<Result<_>>()?);
        let times = Times { stamp: Cell::integer(self.timestamp), expiry: Cell::Absent, now_ms: 0 };
        self.insert(table, &key, &assignments, times, &Bindings { values: &[], now_ms: 0 })
    }

    /// Adds a batch's statements.
    pub fn add_batch(&mut self, batch: &Batch, bindings: &Bindings<'_>) -> Result<()> {
        self.timestamp = self.stamp(batch.timestamp.as_ref(), bindings)?;
        batch.writes.iter().try_for_each(|write| self.add(write, bindings))
    }

    fn stamp(&self, term: Option<&Term>, bindings: &Bindings<'_>) -> Result<i64> {
        let Some(term) = term else { return Ok(self.timestamp) };
        let stamp =
            Term::amount(Some(term), bindings, Err(invalid!("the timestamp cannot be null")))?;
        Ok(stamp.unwrap_or(self.timestamp))
    }

    fn times(&self, write: &Write, bindings: &Bindings<'_>) -> Result<Times> {
        let ttl = Term::amount(write.ttl.as_ref(), bindings, Ok(0))?
            .unwrap_or(write.table.default_ttl_seconds);
        require!(
            (0..=TTL_SECONDS_MAX).contains(&ttl),
            "a TTL is 0 to {TTL_SECONDS_MAX} seconds, not {ttl}"
        );
        let now_ms = bindings.now_ms;
        // Expiry falls on a whole second, as in Cassandra, which also makes it cheap to store.
        let expiry = if ttl == 0 {
            Cell::Absent
        } else {
            Cell::integer((now_ms.div_euclid(1000) + ttl) * 1000)
        };
        let stamp = match write.table.storage.write_order {
            tidewell_storage::WriteOrder::Timestamp => {
                Cell::integer(self.stamp(write.timestamp.as_ref(), bindings)?)
            }
            tidewell_storage::WriteOrder::Log => Cell::Absent,
        };
        Ok(Times { stamp, expiry, now_ms })
    }

    /// Adds a statement.
    pub fn add(&mut self, write: &Write, bindings: &Bindings<'_>) -> Result<()> {
        let (table, times) = (&*write.table, self.times(write, bindings)?);
        match &write.change {
            Change::Insert(key, assignments) => {
                self.insert(table, key, assignments, times, bindings)
            }
            Change::Packed(columns, frame) => {
                let upsert = packed_insert::upsert(
                    table,
                    columns,
                    &frame.required(bindings, "the frame")?,
                    times,
                )?;
                if !upsert.rows.is_empty() {
                    self.mutation.push(upsert);
                }
                Ok(())
            }
            Change::Update(restrictions, assignments) => {
                self.update(table, restrictions, assignments, times, bindings)
            }
            Change::DeleteRows(restrictions) => self.delete(table, restrictions, times, bindings),
        }
    }

    fn insert(
        &mut self,
        table: &TableDef,
        key: &[Term],
        assignments: &[Assignment],
        times: Times,
        bindings: &Bindings<'_>,
    ) -> Result<()> {
        let mut values = SmallVec::<[Bytes<'_>; 4]>::new();
        for (term, column) in key.iter().zip(&table.columns) {
            values.push(term.required(bindings, &column.name)?);
        }
        let (partition, clustering) = values.split_at(table.partition_key().len());
        let partition: SmallVec<[&[u8]; 4]> = partition.iter().map(|value| &**value).collect();
        partition_key(partition.iter().copied())?;
        let length: usize = clustering.iter().map(|value| value.len()).sum();
        require!(
            length <= CLUSTERING_BYTES_MAX,
            "a clustering key of {length} bytes is past the limit of {CLUSTERING_BYTES_MAX}"
        );
        let cells: SmallVec<[Cell<'_>; 4]> = clustering
            .iter()
            .zip(table.clustering())
            .map(|(value, it)| to_cell(&it.data_type, value))
            .collect();
        let clustering = (cells.len() == table.clustering().len()).then_some(&cells[..]);
        self.put(
            &Target { table, partition: &partition, clustering, has_marker: true },
            assignments,
            times,
            bindings,
        )
    }

    fn update(
        &mut self,
        table: &TableDef,
        restrictions: &Restrictions,
        assignments: &[Assignment],
        times: Times,
        bindings: &Bindings<'_>,
    ) -> Result<()> {
        let clustering_keys = restrictions.clustering_keys(table, bindings)?;
        for partition in restrictions.partitions(table, bindings)? {
            let partition: SmallVec<[&[u8]; 4]> =
                partition.parts(table.partition_key().len()).collect();
            for key in &clustering_keys {
                let cells: SmallVec<[Cell<'_>; 4]> = key.iter().map(OwnedCell::cell).collect();
                let clustering = (cells.len() == table.clustering().len()).then_some(&cells[..]);
                self.put(
                    &Target { table, partition: &partition, clustering, has_marker: false },
                    assignments,
                    times,
                    bindings,
                )?;
            }
        }
        Ok(())
    }

    /// Writes the static cells to their row, and the others to theirs.
    fn put(
        &mut self,
        target: &Target<'_, '_>,
        assignments: &[Assignment],
        times: Times,
        bindings: &Bindings<'_>,
    ) -> Result<()> {
        let table = target.table;
        let statics = table.statics.as_ref().map(|storage| (storage.id, Role::Static, &[][..]));
        let regular = target.clustering.map(|key| (table.storage.id, Role::Regular, key));
        for (id, role, key) in statics.into_iter().chain(regular) {
            let has_marker = target.has_marker && role == Role::Regular;
            let mut given = (assignments.iter())
                .filter(|(at, term)| table.columns[*at].role == role && !term.is_unset(bindings))
                .peekable();
            if !has_marker && given.peek().is_none() {
                continue;
            }
            let upsert = self.mutation.upsert(id);
            key.iter()
                .enumerate()
                .for_each(|(index, cell)| upsert.rows.put(Plane::Key, index, *cell));
            if has_marker {
                times.put(&mut upsert.rows, MARKER, Cell::Word(0));
            }
            for (at, term) in given {
                let (column, value) = (&table.columns[*at], term.evaluate(bindings)?);
                let cell =
                    value.as_deref().map_or(Cell::Null, |value| to_cell(&column.data_type, value));
                times.put(&mut upsert.rows, column.index, cell);
            }
            upsert.end_row(target.partition.iter().copied());
        }
        Ok(())
    }

    fn delete(
        &mut self,
        table: &TableDef,
        restrictions: &Restrictions,
        times: Times,
        bindings: &Bindings<'_>,
    ) -> Result<()> {
        let tombstone = |slice| Tombstone {
            slice,
            stamp: times.stamp.signed().unwrap_or(0),
            deleted_at_ms: times.now_ms,
        };
        let slices = restrictions.slices(table, bindings)?;
        for partition in restrictions.partitions(table, bindings)? {
            if let Some(statics) = table.statics.as_ref().filter(|_| !restrictions.has_clustering())
            {
                self.mutation.delete(partition.in_table(statics.id), tombstone(Slice::ALL));
            }
            slices.iter().for_each(|slice| {
                self.mutation.delete(partition.clone(), tombstone(slice.clone()))
            });
        }
        Ok(())
    }
}
