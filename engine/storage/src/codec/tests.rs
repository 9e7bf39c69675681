use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::rows::{Cell, Column, OwnedCell};

fn block(columns: Vec<Column>) -> Rows {
    let mut rows = Rows::with_len(columns[0].len());
    for (index, column) in columns.into_iter().enumerate() {
        rows.set_column(Plane::Value, index, column);
    }
    rows
}

/// Checks that the column comes back bit for bit, and returns its size.
fn round_trip(column: &Column, kind: Kind, effort: Effort) -> usize {
    let mut bytes = Vec::new();
    encode_block(&block(vec![column.clone()]), &[kind], effort, &mut bytes);
    let decoded = decode_block(&bytes, CellMask::MAX).unwrap();
    let all = 0..column.len();
    assert!(decoded.column(Plane::Value, 0).cells(all.clone()).eq(column.cells(all)));
    bytes.len()
}

fn word() -> impl Strategy<Value = u64> {
    let odd = [f64::NAN, -f64::NAN, -0.0, f64::INFINITY, f64::MAX, 5e-324, 0.1 + 0.2];
    prop_oneof![
        1 => any::<u64>(),
        1 => prop::sample::select(odd.map(f64::to_bits).to_vec()),
        8 => (-5000..5000).prop_map(|cents| (f64::from(cents) / 100.0).to_bits()),
        2 => (-5000i16..5000).prop_map(|cents| u64::from((f32::from(cents) / 100.0).to_bits())),
        2 => (-3i64..3).prop_map(|small| small as u64),
    ]
}

fn cell() -> impl Strategy<Value = OwnedCell> {
    prop_oneof![
        Just(OwnedCell::Absent),
        Just(OwnedCell::Null),
        word().prop_map(OwnedCell::Word),
        vec(0u8..3, 0..40).prop_map(|bytes| OwnedCell::Bytes(bytes.into())),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_column_comes_back_bit_for_bit(words in vec(word(), 1..300), cells in vec(cell(), 1..300)) {
        let columns = [Column::from_words(words), cells.iter().map(OwnedCell::cell).collect()];
        for column in &columns {
            for kind in [Kind::Integer, Kind::Double, Kind::Float] {
                round_trip(column, kind, Effort::Fast);
                round_trip(column, kind, Effort::Best);
            }
        }
    }

    #[test]
    fn integers_of_every_width_come_back(words in vec(any::<u64>(), 1..200)) {
        for spare in 0..64 {
            let narrow = words.iter().map(|word| word >> spare).collect();
            round_trip(&Column::from_words(narrow), Kind::Integer, Effort::Fast);
        }
    }

    #[test]
    fn a_damaged_block_is_an_error_or_rows_but_never_a_panic(
        cells in vec(cell(), 2..100),
        at in any::<prop::sample::Index>(),
        byte in any::<u8>(),
    ) {
        let mut bytes = Vec::new();
        let rows = block(vec![cells.iter().map(OwnedCell::cell).collect()]);
        encode_block(&rows, &[Kind::Double], Effort::Best, &mut bytes);
        let at = at.index(bytes.len());
        prop_assert!(decode_block(&bytes[..at], CellMask::MAX).is_err());
        bytes[at] = byte;
        if let Ok(rows) = decode_block(&bytes, CellMask::MAX) {
            prop_assert!(rows.len() <= BLOCK_ROWS_MAX);
        }
    }
}

#[test]
fn jittered_times_and_a_decimal_walk_cost_little_over_their_entropy() {
    let mut random = fastrand::Rng::with_seed(1);
    let times = (0..8000).map(|second| 1_767_225_600_000 + second * 1000 + random.u64(0..=20));
    let times = Column::from_words(times.collect());
    let mut cents = 2000;
    let walk = (0..8000).map(|_| {
        cents += random.i32(-10..=10);
        (f64::from(cents) / 100.0).to_bits()
    });
    let walk = Column::from_words(walk.collect());
    // One of 21 outcomes is 4.39 bits, or 4,392 bytes in all.
    assert!(round_trip(&times, Kind::Integer, Effort::Best) < 4600);
    assert!(round_trip(&walk, Kind::Double, Effort::Best) < 4600);
}

#[test]
fn a_regular_clock_and_a_few_states_cost_next_to_nothing() {
    let times = Column::from_words((0..8000).map(|minute| minute * 60_000).collect());
    assert!(round_trip(&times, Kind::Integer, Effort::Fast) < 20);
    let states: [&[u8]; 2] = [b"RUNNING", b"IDLE"];
    let states = (0..8000).map(|row| Cell::Bytes(states[row / 1000 % 2])).collect();
    assert!(round_trip(&states, Kind::Bytes, Effort::Best) < 120);
}

#[test]
fn a_column_that_is_not_wanted_still_shows_which_rows_have_it() {
    let text = [Cell::Bytes(b"a"), Cell::Absent, Cell::Null].into_iter().collect();
    let rows = block(vec![Column::from_words(vec![7, 8, 9]), text]);
    let mut bytes = Vec::new();
    encode_block(&rows, &[], Effort::Fast, &mut bytes);
    let decoded = decode_block(&bytes, 0b01).unwrap();
    assert_eq!(decoded.column(Plane::Value, 0).as_words(), Some(&[7, 8, 9][..]));
    let cells: Vec<_> = decoded.column(Plane::Value, 1).cells(0..3).collect();
    assert_eq!(cells, [Cell::Word(0), Cell::Absent, Cell::Null]);
}
