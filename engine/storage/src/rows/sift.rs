//! Copies rows cell by cell, leaving out what tombstones or time have killed.

use std::ops::Range;

use super::{Cell, Plane, Rows};

/// What becomes of a cell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Keep,
    /// The value goes, but the cell stays to hide older ones.
    Nullify,
    Remove,
}

/// Asks `judge(cell number, row)` about each cell that is not absent. Rows with no cell left go.
pub(crate) fn sift(
    rows: &Rows,
    range: Range<usize>,
    mut judge: impl FnMut(usize, usize) -> Verdict,
) -> Rows {
    let mut kept = Rows::default();
    for row in range {
        let mut any = false;
        for (index, column) in rows.plane(Plane::Value).iter().enumerate() {
            let value = match column.get(row) {
                Cell::Absent => continue,
                value => match judge(index, row) {
                    Verdict::Keep => value,
                    Verdict::Nullify => Cell::Null,
                    Verdict::Remove => continue,
                },
            };
            any = true;
            kept.put(Plane::Value, index, value);
            for plane in [Plane::Stamp, Plane::Expiry] {
                kept.put(plane, index, rows.get(plane, index, row));
            }
        }
        if any {
            rows.key(row).enumerate().for_each(|(index, cell)| kept.put(Plane::Key, index, cell));
            kept.end_row();
        }
    }
    kept
}
