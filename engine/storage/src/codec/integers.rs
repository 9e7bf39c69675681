//! Sequences of integers: a transform that takes out the trend, then bit packing or pco.
//!
//! All arithmetic wraps, so every sequence survives whatever transform is picked.
#![deny(clippy::indexing_slicing)]

use pco::ChunkConfig;
use pco::data_types::Number;

use super::Effort;
use crate::bytes::{Input, Put};
use crate::error::{Decoded, Malformed};

/// The values themselves.
const PLAIN: u8 = 0;
/// Differences between neighbours.
const DELTA: u8 = 1;
/// Distances from a straight line. A timer's jitter does not add up, so this costs the jitter of
/// one reading where a difference would cost that of two.
const STEP: u8 = 2;
/// Added to a transform's tag when pco, not bit packing, follows.
const PCO: u8 = 4;

/// Below this many packed bytes, pco's own header eats what it could save.
const PCO_BYTES_MIN: usize = 48;
/// pco has a fixed cost that a flush of many short partitions should not pay.
const PCO_FAST_ROWS_MIN: usize = 2048;

pub(super) fn worth_pco(count: usize, effort: Effort) -> bool {
    effort == Effort::Best || count >= PCO_FAST_ROWS_MIN
}

struct Transformed {
    tag: u8,
    /// The first value for `DELTA`, the slope for `STEP`.
    parameter: i64,
    values: Vec<i64>,
    min: i64,
    width: u32,
}

impl Transformed {
    fn new(tag: u8, parameter: i64, values: Vec<i64>) -> Self {
        let min = values.iter().copied().min().unwrap_or(0);
        let max = values.iter().copied().max().unwrap_or(0);
        let width = 64 - (max.wrapping_sub(min) as u64).leading_zeros();
        Self { tag, parameter, values, min, width }
    }
}

fn transforms(values: &[i64]) -> [Transformed; 3] {
    let first = values.first().copied().unwrap_or(0);
    let rise = values.last().map_or(0, |last| last.wrapping_sub(first));
    let step = (rise as f64 / values.len().saturating_sub(1).max(1) as f64).round() as i64;
    let residuals = (0i64..).zip(values).map(|(at, it)| it.wrapping_sub(step.wrapping_mul(at)));
    let deltas = values.iter().zip(values.iter().skip(1)).map(|(a, b)| b.wrapping_sub(*a));
    [
        Transformed::new(PLAIN, 0, values.to_vec()),
        Transformed::new(STEP, step, residuals.collect()),
        Transformed::new(DELTA, first, deltas.collect()),
    ]
}

pub(super) fn encode(values: &[i64], effort: Effort, out: &mut Vec<u8>) {
    let [plain, step, delta] = &transforms(values);
    let narrowest =
        [step, delta].into_iter().fold(plain, |a, b| if b.width < a.width { b } else { a });
    let packed_bytes = (narrowest.values.len() * narrowest.width as usize).div_ceil(8);

    if packed_bytes >= PCO_BYTES_MIN && worth_pco(values.len(), effort) {
        // pco finds differences by itself, but knows nothing of a line.
        let line_fits = step.parameter != 0 && step.width <= delta.width;
        let candidates = [Some(plain), line_fits.then_some(step)].into_iter().flatten();
        let best = candidates
            .filter_map(|candidate| Some((candidate, compress(&candidate.values)?)))
            .min_by_key(|(_, bytes)| bytes.len());
        if let Some((candidate, bytes)) = best.filter(|(_, bytes)| bytes.len() < packed_bytes) {
            out.push(candidate.tag + PCO);
            out.put_signed(candidate.parameter);
            return out.put_bytes(&bytes);
        }
    }
    out.push(narrowest.tag);
    out.put_signed(narrowest.parameter);
    pack(narrowest, out);
}

pub(super) fn decode(input: &mut Input<'_>, count: usize) -> Decoded<Vec<i64>> {
    let tag = input.byte()?;
    let parameter = input.signed()?;
    let stored = if tag & !PCO == DELTA { count.saturating_sub(1) } else { count };
    let mut values =
        if tag & PCO == 0 { unpack(input, stored)? } else { decompress(input.bytes()?, stored)? };
    match tag & !PCO {
        PLAIN => {}
        STEP => (0i64..).zip(&mut values).for_each(|(at, value)| {
            *value = value.wrapping_add(parameter.wrapping_mul(at));
        }),
        DELTA => {
            values.push(0);
            values
                .iter_mut()
                .fold(parameter, |sum, delta| sum.wrapping_add(std::mem::replace(delta, sum)));
            values.truncate(count);
        }
        _ => return Err(Malformed("a column has an unknown codec")),
    }
    Ok(values)
}

pub(super) fn compress<T: Number>(values: &[T]) -> Option<Vec<u8>> {
    pco::standalone::simple_compress(values, &ChunkConfig::default()).ok()
}

pub(super) fn decompress<T: Number>(bytes: &[u8], count: usize) -> Decoded<Vec<T>> {
    let mut values = vec![T::default(); count];
    match pco::standalone::simple_decompress_into(bytes, &mut values) {
        Ok(progress) if progress.finished && progress.n_processed == count => Ok(values),
        _ => Err(Malformed("a pco chunk does not decode")),
    }
}

fn pack(source: &Transformed, out: &mut Vec<u8>) {
    out.put_signed(source.min);
    out.push(source.width as u8);
    let (mut pending, mut bits) = (0u128, 0);
    for value in &source.values {
        pending |= u128::from(value.wrapping_sub(source.min) as u64) << bits;
        bits += source.width;
        if bits >= 64 {
            out.extend_from_slice(&(pending as u64).to_le_bytes());
            (pending, bits) = (pending >> 64, bits - 64);
        }
    }
    out.extend(pending.to_le_bytes().iter().take(bits.div_ceil(8) as usize));
}

fn unpack(input: &mut Input<'_>, count: usize) -> Decoded<Vec<i64>> {
    let min = input.signed()?;
    let width = input.count(64)? as u32;
    let (whole, rest) = input.take((count * width as usize).div_ceil(8))?.as_chunks();
    let last = rest.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte));
    let mut words = whole.iter().copied().map(u64::from_le_bytes);
    let mask = (1u128 << width) - 1;
    let (mut pending, mut bits) = (0u128, 0);
    let values = (0..count).map(|_| {
        if bits < width {
            pending |= u128::from(words.next().unwrap_or(last)) << bits;
            bits += 64;
        }
        let value = (pending & mask) as i64;
        (pending, bits) = (pending >> width, bits - width);
        value.wrapping_add(min)
    });
    Ok(values.collect())
}
