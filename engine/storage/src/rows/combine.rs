//! Merges rows from several writes or sources into one sorted row for each key.

use std::cmp::Ordering;
use std::ops::Range;

use super::{Cell, Column, Plane, Rows};
use crate::table::{Table, WriteOrder};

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
        WriteOrder::Timestamp => written.max_by(|a, b| precedence(*a, *b, index)),
    };
    winner.unwrap_or(versions[0])
}

/// Cassandra's rule: the later timestamp, then a deletion, then a cell that expires, then the later
/// expiry, then the greater bytes.
fn precedence(left: Version<'_>, right: Version<'_>, index: usize) -> Ordering {
    fn rank((rows, row): Version<'_>, index: usize) -> impl Ord {
        let value = rows.get(Plane::Value, index, row);
        (
            rows.get(Plane::Stamp, index, row).signed(),
            value == Cell::Null,
            rows.get(Plane::Expiry, index, row).signed(),
            value.word(),
            value.bytes(),
        )
    }
    rank(left, index).cmp(&rank(right, index))
}
