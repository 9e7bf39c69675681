//! One column of a block: which rows have what, then its words, then its byte strings.
#![deny(clippy::indexing_slicing)]

use super::{Effort, decimal, integers, strings};
use crate::bytes::Input;
use crate::error::{Decoded, Malformed};
use crate::rows::{Cell, Column};
use crate::table::Kind;

const UNIFORM: u8 = 0;
const WORDS: u8 = 1;
const MIXED: u8 = 2;

const ABSENT: i64 = 0;
const NULL: i64 = 1;
const WORD: i64 = 2;
const BYTES: i64 = 3;

pub(super) fn encode(column: &Column, kind: Kind, effort: Effort, out: &mut Vec<u8>) {
    let cells = column.cells(0..column.len());
    let first = cells.clone().next().unwrap_or(Cell::Absent);
    if column.sample(0..column.len()).all(|cell| cell == first) {
        out.push(UNIFORM);
        return first.encode(out);
    }
    if let Some(words) = column.as_words() {
        out.push(WORDS);
        return decimal::encode(words, kind, effort, out);
    }
    let state = |cell| match cell {
        Cell::Absent => ABSENT,
        Cell::Null => NULL,
        Cell::Word(_) => WORD,
        Cell::Bytes(_) => BYTES,
    };
    out.push(MIXED);
    integers::encode(&cells.clone().map(state).collect::<Vec<_>>(), effort, out);
    let words: Vec<_> = cells.clone().filter_map(Cell::word).collect();
    if !words.is_empty() {
        decimal::encode(&words, kind, effort, out);
    }
    let strings: Vec<_> = cells.filter_map(Cell::bytes).collect();
    if !strings.is_empty() {
        strings::encode(&strings, effort, out);
    }
}

/// Where the values are not `needed`, each comes back as a zero word.
pub(super) fn decode(input: &mut Input<'_>, len: usize, needed: bool) -> Decoded<Column> {
    match input.byte()? {
        UNIFORM => Ok(Column::uniform(Cell::decode(input)?, len)),
        WORDS if needed => decimal::decode(input, len).map(Column::from_words),
        WORDS => Ok(Column::uniform(Cell::Word(0), len)),
        MIXED => decode_mixed(input, len, needed),
        _ => Err(Malformed("a column has an unknown shape")),
    }
}

fn decode_mixed(input: &mut Input<'_>, len: usize, needed: bool) -> Decoded<Column> {
    let states = integers::decode(input, len)?;
    let count = |wanted| states.iter().filter(|state| needed && **state == wanted).count();
    let words = match count(WORD) {
        0 => Vec::new(),
        count => decimal::decode(input, count)?,
    };
    let strings = match count(BYTES) {
        0 => strings::Strings::default(),
        count => strings::decode(input, count)?,
    };
    let (mut words, mut strings) = (words.into_iter(), strings.iter());
    let cells = states.iter().map(|state| match *state {
        ABSENT => Some(Cell::Absent),
        NULL => Some(Cell::Null),
        WORD | BYTES if !needed => Some(Cell::Word(0)),
        WORD => words.next().map(Cell::Word),
        BYTES => strings.next().map(Cell::Bytes),
        _ => None,
    });
    cells.collect::<Option<_>>().ok_or(Malformed("a column's cells do not add up"))
}
