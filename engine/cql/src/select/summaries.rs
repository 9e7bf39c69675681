//! SUMMARIZE: the figures of a column for each interval of time, from block summaries where they
//! serve and from a scan of the column elsewhere.
//!
//! A page may end within an interval, and the next then begins with the rest of it. So nothing but
//! a key is carried from page to page.

use std::cell::RefCell;
use std::ops::{ControlFlow, Range};

use tidewell_protocol::wire::Put;
use tidewell_protocol::{DataType, Result, invalid, require};
use tidewell_storage::{
    Cell, Column, Edge, Figures, Plane, Reader, Rows, Selection, Shortcut, Summary,
};

use super::output::Output;
use super::turn::Turn;
use super::{Row, Select};
use crate::packed;
use crate::restriction::{BoundFilter, Restrictions};
use crate::schema::{Role, TableDef};
use crate::syntax::ast;
use crate::term::{Bindings, Scope, Term};

const FIGURE_COUNT: usize = 12;
const INTERVALS_MAX: usize = 1 << 16;
const PAGE_BYTES: usize = 8 << 20;

/// The planned clause.
pub(super) struct Summarize {
    pub column: usize,
    width: Term,
    origin: Term,
}

impl Summarize {
    pub fn plan(
        scope: &mut Scope<'_>,
        table: &TableDef,
        statement: &ast::Select,
        restrictions: &Restrictions,
    ) -> Result<Option<Self>> {
        let Some(clause) = &statement.summarize else { return Ok(None) };
        let column = table.position(&clause.column)?;
        let def = &table.columns[column];
        require!(statement.packed, "SUMMARIZE needs SELECT PACKED");
        require!(
            def.role == Role::Regular && def.data_type == DataType::Double,
            "SUMMARIZE takes a regular column of type double, and {} is none",
            def.name
        );
        require!(
            table.storage.windowing.is_some() && table.statics.is_none(),
            "SUMMARIZE needs a table with time windows and without static columns"
        );
        require!(
            !restrictions.partition.is_empty()
                && !restrictions.partition.iter().any(|it| it.is_list),
            "SUMMARIZE needs = on the whole partition key"
        );
        require!(
            statement.order_by.is_empty()
                && statement.limit.is_none()
                && statement.per_partition_limit.is_none(),
            "SUMMARIZE cannot go with ORDER BY or a limit"
        );
        let width = scope.term(&clause.width, &DataType::Bigint, "[every]")?;
        let origin = scope.term(&clause.origin, &DataType::Bigint, "[origin]")?;
        Ok(Some(Self { column, width, origin }))
    }
}

struct Interval {
    end_ms: i128,
    rows: usize,
    figures: Option<Figures>,
    last_row: Rows,
}

/// What a read gives each run of rows and each block.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub plan: &'a Select,
    pub filters: &'a [BoundFilter],
    pub partition: &'a Row<'a>,
}

impl Source<'_> {
    fn accepts(&self, rows: &Rows, row: usize) -> bool {
        let row = Row { at: Some((rows, row)), ..*self.partition };
        self.filters.iter().all(|filter| filter.accepts(&row))
    }

    /// Where the rows end that the filters cannot tell from the first.
    fn end_of_alike(&self, rows: &Rows, mut range: Range<usize>) -> usize {
        for def in self.filters.iter().map(|filter| &self.plan.table.columns[filter.column]) {
            let plane = if def.is_key() { Plane::Key } else { Plane::Value };
            let column = rows.column(plane, def.index);
            if def.role != Role::Partition && column.as_uniform().is_none() {
                let first = column.get(range.start);
                range.end =
                    range.clone().find(|row| column.get(*row) != first).unwrap_or(range.end);
            }
        }
        range.end
    }

    /// Whether the summary has all that the filters and the selected columns need.
    fn can_use(&self, summary: &Summary, cell: usize) -> bool {
        let Select { table, projection, .. } = self.plan;
        let mut filtered = self.filters.iter().map(|filter| &table.columns[filter.column]);
        let mut selected = projection.columns.iter().map(|at| &table.columns[*at]);
        filtered.all(|it| it.role == Role::Regular && summary.is_shared(it.index))
            && selected.all(|it| it.is_key() || it.index == cell || summary.is_shared(it.index))
    }
}

/// A page of intervals.
pub(super) struct Summaries {
    cell: usize,
    width_ms: i128,
    origin_ms: i128,
    intervals_max: usize,
    open: Option<Interval>,
    /// The first and the last row of each interval.
    ends: Output,
    figures: [Column; FIGURE_COUNT],
}

fn whole_number(term: &Term, bindings: &Bindings<'_>, name: &str) -> Result<i128> {
    let bytes = <[u8; 8]>::try_from(&*term.required(bindings, name)?);
    Ok(i64::from_be_bytes(bytes.map_err(|_| invalid!("{name} cannot be empty"))?).into())
}

impl Summaries {
    pub fn new(
        plan: &Select,
        clause: &Summarize,
        bindings: &Bindings<'_>,
        page_size: Option<usize>,
    ) -> Result<Self> {
        let width_ms = whole_number(&clause.width, bindings, "EVERY")?;
        require!(width_ms > 0, "EVERY must be greater than zero");
        Ok(Self {
            cell: plan.table.columns[clause.column].index,
            width_ms,
            origin_ms: whole_number(&clause.origin, bindings, "ORIGIN")?,
            intervals_max: page_size.unwrap_or(usize::MAX).min(INTERVALS_MAX),
            open: None,
            ends: Output::new(plan, bindings)?,
            figures: Default::default(),
        })
    }

    pub fn bytes(&self) -> usize {
        self.ends.bytes + 8 * FIGURE_COUNT * self.figures[0].len()
    }

    pub fn is_full(&self) -> bool {
        self.figures[0].len() >= self.intervals_max || self.bytes() >= PAGE_BYTES
    }

    /// Takes a slice until the page is full or the turn is over, and notes in `edge` how far it got.
    pub fn read(
        &mut self,
        reader: &mut Reader<'_>,
        source: Source<'_>,
        selection: Selection,
        edge: &mut Option<Edge>,
        turn: &mut Turn,
    ) -> tidewell_storage::Result<ControlFlow<()>> {
        let cell = self.cell;
        let state = RefCell::new((self, edge, turn));
        let passed = |rows: &Rows, end: usize, count: usize| {
            let (summaries, edge, turn) = &mut *state.borrow_mut();
            **edge = Some(Edge::new(rows.key(end - 1), true));
            turn.count_summarized(count);
            let is_over = summaries.is_full() || turn.is_over();
            if is_over { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let offer = &mut |summary: &Summary| {
            let is_taken = state.borrow_mut().0.take_block(source, summary);
            is_taken.then(|| passed(&summary.ends, summary.ends.len(), 0))
        };
        let mut sink = |rows: &Rows, range: Range<usize>| {
            let end = state.borrow_mut().0.take_rows(source, rows, range.clone());
            passed(rows, end, end - range.start)
        };
        let selection = Selection { rows_hint: usize::MAX, ..selection };
        let (table, shortcut) = (&source.plan.table.storage, Some(Shortcut { cell, offer }));
        reader.rows_or_summaries(table, source.partition.key, &selection, shortcut, &mut sink)
    }

    fn end_of_interval(&self, time_ms: i64) -> i128 {
        let time_ms = i128::from(time_ms);
        match &self.open {
            Some(open) if time_ms < open.end_ms => open.end_ms,
            _ => time_ms - (time_ms - self.origin_ms).rem_euclid(self.width_ms) + self.width_ms,
        }
    }

    /// Takes some of a run of rows, at least one, and gives the first that it has not taken.
    fn take_rows(&mut self, source: Source<'_>, rows: &Rows, range: Range<usize>) -> usize {
        let (mut start, mut alike_end) = (range.start, range.start);
        while start < range.end && (start == range.start || !self.is_full()) {
            if start == alike_end {
                alike_end = source.end_of_alike(rows, start..range.end);
                if !source.accepts(rows, start) {
                    start = alike_end;
                    continue;
                }
            }
            let end_ms = self.end_of_interval(rows.time_ms(start));
            let end =
                Rows::bisect(start + 1..alike_end, |row| i128::from(rows.time_ms(row)) < end_ms);
            let figures = Figures::of_rows(rows, self.cell, start..end);
            self.add(source, rows, [start, end - 1], end - start, figures);
            start = end;
        }
        start
    }

    /// Takes a whole block by its summary, or says that it must be decoded.
    fn take_block(&mut self, source: Source<'_>, summary: &Summary) -> bool {
        if !source.can_use(summary, self.cell) {
            return false;
        }
        if !source.accepts(&summary.ends, 0) {
            return true;
        }
        let is_whole = |it: &Figures| i128::from(it.last.0) < self.end_of_interval(it.first.0);
        if !summary.pieces.iter().all(|piece| is_whole(&piece.figures)) {
            return false;
        }
        for (at, piece) in summary.pieces.iter().enumerate() {
            self.add(source, &summary.ends, [2 * at, 2 * at + 1], piece.rows, Some(piece.figures));
        }
        true
    }

    /// Adds `count` rows of one interval, of which `rows` holds at least the first and the last.
    fn add(
        &mut self,
        source: Source<'_>,
        rows: &Rows,
        [first, last]: [usize; 2],
        count: usize,
        figures: Option<Figures>,
    ) {
        let end_ms = self.end_of_interval(rows.time_ms(first));
        if let Some(open) = self.open.as_mut().filter(|open| open.end_ms == end_ms) {
            open.rows += count;
            open.figures = open.figures.into_iter().chain(figures).reduce(Figures::then);
            open.last_row.truncate(0);
            open.last_row.extend_from(rows, last..last + 1);
            return;
        }
        self.close(source.plan, source.partition);
        self.ends.push_packed(source.plan, source.partition, rows, first..first + 1);
        let last_row = rows.copy(last..last + 1);
        self.open = Some(Interval { end_ms, rows: count, figures, last_row });
    }

    fn close(&mut self, plan: &Select, partition: &Row<'_>) {
        let Some(Interval { rows, figures, last_row, .. }) = self.open.take() else { return };
        self.ends.push_packed(plan, partition, &last_row, 0..1);
        let mut numbers = [0.0; FIGURE_COUNT];
        numbers[0] = rows as f64;
        if let Some(it) = figures {
            numbers[1..8].copy_from_slice(&[
                it.count as f64,
                it.min,
                it.max,
                it.sum,
                it.squares,
                it.area,
                it.increase,
            ]);
            numbers[8..].copy_from_slice(&[
                it.first.0 as f64,
                it.first.1,
                it.last.0 as f64,
                it.last.1,
            ]);
        }
        for (column, number) in self.figures.iter_mut().zip(numbers) {
            column.push(Cell::Word(number.to_bits()));
        }
    }

    /// The number of result rows, and their cells.
    pub fn finish(mut self, plan: &Select, partition: &Row<'_>) -> Result<(usize, Vec<u8>)> {
        self.close(plan, partition);
        let (count, mut cells) = self.ends.finish(plan, usize::MAX)?;
        if count > 0 {
            let columns = self.figures.iter().map(|column| (&DataType::Double, column));
            cells.put_bytes(Some(&packed::encode(self.figures[0].len(), columns)));
        }
        Ok((count, cells))
    }
}
