//! Collects a page of results.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;
use tidewell_protocol::wire::Put;
use tidewell_protocol::{DataType, Result};
use tidewell_storage::{Cell, Column, Edge, Plane, Rows};

use super::plan::Shape;
use super::projection::Projection;
use super::{Row, Select};
use crate::allowance::Allowance;
use crate::cells::{from_cell, to_cell};
use crate::packed;
use crate::restriction::key_bytes;
use crate::schema::Role;
use crate::term::{Bindings, Subject, Term, Total, json};

/// The group that rows are being added to.
struct Group {
    key: Vec<Option<Vec<u8>>>,
    totals: Vec<Total>,
    /// Its first row's key, where groups of several partitions must be sorted together.
    sort_key: Option<Edge>,
}

pub(super) struct Output {
    projection: Arc<Projection>,
    now_ms: i64,
    pub count: usize,
    /// About how large the reply is.
    pub bytes: usize,
    cells: Vec<u8>,
    packed: Vec<Column>,
    group: Option<Group>,
    /// Where rows of several partitions must be sorted together: each one's key and its cells.
    unsorted: Vec<(Edge, Range<usize>)>,
    unsorted_bytes: usize,
}

/// The column of some rows that a selector gives just as it is stored, if there is one.
fn stored_column<'a>(
    plan: &'a Select,
    term: &Term,
    rows: &'a Rows,
) -> Option<(&'a DataType, &'a Column)> {
    let Term::Column(at) = term else { return None };
    let def = &plan.table.columns[*at];
    let plane = match def.role {
        Role::Clustering => Plane::Key,
        Role::Regular if !def.multi_cell => Plane::Value,
        _ => return None,
    };
    Some((&def.data_type, rows.column(plane, def.index)))
}

/// The most that a value takes in a reply, if it is stored as a word.
fn word_bytes(data_type: &DataType) -> usize {
    match data_type {
        DataType::Enum(it) => it.labels.iter().map(|label| label.len()).max().unwrap_or(0),
        _ => 8,
    }
}

impl Output {
    pub fn new(plan: &Select, bindings: &Bindings<'_>) -> Result<Self> {
        let projection = if plan.projection.has_markers {
            Arc::new(plan.projection.bind(bindings)?)
        } else {
            plan.projection.clone()
        };
        let now_ms = bindings.now_ms;
        let (cells, packed, unsorted, unsorted_bytes) = Default::default();
        Ok(Self {
            projection,
            now_ms,
            count: 0,
            bytes: 0,
            cells,
            packed,
            group: None,
            unsorted,
            unsorted_bytes,
        })
    }

    fn write(&mut self, plan: &Select, subject: Subject<'_>) -> Result<()> {
        let computed = Allowance::for_values();
        let bindings = &Bindings::new(&[], self.now_ms).within(&computed);
        let mut values =
            self.projection.selectors.iter().map(|term| term.evaluate_for(bindings, subject));
        if let Shape::Json(specs) = &plan.shape {
            let members = specs.iter().zip(values).map(|(spec, value)| {
                (
                    spec.name.as_str(),
                    value.and_then(|it| json::write(&spec.data_type, it.as_deref())),
                )
            });
            self.cells.put_bytes(Some(json::object(members)?.as_bytes()));
        } else {
            values
                .try_for_each(|value| value.map(|value| self.cells.put_bytes(value.as_deref())))?;
        }
        self.count += 1;
        self.bytes = self.cells.len() + self.unsorted_bytes;
        Ok(())
    }

    /// Notes the key of the row that was just written from `start`, if it has one.
    fn sort_later(&mut self, key: Option<Edge>, start: usize) {
        if let Some(key) = key {
            self.unsorted_bytes += size_of::<Range<usize>>() + key_bytes(&key.prefix);
            self.unsorted.push((key, start..self.cells.len()));
        }
    }

    /// Adds a row to the result, or to the open group.
    pub fn push(&mut self, plan: &Select, row: &Row<'_>) -> Result<()> {
        let (subject, start) = (Subject { row: Some(row), totals: &[] }, self.cells.len());
        let sort_key = || {
            let key = row.at.into_iter().flat_map(|(rows, at)| rows.key(at).take(plan.sort_width));
            (plan.sort_width > 0).then(|| Edge::new(key, false))
        };
        if self.projection.is_grouped() {
            let computed = Allowance::for_values();
            let bindings = &Bindings::new(&[], self.now_ms).within(&computed);
            let Projection { aggregates, group_by, .. } = &*self.projection;
            let group = match &mut self.group {
                Some(group) => group,
                none => {
                    let key = group_by
                        .iter()
                        .flatten()
                        .map(|it| Ok(it.evaluate_for(bindings, subject)?.map(|it| it.to_vec())));
                    none.insert(Group {
                        key: key.collect::<Result<_>>()?,
                        totals: vec![Total::default(); aggregates.len()],
                        sort_key: sort_key().filter(|_| group_by.is_some()),
                    })
                }
            };
            let held = Allowance::for_values();
            for (aggregate, total) in aggregates.iter().zip(&mut group.totals) {
                aggregate
                    .add(total, aggregate.argument.evaluate_for(bindings, subject)?.as_deref())?;
                held.spend(total.bytes())?;
            }
        } else if matches!(plan.shape, Shape::Packed) {
            let no_row = Rows::with_len(1);
            let (rows, at) = row.at.unwrap_or((&no_row, 0));
            self.push_packed(plan, row, rows, at..at + 1);
        } else {
            self.write(plan, subject)?;
            self.sort_later(sort_key(), start);
        }
        Ok(())
    }

    /// Whether a row of the open group's partition belongs to another group.
    pub fn starts_group(&self, row: &Row<'_>) -> Result<bool> {
        let (Some(group), Some(terms)) = (&self.group, &self.projection.group_by) else {
            return Ok(false);
        };
        let computed = Allowance::for_values();
        let bindings = &Bindings::new(&[], self.now_ms).within(&computed);
        for (term, open) in terms.iter().zip(&group.key) {
            if term.evaluate_for(bindings, Subject { row: Some(row), totals: &[] })?.as_deref()
                != open.as_deref()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Turns the open group into a result row, and says whether there was one.
    pub fn close_group(&mut self, plan: &Select) -> Result<bool> {
        let Some(group) = self.group.take() else { return Ok(false) };
        let totals =
            self.projection.aggregates.iter().zip(group.totals).map(|(it, total)| it.finish(total));
        let totals = totals.collect::<Result<Vec<_>>>()?;
        let start = self.cells.len();
        self.write(plan, Subject { row: None, totals: &totals })?;
        self.sort_later(group.sort_key, start);
        Ok(true)
    }

    /// Whether a run can go to [`Self::push_stored`], and leave the reply below so many bytes.
    pub fn takes_stored(
        &self,
        plan: &Select,
        rows: &Rows,
        range: Range<usize>,
        bytes_max: usize,
    ) -> bool {
        let mut bytes = self.bytes;
        let is_stored = |term: &Term| {
            stored_column(plan, term, rows).is_some_and(|(data_type, column)| {
                bytes +=
                    column.value_bytes(range.clone()) + range.len() * (4 + word_bytes(data_type));
                bytes < bytes_max
            })
        };
        matches!(plan.shape, Shape::Rows)
            && plan.sort_width == 0
            && !self.projection.is_grouped()
            && self.projection.selectors.iter().all(is_stored)
    }

    /// Adds a run whose selectors are all stored columns, with nothing to evaluate.
    pub fn push_stored(&mut self, plan: &Select, rows: &Rows, range: Range<usize>) {
        let selectors = self.projection.selectors.iter();
        let columns: SmallVec<[_; 8]> =
            selectors.filter_map(|term| stored_column(plan, term, rows)).collect();
        self.cells.reserve(range.len() * columns.len() * (4 + 8));
        for nth in 0..range.len() {
            let row = if plan.reversed { range.end - 1 - nth } else { range.start + nth };
            for (data_type, column) in &columns {
                self.cells.put_bytes(from_cell(data_type, column.get(row)).as_deref());
            }
        }
        self.count += range.len();
        self.bytes = self.cells.len();
    }

    /// Adds a run of one partition's rows at once, column by column.
    pub fn push_packed(
        &mut self,
        plan: &Select,
        partition: &Row<'_>,
        rows: &Rows,
        range: Range<usize>,
    ) {
        self.packed.resize_with(plan.projection.columns.len(), Column::default);
        for (packed, at) in self.packed.iter_mut().zip(&plan.projection.columns) {
            let (def, before) = (&plan.table.columns[*at], packed.len());
            if matches!(def.role, Role::Partition | Role::Static) || def.multi_cell {
                for row in 0..range.len() {
                    let row = if plan.reversed { range.end - 1 - row } else { range.start + row };
                    let value = Row { at: Some((rows, row)), ..*partition }.value(*at);
                    packed.push(
                        value.as_deref().map_or(Cell::Absent, |it| to_cell(&def.data_type, it)),
                    );
                }
            } else {
                let source =
                    rows.column(if def.is_key() { Plane::Key } else { Plane::Value }, def.index);
                let extend =
                    if plan.reversed { Column::extend_reversed } else { Column::extend_from };
                extend(packed, source, range.clone());
            }
            self.bytes += packed.value_bytes(before..packed.len()) + 8 * range.len();
        }
        self.count += range.len();
    }

    /// The number of result rows, at most `limit` where they must be sorted, and their cells.
    pub fn finish(mut self, plan: &Select, limit: usize) -> Result<(usize, Vec<u8>)> {
        if self.projection.is_one_total() {
            let totals = vec![Total::default(); self.projection.aggregates.len()];
            self.group.get_or_insert(Group { key: Vec::new(), totals, sort_key: None });
            self.close_group(plan)?;
        } else if matches!(plan.shape, Shape::Packed) && self.count > 0 {
            let types = plan.projection.columns.iter().map(|at| &plan.table.columns[*at].data_type);
            self.cells.put_bytes(Some(&packed::encode(self.count, types.zip(&self.packed))));
            self.count = 1;
        } else if !self.unsorted.is_empty() {
            self.unsorted.sort_by(|a, b| {
                let order = a.0.compare(&plan.table.storage, &b.0);
                if plan.reversed { order.reverse() } else { order }
            });
            self.unsorted.truncate(limit);
            let cells = self.unsorted.iter().flat_map(|(_, range)| &self.cells[range.clone()]);
            return Ok((self.unsorted.len(), cells.copied().collect()));
        }
        Ok((self.count, self.cells))
    }
}
