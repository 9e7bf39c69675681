//! Serialized values: taking them apart, and putting them together.
#![deny(clippy::indexing_slicing)]

use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::BigInt;

use crate::wire::{Input, Put};
use crate::{Result, invalid, require};

/// The most elements in a collection from a client. Each takes far more memory than its four bytes.
pub const ELEMENTS_MAX: usize = 1 << 18;
/// The longest `varint` or `decimal`. Spelling, multiplying and dividing one take quadratic time.
pub const NUMBER_BYTES_MAX: usize = 16 << 10;

/// The `[bytes]` items that a tuple or user type consists of. It ends early if they are malformed.
pub fn fields(bytes: &[u8]) -> impl Iterator<Item = Option<&[u8]>> + Clone {
    let mut input = Input(bytes);
    std::iter::from_fn(move || if input.0.is_empty() { None } else { input.bytes().ok() })
}

/// The elements of a list or set, or a map's keys and values in turn.
pub fn elements(bytes: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    fields(bytes.get(4..).unwrap_or_default()).map(Option::unwrap_or_default)
}

/// A map's keys with their values.
pub fn entries(bytes: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> + Clone {
    let mut items = elements(bytes);
    std::iter::from_fn(move || items.next().zip(items.next()))
}

/// A list or set of these elements, in the order given.
pub fn collection<T: AsRef<[u8]>>(items: impl IntoIterator<Item = T>) -> Vec<u8> {
    counted(items, |item, out| out.put_bytes(Some(item.as_ref())))
}

/// A map of these entries, in the order given.
pub fn map<K: AsRef<[u8]>, V: AsRef<[u8]>>(items: impl IntoIterator<Item = (K, V)>) -> Vec<u8> {
    counted(items, |(key, value), out| {
        out.put_bytes(Some(key.as_ref()));
        out.put_bytes(Some(value.as_ref()));
    })
}

fn counted<T>(items: impl IntoIterator<Item = T>, put: impl Fn(T, &mut Vec<u8>)) -> Vec<u8> {
    let mut out = vec![0; 4];
    let count = items.into_iter().map(|item| put(item, &mut out)).count() as i32;
    out.splice(..4, count.to_be_bytes());
    out
}

/// A big-endian integer of up to 8 bytes, sign-extended.
#[inline]
pub fn integer(bytes: &[u8]) -> i64 {
    if let Ok(whole) = bytes.try_into() {
        return i64::from_be_bytes(whole);
    }
    let sign = bytes.first().map_or(0, |first| i64::from(*first as i8 >> 7));
    bytes.iter().fold(sign, |value, byte| value << 8 | i64::from(*byte))
}

/// A `float` or a `double`, told apart by length.
pub fn floating(bytes: &[u8]) -> f64 {
    let bits = integer(bytes);
    if bytes.len() == 4 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}

/// A `decimal`.
pub fn decimal(bytes: &[u8]) -> BigDecimal {
    let (scale, unscaled) = bytes.split_at_checked(4).unwrap_or_default();
    BigDecimal::new(BigInt::from_signed_bytes_be(unscaled), integer(scale))
}

/// Serializes a `decimal`.
pub fn decimal_bytes(number: &BigDecimal) -> Result<Vec<u8>> {
    let (unscaled, scale) = number.as_bigint_and_scale();
    let scale = i32::try_from(scale).map_err(|_| invalid!("a decimal's exponent is too large"))?;
    Ok([&scale.to_be_bytes()[..], &unscaled.to_signed_bytes_be()].concat())
}

/// The 100-nanosecond ticks since 1582 in a version 1 UUID.
pub fn uuid_ticks(uuid: &[u8]) -> i64 {
    let part = |range| integer(uuid.get(range).unwrap_or_default());
    (part(6..8) & 0x0fff) << 48 | (part(4..6) & 0xffff) << 32 | part(0..4) & 0xffff_ffff
}

/// A `duration`'s months, days and nanoseconds.
pub fn duration(bytes: &[u8]) -> Option<[i64; 3]> {
    let mut input = Input(bytes);
    let mut part = || {
        let first = input.byte().ok()?;
        let extra = first.leading_ones();
        let high = u64::from(first) & 0xff >> extra;
        let rest = input.take(extra as usize).ok()?;
        let zigzag = rest.iter().fold(high, |value, byte| value << 8 | u64::from(*byte));
        Some((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    };
    let parts = [part()?, part()?, part()?];
    input.0.is_empty().then_some(parts)
}

/// Serializes a `duration`.
pub fn duration_bytes(parts: [i64; 3]) -> Vec<u8> {
    let mut out = Vec::new();
    for part in parts {
        let zigzag = ((part << 1) ^ (part >> 63)) as u64;
        let extra = (63u32.saturating_sub(zigzag.leading_zeros()) / 7).min(8);
        let marked = u128::from(zigzag) | u128::from(!(0xffu16 >> extra) as u8) << (8 * extra);
        out.extend(marked.to_be_bytes().iter().skip(15 - extra as usize));
    }
    out
}

/// Refuses a collection of more than [`ELEMENTS_MAX`].
pub fn check_element_count(count: usize) -> Result<()> {
    require!(count <= ELEMENTS_MAX, "a collection may be given at most {ELEMENTS_MAX} elements");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_use_cassandras_variable_length_integers() {
        assert_eq!(duration_bytes([1, -1, 128_000]), [2, 1, 0xc3, 0xe8, 0x00]);
        for parts in [[0, 0, 0], [63, 64, 1 << 55], [-5, -70_000, i64::MIN], [1, 2, i64::MAX]] {
            assert_eq!(duration(&duration_bytes(parts)), Some(parts));
        }
    }
}
