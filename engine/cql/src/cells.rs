//! Between serialized CQL values and storage's cells. A value of up to 8 bytes is stored as a word,
//! so that codecs see numbers, and an enum's label as its code.

use std::ops::Deref;
use std::sync::Arc;

use tidewell_protocol::DataType;
use tidewell_protocol::value::integer;
use tidewell_storage::{Cell, KeyOrder, Kind};

/// A serialized value, which is made without an allocation where it can be.
#[derive(Debug, Clone)]
pub(crate) enum Bytes<'a> {
    Borrowed(&'a [u8]),
    /// A big-endian word, and how many of its last bytes count.
    Word([u8; 8], u8),
    Owned(Vec<u8>),
}

impl Bytes<'_> {
    pub fn word(word: u64, width: usize) -> Self {
        Self::Word(word.to_be_bytes(), width as u8)
    }
}

impl Deref for Bytes<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::Word(bytes, width) => &bytes[8 - usize::from(*width)..],
            Self::Owned(bytes) => bytes,
        }
    }
}

impl AsRef<[u8]> for Bytes<'_> {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

/// The word for a value's bits, given with zeros above its `width` bytes.
#[inline]
pub(crate) fn to_word(data_type: &DataType, bits: u64, width: usize) -> u64 {
    let spare = 64 - 8 * width;
    match data_type {
        DataType::Float | DataType::Date => bits,
        DataType::Boolean => (bits != 0).into(),
        _ => ((bits << spare) as i64 >> spare) as u64,
    }
}

/// The cell for a valid value.
#[inline]
pub(crate) fn to_cell<'a>(data_type: &DataType, bytes: &'a [u8]) -> Cell<'a> {
    if let DataType::Enum(it) = data_type {
        let code = it.labels.iter().position(|label| label.as_bytes() == bytes);
        return code.map_or(Cell::Bytes(bytes), |code| Cell::Word(code as u64));
    }
    match data_type.width() {
        Some(width @ ..=8) if bytes.len() == width => {
            let bits = integer(bytes) as u64 & u64::MAX >> (64 - 8 * width);
            Cell::Word(to_word(data_type, bits, width))
        }
        _ => Cell::Bytes(bytes),
    }
}

#[inline]
pub(crate) fn from_cell<'a>(data_type: &'a DataType, cell: Cell<'a>) -> Option<Bytes<'a>> {
    match (cell, data_type) {
        (Cell::Absent | Cell::Null, _) => None,
        (Cell::Bytes(bytes), _) => Some(Bytes::Borrowed(bytes)),
        (Cell::Word(code), DataType::Enum(it)) => {
            it.labels.get(code as usize).map(|label| Bytes::Borrowed(label.as_bytes()))
        }
        (Cell::Word(word), _) => Some(Bytes::word(word, data_type.width().unwrap_or(8).min(8))),
    }
}

pub(crate) fn kind(data_type: &DataType) -> Kind {
    match data_type {
        DataType::Double => Kind::Double,
        DataType::Float => Kind::Float,
        _ if data_type.width().is_some_and(|width| width <= 8) => Kind::Integer,
        _ => Kind::Bytes,
    }
}

pub(crate) fn key_order(data_type: &DataType, descending: bool) -> KeyOrder {
    let sorts_as_bytes =
        matches!(data_type, DataType::Text | DataType::Ascii | DataType::Blob | DataType::Inet);
    if sorts_as_bytes || kind(data_type) == Kind::Integer {
        return KeyOrder { descending, collation: None };
    }
    collated(data_type, descending)
}

/// The order of a type's values, whether they are stored as words or as bytes.
pub(crate) fn collated(data_type: &DataType, descending: bool) -> KeyOrder {
    let data_type = data_type.clone();
    let collation = move |left: Cell<'_>, right: Cell<'_>| {
        let [left, right] = [from_cell(&data_type, left), from_cell(&data_type, right)];
        data_type.compare(left.as_deref().unwrap_or_default(), right.as_deref().unwrap_or_default())
    };
    KeyOrder { descending, collation: Some(Arc::new(collation)) }
}
