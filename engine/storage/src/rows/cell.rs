//! One value, borrowed or owned, and its plain encoding.

use smallvec::SmallVec;

use crate::bytes::{Input, Put};
use crate::error::{Decoded, Malformed};

/// What a row holds in one column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cell<'a> {
    /// Nothing was written, so older writes show through.
    Absent,
    /// The cell was deleted, which hides older writes.
    Null,
    /// A value of up to 8 bytes: a sign-extended integer, or a float's bits.
    Word(u64),
    /// Any other value, in its serialized form.
    Bytes(&'a [u8]),
}

impl<'a> Cell<'a> {
    /// A signed integer.
    pub fn integer(value: i64) -> Self {
        Self::Word(value as u64)
    }

    /// The word, if it is one.
    pub fn word(self) -> Option<u64> {
        if let Self::Word(word) = self { Some(word) } else { None }
    }

    /// The word as a signed integer.
    pub fn signed(self) -> Option<i64> {
        self.word().map(|word| word as i64)
    }

    /// The bytes, if it has any.
    pub fn bytes(self) -> Option<&'a [u8]> {
        if let Self::Bytes(bytes) = self { Some(bytes) } else { None }
    }

    /// Whether there is a value.
    pub fn is_value(self) -> bool {
        matches!(self, Self::Word(_) | Self::Bytes(_))
    }

    #[inline]
    pub(crate) fn encode(self, out: &mut Vec<u8>) {
        match self {
            Self::Absent => out.push(0),
            Self::Null => out.push(1),
            Self::Word(word) => {
                out.push(2);
                out.put_signed(word as i64);
            }
            Self::Bytes(bytes) => {
                out.put_count(3 + bytes.len());
                out.extend_from_slice(bytes);
            }
        }
    }

    pub(crate) fn decode(input: &mut Input<'a>) -> Decoded<Self> {
        match input.varint()? {
            0 => Ok(Self::Absent),
            1 => Ok(Self::Null),
            2 => input.signed().map(Self::integer),
            tag => {
                let length = usize::try_from(tag - 3).or(Err(Malformed("a value is too long")))?;
                input.take(length).map(Self::Bytes)
            }
        }
    }
}

/// A [`Cell`] that owns its bytes; short ones need no allocation.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum OwnedCell {
    /// See [`Cell::Absent`].
    Absent,
    /// See [`Cell::Null`].
    Null,
    /// See [`Cell::Word`].
    Word(u64),
    /// See [`Cell::Bytes`].
    Bytes(SmallVec<[u8; 16]>),
}

impl OwnedCell {
    /// Borrows it.
    #[inline]
    pub fn cell(&self) -> Cell<'_> {
        match self {
            Self::Absent => Cell::Absent,
            Self::Null => Cell::Null,
            Self::Word(word) => Cell::Word(*word),
            Self::Bytes(bytes) => Cell::Bytes(bytes),
        }
    }
}

impl From<Cell<'_>> for OwnedCell {
    fn from(cell: Cell<'_>) -> Self {
        match cell {
            Cell::Absent => Self::Absent,
            Cell::Null => Self::Null,
            Cell::Word(word) => Self::Word(word),
            Cell::Bytes(bytes) => Self::Bytes(SmallVec::from_slice(bytes)),
        }
    }
}
