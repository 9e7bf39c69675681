//! The partitions that a read goes through.

use tidewell_protocol::Result;
use tidewell_storage::PartitionKey;

use super::Select;
use super::paging::Position;
use super::plan::Shape;
use crate::term::Bindings;

pub(super) enum Partitions {
    /// Those after the current one, last first.
    Listed(Vec<PartitionKey>),
    /// All from the current position on, up to this token.
    Scan(i64),
}

impl Partitions {
    /// The partition that the page starts in, if there is one, and the rest.
    pub fn start(
        plan: &Select,
        bindings: &Bindings<'_>,
        resumed: Option<&Position>,
    ) -> Result<(Option<PartitionKey>, Self)> {
        let Select { table, restrictions, .. } = plan;
        let tokens = restrictions.token_range(bindings)?;
        let is_in_range = |key: &PartitionKey| {
            tokens.is_some_and(|(first, last)| (first..=last).contains(&key.token()))
        };
        let (first, rest) = if restrictions.partition.is_empty() {
            let first = tokens.map(|(first, _)| PartitionKey::token_start(table.storage.id, first));
            let first = resumed.map_or(first, |it| Some(it.partition.clone()).filter(is_in_range));
            (first, Self::Scan(tokens.map_or(i64::MIN, |(_, last)| last)))
        } else {
            let mut keys = restrictions.partitions(table, bindings)?;
            if matches!(plan.shape, Shape::Packed) {
                // In token order it changes shards a few times, and finds each key next to the last.
                keys.sort_unstable();
            }
            let keys = keys.into_iter().filter(is_in_range);
            let mut keys: Vec<_> =
                keys.skip_while(|key| resumed.is_some_and(|it| it.partition != *key)).collect();
            keys.reverse();
            (keys.pop(), Self::Listed(keys))
        };
        if first.is_none() && resumed.is_some() {
            return Err(Position::foreign());
        }
        Ok((first, rest))
    }
}
