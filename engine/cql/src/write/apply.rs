//! Binds the statements of one request, and gathers them into one mutation.

use std::sync::Arc;

use smallvec::SmallVec;
use tidewell_protocol::request::BatchKind;
use tidewell_protocol::response::Response;
use tidewell_protocol::{Result, invalid, require};
use tidewell_storage::{
    Cell, Mutation, OwnedCell, PartitionKey, Slice, Tombstone, Upsert, WriteOrder,
};

use super::assignment::Assignment;
use super::condition::Condition;
use super::plan::{Change, from_json, split_key};
use super::row::{ROW_BYTES, RowWriter, Target, Times};
use super::verdict::Verdict;
use super::{Batch, FeedPosition, Snapshot, Write, packed_insert};
use crate::allowance::Allowance;
use crate::cells::{Bytes, to_cell};
use crate::restriction::{KEY_BYTES_MAX, Restrictions, partition_key};
use crate::schema::{Role, TTL_SECONDS_MAX, TableDef};
use crate::term::{Bindings, Term};

/// Writes that are ready for the log.
#[derive(Default)]
pub struct Commit {
    mutation: Mutation,
    feed: Vec<Upsert>,
}

impl Commit {
    /// The mutation, with its feed rows at the next positions. For a feed to be in log order, the
    /// caller must hand it to storage before it lets go of `position`.
    pub fn positioned(mut self, position: &mut FeedPosition, now_ms: impl Fn() -> i64) -> Mutation {
        for mut upsert in self.feed {
            position.assign(&mut upsert, now_ms());
            self.mutation.push(upsert);
        }
        self.mutation
    }
}

/// What a request's writes come to.
pub enum Outcome {
    /// What to store, and what to answer once it is stored.
    Ready(Commit, Response),
    /// The writes must be bound again, once the rows that this lacks have been fetched.
    Needs(Snapshot),
}

/// The writes of one request. After an error it must be thrown away.
pub struct Writes {
    rows: RowWriter,
    /// For statements that give none.
    timestamp: i64,
    has_own_timestamp: bool,
    batch: Option<BatchKind>,
    /// Whether there were writes to counters, and to other tables.
    has_counters: [bool; 2],
    verdict: Option<Verdict>,
    /// Whether any statement names a row, and not only its partition's static cells.
    writes_rows: bool,
    has_in: bool,
    computed: Allowance,
}

impl Writes {
    /// No writes yet. `timestamp` is the request's, in microseconds, and `batch` its kind if it is
    /// a BATCH message.
    pub fn new(timestamp: i64, batch: Option<BatchKind>, snapshot: Snapshot) -> Self {
        let mut rows = RowWriter::default();
        rows.snapshot = snapshot;
        Self {
            rows,
            timestamp,
            has_own_timestamp: false,
            batch,
            has_counters: [false; 2],
            verdict: None,
            writes_rows: false,
            has_in: false,
            computed: Allowance::for_values(),
        }
    }

    /// About the memory that they take.
    pub fn bytes(&self) -> usize {
        self.rows.bytes
    }

    /// All that was added, as one.
    pub fn finish(self) -> Result<Outcome> {
        let ([counters, others], RowWriter { mutation, feed, mut snapshot, missing_element, .. }) =
            (self.has_counters, self.rows);
        require!(
            !(counters && others),
            "counters and other columns cannot be written in one batch"
        );
        require!(
            !(counters && self.batch == Some(BatchKind::Logged)),
            "counters go in a COUNTER or UNLOGGED batch"
        );
        require!(
            !(others && self.batch == Some(BatchKind::Counter)),
            "a COUNTER batch takes only counters"
        );
        require!(
            !(self.has_own_timestamp && (counters || self.verdict.is_some())),
            "counters and conditions cannot go with USING TIMESTAMP"
        );
        if let Some(Verdict { partition, .. }) = &self.verdict {
            require!(!self.has_in, "a condition cannot go with IN, even in another statement");
            // A table's static cells have the id after its own.
            let is_inside = |key: PartitionKey| {
                key == *partition || key == partition.in_table(partition.table() + 1)
            };
            require!(
                mutation.partitions().all(is_inside),
                "a batch with conditions must keep to one partition"
            );
        }
        let response = self.verdict.as_ref().map_or(Response::Void, |it| {
            Response::Rows(it.page(self.batch.is_some(), self.writes_rows, &mut snapshot))
        });
        if !snapshot.is_complete() {
            (snapshot.has_conditions, snapshot.has_counters) = (self.verdict.is_some(), counters);
            return Ok(Outcome::Needs(snapshot));
        }
        let is_applied = self.verdict.as_ref().is_none_or(|verdict| verdict.is_applied);
        missing_element.filter(|_| is_applied).map_or(Ok(()), Err)?;
        Ok(Outcome::Ready(
            if is_applied { Commit { mutation, feed: feed.upserts } } else { Commit::default() },
            response,
        ))
    }

    /// The mutation for rows that the server has made up, each from its columns' names and
    /// serialized values.
    pub fn made_up(table: &TableDef, rows: &[Vec<(&str, Vec<u8>)>]) -> Result<Mutation> {
        let mut writes = Self::new(0, None, Snapshot::default());
        let (times, bindings) =
            (Times { stamp: Cell::integer(0), ttl_seconds: 0, now_ms: 0 }, Bindings::new(&[], 0));
        for row in rows {
            let given = row.iter().map(|(name, value)| {
                Ok(Assignment::set(table.position(name)?, Term::Constant(Some(value.clone()))))
            });
            let (key, assignments) = split_key(table, given.collect::<Result<_>>()?)?;
            with_key(table, &key, &bindings, |target| {
                writes.rows.put(target, true, &assignments, times, &bindings)
            })?;
        }
        Ok(writes.rows.mutation)
    }

    /// Adds the statements of a BEGIN BATCH.
    pub fn add_batch(&mut self, batch: &Batch, bindings: &Bindings<'_>) -> Result<()> {
        self.batch = Some(batch.kind);
        let computed = Allowance::for_values();
        self.timestamp = self.stamp(batch.timestamp.as_ref(), &bindings.within(&computed))?;
        batch.writes.iter().try_for_each(|write| self.add(write, bindings))
    }

    fn stamp(&mut self, term: Option<&Term>, bindings: &Bindings<'_>) -> Result<i64> {
        self.has_own_timestamp |= term.is_some();
        let stamp = Term::amount(term, bindings, || Err(invalid!("the timestamp cannot be null")))?;
        require!(stamp != Some(i64::MIN), "the timestamp is out of range");
        Ok(stamp.unwrap_or(self.timestamp))
    }

    fn times(&mut self, write: &Write, bindings: &Bindings<'_>) -> Result<Times> {
        let ttl_seconds = Term::amount(write.ttl.as_ref(), bindings, || Ok(0))?
            .unwrap_or(write.table.default_ttl_seconds);
        require!(
            (0..=TTL_SECONDS_MAX).contains(&ttl_seconds),
            "a TTL is 0 to {TTL_SECONDS_MAX} seconds, not {ttl_seconds}"
        );
        let stamp = match write.table.storage.write_order {
            WriteOrder::Timestamp => Cell::integer(self.stamp(write.timestamp.as_ref(), bindings)?),
            WriteOrder::Log => Cell::Absent,
        };
        Ok(Times { stamp, ttl_seconds, now_ms: bindings.now_ms })
    }

    /// Adds a statement.
    pub fn add(&mut self, write: &Write, bindings: &Bindings<'_>) -> Result<()> {
        let computed = self.computed.clone();
        self.add_within(write, bindings, &computed)?;
        self.computed = computed;
        Ok(())
    }

    fn add_within(
        &mut self,
        write: &Write,
        bindings: &Bindings<'_>,
        computed: &Allowance,
    ) -> Result<()> {
        let bindings = &bindings.within(computed);
        let (table, times) = (&*write.table, self.times(write, bindings)?);
        self.has_counters[usize::from(!write.is_counter)] = true;
        self.has_in |=
            matches!(&write.change, Change::Update(it, _) | Change::DeleteRows(it) if it.has_in());
        require!(write.condition.is_none() || !self.has_in, "a condition cannot go with IN");
        let mut put = |target: &Target<'_, '_>, is_insert, assignments: &[Assignment]| {
            self.writes_rows |= target.clustering.is_some();
            self.check(&write.table, write.condition.as_ref(), target, bindings)?;
            if let Some(verdict) = self.verdict.as_mut().filter(|_| write.condition.is_some()) {
                let is_static = |it: &Assignment| table.columns[it.column].role == Role::Static;
                verdict.writes_statics |= assignments.iter().any(is_static);
            }
            self.rows.put(target, is_insert, assignments, times, bindings)
        };
        match &write.change {
            Change::Insert(key, assignments) => {
                with_key(table, key, bindings, |target| put(target, true, assignments))
            }
            Change::InsertJson(json, default_unset) => {
                let json = json.required(bindings, "the JSON")?;
                let (key, assignments) =
                    from_json(table, &String::from_utf8_lossy(&json), *default_unset, computed)?;
                with_key(table, &key, bindings, |target| put(target, true, &assignments))
            }
            Change::Update(restrictions, assignments) => {
                each_row(table, restrictions, bindings, |target| put(target, false, assignments))
            }
            Change::DeleteRows(restrictions) => {
                if write.condition.is_some() {
                    each_row(table, restrictions, bindings, |target| put(target, false, &[]))?;
                }
                self.writes_rows |= restrictions.has_clustering();
                self.delete(write, restrictions, times, bindings)
            }
            Change::Packed(columns, frame) => packed_insert::add(
                &mut self.rows,
                table,
                columns,
                &frame.required(bindings, "the frame")?,
                times,
            ),
        }
    }

    fn check(
        &mut self,
        table: &Arc<TableDef>,
        condition: Option<&Condition>,
        target: &Target<'_, '_>,
        bindings: &Bindings<'_>,
    ) -> Result<()> {
        let Some(condition) = condition else { return Ok(()) };
        let partition = PartitionKey::new(table.storage.id, target.partition.iter().copied());
        let verdict =
            self.verdict.get_or_insert_with(|| Verdict::new(table.clone(), partition.clone()));
        require!(
            verdict.partition == partition,
            "a batch with conditions must keep to one partition"
        );
        verdict.check(condition, target, &mut self.rows.snapshot, bindings)
    }

    fn delete(
        &mut self,
        write: &Write,
        restrictions: &Restrictions,
        times: Times,
        bindings: &Bindings<'_>,
    ) -> Result<()> {
        let table = &*write.table;
        let is_row =
            restrictions.has_clustering() && restrictions.prefix_len() == table.clustering().len();
        let is_at_request_time = times.stamp == Cell::integer(self.timestamp);
        // As in Cassandra, a batch with conditions can clear a partition and fill it anew.
        let is_early = self.batch.is_some() && !is_row && self.rows.snapshot.has_conditions;
        let stamp = times.stamp.signed().map(|stamp| stamp.saturating_sub(is_early.into()));
        let times =
            Times { stamp: stamp.map_or(Cell::Absent, Cell::integer), ttl_seconds: 0, ..times };
        // Where writes read the cells that they change, a deletion must take its turn among them.
        let is_read = write.is_counter
            || (table.feed_id.is_some() && !table.storage.element_orders.is_empty());
        let delete = |rows: &mut RowWriter, partition: PartitionKey, slice: Slice| {
            if is_read && is_at_request_time {
                rows.snapshot.deletions.push((partition.clone(), slice.clone()));
            }
            let tombstone =
                Tombstone { slice, stamp: stamp.unwrap_or(0), deleted_at_ms: times.now_ms };
            rows.mutation.delete(partition, tombstone);
        };
        let (slices, rows) = (restrictions.slices(table, bindings)?, &mut self.rows);
        for partition in restrictions.partitions(table, bindings)? {
            if is_read {
                rows.charge(ROW_BYTES)?;
                rows.snapshot.row(&table.storage, (partition.clone(), Vec::new()));
            }
            if let Some(statics) = table.statics.as_ref().filter(|_| !restrictions.has_clustering())
            {
                delete(rows, partition.in_table(statics.id), Slice::ALL);
            }
            let parts: SmallVec<[&[u8]; 4]> =
                partition.parts(table.partition_key().len()).collect();
            for slice in &slices {
                let ends: Vec<_> = slice
                    .start
                    .prefix
                    .iter()
                    .chain(&slice.end.prefix)
                    .map(OwnedCell::cell)
                    .collect();
                rows.charge(Target { table, partition: &parts, clustering: Some(&ends) }.bytes())?;
                delete(rows, partition.clone(), slice.clone());
                rows.feed.delete(table, &parts, slice, times);
            }
        }
        Ok(())
    }
}

/// Gives `visit` the row that an INSERT's key names.
fn with_key(
    table: &TableDef,
    key: &[Term],
    bindings: &Bindings<'_>,
    visit: impl FnOnce(&Target<'_, '_>) -> Result<()>,
) -> Result<()> {
    let mut values = SmallVec::<[Bytes<'_>; 4]>::new();
    for (term, column) in key.iter().zip(&table.columns) {
        values.push(crate::term::in_order(
            &column.data_type,
            term.required(bindings, &column.name)?,
        )?);
    }
    let (partition, clustering) = values.split_at(table.partition_key().len());
    let partition: SmallVec<[&[u8]; 4]> = partition.iter().map(|value| &**value).collect();
    partition_key(partition.iter().copied())?;
    let length: usize = clustering.iter().map(|value| value.len()).sum();
    require!(
        length <= KEY_BYTES_MAX,
        "a clustering key of {length} bytes is past the limit of {KEY_BYTES_MAX}"
    );
    let cells: SmallVec<[Cell<'_>; 4]> = clustering
        .iter()
        .zip(table.clustering())
        .map(|(value, it)| to_cell(&it.data_type, value))
        .collect();
    visit(&Target {
        table,
        partition: &partition,
        clustering: (cells.len() == table.clustering().len()).then_some(&cells),
    })
}

/// Gives `visit` each row that a WHERE clause names.
fn each_row(
    table: &TableDef,
    restrictions: &Restrictions,
    bindings: &Bindings<'_>,
    mut visit: impl FnMut(&Target<'_, '_>) -> Result<()>,
) -> Result<()> {
    let clustering_keys = restrictions.clustering_keys(table, bindings)?;
    for partition in restrictions.partitions(table, bindings)? {
        let partition: SmallVec<[&[u8]; 4]> =
            partition.parts(table.partition_key().len()).collect();
        for key in &clustering_keys {
            let cells: SmallVec<[Cell<'_>; 4]> = key.iter().map(OwnedCell::cell).collect();
            visit(&Target {
                table,
                partition: &partition,
                clustering: (cells.len() == table.clustering().len()).then_some(&cells),
            })?;
        }
    }
    Ok(())
}
