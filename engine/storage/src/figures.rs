//! What aggregates need to know of a run of numbers in time order. The figures of two runs combine
//! into those of both, so a block's can be worked out once, when it is written.

use std::ops::Range;

use crate::rows::{Plane, Rows};

/// A number and its time in milliseconds.
pub type Point = (i64, f64);

/// The figures of one or more numbers. NaN is no number.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Figures {
    /// How many there are.
    pub count: u64,
    /// The least.
    pub min: f64,
    /// The greatest.
    pub max: f64,
    /// Their sum.
    pub sum: f64,
    /// The sum of their squared distances from their mean.
    pub squares: f64,
    /// Each but the last, times the milliseconds until the next.
    pub area: f64,
    /// How far a counter with these values has risen. One that falls has started again from zero.
    pub increase: f64,
    /// The earliest.
    pub first: Point,
    /// The latest.
    pub last: Point,
}

fn rise(from: f64, to: f64) -> f64 {
    if to >= from { to - from } else { to }
}

fn held((from_ms, value): Point, to_ms: i64) -> f64 {
    value * to_ms.saturating_sub(from_ms) as f64
}

impl Figures {
    /// Those of a cell of doubles, in some rows of a windowed table.
    pub fn of_rows(rows: &Rows, cell: usize, range: Range<usize>) -> Option<Self> {
        let (times, values) = (rows.column(Plane::Key, 0), rows.column(Plane::Value, cell));
        if let (Some(times), Some(values)) = (times.as_words(), values.as_words()) {
            let pairs = times[range.clone()].iter().zip(&values[range]);
            return Self::of(pairs.map(|(ms, word)| (*ms as i64, f64::from_bits(*word))));
        }
        let point = |row| Some((rows.time_ms(row), f64::from_bits(values.get(row).word()?)));
        Self::of(range.filter_map(point))
    }

    fn of(points: impl Iterator<Item = Point>) -> Option<Self> {
        let mut points = points.filter(|(_, value)| !value.is_nan());
        let first = points.next()?;
        let (count, last, [min, max, sum]) = (1, first, [first.1; 3]);
        let [squares, area, increase] = [0.0; 3];
        let mut all = Self { count, min, max, sum, squares, area, increase, first, last };
        // Distances from the first number keep their digits where a counter's own squares would not.
        let mut distances = 0.0;
        for (ms, value) in points {
            let distance = value - first.1;
            all.count += 1;
            all.min = if value < all.min { value } else { all.min };
            all.max = if value > all.max { value } else { all.max };
            all.sum += value;
            distances += distance;
            all.squares += distance * distance;
            all.area += held(all.last, ms);
            all.increase += rise(all.last.1, value);
            all.last = (ms, value);
        }
        all.squares = (all.squares - distances * distances / all.count as f64).abs();
        Some(all)
    }

    /// The figures of these numbers and later ones.
    pub fn then(self, later: Self) -> Self {
        let (mine, theirs) = (self.count as f64, later.count as f64);
        let apart = later.sum / theirs - self.sum / mine;
        Self {
            count: self.count.saturating_add(later.count),
            min: self.min.min(later.min),
            max: self.max.max(later.max),
            sum: self.sum + later.sum,
            squares: self.squares + later.squares + apart * apart * mine * theirs / (mine + theirs),
            area: self.area + held(self.last, later.first.0) + later.area,
            increase: self.increase + rise(self.last.1, later.first.1) + later.increase,
            first: self.first,
            last: later.last,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const POINTS: [Point; 5] = [(0, 500.0), (10, 510.0), (15, f64::NAN), (20, 2.0), (40, 7.0)];

    #[test]
    fn figures_skip_nan_and_follow_a_counter_across_a_reset() {
        let it = Figures::of(POINTS.into_iter()).unwrap();
        assert_eq!((it.count, it.min, it.max, it.sum), (4, 2.0, 510.0, 1019.0));
        assert_eq!((it.increase, it.area, it.squares), (17.0, 10_140.0, 250_562.75));
        assert_eq!((it.first, it.last), (POINTS[0], POINTS[4]));
    }

    #[test]
    fn two_runs_combine_into_the_figures_of_both() {
        let of = |points: &[Point]| Figures::of(points.iter().copied()).unwrap();
        assert_eq!(of(&POINTS[..3]).then(of(&POINTS[3..])), of(&POINTS));
    }
}
