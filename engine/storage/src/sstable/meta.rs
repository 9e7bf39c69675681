//! What the manifest says about a file: enough to plan reads and compactions without opening it.

use crate::bytes::{Input, Put};
use crate::error::{Decoded, Malformed};
use crate::key::Group;
use crate::rows::{Cell, Element, Plane, Rows};
use crate::table::{Table, TableId};
use crate::tombstone::Tombstone;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Content {
    Rows,
    Tombstones,
}

/// The least and greatest of some numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Span {
    pub min: i64,
    pub max: i64,
}

impl Span {
    const EMPTY: Self = Self { min: i64::MAX, max: i64::MIN };

    fn include(&mut self, value: i64) {
        (self.min, self.max) = (self.min.min(value), self.max.max(value));
    }

    pub fn overlaps(self, (min, max): (i64, i64)) -> bool {
        self.min <= max && min <= self.max
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Meta {
    pub id: u64,
    pub group: Group,
    pub content: Content,
    /// Of two files with the same row, the one with the greater generation has the later write.
    pub generation: u64,
    /// The tombstones of all generations before this one have been applied; zero after a flush.
    pub cleaned: u64,
    /// Clustering times; all of time in a table without windows. Earlier rows have expired.
    pub times_ms: Span,
    /// The earliest time that was written to it.
    pub first_ms: i64,
    pub stamps: Span,
    /// When its cells die, where the greatest number stands for never.
    pub expiries_ms: Span,
    pub bytes: u64,
    /// The length of the root page, which ends the file.
    pub root_bytes: usize,
    /// The checksum of its parts' checksums, which tells it from another file with the same id.
    pub fingerprint: u32,
}

impl Meta {
    pub fn new(id: u64, group: Group, content: Content, generation: u64, cleaned: u64) -> Self {
        let (times_ms, stamps, expiries_ms) = (Span::EMPTY, Span::EMPTY, Span::EMPTY);
        let (bytes, root_bytes) = (0, 0);
        Self {
            id,
            group,
            content,
            generation,
            cleaned,
            times_ms,
            first_ms: i64::MAX,
            stamps,
            expiries_ms,
            bytes,
            root_bytes,
            fingerprint: 0,
        }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.times_ms.overlaps((other.times_ms.min, other.times_ms.max))
    }

    /// About how many of its bytes hold rows before a time, if rows are spread evenly.
    pub fn bytes_before(&self, time_ms: i64) -> u64 {
        let since_first = |ms: i64| (i128::from(ms) - i128::from(self.first_ms)).max(0);
        let span = since_first(self.times_ms.max) + 1;
        (i128::from(self.bytes) * since_first(time_ms).min(span) / span) as u64
    }

    pub(super) fn include_rows(&mut self, table: &Table, rows: &Rows) {
        let all = 0..rows.len();
        let windowed = table.windowing.is_some();
        self.times_ms.include(if windowed { rows.time_ms(0) } else { i64::MIN });
        self.times_ms.include(if windowed { rows.time_ms(rows.len() - 1) } else { i64::MAX });
        let numbers = |plane| {
            rows.plane(plane).iter().flat_map(|it| it.sample(all.clone())).filter_map(Cell::signed)
        };
        numbers(Plane::Stamp).for_each(|stamp| self.stamps.include(stamp));
        numbers(Plane::Expiry).for_each(|expiry| self.expiries_ms.include(expiry));
        let lasts_for_ever = |index, row| {
            rows.get(Plane::Value, index, row) != Cell::Absent
                && rows.get(Plane::Expiry, index, row) == Cell::Absent
        };
        let collections =
            table.element_orders.keys().map(|index| rows.column(Plane::Value, *index));
        for element in collections
            .flat_map(|it| it.sample(all.clone()))
            .filter_map(Cell::bytes)
            .flat_map(Element::all)
        {
            self.stamps.include(element.stamp);
            self.expiries_ms.include(element.expiry.unwrap_or(i64::MAX));
        }
        let mut cells =
            (0..rows.plane(Plane::Value).len()).filter(|it| !table.element_orders.contains_key(it));
        if cells.any(|index| all.clone().any(|row| lasts_for_ever(index, row))) {
            self.expiries_ms.include(i64::MAX);
        }
    }

    pub(super) fn include_tombstone(&mut self, table: &Table, tombstone: &Tombstone) {
        let (start, end) = tombstone.slice.times_ms(table);
        self.times_ms.include(start);
        self.times_ms.include(end);
        self.stamps.include(tombstone.stamp);
        self.expiries_ms.include(tombstone.deleted_at_ms);
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        out.put_varint(self.id);
        out.put_varint(self.group.table.into());
        out.extend([self.group.range, self.content as u8]);
        out.put_varint(self.generation);
        out.put_varint(self.cleaned);
        for span in [self.times_ms, self.stamps, self.expiries_ms] {
            out.put_signed(span.min);
            out.put_signed(span.max);
        }
        out.put_signed(self.first_ms);
        out.put_varint(self.bytes);
        out.put_count(self.root_bytes);
        out.extend(self.fingerprint.to_le_bytes());
    }

    pub fn decode(input: &mut Input<'_>) -> Decoded<Self> {
        let span = |input: &mut Input<'_>| Ok(Span { min: input.signed()?, max: input.signed()? });
        Ok(Self {
            id: input.varint()?,
            group: Group {
                table: input.count(TableId::MAX as usize)? as TableId,
                range: input.byte()?,
            },
            content: match input.byte()? {
                0 => Content::Rows,
                1 => Content::Tombstones,
                _ => return Err(Malformed("a file has unknown content")),
            },
            generation: input.varint()?,
            cleaned: input.varint()?,
            times_ms: span(input)?,
            stamps: span(input)?,
            expiries_ms: span(input)?,
            first_ms: input.signed()?,
            bytes: input.varint()?,
            root_bytes: input.count(u32::MAX as usize)?,
            fingerprint: input.u32()?,
        })
    }
}
