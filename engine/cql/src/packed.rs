//! Frames of packed columns, as `docs/packed.md` lays them out.
#![deny(clippy::indexing_slicing)]

use tidewell_protocol::{DataType, Error, Result, invalid, require};
use tidewell_storage::{Cell, Column};

use crate::cells::{from_cell, to_cell, to_word};
use crate::schema::ColumnDef;

/// The version of the frames that are read and written.
pub const PACKED_VERSION: u8 = 1;
pub(crate) const ROWS_MAX: usize = 1 << 20;
/// A constant or a dictionary lets a short frame stand for much data; this bounds how much.
const EXPANDED_BYTES_MAX: usize = 64 << 20;
/// Rows times columns, since even a gap takes memory.
const CELLS_MAX: usize = 1 << 24;
const DICTIONARY_MAX: usize = 256;

const ABSENT: u8 = 0;
const CONSTANT: u8 = 1;
const PLAIN: u8 = 2;
const SPARSE: u8 = 3;
const DICTIONARY: u8 = 4;

struct Parts<'a>(&'a [u8]);

impl<'a> Parts<'a> {
    fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        let padded = self.0.split_off(..length.next_multiple_of(8));
        padded
            .and_then(|part| part.get(..length))
            .ok_or_else(|| invalid!("the frame ends too early"))
    }

    /// A header's four bytes, and its count.
    fn header(&mut self) -> Result<([u8; 4], usize)> {
        let word = little_endian(self.take(8)?);
        Ok(((word as u32).to_le_bytes(), (word >> 32) as usize))
    }

    fn numbers(&mut self, count: usize) -> Result<impl Iterator<Item = usize> + Clone + use<'a>> {
        Ok(self.take(count * 4)?.as_chunks().0.iter().map(|it| u32::from_le_bytes(*it) as usize))
    }
}

#[inline]
fn little_endian(bytes: &[u8]) -> u64 {
    match bytes.try_into() {
        Ok(whole) => u64::from_le_bytes(whole),
        Err(_) => bytes.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte)),
    }
}

/// The number of rows, and each column's cells, all checked against its type.
pub(crate) fn decode<'c>(
    frame: &[u8],
    columns: impl ExactSizeIterator<Item = &'c ColumnDef>,
) -> Result<(usize, Vec<Column>)> {
    let mut parts = Parts(frame);
    let ([version, _, count @ ..], rows) = parts.header()?;
    require!(version == PACKED_VERSION, "a packed frame of version {version} is not supported");
    let (count, listed) = (usize::from(u16::from_le_bytes(count)), columns.len());
    require!(
        count == listed,
        "the packed frame has {count} columns, but the statement lists {listed}"
    );
    require!(rows <= ROWS_MAX, "a packed frame of {rows} rows is past the limit of {ROWS_MAX}");
    require!(rows * count <= CELLS_MAX, "a packed frame may have at most {CELLS_MAX} cells");

    let mut expanded = 0;
    let decoded = columns.map(|def| {
        let named = |error: Error| invalid!("packed column {}: {error}", def.name);
        decode_column(&mut parts, &def.data_type, rows, &mut expanded).map_err(named)
    });
    let decoded = decoded.collect::<Result<_>>()?;
    require!(parts.0.is_empty(), "the packed frame goes on after its last column");
    Ok((rows, decoded))
}

fn decode_column(
    parts: &mut Parts<'_>,
    data_type: &DataType,
    rows: usize,
    expanded: &mut usize,
) -> Result<Column> {
    let ([layout, ..], count) = parts.header()?;
    let allowed = match layout {
        ABSENT => 0..=0,
        CONSTANT => 1..=1,
        PLAIN => rows..=rows,
        SPARSE => 0..=rows,
        DICTIONARY => 0..=DICTIONARY_MAX,
        _ => return Err(invalid!("there is no layout {layout}")),
    };
    require!(
        allowed.contains(&count),
        "layout {layout} cannot have {count} values for {rows} rows"
    );
    let places = parts.numbers(if layout == SPARSE { count } else { 0 })?;
    let codes = parts.take(if layout == DICTIONARY { rows } else { 0 })?;
    let values = decode_values(parts, data_type, count)?;
    require!(
        codes.iter().all(|code| usize::from(*code) < count),
        "a code is not in the dictionary"
    );

    let length =
        |index: usize| values.value_bytes(index..index + 1).max(data_type.width().unwrap_or(1));
    *expanded += match layout {
        CONSTANT => length(0) * rows,
        DICTIONARY => codes.iter().map(|code| length((*code).into())).sum(),
        _ => values.value_bytes(0..count).max(count * data_type.width().unwrap_or(1)),
    };
    require!(*expanded <= EXPANDED_BYTES_MAX, "the frame expands past {EXPANDED_BYTES_MAX} bytes");

    match layout {
        CONSTANT => Ok(Column::uniform(values.get(0), rows)),
        PLAIN => Ok(values),
        DICTIONARY => Ok(codes.iter().map(|code| values.get((*code).into())).collect()),
        _ => {
            let mut column = Column::default();
            for (row, cell) in places.zip(values.cells(0..count)) {
                require!((column.len()..rows).contains(&row), "row {row} is out of order or range");
                column.push_many(Cell::Absent, row - column.len());
                column.push(cell);
            }
            column.push_many(Cell::Absent, rows - column.len());
            Ok(column)
        }
    }
}

fn decode_values(parts: &mut Parts<'_>, data_type: &DataType, count: usize) -> Result<Column> {
    let checked = |bytes| data_type.validate(bytes).map(|()| to_cell(data_type, bytes));
    match data_type.width() {
        Some(8) => {
            let (words, _) = parts.take(count * 8)?.as_chunks();
            Ok(Column::from_words(words.iter().copied().map(u64::from_le_bytes).collect()))
        }
        Some(width @ ..8) => {
            let values = parts.take(count * width)?.chunks_exact(width);
            Ok(Column::from_words(
                values.map(|it| to_word(data_type, little_endian(it), width)).collect(),
            ))
        }
        Some(width) if *data_type == DataType::Uuid && count > 1 => {
            Ok(Column::from_fixed_width(parts.take(count * width)?, width))
        }
        Some(width) => parts.take(count * width)?.chunks_exact(width).map(checked).collect(),
        None => {
            let ends = parts.numbers(count)?;
            let data = parts.take(ends.clone().last().unwrap_or(0))?;
            let ranges = [0].into_iter().chain(ends.clone()).zip(ends);
            ranges
                .map(|(start, end)| {
                    checked(
                        data.get(start..end).ok_or_else(|| invalid!("its offsets do not rise"))?,
                    )
                })
                .collect()
        }
    }
}

fn pad(out: &mut Vec<u8>) {
    out.resize(out.len().next_multiple_of(8), 0);
}

fn put_numbers(numbers: impl Iterator<Item = usize>, out: &mut Vec<u8>) {
    out.extend(numbers.flat_map(|number| (number as u32).to_le_bytes()));
    pad(out);
}

pub(crate) fn encode<'c>(
    rows: usize,
    columns: impl ExactSizeIterator<Item = (&'c DataType, &'c Column)>,
) -> Vec<u8> {
    let mut out = vec![PACKED_VERSION, 0];
    out.extend((columns.len() as u16).to_le_bytes());
    out.extend((rows as u32).to_le_bytes());
    for (data_type, column) in columns {
        if let (Some(8), Some(words @ [_, ..])) = (data_type.width(), column.as_words()) {
            put_numbers([PLAIN.into(), rows].into_iter(), &mut out);
            out.extend(words.iter().flat_map(|word| word.to_le_bytes()));
            continue;
        }
        // An empty value of a fixed-width type has no place in a frame, and goes as null.
        let is_present = |cell: Cell<'_>| {
            cell.is_value() && (data_type.width().is_none() || cell != Cell::Bytes(&[]))
        };
        let cells = column.sample(0..rows).collect::<Vec<_>>();
        let present = cells.iter().copied().filter(|cell| is_present(*cell));
        let count = present.clone().count();
        let layout = match count {
            0 => ABSENT,
            _ if column.as_uniform().is_some() => CONSTANT,
            _ if count == rows => PLAIN,
            _ => SPARSE,
        };
        put_numbers([layout.into(), count].into_iter(), &mut out);
        if layout == SPARSE {
            put_numbers((0..rows).filter(|row| is_present(column.get(*row))), &mut out);
        }
        encode_values(data_type, present, &mut out);
    }
    out
}

fn encode_values<'a>(
    data_type: &'a DataType,
    cells: impl Iterator<Item = Cell<'a>> + Clone,
    out: &mut Vec<u8>,
) {
    let values = cells.clone().map(|cell| from_cell(data_type, cell));
    match data_type.width() {
        Some(8) => {
            cells.filter_map(Cell::word).for_each(|word| out.extend_from_slice(&word.to_le_bytes()))
        }
        Some(width @ ..8) => {
            out.extend(
                cells
                    .filter_map(Cell::word)
                    .flat_map(|word| word.to_le_bytes().into_iter().take(width)),
            );
        }
        width => {
            if width.is_none() {
                let ends = values.clone().scan(0, |end, value| {
                    *end += value.map_or(0, |value| value.len());
                    Some(*end)
                });
                put_numbers(ends, out);
            }
            values.flatten().for_each(|value| out.extend_from_slice(&value));
        }
    }
    pad(out);
}
