//! Reads of data that is too large for one block, one index page or the memory budget.

use tidewell_storage::*;

use crate::rig::*;

fn value(time: i64) -> u64 {
    (time * time % 1009) as u64
}

#[test]
fn ranges_come_back_in_both_orders_from_many_blocks_and_files() {
    let rig = Rig::new(vec![table(1, WriteOrder::Log, None)], 256 << 10);
    // Even times first and odd ones after, so that files overlap all along.
    for start in (0..120_000).step_by(2000).chain((1..120_000).step_by(2000)) {
        rig.write(series(&rig.tables[0], 0, (start..start + 2000).step_by(2), value, Cell::Absent))
            .unwrap();
        // A shard may lag behind the acks by more than this budget, so let it catch up.
        rig.read(0, 0, Selection::of(between(0..0)), true).unwrap();
        assert!(rig.storage.stats().memtable_bytes < 1 << 20);
    }
    assert!(rig.storage.stats().flushes > 3);
    for compacted in [false, true] {
        for times in [0..120_000, 8191..8193, 8192..16_384, 119_999..200_000, -5..1, 7..7] {
            let mut expected: Vec<Row> = (times.start.max(0)..times.end.min(120_000))
                .map(|it| (it, [Some(value(it)), None]))
                .collect();
            for reversed in [false, true] {
                let selection = Selection { reversed, ..Selection::of(between(times.clone())) };
                assert!(
                    rig.read(0, 0, selection, true).unwrap() == expected,
                    "{times:?} {reversed} {compacted}"
                );
                expected.reverse();
            }
        }
        rig.storage.compact().unwrap();
    }
    assert_eq!(rig.storage.stats().sstables, 1);
}

#[test]
fn a_scan_finds_every_partition_through_a_deep_index() {
    let colocated = Table { colocated: true, windowing: None, ..table(1, WriteOrder::Log, None) };
    let rig = Rig::new(vec![colocated], 64 << 20);
    let table = rig.tables[0].clone();
    let mut mutation = Mutation::default();
    for partition in 0..30_000u32 {
        let upsert = mutation.upsert(1);
        upsert.rows.put(Plane::Key, 0, Cell::integer(0));
        upsert.rows.put(Plane::Value, 1, Cell::Word(partition.into()));
        upsert.end_row([&partition.to_be_bytes()[..]].into_iter());
    }
    rig.write(mutation).unwrap();
    rig.storage.flush().unwrap();

    let mut expected: Vec<_> = (0..30_000).map(|partition| key(&table, partition)).collect();
    expected.sort();
    let found = on_shard(&rig.storage, Group::of(&table, 0), move |reader| {
        let mut from = PartitionKey::token_start(1, i64::MIN);
        std::iter::from_fn(|| {
            reader.next_partition(&table, &from).unwrap().inspect(|key| from = key.successor())
        })
        .collect::<Vec<_>>()
    });
    assert!(found == expected);
    for partition in (0..30_000).step_by(97) {
        let selection = Selection { reversed: true, ..Selection::of(Slice::ALL) };
        assert_eq!(
            rig.read(0, partition, selection, false).unwrap(),
            [(0, [Some(partition.into()), None])]
        );
    }
}

#[test]
fn bypassing_the_cache_neither_reads_nor_fills_it() {
    let rig = Rig::new(vec![table(1, WriteOrder::Log, None)], 64 << 20);
    rig.write(series(&rig.tables[0], 0, 0..20_000, value, Cell::Absent)).unwrap();
    rig.storage.flush().unwrap();
    let after_read = |bypass_cache| {
        assert_eq!(rig.read(0, 0, Selection::of(Slice::ALL), bypass_cache).unwrap().len(), 20_000);
        let stats = rig.storage.stats();
        (stats.cache_hits, stats.cache_misses, stats.cache_bytes > 0)
    };
    assert_eq!(after_read(true), (0, 0, false));
    assert_eq!(after_read(false), (0, 3, true));
    assert_eq!(after_read(false), (3, 3, true));
    assert_eq!(after_read(true), (3, 3, true));
}
