//! One page of a SELECT, as it goes from partition to partition and so from shard to shard.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use tidewell_protocol::request::Parameters;
use tidewell_protocol::response::Page;
use tidewell_protocol::{Error, Result, invalid, require};
use tidewell_storage::{Edge, Group, PartitionKey, Reader, Rows, Selection, Slice};

use super::output::Output;
use super::paging::Position;
use super::partitions::Partitions;
use super::plan::Shape;
use super::summaries::{Source, Summaries};
use super::turn::Turn;
use super::{Row, Select};
use crate::allowance::Allowance;
use crate::packed;
use crate::restriction::{BoundFilter, slice_bytes};
use crate::term::{Bindings, Term};

/// A page ends early once it is this large, as the protocol allows.
const PAGE_BYTES: usize = 16 << 20;
const UNPAGED_BYTES_MAX: usize = 64 << 20;

type Watch = Box<dyn FnMut(usize) -> Result<()> + Send>;

/// A SELECT under way.
pub struct Read {
    plan: Arc<Select>,
    partitions: Partitions,
    /// In the order of reading.
    slices: Vec<Slice>,
    filters: Vec<BoundFilter>,
    per_partition: usize,
    /// `None` if the client wants everything at once.
    page_rows: Option<usize>,
    skip_metadata: bool,
    position: Position,
    is_exhausted: bool,
    turn: Turn,
    /// The size of its keys and filters.
    bound_bytes: usize,
    watch: Option<Watch>,
    output: Output,
    /// Takes the place of the output under SUMMARIZE.
    summaries: Option<Box<Summaries>>,
    /// The whole query's LIMIT.
    limit: usize,
    /// What ended the read, if a selector could not be evaluated.
    failure: Option<Error>,
}

fn limit(term: Option<&Term>, bindings: &Bindings<'_>) -> Result<usize> {
    let limit = Term::amount(term, bindings, || Err(invalid!("LIMIT cannot be null")))?;
    require!(limit.is_none_or(|limit| limit > 0), "LIMIT must be greater than zero");
    Ok(limit.map_or(usize::MAX, |limit| limit as usize))
}

impl Read {
    /// Binds a plan's values, and finds where the page starts.
    pub fn start(
        plan: Arc<Select>,
        bindings: &Bindings<'_>,
        parameters: &Parameters<'_>,
    ) -> Result<Self> {
        let computed = Allowance::for_values();
        let bindings = &bindings.within(&computed);
        let Select { table, restrictions, .. } = &*plan;
        let mut slices = restrictions.slices(table, bindings)?;
        if plan.reversed {
            slices.reverse();
        }
        let filters = restrictions
            .filters
            .iter()
            .map(|it| it.bind(table, bindings))
            .collect::<Result<_>>()?;
        let per_partition =
            if plan.is_distinct { 1 } else { limit(plan.per_partition_limit.as_ref(), bindings)? };
        let limit = limit(plan.limit.as_ref(), bindings)?;
        let resumed =
            parameters.paging_state.map(|state| Position::decode(state, table)).transpose()?;

        let (first, partitions) = Partitions::start(&plan, bindings, resumed.as_ref())?;

        let is_void = (slices.is_empty() || first.is_none()) && !plan.projection.is_grouped();
        let is_whole = plan.projection.is_one_total() || plan.sort_width > 0;
        require!(
            plan.sort_width == 0 || parameters.page_size.is_none() || is_void,
            "ORDER BY with IN on the partition key cannot be paged; turn paging off"
        );
        let page_rows = match plan.shape {
            Shape::Packed => Some(parameters.page_size.unwrap_or(usize::MAX).min(packed::ROWS_MAX)),
            _ => parameters.page_size.filter(|_| !is_whole),
        };
        let rows_left = if is_whole { usize::MAX } else { limit };
        let per_partition = if plan.sort_width > 0 && !plan.projection.is_grouped() {
            per_partition.min(limit)
        } else {
            per_partition
        };
        let is_exhausted = first.is_none();
        let partition = first.unwrap_or_default();
        let position = resumed.unwrap_or(Position {
            partition,
            edge: None,
            rows_left,
            partition_rows_left: per_partition,
        });
        let (skip_metadata, output) = (parameters.skip_metadata, Output::new(&plan, bindings)?);
        let summaries = (plan.summarize.as_ref())
            .map(|it| Summaries::new(&plan, it, bindings, parameters.page_size).map(Box::new))
            .transpose()?;
        let bound_bytes = computed.spent() + slices.iter().map(slice_bytes).sum::<usize>();
        Ok(Self {
            plan,
            partitions,
            slices,
            filters,
            per_partition,
            page_rows,
            skip_metadata,
            position,
            is_exhausted,
            turn: Turn::begin(),
            bound_bytes,
            watch: None,
            output,
            summaries,
            limit,
            failure: None,
        })
    }

    fn page_rows_left(&self) -> usize {
        let bytes_max = if self.page_rows.is_some() { PAGE_BYTES } else { UNPAGED_BYTES_MAX };
        let rows = self.page_rows.unwrap_or(usize::MAX).saturating_sub(self.output.count);
        let is_full = self.summaries.as_ref().is_some_and(|it| it.is_full());
        if self.output.bytes < bytes_max && self.failure.is_none() && !is_full {
            rows.min(self.position.rows_left)
        } else {
            0
        }
    }

    /// The rows that the current partition may still add.
    fn room(&self) -> usize {
        self.page_rows_left().min(self.position.partition_rows_left)
    }

    /// The group whose shard must take the next [`Self::step`]; `None` when the page is complete.
    pub fn next_group(&self) -> Option<Group> {
        let goes_on = !self.is_exhausted && self.page_rows_left() > 0;
        goes_on.then(|| Group::of(&self.plan.table.storage, self.position.partition.token()))
    }

    /// About the memory that it takes so far.
    pub fn bytes(&self) -> usize {
        self.bound_bytes + self.output.bytes + self.summaries.as_ref().map_or(0, |it| it.bytes())
    }

    /// Has `watch` called with [`Self::bytes`] between turns. Its error ends the read.
    pub fn watched_by(&mut self, watch: impl FnMut(usize) -> Result<()> + Send + 'static) {
        self.watch = Some(Box::new(watch));
    }

    /// Reads as far as this shard and its turn go.
    pub fn step(&mut self, reader: &mut Reader<'_>) -> tidewell_storage::Result<()> {
        if self.plan.bypass_cache {
            reader.bypass_cache();
        }
        self.turn = Turn::begin();
        while let Some(group) =
            self.next_group().filter(|it| reader.owns(*it) && !self.turn.is_over())
        {
            if self.find_partition(reader, group)? && self.read_partition(reader)? {
                self.leave_partition();
            }
            self.turn.count_seek();
        }
        let (bytes, goes_on) = (self.bytes(), self.next_group().is_some());
        if let Some(watch) = self.watch.as_mut().filter(|_| goes_on) {
            self.failure = watch(bytes).err();
        }
        Ok(())
    }

    /// In a scan, moves on to a partition that exists. Returns false if the group has no more.
    fn find_partition(
        &mut self,
        reader: &mut Reader<'_>,
        group: Group,
    ) -> tidewell_storage::Result<bool> {
        let (Partitions::Scan(last), None) = (&self.partitions, &self.position.edge) else {
            return Ok(true);
        };
        let (table, from) = (&self.plan.table, &self.position.partition);
        let mut found = reader.next_partition(&table.storage, from)?;
        if let Some(statics) = &table.statics {
            let with_statics = reader.next_partition(statics, &from.in_table(statics.id))?;
            found = found
                .into_iter()
                .chain(with_statics.map(|key| key.in_table(table.storage.id)))
                .min();
        }
        let is_found = found.is_some();
        let next = found
            .or_else(|| Some(PartitionKey::token_start(table.storage.id, group.next_token()?)));
        match next.filter(|next| next.token() <= *last) {
            Some(next) => self.position.partition = next,
            None => self.is_exhausted = true,
        }
        Ok(is_found && !self.is_exhausted)
    }

    fn leave_partition(&mut self) {
        let next = match &mut self.partitions {
            Partitions::Listed(keys) => keys.pop(),
            Partitions::Scan(_) => Some(self.position.partition.successor()),
        };
        match next {
            Some(partition) => {
                self.position = Position {
                    partition,
                    edge: None,
                    partition_rows_left: self.per_partition,
                    ..self.position
                };
            }
            None => self.is_exhausted = true,
        }
    }

    /// Returns whether the read should go on to the next partition.
    fn read_partition(&mut self, reader: &mut Reader<'_>) -> tidewell_storage::Result<bool> {
        let (plan, key) = (self.plan.clone(), self.position.partition.clone());
        let table = &*plan.table;
        let mut statics = None;
        if let Some(storage) = &table.statics {
            let _ = reader.rows(
                storage,
                &key.in_table(storage.id),
                &Selection::of(Slice::ALL),
                &mut |rows, range| {
                    statics = Some(rows.copy(range));
                    ControlFlow::Break(())
                },
            )?;
        }
        let partition = Row { table, key: &key, statics: statics.as_ref(), at: None };

        let mut is_paused = false;
        for index in 0..self.slices.len() {
            let mut slice = self.slices[index].clone();
            match self.position.edge.clone() {
                Some(edge) if plan.reversed => slice.end_at(&table.storage, edge),
                Some(edge) => slice.start_from(&table.storage, edge),
                None => {}
            }
            if self.room() > 0 && !is_paused && !slice.is_empty(&table.storage) {
                let selection = Selection {
                    slice,
                    reversed: plan.reversed,
                    cells: plan.cells,
                    rows_hint: self.room(),
                };
                let flow = if let Some(summaries) = &mut self.summaries {
                    let source =
                        Source { plan: &plan, filters: &self.filters, partition: &partition };
                    summaries.read(
                        reader,
                        source,
                        selection,
                        &mut self.position.edge,
                        &mut self.turn,
                    )?
                } else {
                    let mut sink = |rows: &Rows, range| self.take(&plan, &partition, rows, range);
                    reader.rows(&table.storage, &key, &selection, &mut sink)?
                };
                is_paused = flow.is_break();
            }
        }
        // A partition with static cells and no rows shows as one row, unless rows were asked for.
        if statics.is_some() && self.position.edge.is_none() && !plan.restrictions.has_clustering()
        {
            self.offer(&plan, &partition);
            self.position.edge = Some(Edge::new([], !plan.reversed));
        }
        let is_done = !is_paused || self.position.partition_rows_left == 0;
        if is_done && plan.projection.group_by.is_some() {
            self.failure = self.failure.take().or(self.close_group(&plan).err());
        }
        // A full page must end on a key that exists, since the next page starts from it.
        Ok(is_done
            && (self.page_rows_left() > 0 || matches!(self.partitions, Partitions::Listed(_))))
    }

    fn count(&mut self, rows: usize) {
        self.position.rows_left -= rows;
        self.position.partition_rows_left -= rows;
    }

    fn close_group(&mut self, plan: &Select) -> Result<()> {
        self.output.close_group(plan).map(|was_open| self.count(was_open.into()))
    }

    /// Returns false if the row must wait for the next page, because it starts a group.
    fn offer(&mut self, plan: &Select, row: &Row<'_>) -> bool {
        if !self.filters.iter().all(|filter| filter.accepts(row)) {
            return true;
        }
        let mut take = || {
            if self.output.starts_group(row)? {
                self.close_group(plan)?;
                if self.room() == 0 {
                    return Ok(false);
                }
            }
            self.output.push(plan, row)?;
            self.count(plan.projection.group_by.is_none().into());
            Ok(true)
        };
        take().unwrap_or_else(|error| {
            self.failure = Some(error);
            false
        })
    }

    /// Takes what it can of a run of rows, and notes how far it got.
    fn take(
        &mut self,
        plan: &Select,
        partition: &Row<'_>,
        rows: &Rows,
        range: Range<usize>,
    ) -> ControlFlow<()> {
        let nth =
            |count: usize| if plan.reversed { range.end - 1 - count } else { range.start + count };
        let mut taken = 0;
        if self.filters.is_empty() {
            let count = self.room().min(range.len());
            let start = nth(0).min(nth(count - 1));
            let run = start..start + count;
            if matches!(plan.shape, Shape::Packed)
                && rows.value_bytes(run.clone()) + count * partition.shared_bytes() < PAGE_BYTES
            {
                self.output.push_packed(plan, partition, rows, run);
                taken = count;
            } else if self.output.takes_stored(plan, rows, run.clone(), PAGE_BYTES) {
                self.output.push_stored(plan, rows, run);
                taken = count;
            }
            self.count(taken);
            self.turn.count_rows(taken);
        }
        let mut is_refused = false;
        while taken < range.len() && self.room() > 0 && !is_refused {
            is_refused = !self.offer(plan, &Row { at: Some((rows, nth(taken))), ..*partition });
            taken += 1;
            self.turn.count_rows(1);
            if self.turn.is_over() {
                break;
            }
        }
        self.position.edge = Some(Edge::new(rows.key(nth(taken - 1)), plan.reversed == is_refused));
        if self.room() > 0 && !self.turn.is_over() {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    }

    /// The page, once [`Self::next_group`] is `None`.
    pub fn finish(self) -> Result<Page> {
        self.failure.map_or(Ok(()), Err)?;
        let has_more = !self.is_exhausted && self.position.rows_left > 0;
        require!(
            !has_more || self.page_rows.is_some(),
            "the result is past {UNPAGED_BYTES_MAX} bytes; ask for it in pages"
        );
        let paging_state = has_more.then(|| self.position.encode(&self.plan.table));
        let (table, key) = (&*self.plan.table, &self.position.partition);
        let (count, cells) = match self.summaries {
            Some(it) => it.finish(&self.plan, &Row { table, key, statics: None, at: None })?,
            None => self.output.finish(&self.plan, self.limit)?,
        };
        Ok(Page {
            columns: self.plan.columns.clone(),
            skip_metadata: self.skip_metadata,
            paging_state,
            count,
            cells,
        })
    }
}
