use std::collections::BTreeMap;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::mutation::Mutation;
use crate::rows::Cell;
use crate::table::{KeyOrder, Kind, Windowing, WriteOrder};
use crate::version::Tables;

/// A partition, a clustering key, and the number and value of the one cell that is set.
type Write = (u8, i64, usize, u8);

fn tables(windowing: Option<Windowing>) -> Tables {
    let table = Table {
        id: 1,
        clustering: vec![KeyOrder { descending: false, collation: None }],
        cells: vec![Kind::Integer; 4],
        element_orders: BTreeMap::new(),
        write_order: WriteOrder::Log,
        grace_ms: 0,
        windowing,
        colocated: false,
        uses_reserve: false,
    };
    [(table.id, Arc::new(table))].into()
}

/// Each partition's rows, once these batches have been applied.
fn stored(windowing: Option<Windowing>, own_max: usize, batches: &[&[Write]]) -> Vec<String> {
    let tables = tables(windowing);
    let mut generation = Generation::new(1, own_max);
    for batch in batches {
        let mut mutation = Mutation::default();
        for (partition, key, index, value) in *batch {
            let (upsert, bytes) = (mutation.upsert(1), [*value]);
            let cells = [Cell::Null, Cell::Bytes(&bytes), Cell::Word((*value).into())];
            upsert.rows.put(Plane::Key, 0, Cell::integer(*key));
            upsert.rows.put(Plane::Value, *index, cells[usize::from(*value).min(2)]);
            upsert.end_row([&[*partition][..]].into_iter());
        }
        generation.apply(&tables, &mutation, |_| true);
    }
    generation.seal(&tables);
    let all = generation.memtables.values().flat_map(|it| it.partitions(&tables));
    let lines = all.flat_map(|(_, key, partition)| {
        (0..partition.rows.len()).map(move |row| {
            let cells = [0, 1, 2, 3].map(|index| partition.rows.get(Plane::Value, index, row));
            format!("{key:?} {} {cells:?}", partition.rows.time_ms(row))
        })
    });
    lines.collect()
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

    #[test]
    fn batches_and_pools_leave_what_their_rows_would_one_by_one(
        writes in prop::collection::vec((0..12u8, 0..40i64, 0..4usize, 0..9u8), 1..1200),
        own_max in prop_oneof![0..2usize, Just(usize::MAX)],
        size in prop_oneof![1..6usize, 400..700usize],
    ) {
        let windowing = Windowing { base_ms: 9, width_max_ms: 9, retention_ms: None, retain_from_ms: 0 };
        let one_by_one = stored(None, usize::MAX, &writes.chunks(1).collect::<Vec<_>>());
        for windowing in [None, Some(windowing)] {
            prop_assert_eq!(&stored(windowing, own_max, &writes.chunks(size).collect::<Vec<_>>()), &one_by_one);
        }
    }
}

#[test]
fn small_partitions_take_little_memory_and_a_wide_row_among_them_little_more() {
    let (tables, mut generation) = (tables(None), Generation::new(1, 0));
    let mut write = |partitions: std::ops::Range<u32>, key, cells| {
        let (mut mutation, before) = (Mutation::default(), generation.bytes);
        for partition in partitions {
            let upsert = mutation.upsert(1);
            upsert.rows.put(Plane::Key, 0, Cell::integer(key));
            (0..cells)
                .for_each(|at| upsert.rows.put(Plane::Value, at, Cell::Word(partition.into())));
            upsert.end_row([&partition.to_be_bytes()[..]].into_iter());
        }
        generation.apply(&tables, &mutation, |_| true);
        generation.bytes - before
    };
    let narrow_bytes: usize = (0..5).map(|key| write(0..20_000, key, 1)).sum();
    assert!(narrow_bytes < 20_000 * 250, "{narrow_bytes}");
    let wide_bytes = write(0..1, 5, 100);
    assert!(wide_bytes < 1 << 20, "{wide_bytes}");
}
