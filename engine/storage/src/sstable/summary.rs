//! What the index says about a block's numbers, so that an aggregate need not decode the block.

use crate::bytes::Put;
use crate::rows::{Cell, MARKER, Plane, Rows};
use crate::table::Kind;

/// The rows, then for each column with numbers: its cell number, and the count, minimum, maximum
/// and sum of those that are not NaN.
pub(super) fn encode(rows: &Rows, kinds: &[Kind], out: &mut Vec<u8>) {
    out.put_count(rows.len());
    let columns = rows.plane(Plane::Value).iter().zip(kinds).enumerate();
    for (index, (column, kind)) in columns.skip(MARKER + 1).filter(|(_, it)| *it.1 != Kind::Bytes) {
        let numbers = column.cells(0..rows.len()).filter_map(Cell::word).map(|it| kind.number(it));
        let (mut count, mut min, mut max, mut sum) = (0, f64::INFINITY, f64::NEG_INFINITY, 0.0);
        for number in numbers.filter(|number| !number.is_nan()) {
            (count, min, max, sum) = (count + 1, min.min(number), max.max(number), sum + number);
        }
        if count > 0 {
            out.put_count(index);
            out.put_count(count);
            out.extend([min, max, sum].iter().flat_map(|number| number.to_le_bytes()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rows::Column;

    #[test]
    fn a_summary_covers_the_numbers_and_skips_nan() {
        let mut rows = Rows::with_len(3);
        rows.set_column(Plane::Value, MARKER, Column::uniform(Cell::Word(0), 3));
        let numbers = [4.0, f64::NAN, -1.5].map(f64::to_bits).to_vec();
        rows.set_column(Plane::Value, 1, Column::from_words(numbers));
        let mut out = Vec::new();
        encode(&rows, &[Kind::Integer, Kind::Double], &mut out);
        let figures = [-1.5, 4.0, 2.5].map(f64::to_le_bytes).concat();
        assert_eq!(out, [&[3, 1, 2][..], &figures].concat());
    }
}
