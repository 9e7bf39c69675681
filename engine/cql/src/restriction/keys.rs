//! Restrictions, with values bound, as partition keys and slices.

use smallvec::SmallVec;
use tidewell_protocol::value::{elements, fields, integer};
use tidewell_protocol::{Result, invalid, require};
use tidewell_storage::{Edge, OwnedCell, PartitionKey, Slice};

use super::{Choice, Limit, Restrictions};
use crate::allowance::Allowance;
use crate::cells::{from_cell, to_cell};
use crate::schema::{ColumnDef, TableDef};
use crate::term::Bindings;

/// IN on several columns multiplies out; this bounds the product.
const COMBINATIONS_MAX: usize = 1 << 17;
/// The longest partition key or clustering key.
pub(crate) const KEY_BYTES_MAX: usize = u16::MAX as usize;

type Key = Vec<OwnedCell>;

/// Checks a partition key's serialized values.
pub(crate) fn partition_key<'a>(parts: impl ExactSizeIterator<Item = &'a [u8]>) -> Result<()> {
    let framing = if parts.len() > 1 { 3 } else { 0 };
    let length: usize = parts.map(|part| part.len() + framing).sum();
    require!(length > 0, "a partition key cannot be empty");
    require!(
        length <= KEY_BYTES_MAX,
        "a partition key of {length} bytes is past the limit of {KEY_BYTES_MAX}"
    );
    Ok(())
}

/// The cells of one value, or of a tuple's fields.
fn cells(value: &[u8], is_tuple: bool, columns: &[ColumnDef]) -> Result<Key> {
    let cell = |(column, value): (&ColumnDef, Option<&[u8]>)| {
        let value = value.ok_or_else(|| invalid!("{} cannot be null", column.name))?;
        require!(
            value.len() <= KEY_BYTES_MAX,
            "{} is past the limit of {KEY_BYTES_MAX} bytes for a key",
            column.name
        );
        Ok(to_cell(&column.data_type, value).into())
    };
    match is_tuple {
        true => columns.iter().zip(fields(value)).map(cell).collect(),
        false => Ok(vec![cell((&columns[0], Some(value)))?]),
    }
}

/// About the memory that a key, or one end of a slice, takes.
pub(crate) fn key_bytes(key: &[OwnedCell]) -> usize {
    let values = key.iter().filter_map(|cell| cell.cell().bytes());
    size_of::<Key>() + size_of_val(key) + values.map(<[u8]>::len).sum::<usize>()
}

pub(crate) fn slice_bytes(slice: &Slice) -> usize {
    key_bytes(&slice.start.prefix) + key_bytes(&slice.end.prefix)
}

/// Every combination of the choices, in no order.
fn combinations(
    choices: &[Choice],
    mut columns: &[ColumnDef],
    bindings: &Bindings<'_>,
) -> Result<Vec<Key>> {
    let (mut keys, size) = (vec![Key::new()], Allowance::for_keys());
    for choice in choices {
        let value = choice.term.required(bindings, &columns[0].name)?;
        let width = choice.tuple.unwrap_or(1);
        let option = |value: &[u8]| {
            let option = cells(value, choice.tuple.is_some(), columns)?;
            require!(option.len() == width, "a tuple needs a value for each of its columns");
            Ok(option)
        };
        if choice.is_list {
            let options = elements(&value).map(option).collect::<Result<Vec<_>>>()?;
            require!(
                keys.len() * options.len() <= COMBINATIONS_MAX,
                "IN gives more than {COMBINATIONS_MAX} keys"
            );
            let bytes = |all: &[Key]| all.iter().map(|key| key_bytes(key)).sum::<usize>();
            size.spend(bytes(&keys) * options.len() + bytes(&options) * keys.len())?;
            keys = keys
                .iter()
                .flat_map(|key| options.iter().map(move |it| [&key[..], it].concat()))
                .collect();
        } else {
            let option = option(&value)?;
            size.spend((key_bytes(&option) - size_of::<Key>()) * keys.len())?;
            keys.iter_mut().for_each(|key| key.extend_from_slice(&option));
        }
        columns = &columns[width..];
    }
    // One statement's keys are bounded above; a batch must not make them over and over.
    bindings.count(size.spent())?;
    Ok(keys)
}

impl Restrictions {
    /// The partitions that are named, in the order of their values, each once.
    pub fn partitions(
        &self,
        table: &TableDef,
        bindings: &Bindings<'_>,
    ) -> Result<Vec<PartitionKey>> {
        let columns = table.partition_key();
        let keys = combinations(&self.partition, columns, bindings)?;
        let mut keys: Vec<SmallVec<[_; 2]>> = (keys.iter())
            .map(|key| {
                columns
                    .iter()
                    .zip(key)
                    .filter_map(|(it, cell)| from_cell(&it.data_type, cell.cell()))
                    .collect()
            })
            .collect();
        keys.sort_by(|a, b| {
            let orders =
                columns.iter().zip(a.iter().zip(b)).map(|(it, (a, b))| it.data_type.compare(a, b));
            orders.fold(std::cmp::Ordering::Equal, std::cmp::Ordering::then)
        });
        let keys = keys.iter().map(|key| {
            let parts = key.iter().map(|part| &**part);
            partition_key(parts.clone()).map(|()| PartitionKey::new(table.storage.id, parts))
        });
        let mut keys = keys.collect::<Result<Vec<_>>>()?;
        keys.dedup();
        Ok(keys)
    }

    /// The first and last token to read; `None` if there are none.
    pub fn token_range(&self, bindings: &Bindings<'_>) -> Result<Option<(i64, i64)>> {
        let mut ends = [i128::from(i64::MIN), i128::from(i64::MAX)];
        for (side, limit) in self.tokens.iter().enumerate() {
            let Some(Limit { inclusive, term, .. }) = limit else { continue };
            let token = integer(&term.required(bindings, "the token")?);
            // The smallest token is where the ring closes, so as an upper end it is no limit.
            if token != i64::MIN {
                ends[side] = i128::from(token) + i128::from(!inclusive) * [1, -1][side];
            }
        }
        Ok((ends[0] <= ends[1]).then(|| (ends[0] as i64, ends[1] as i64)))
    }

    /// The whole clustering keys, where the prefix covers every column.
    pub fn clustering_keys(&self, table: &TableDef, bindings: &Bindings<'_>) -> Result<Vec<Key>> {
        let mut keys = combinations(&self.prefix, table.clustering(), bindings)?;
        let compare = |a: &Key, b: &Key| {
            table.storage.compare(a.iter().map(OwnedCell::cell), b.iter().map(OwnedCell::cell))
        };
        keys.sort_by(compare);
        keys.dedup_by(|a, b| compare(a, b).is_eq());
        Ok(keys)
    }

    /// The selected rows of any partition, in storage's order, with no two slices touching.
    pub fn slices(&self, table: &TableDef, bindings: &Bindings<'_>) -> Result<Vec<Slice>> {
        let storage = &*table.storage;
        let mut slices = Vec::new();
        for prefix in self.clustering_keys(table, bindings)? {
            let mut allowed = vec![Slice::prefixed(prefix.iter().map(OwnedCell::cell))];
            for (side, limit) in self.range.iter().enumerate() {
                let Some(limit) = limit else { continue };
                let pieces = pieces(table, &prefix, limit, side == 0, bindings)?;
                // Every pair is tried, and copies its ends.
                let longest = pieces.iter().map(slice_bytes).max().unwrap_or(0);
                bindings.count(allowed.len().saturating_sub(1) * pieces.len() * longest)?;
                let pairs =
                    allowed.iter().flat_map(|slice| pieces.iter().map(move |piece| (slice, piece)));
                allowed = pairs
                    .map(|(slice, piece)| {
                        let mut common = slice.clone();
                        common.start_from(storage, piece.start.clone());
                        common.end_at(storage, piece.end.clone());
                        common
                    })
                    .filter(|slice| !slice.is_empty(storage))
                    .collect();
            }
            slices.append(&mut allowed);
        }
        slices.sort_by(|a, b| a.start.compare(storage, &b.start));
        slices.dedup_by(|next, last| {
            let touches = last.end == next.start;
            if touches {
                last.end = next.end.clone();
            }
            touches
        });
        Ok(slices)
    }
}

/// The rows on one side of a limit. `(a, b) > (1, 2)` is `a > 1`, and `a = 1 AND b > 2`; where the
/// columns run in different directions, those do not lie next to each other.
fn pieces(
    table: &TableDef,
    prefix: &Key,
    limit: &Limit,
    is_lower: bool,
    bindings: &Bindings<'_>,
) -> Result<Vec<Slice>> {
    let columns = &table.clustering()[prefix.len()..];
    let values = cells(&limit.term.required(bindings, &columns[0].name)?, limit.is_tuple, columns)?;
    let key = [&prefix[..], &values].concat();
    bindings.count(key_bytes(&key) * values.len())?;
    let pieces = (prefix.len()..key.len()).map(|column| {
        let includes_value = limit.inclusive && column + 1 == key.len();
        let edge = |length: usize, after| Edge { prefix: key[..length].to_vec(), after };
        if is_lower != table.storage.clustering[column].descending {
            Slice { start: edge(column + 1, !includes_value), end: edge(column, true) }
        } else {
            Slice { start: edge(column, false), end: edge(column + 1, includes_value) }
        }
    });
    Ok(pieces.collect())
}
