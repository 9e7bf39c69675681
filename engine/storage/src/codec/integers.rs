//! Sequences of integers: a transform that takes out the trend, then bit packing or pco.
//!
//! All arithmetic wraps, so every sequence survives whatever transform is picked.
#![deny(clippy::indexing_slicing)]

use std::borrow::Cow;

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
/// Values that pack into so few bits leave pco little to gain, for most of a flush's time.
const PCO_FAST_BITS_MIN: u32 = 7;

/// `width` is the bits that each value would take without it.
pub(super) fn worth_pco(count: usize, width: u32, effort: Effort) -> bool {
    effort == Effort::Best || (count >= PCO_FAST_ROWS_MIN && width >= PCO_FAST_BITS_MIN)
}

/// What a transform makes of some values, without the results themselves.
#[derive(Clone, Copy)]
struct Transform {
    tag: u8,
    /// The first value for `DELTA`, the slope for `STEP`.
    parameter: i64,
    min: i64,
    width: u32,
}

fn residuals(values: &[i64], step: i64) -> impl Iterator<Item = i64> {
    (0i64..).zip(values).map(move |(at, it)| it.wrapping_sub(step.wrapping_mul(at)))
}

fn deltas(values: &[i64]) -> impl Iterator<Item = i64> {
    values.iter().zip(values.iter().skip(1)).map(|(a, b)| b.wrapping_sub(*a))
}

impl Transform {
    fn new(tag: u8, parameter: i64, (min, max): (i64, i64)) -> Self {
        Self { tag, parameter, min, width: 64 - (max.wrapping_sub(min) as u64).leading_zeros() }
    }

    fn of(self, values: &[i64]) -> Cow<'_, [i64]> {
        match self.tag {
            STEP => residuals(values, self.parameter).collect(),
            DELTA => deltas(values).collect(),
            _ => values.into(),
        }
    }
}

fn transforms(values: &[i64]) -> [Transform; 3] {
    let first = values.first().copied().unwrap_or(0);
    let rise = values.last().map_or(0, |last| last.wrapping_sub(first));
    let step = (rise as f64 / values.len().saturating_sub(1).max(1) as f64).round() as i64;
    let first_delta = deltas(values).next().unwrap_or(0);
    let [mut plain, mut off_line, mut delta] = [first, first, first_delta].map(|it| (it, it));
    let widen = |span: &mut (i64, i64), it: i64| *span = (span.0.min(it), span.1.max(it));
    let (mut previous, mut line) = (first, 0i64);
    for value in values.iter().copied().skip(1) {
        line = line.wrapping_add(step);
        widen(&mut plain, value);
        widen(&mut off_line, value.wrapping_sub(line));
        widen(&mut delta, value.wrapping_sub(std::mem::replace(&mut previous, value)));
    }
    [
        Transform::new(PLAIN, 0, plain),
        Transform::new(STEP, step, off_line),
        Transform::new(DELTA, first, delta),
    ]
}

pub(super) fn encode(values: &[i64], effort: Effort, out: &mut Vec<u8>) {
    let [plain, step, delta] = transforms(values);
    let narrowest =
        [step, delta].into_iter().fold(plain, |a, b| if b.width < a.width { b } else { a });
    let results = narrowest.of(values);
    let packed_bytes = (results.len() * narrowest.width as usize).div_ceil(8);

    if packed_bytes >= PCO_BYTES_MIN && worth_pco(values.len(), narrowest.width, effort) {
        // pco finds differences by itself, but knows nothing of a line.
        let line_fits = step.parameter != 0 && step.width <= delta.width;
        let candidates = [Some(plain), line_fits.then_some(step)].into_iter().flatten();
        let best = candidates
            .filter_map(|candidate| Some((candidate, compress(&candidate.of(values))?)))
            .min_by_key(|(_, bytes)| bytes.len());
        if let Some((candidate, bytes)) = best.filter(|(_, bytes)| bytes.len() < packed_bytes) {
            out.push(candidate.tag + PCO);
            out.put_signed(candidate.parameter);
            return out.put_bytes(&bytes);
        }
    }
    out.push(narrowest.tag);
    out.put_signed(narrowest.parameter);
    out.reserve(packed_bytes);
    pack(narrowest, &results, out);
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

fn pack(source: Transform, values: &[i64], out: &mut Vec<u8>) {
    out.put_signed(source.min);
    out.push(source.width as u8);
    let (mut pending, mut bits) = (0u64, 0);
    for value in values {
        let value = value.wrapping_sub(source.min) as u64;
        pending |= value << bits;
        bits += source.width;
        if bits >= 64 {
            out.extend_from_slice(&pending.to_le_bytes());
            bits -= 64;
            pending = value.unbounded_shr(source.width - bits);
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
    let mask = u64::MAX.unbounded_shr(64 - width);
    let (mut values, mut pending, mut bits) = (vec![min; count], 0u64, 0);
    for value in &mut values {
        let mut packed = pending;
        if bits < width {
            let word = words.next().unwrap_or(last);
            packed |= word << bits;
            (pending, bits) = (word.unbounded_shr(width - bits), bits + 64 - width);
        } else {
            (pending, bits) = (pending >> width, bits - width);
        }
        *value = min.wrapping_add((packed & mask) as i64);
    }
    Ok(values)
}
