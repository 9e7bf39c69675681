//! A frame of packed columns as rows for storage, column by column and never row by row.

use tidewell_protocol::{Result, require};
use tidewell_storage::{Cell, Column, MARKER, Plane, Rows, Upsert};

use super::row::{RowWriter, Times};
use crate::cells::from_cell;
use crate::packed;
use crate::restriction::{KEY_BYTES_MAX, partition_key};
use crate::schema::{ColumnDef, Role, TableDef};

pub(super) fn add(
    writer: &mut RowWriter,
    table: &TableDef,
    listed: &[usize],
    frame: &[u8],
    times: Times,
) -> Result<()> {
    let defs = listed.iter().map(|at| &table.columns[*at]);
    let (len, columns) = packed::decode(frame, defs.clone())?;
    // A feed gets a second copy.
    let bytes = columns.iter().map(|it| it.value_bytes(0..len) + len).sum::<usize>() + 64 * len;
    writer.charge(if table.feed_id.is_some() { 2 * bytes } else { bytes })?;
    writer.feed.packed(
        table,
        len,
        listed.iter().map(|at| &table.columns[*at]).zip(&columns),
        times,
    );
    let mut partition = vec![Column::default(); table.partition_key().len()];
    let mut rows = Rows::with_len(len);
    set_cells(&mut rows, MARKER, Column::uniform(Cell::Word(0), len), times);
    for (def, column) in defs.zip(columns) {
        if def.is_key() {
            let is_short = |cell: Cell<'_>| cell.bytes().is_none_or(|it| it.len() <= KEY_BYTES_MAX);
            require!(
                column.is_full()
                    && (def.data_type.width().is_some() || column.sample(0..len).all(is_short)),
                "every row needs a {} of at most {KEY_BYTES_MAX} bytes",
                def.name
            );
        }
        match def.role {
            Role::Partition => partition[def.index] = serialized(def, column),
            Role::Clustering => rows.set_column(Plane::Key, def.index, column),
            Role::Static | Role::Regular => set_cells(&mut rows, def.index, column, times),
        }
    }
    if table.partition_key().iter().any(|def| def.data_type.width().is_none()) {
        for row in 0..len {
            partition_key(
                partition.iter().map(|column| column.get(row).bytes().unwrap_or_default()),
            )?;
        }
    }
    if len > 0 {
        writer.mutation.push(Upsert::new(table.storage.id, partition, rows));
    }
    Ok(())
}

/// Tokens are made from serialized values, so a partition key has no words.
fn serialized(def: &ColumnDef, column: Column) -> Column {
    let len = column.len();
    if len == 0 || column.get(0).bytes().is_some() {
        return column;
    }
    let (mut bytes, count) =
        (Column::default(), if column.as_uniform().is_some() { len } else { 1 });
    for value in column.sample(0..len).filter_map(|cell| from_cell(&def.data_type, cell)) {
        bytes.push_many(Cell::Bytes(&value), count);
    }
    bytes
}

fn set_cells(rows: &mut Rows, index: usize, values: Column, times: Times) {
    let len = values.len();
    for (plane, time) in [
        (Plane::Stamp, times.stamp),
        (Plane::Expiry, times.expiry_ms(true).map_or(Cell::Absent, Cell::integer)),
    ] {
        let column = if time == Cell::Absent || values.is_full() {
            Column::uniform(time, len)
        } else {
            values
                .cells(0..len)
                .map(|value| if value.is_value() { time } else { Cell::Absent })
                .collect()
        };
        rows.set_column(plane, index, column);
    }
    rows.set_column(Plane::Value, index, values);
}
