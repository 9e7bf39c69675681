//! A report of stored bytes that are not what was written, and of what they held.

use std::collections::BTreeMap;
use std::fmt;

use crate::bytes::{Input, Put};
use crate::error::{Decoded, Error, Result};
use crate::key::PartitionKey;
use crate::table::TableId;

pub(crate) const ALL_TIME_MS: (i64, i64) = (i64::MIN, i64::MAX);
/// Ends the name of a file that holds damaged bytes. The engine never reads or removes one.
pub(crate) const ASIDE_EXTENSION: &str = ".damaged";

/// Data that a damaged part held.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Loss {
    /// The table, or zero if it is not known.
    pub table: TableId,
    /// The partition, if it is known.
    pub key: Option<PartitionKey>,
    /// The first and last time, in a table with windows; else the ends of the range of `i64`.
    pub times_ms: (i64, i64),
    /// Whether it was deletions, whose rows may be back, and not rows.
    pub is_deletion: bool,
}

impl Loss {
    pub(crate) const UNKNOWN: Self =
        Self { table: 0, key: None, times_ms: ALL_TIME_MS, is_deletion: false };

    pub(crate) fn of(key: PartitionKey, times_ms: (i64, i64), is_deletion: bool) -> Self {
        Self { table: key.table(), key: Some(key), times_ms, is_deletion }
    }

    /// One loss for each partition, over all of its times.
    pub(crate) fn merged(losses: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut spans = BTreeMap::new();
        for Self { table, key, times_ms, is_deletion } in losses {
            let span = spans.entry((table, key, is_deletion)).or_insert(times_ms);
            *span = (span.0.min(times_ms.0), span.1.max(times_ms.1));
        }
        let loss =
            |((table, key, is_deletion), times_ms)| Self { table, key, times_ms, is_deletion };
        spans.into_iter().map(loss).collect()
    }
}

/// A damaged part of a file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Damage {
    /// The file.
    pub path: String,
    /// Where the part starts.
    pub offset: u64,
    /// What is wrong with it.
    pub cause: String,
    /// The file that now holds the damaged bytes, if they have been set aside.
    pub set_aside: Option<String>,
    /// What it held. Nothing, if all of that is also somewhere else.
    pub lost: Vec<Loss>,
}

impl Damage {
    /// Passes on an error that is not about damage.
    pub(crate) fn from_error(error: Error, lost: Vec<Loss>) -> Result<Self> {
        let Error::Corrupt { path, offset, cause } = error else { return Err(error) };
        Ok(Self { path, offset, cause, set_aside: None, lost })
    }

    pub(crate) fn is_same_part(&self, other: &Self) -> bool {
        (&self.path, self.offset) == (&other.path, other.offset)
    }

    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        out.put_bytes(self.path.as_bytes());
        out.put_varint(self.offset);
        out.put_bytes(self.cause.as_bytes());
        out.put_bytes(self.set_aside.as_deref().unwrap_or_default().as_bytes());
        out.put_count(self.lost.len());
        for loss in &self.lost {
            out.put_varint(loss.table.into());
            out.put_bytes(loss.key.as_ref().map_or(&[], PartitionKey::as_bytes));
            out.put_signed(loss.times_ms.0);
            out.put_signed(loss.times_ms.1);
            out.push(loss.is_deletion.into());
        }
    }

    pub(crate) fn decode(input: &mut Input<'_>) -> Decoded<Self> {
        Ok(Self {
            path: input.text()?,
            offset: input.varint()?,
            cause: input.text()?,
            set_aside: Some(input.text()?).filter(|path| !path.is_empty()),
            lost: input.list(|input| {
                Ok(Loss {
                    table: input.count(TableId::MAX as usize)? as TableId,
                    key: PartitionKey::from_bytes(input.bytes()?),
                    times_ms: (input.signed()?, input.signed()?),
                    is_deletion: input.byte()? != 0,
                })
            })?,
        })
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} is damaged at offset {}: {}", self.path, self.offset, self.cause)
    }
}
