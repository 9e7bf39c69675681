//! Expressions with their types settled, ready to be evaluated many times.

mod access;
mod aggregate;
mod calendar;
mod function;
mod generated;
pub(crate) mod json;
mod label;
mod life;
mod literal;
mod math;
mod number;
mod resolve;
mod spelling;

use std::sync::Arc;

pub(crate) use aggregate::{Aggregate, Total};
pub use generated::Generated;
pub(crate) use label::label;
pub(crate) use resolve::Scope;
pub(crate) use spelling::floating;
use tidewell_protocol::value;
use tidewell_protocol::wire::{Bound, Put};
use tidewell_protocol::{DataType, Result, invalid, require};
use tidewell_storage::Plane;

use crate::allowance::Allowance;
use crate::cells::Bytes;
use crate::select::Row;

/// What a statement is run with.
#[derive(Clone, Copy)]
pub struct Bindings<'a> {
    /// A checked value for each marker.
    pub values: &'a [Bound<'a>],
    /// The time of the request.
    pub now_ms: i64,
    generated: Option<&'a Generated>,
    computed: Option<&'a Allowance>,
}

impl<'a> Bindings<'a> {
    /// For a statement that is bound once.
    pub fn new(values: &'a [Bound<'a>], now_ms: i64) -> Self {
        Self { values, now_ms, generated: None, computed: None }
    }

    /// For a write, whose UUIDs and times must be the same if it is bound again.
    pub fn remembering(self, generated: &'a Generated) -> Self {
        Self { generated: Some(generated), ..self }
    }

    /// Counts the values that terms read and compute.
    pub(crate) fn within(self, computed: &'a Allowance) -> Self {
        Self { computed: Some(computed), ..self }
    }

    #[inline]
    pub(crate) fn count(&self, bytes: usize) -> Result<()> {
        self.computed.map_or(Ok(()), |computed| computed.spend(bytes))
    }

    #[inline]
    fn counted<'v>(&self, value: Option<Bytes<'v>>) -> Result<Option<Bytes<'v>>> {
        self.count(size_of_val(&value) + value.as_deref().map_or(0, <[u8]>::len))?;
        Ok(value)
    }
}

/// What the columns and aggregates in a term stand for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Subject<'a> {
    pub row: Option<&'a Row<'a>>,
    pub totals: &'a [Option<Vec<u8>>],
}

/// From the arguments, and the time in milliseconds, to the result.
pub(crate) type Function =
    Arc<dyn Fn(&[Option<Bytes<'_>>], i64) -> Result<Option<Vec<u8>>> + Send + Sync>;

#[derive(Clone)]
pub(crate) enum Term {
    Constant(Option<Vec<u8>>),
    Marker(usize),
    /// A collection, tuple or user type from its parts; a map's keys and values take turns.
    Build(DataType, Vec<Term>),
    Call(Function, Vec<Term>),
    /// A column by its position in the table.
    Column(usize),
    /// A column's WRITETIME or TTL.
    Life(usize, Plane),
    /// The result of one of the statement's aggregates.
    Total(usize),
}

impl Term {
    /// A function that gives null if any argument is null.
    fn strict(
        arguments: Vec<Self>,
        function: impl Fn(&[&[u8]]) -> Result<Option<Vec<u8>>> + Send + Sync + 'static,
    ) -> Self {
        let function = move |values: &[Option<Bytes<'_>>], _| {
            let values: Option<Vec<_>> = values.iter().map(Option::as_deref).collect();
            values.map_or(Ok(None), |values| function(&values))
        };
        Self::Call(Arc::new(function), arguments)
    }

    pub fn is_unset(&self, bindings: &Bindings<'_>) -> bool {
        matches!(self, Self::Marker(at) if bindings.values[*at] == Bound::Unset)
    }

    /// The value, where unset is an error; callers that allow it ask [`Self::is_unset`] first.
    #[inline]
    pub fn evaluate<'a>(&'a self, bindings: &Bindings<'a>) -> Result<Option<Bytes<'a>>> {
        self.evaluate_for(bindings, Subject::default())
    }

    #[inline]
    pub fn evaluate_for<'a>(
        &'a self,
        bindings: &Bindings<'a>,
        subject: Subject<'a>,
    ) -> Result<Option<Bytes<'a>>> {
        let all = |parts: &'a [Self]| {
            parts
                .iter()
                .map(|part| bindings.counted(part.evaluate_for(bindings, subject)?))
                .collect::<Result<Vec<_>>>()
        };
        Ok(match self {
            Self::Constant(value) => value.as_deref().map(Bytes::Borrowed),
            Self::Marker(at) => match bindings.values[*at] {
                Bound::Bytes(bytes) => Some(Bytes::Borrowed(bytes)),
                Bound::Null => None,
                Bound::Unset => {
                    return Err(invalid!("bind marker {} cannot be left unset", at + 1));
                }
            },
            Self::Build(data_type, parts) => Some(Bytes::Owned(build(data_type, all(parts)?)?)),
            Self::Call(function, none) if none.is_empty() => {
                let make = || function(&[], bindings.now_ms);
                bindings.generated.map_or_else(make, |it| it.next(make))?.map(Bytes::Owned)
            }
            Self::Call(function, arguments) => {
                bindings.counted(function(&all(arguments)?, bindings.now_ms)?.map(Bytes::Owned))?
            }
            Self::Column(column) => {
                bindings.counted(subject.row.and_then(|row| row.value(*column)))?
            }
            Self::Life(column, plane) => bindings
                .counted(subject.row.and_then(|row| row.life(*column, *plane, bindings.now_ms)))?,
            Self::Total(at) => subject.totals[*at].as_deref().map(Bytes::Borrowed),
        })
    }

    /// The value, where null is an error too.
    #[inline]
    pub fn required<'a>(&'a self, bindings: &Bindings<'a>, name: &str) -> Result<Bytes<'a>> {
        self.evaluate(bindings)?.ok_or_else(|| invalid!("{name} cannot be null"))
    }

    /// A LIMIT, TTL or TIMESTAMP; `None` if it is unset. `null` says what null stands for.
    pub fn amount(
        term: Option<&Self>,
        bindings: &Bindings<'_>,
        null: impl FnOnce() -> Result<i64>,
    ) -> Result<Option<i64>> {
        let Some(term) = term.filter(|term| !term.is_unset(bindings)) else { return Ok(None) };
        term.evaluate(bindings)?.map_or_else(null, |bytes| Ok(value::integer(&bytes))).map(Some)
    }

    /// Calls `visit` on the term and all terms in it, outermost first.
    pub fn walk(&mut self, visit: &mut impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        visit(self)?;
        match self {
            Self::Build(_, parts) | Self::Call(_, parts) => {
                parts.iter_mut().try_for_each(|part| part.walk(visit))
            }
            _ => Ok(()),
        }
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

pub(crate) fn has_sorted_parts(data_type: &DataType) -> bool {
    data_type.contains(&|it| matches!(it, DataType::Set(_) | DataType::Map(..)))
}

/// A client's sets and maps, at any depth, may be in any order; stored and compared, they must be
/// sorted.
#[inline]
pub(crate) fn in_order<'a>(data_type: &DataType, value: Bytes<'a>) -> Result<Bytes<'a>> {
    if data_type.is_native() || value.is_empty() || !has_sorted_parts(data_type) {
        return Ok(value);
    }
    let types = data_type.parts();
    let is_sorted = || {
        let keys = value::elements(&value).step_by(types.len());
        keys.is_sorted_by(|a, b| types[0].compare(a, b).is_lt())
    };
    if !types.iter().any(|it| has_sorted_parts(it)) && is_sorted() {
        return Ok(value);
    }
    let items = value.get(if data_type.is_collection() { 4 } else { 0 }..).unwrap_or_default();
    let parts = value::fields(items).zip(types.iter().cycle()).map(|(part, part_type)| {
        part.map(|part| in_order(part_type, Bytes::Borrowed(part))).transpose()
    });
    build(data_type, parts.collect::<Result<_>>()?).map(Bytes::Owned)
}
