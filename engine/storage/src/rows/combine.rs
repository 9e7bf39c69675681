//! Merges rows from several writes or sources into one sorted row for each key.

use std::ops::Range;

use super::{Cell, Column, Element, Life, Plane, Rows};
use crate::table::{KeyOrder, Table, WriteOrder};

type Version<'a> = (&'a Rows, usize);

/// Merges parts that are given oldest first. They need not be sorted: within a part, a later row
/// counts as a later write.
pub(crate) fn combine(table: &Table, parts: &[(&Rows, Range<usize>)]) -> Rows {
    let mut versions: Vec<Version<'_>> =
        parts.iter().flat_map(|(rows, range)| range.clone().map(move |row| (*rows, row))).collect();
    let compare = |a: &Version<'_>, b: &Version<'_>| table.compare(a.0.key(a.1), b.0.key(b.1));
    // The sort is stable, which keeps the versions of a row oldest first, and it merges sorted
    // runs in linear time.
    versions.sort_by(compare);
    let keys: Vec<&[Version<'_>]> = versions.chunk_by(|a, b| compare(a, b).is_eq()).collect();

    let width = |plane| parts.iter().map(|(rows, _)| rows.plane(plane).len()).max().unwrap_or(0);
    let mut merged = Rows::with_len(keys.len());
    let mut winners: Vec<Version<'_>> = keys.iter().map(|versions| versions[0]).collect();
    for index in 0..width(Plane::Key) {
        merged.set_column(Plane::Key, index, gather(parts, &winners, Plane::Key, index));
    }
    for index in 0..width(Plane::Value) {
        if let Some(order) = table.element_orders.get(&index) {
            merged.set_column(Plane::Value, index, merge_elements(order, &keys, index));
            continue;
        }
        if keys.len() < versions.len() {
            for (winner, versions) in winners.iter_mut().zip(&keys) {
                *winner = choose(table.write_order, versions, index);
            }
        }
        for plane in Plane::CELL {
            merged.set_column(plane, index, gather(parts, &winners, plane, index));
        }
    }
    merged
}

fn gather(
    parts: &[(&Rows, Range<usize>)],
    winners: &[Version<'_>],
    plane: Plane,
    index: usize,
) -> Column {
    let mut uniforms = parts.iter().map(|(rows, _)| rows.column(plane, index).as_uniform());
    match uniforms.next().flatten() {
        Some(cell) if uniforms.all(|other| other == Some(cell)) => {
            Column::uniform(cell, winners.len())
        }
        _ => winners.iter().map(|(rows, row)| rows.get(plane, index, *row)).collect(),
    }
}

/// The version of a row whose cell wins.
fn choose<'a>(order: WriteOrder, versions: &[Version<'a>], index: usize) -> Version<'a> {
    let mut written = (versions.iter().copied())
        .filter(|(rows, row)| rows.get(Plane::Value, index, *row) != Cell::Absent);
    let winner = match order {
        WriteOrder::Log => written.next_back(),
        WriteOrder::Timestamp => written.max_by_key(|version| rank(*version, index)),
    };
    winner.unwrap_or(versions[0])
}

/// Between two writes whose [`Life`] is the same, the greater bytes win.
fn rank((rows, row): Version<'_>, index: usize) -> impl Ord {
    let value = rows.get(Plane::Value, index, row);
    (Life::of(rows, index, row), value.word(), value.bytes())
}

fn merge_elements(order: &KeyOrder, keys: &[&[Version<'_>]], index: usize) -> Column {
    let (mut column, mut merged, mut next) = (Column::default(), Vec::new(), Vec::new());
    for versions in keys {
        let mut cells =
            versions.iter().filter_map(|(rows, row)| rows.get(Plane::Value, index, *row).bytes());
        cells.next().unwrap_or_default().clone_into(&mut merged);
        for cell in cells {
            Element::merge(order, &merged, cell, &mut next);
            std::mem::swap(&mut merged, &mut next);
        }
        column.push(if merged.is_empty() { Cell::Absent } else { Cell::Bytes(&merged) });
    }
    column
}
