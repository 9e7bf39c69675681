//! Expressions with their types settled, ready to be evaluated many times.

mod literal;
mod resolve;
mod time_text;

pub(crate) use literal::parse_hex;
pub(crate) use resolve::Scope;
use tidewell_protocol::value;
use tidewell_protocol::wire::{Bound, Put};
use tidewell_protocol::{DataType, Result, invalid, require};
pub(crate) use time_text::is_duration;

use crate::cells::Bytes;

/// What a statement is run with.
#[derive(Clone, Copy)]
pub struct Bindings<'a> {
    /// A checked value for each marker.
    pub values: &'a [Bound<'a>],
    /// The time of the request.
    pub now_ms: i64,
}

#[derive(Debug, Clone)]
pub(crate) enum Term {
    Constant(Option<Vec<u8>>),
    Marker(usize),
    /// A collection, tuple or user type from its parts; a map's keys and values take turns.
    Build(DataType, Vec<Term>),
}

impl Term {
    pub fn is_unset(&self, bindings: &Bindings<'_>) -> bool {
        matches!(self, Self::Marker(at) if bindings.values[*at] == Bound::Unset)
    }

    /// The value, where unset is an error; callers that allow it ask [`Self::is_unset`] first.
    #[inline]
    pub fn evaluate<'a>(&'a self, bindings: &Bindings<'a>) -> Result<Option<Bytes<'a>>> {
        match self {
            Self::Constant(value) => Ok(value.as_deref().map(Bytes::Borrowed)),
            Self::Marker(at) => match bindings.values[*at] {
                Bound::Bytes(bytes) => Ok(Some(Bytes::Borrowed(bytes))),
                Bound::Null => Ok(None),
                Bound::Unset => Err(invalid!("bind marker {} cannot be left unset", at + 1)),
            },
            Self::Build(data_type, parts) => {
                let parts =
                    parts.iter().map(|part| part.evaluate(bindings)).collect::<Result<_>>()?;
                build(data_type, parts).map(|bytes| Some(Bytes::Owned(bytes)))
            }
        }
    }

    /// The value, where null is an error too.
    #[inline]
    pub fn required<'a>(&'a self, bindings: &Bindings<'a>, name: &str) -> Result<Bytes<'a>> {
        self.evaluate(bindings)?.ok_or_else(|| invalid!("{name} cannot be null"))
    }

    /// A LIMIT, TTL or TIMESTAMP; `None` if it is unset.
    pub fn amount(
        term: Option<&Self>,
        bindings: &Bindings<'_>,
        null: Result<i64>,
    ) -> Result<Option<i64>> {
        let Some(term) = term.filter(|term| !term.is_unset(bindings)) else { return Ok(None) };
        term.evaluate(bindings)?.map_or(null, |bytes| Ok(value::integer(&bytes))).map(Some)
    }
}

/// Sets and maps come out sorted, and of equal keys the last stays.
pub(crate) fn build(data_type: &DataType, parts: Vec<Option<Bytes<'_>>>) -> Result<Vec<u8>> {
    if !data_type.is_collection() {
        let mut out = Vec::new();
        parts.iter().for_each(|part| out.put_bytes(part.as_deref()));
        return Ok(out);
    }
    require!(parts.iter().all(Option::is_some), "a collection cannot hold null");
    let parts: Vec<&[u8]> = parts.iter().flatten().map(|part| &**part).collect();
    let (key_type, stride) = match data_type {
        DataType::Map(key, _) => (key, 2),
        DataType::Set(element) => (element, 1),
        _ => return Ok(value::collection(parts)),
    };
    let mut items: Vec<&[&[u8]]> = parts.chunks_exact(stride).rev().collect();
    items.sort_by(|a, b| key_type.compare(a[0], b[0]));
    items.dedup_by(|a, b| key_type.compare(a[0], b[0]).is_eq());
    Ok(match stride {
        1 => value::collection(items.iter().map(|item| item[0])),
        _ => value::map(items.iter().map(|item| (item[0], item[1]))),
    })
}
