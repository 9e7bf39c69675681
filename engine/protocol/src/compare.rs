//! The order of serialized values, as Cassandra sorts them.

use std::cmp::Ordering;

use bigdecimal::num_bigint::BigInt;

use crate::DataType;
use crate::value::{decimal, elements, fields, floating, integer, uuid_ticks};

/// Compares item by item; where one runs out first, it is the smaller.
fn in_turn<T>(
    mut left: impl Iterator<Item = T>,
    mut right: impl Iterator<Item = T>,
    compare: impl Fn(usize, T, T) -> Ordering,
) -> Ordering {
    for index in 0.. {
        match (left.next(), right.next()) {
            (Some(left), Some(right)) => match compare(index, left, right) {
                Ordering::Equal => {}
                order => return order,
            },
            (left, right) => return left.is_some().cmp(&right.is_some()),
        }
    }
    Ordering::Equal
}

impl DataType {
    /// Compares two valid values. An empty value comes before all others.
    pub fn compare(&self, left: &[u8], right: &[u8]) -> Ordering {
        if left.is_empty() || right.is_empty() {
            return left.len().cmp(&right.len());
        }
        match self {
            Self::Tinyint
            | Self::Smallint
            | Self::Int
            | Self::Bigint
            | Self::Counter
            | Self::Timestamp
            | Self::Time => integer(left).cmp(&integer(right)),
            Self::Boolean => (left != [0]).cmp(&(right != [0])),
            Self::Float | Self::Double => {
                let (left, right) = (floating(left), floating(right));
                let either_nan = left.is_nan() || right.is_nan();
                if either_nan { left.is_nan().cmp(&right.is_nan()) } else { left.total_cmp(&right) }
            }
            Self::Varint => {
                BigInt::from_signed_bytes_be(left).cmp(&BigInt::from_signed_bytes_be(right))
            }
            Self::Decimal => decimal(left).cmp(&decimal(right)),
            Self::Uuid => {
                let version = |uuid: &[u8]| uuid.get(6).map(|byte| byte >> 4);
                let ticks = |uuid| (version(uuid) == Some(1)).then(|| uuid_ticks(uuid));
                (version(left), ticks(left), left).cmp(&(version(right), ticks(right), right))
            }
            Self::Timeuuid => uuid_ticks(left).cmp(&uuid_ticks(right)).then_with(|| {
                let signed = |byte: &u8| *byte as i8;
                left.iter().skip(8).map(signed).cmp(right.iter().skip(8).map(signed))
            }),
            Self::List(element) | Self::Set(element) => {
                in_turn(elements(left), elements(right), |_, left, right| {
                    element.compare(left, right)
                })
            }
            Self::Map(key, value) => {
                in_turn(elements(left), elements(right), |index, left, right| {
                    if index % 2 == 0 { key } else { value }.compare(left, right)
                })
            }
            Self::Tuple(_) | Self::User(_) => self.compare_fields(left, right),
            _ => left.cmp(right),
        }
    }

    /// Null comes first, and a field that is left off the end is null.
    fn compare_fields(&self, left: &[u8], right: &[u8]) -> Ordering {
        let count = fields(left).count().max(fields(right).count());
        let padded = |bytes| fields(bytes).chain(std::iter::repeat(None)).take(count);
        in_turn(padded(left), padded(right), |index, left, right| {
            match (left, right, self.field(index)) {
                (Some(left), Some(right), Some(field)) => field.compare(left, right),
                _ => left.is_some().cmp(&right.is_some()),
            }
        })
    }
}
