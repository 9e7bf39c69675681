//! Collects a page of results.

use std::ops::Range;

use tidewell_protocol::wire::Put;
use tidewell_storage::{Cell, Column, Plane, Rows};

use super::plan::Shape;
use super::{Row, Select};
use crate::cells::to_cell;
use crate::packed;
use crate::schema::Role;

#[derive(Default)]
pub(super) struct Output {
    pub count: usize,
    /// About how large the reply is.
    pub bytes: usize,
    cells: Vec<u8>,
    packed: Vec<Column>,
}

impl Output {
    pub fn push(&mut self, plan: &Select, row: &Row<'_>) {
        match plan.shape {
            Shape::Rows => {
                plan.selected
                    .iter()
                    .for_each(|column| self.cells.put_bytes(row.value(*column).as_deref()));
                (self.count, self.bytes) = (self.count + 1, self.cells.len());
            }
            Shape::Packed => match row.at {
                Some((rows, at)) => self.push_packed(plan, row, rows, at..at + 1),
                None => self.push_packed(plan, row, &Rows::with_len(1), 0..1),
            },
            Shape::Count => self.count += 1,
        }
    }

    /// Adds a run of one partition's rows at once, column by column.
    pub fn push_packed(
        &mut self,
        plan: &Select,
        partition: &Row<'_>,
        rows: &Rows,
        range: Range<usize>,
    ) {
        self.packed.resize_with(plan.selected.len(), Column::default);
        for (packed, at) in self.packed.iter_mut().zip(&plan.selected) {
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

    /// The number of result rows, and their cells.
    pub fn finish(mut self, plan: &Select) -> (usize, Vec<u8>) {
        match plan.shape {
            Shape::Packed if self.count > 0 => {
                let types = plan.selected.iter().map(|at| &plan.table.columns[*at].data_type);
                self.cells.put_bytes(Some(&packed::encode(self.count, types.zip(&self.packed))));
            }
            Shape::Count => self.cells.put_bytes(Some(&(self.count as i64).to_be_bytes())),
            _ => return (self.count, self.cells),
        }
        (1, self.cells)
    }
}
