//! Entry points for fuzzers. Each takes any bytes, and must neither panic, hang nor eat memory.
//! Built with `--cfg fuzzing`, sealed parts pass whatever their checksum, so decoders are reached.

use std::sync::Arc;

use crate::codec::Effort;
use crate::disk::{Directory, MemoryDisk};
use crate::error::Result;
use crate::key::{Group, PartitionKey};
use crate::log::{self, Frame, Log, SEGMENT_BYTES_MIN, Spares};
use crate::mutation::Mutation;
use crate::read::{Selection, Shortcut, Sources};
use crate::rows::{Cell, Plane, Rows, Slice};
use crate::sstable::{Content, Meta, SsTable, Summary, Writer, file_name};
use crate::table::{KeyOrder, Kind, Table, Windowing, WriteOrder};
use crate::timekeeper::HighWater;
use crate::tombstone::Tombstone;
use crate::version::tables_by_id;

fn table() -> Table {
    Table {
        id: 1,
        clustering: vec![KeyOrder::default()],
        cells: vec![Kind::Bytes, Kind::Double, Kind::Integer, Kind::Bytes],
        element_orders: Default::default(),
        write_order: WriteOrder::Log,
        grace_ms: 0,
        windowing: Some(Windowing {
            base_ms: 1000,
            width_max_ms: 1000,
            retention_ms: None,
            retain_from_ms: i64::MAX,
        }),
        colocated: false,
        uses_reserve: false,
    }
}

fn directory() -> Directory {
    Directory(Arc::new(MemoryDisk::default()))
}

fn put_row(rows: &mut Rows, row: i64) {
    rows.put(Plane::Key, 0, Cell::integer(row * 1000 + row * row % 7));
    rows.put(Plane::Value, 1, Cell::Word(((row * row % 101) as f64 / 10.0).to_bits()));
    rows.put(
        Plane::Value,
        2,
        if row % 3 == 0 { Cell::Null } else { Cell::integer(row << (row % 40)) },
    );
    rows.put(Plane::Value, 3, Cell::Bytes(&b"openopenclosed"[row as usize % 5..]));
}

fn tombstone() -> Tombstone {
    Tombstone { slice: Slice::prefixed([Cell::integer(5)]), stamp: 2, deleted_at_ms: 3 }
}

fn segment_with(directory: &Directory, mutations: &[u8]) -> Result<()> {
    let spares = Arc::new(Spares::new(directory.clone(), SEGMENT_BYTES_MIN));
    let (mut log, mut frame) = (Log::new(directory.clone(), spares, 1), Frame::new());
    frame.push_encoded(mutations);
    log.rotate(false)?;
    log.append(frame, HighWater::default())?;
    log.mark_quiet()
}

/// Replays the bytes as the mutations of a good frame, as those of a damaged one, and as a segment.
pub fn log(bytes: &[u8]) -> Result<()> {
    let (directory, name) = (directory(), log::segment_name(1));
    let tables = tables_by_id(vec![Arc::new(table())]);
    let replay = || {
        log::replay(&directory, &tables, 1..2, |piece| {
            log::decode_mutations(piece.mutations).map(drop)
        })
    };
    segment_with(&directory, bytes)?;
    replay()?;
    directory.open(&name)?.write(crate::disk::SECTOR_BYTES as u64 + 4, b"sum?")?;
    replay()?;
    directory.put(&name, bytes)?;
    replay().map(drop)
}

/// Inputs for [`log`] to start from.
pub fn log_seeds() -> Vec<Vec<u8>> {
    let encoded = |count: i64| {
        let (mut mutation, mut bytes) = (Mutation::default(), Vec::new());
        for row in 0..count {
            let upsert = mutation.upsert(1);
            put_row(&mut upsert.rows, row);
            upsert.end_row([&[row as u8 % 2][..]].into_iter());
        }
        mutation.delete(PartitionKey::new(1, [&b"k"[..]].into_iter()), tombstone());
        mutation.encode(&mut bytes);
        bytes
    };
    [0, 1, 9].map(encoded).into()
}

/// Inspects and reads a file. The first byte says what it holds, the next two how long its root is.
pub fn sstable(bytes: &[u8]) -> Result<()> {
    let Some((&[content, low, high], bytes)) = bytes.split_first_chunk() else { return Ok(()) };
    let (directory, table) = (directory(), table());
    directory.put(&file_name(1), bytes)?;
    let content = if content % 2 == 0 { Content::Rows } else { Content::Tombstones };
    let mut meta = Meta::new(1, Group::COLOCATED, content, 1, 0);
    (meta.bytes, meta.root_bytes) = (bytes.len() as u64, u16::from_le_bytes([low, high]).into());
    (meta.times_ms.min, meta.times_ms.max) = (i64::MIN, i64::MAX);
    let file = Arc::new(SsTable::open(&directory, meta)?);
    let mut keys = Vec::new();
    file.inspect(&mut |key, _| {
        keys.push(key.clone());
        Ok(())
    })?;
    let mut sources = Sources::new([&file], None);
    for (key, reversed) in keys.iter().take(4).zip([false, true].into_iter().cycle()) {
        sources.next_partition(key)?;
        let selection = Selection { reversed, ..Selection::of(Slice::ALL) };
        let offer =
            &mut |it: &Summary| it.is_shared(2).then_some(std::ops::ControlFlow::Continue(()));
        let shortcut = Some(Shortcut { cell: 1, offer });
        let _ = sources.merge(&table, key, &[], &selection, shortcut, &mut |_, _| {
            Ok(std::ops::ControlFlow::Continue(()))
        })?;
    }
    Ok(())
}

/// Inputs for [`sstable`] to start from.
pub fn sstable_seeds() -> Result<Vec<Vec<u8>>> {
    let seed = |content: Content, partitions: u8, count: i64, effort| {
        let (directory, table) = (directory(), table());
        let mut writer =
            Writer::create(&directory, Meta::new(1, Group::COLOCATED, content, 1, 0), effort)?;
        let mut keys: Vec<_> =
            (0..partitions).map(|it| PartitionKey::new(1, [&[it][..]].into_iter())).collect();
        keys.sort();
        let mut rows = Rows::default();
        for row in 0..count {
            put_row(&mut rows, row);
            rows.end_row();
        }
        for key in &keys {
            match content {
                Content::Rows => writer.push_rows(&table, key, &rows, 0..rows.len())?,
                Content::Tombstones => writer.push_tombstones(&table, key, &[tombstone()])?,
            }
            writer.end_block(&table, key)?;
        }
        let file = writer.finish()?;
        let [low, high] = (file.meta.root_bytes as u16).to_le_bytes();
        Ok([vec![content as u8, low, high], file.file()?.read(0, file.meta.bytes as usize)?]
            .concat())
    };
    let shapes = [
        (2, 3, Effort::Fast),
        (1, 60, Effort::Fast),
        (1, 600, Effort::Best),
        (150, 1, Effort::Fast),
    ];
    let rows = shapes
        .into_iter()
        .map(|(partitions, count, effort)| seed(Content::Rows, partitions, count, effort));
    rows.chain([seed(Content::Tombstones, 2, 0, Effort::Fast)]).collect()
}

/// What the fuzzers found, built again with good checksums.
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_whose_rows_are_out_of_order_is_damage_and_no_endless_read() -> Result<()> {
        let (table, key) = (table(), PartitionKey::new(1, [&b"k"[..]].into_iter()));
        let meta = Meta::new(1, Group::COLOCATED, Content::Rows, 1, 0);
        let mut writer = Writer::create(&directory(), meta, Effort::Fast)?;
        let mut rows = Rows::default();
        for row in [2, 3, 1] {
            put_row(&mut rows, row);
            rows.end_row();
        }
        writer.push_rows(&table, &key, &rows, 0..rows.len())?;
        writer.end_block(&table, &key)?;
        let file = writer.finish()?;
        let [low, high] = (file.meta.root_bytes as u16).to_le_bytes();
        let bytes = file.file()?.read(0, file.meta.bytes as usize)?;
        let outcome = sstable(&[vec![0, low, high], bytes].concat());
        assert!(outcome.is_err_and(|error| error.to_string().contains("out of order")));
        Ok(())
    }
}
