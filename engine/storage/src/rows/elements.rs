//! A collection that is not frozen, as one cell.
//!
//! Each element has its own timestamp and expiry, as in Cassandra, but all lie in one byte string,
//! sorted by key. Merging two such cells is one pass over both, with no allocation per element.

use std::cmp::Ordering;

use super::{Cell, Life};
use crate::bytes::{Input, Put};
use crate::table::KeyOrder;

const HAS_KEY: u8 = 1;
const HAS_VALUE: u8 = 2;
const HAS_EXPIRY: u8 = 4;

/// An element, its deletion, or the deletion of the whole collection.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Element<'a> {
    /// `None` deletes every element with a timestamp up to this one's, and comes first.
    pub key: Option<&'a [u8]>,
    /// `None` for a deletion.
    pub value: Option<&'a [u8]>,
    /// The write's timestamp.
    pub stamp: i64,
    /// The millisecond from which it is dead.
    pub expiry: Option<i64>,
}

#[derive(Clone)]
struct Elements<'a> {
    input: Input<'a>,
    stamp: i64,
}

impl<'a> Iterator for Elements<'a> {
    type Item = Element<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Element<'a>> {
        let input = &mut self.input;
        let flags = input.byte().ok()?;
        let key = if flags & HAS_KEY != 0 { Some(input.bytes().ok()?) } else { None };
        let value = if flags & HAS_VALUE != 0 { Some(input.bytes().ok()?) } else { None };
        self.stamp = self.stamp.wrapping_add(input.signed().ok()?);
        let expiry = if flags & HAS_EXPIRY != 0 { Some(input.signed().ok()?) } else { None };
        Some(Element { key, value, stamp: self.stamp, expiry })
    }
}

impl<'a> Element<'a> {
    /// The elements of a cell, in order.
    pub fn all(cell: &'a [u8]) -> impl Iterator<Item = Self> + Clone {
        Elements { input: Input(cell), stamp: 0 }
    }

    /// Makes `out` the cell of these elements, which are sorted and distinct.
    pub fn write_all(elements: impl IntoIterator<Item = Self>, out: &mut Vec<u8>) {
        out.clear();
        let mut stamp = 0i64;
        for it in elements {
            let flag = |flag, is_set| if is_set { flag } else { 0 };
            out.push(
                flag(HAS_KEY, it.key.is_some())
                    | flag(HAS_VALUE, it.value.is_some())
                    | flag(HAS_EXPIRY, it.expiry.is_some()),
            );
            it.key.inspect(|key| out.put_bytes(key));
            it.value.inspect(|value| out.put_bytes(value));
            out.put_signed(it.stamp.wrapping_sub(std::mem::replace(&mut stamp, it.stamp)));
            it.expiry.into_iter().for_each(|expiry| out.put_signed(expiry));
        }
    }

    /// Makes `out` the cell that two cells amount to.
    pub fn merge(order: &KeyOrder, left: &'a [u8], right: &'a [u8], out: &mut Vec<u8>) {
        let (mut left, mut right) = (Self::all(left).peekable(), Self::all(right).peekable());
        let winners = std::iter::from_fn(|| {
            let side = match (left.peek().map(|it| it.key), right.peek().map(|it| it.key)) {
                (Some(Some(a)), Some(Some(b))) => order.compare(Cell::Bytes(a), Cell::Bytes(b)),
                (Some(a), Some(b)) => a.is_some().cmp(&b.is_some()),
                (Some(_), None) => Ordering::Less,
                (None, _) => Ordering::Greater,
            };
            let candidates = [left.next_if(|_| side.is_le()), right.next_if(|_| side.is_ge())];
            candidates.into_iter().flatten().max_by_key(|it| (it.life(), it.value))
        });
        let mut cleared = None;
        let survivors = winners.filter(|it| {
            if it.key.is_none() {
                cleared = Some(it.stamp);
            }
            it.key.is_none() || Some(it.stamp) > cleared
        });
        Self::write_all(survivors, out);
    }

    pub(crate) fn life(&self) -> Life {
        Life { stamp: Some(self.stamp), is_null: self.value.is_none(), expiry: self.expiry }
    }
}
