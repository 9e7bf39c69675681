//! A WHERE clause, sorted into what storage can seek by and what must be checked row by row.

mod analyze;
mod filter;
mod keys;

pub(crate) use filter::{BoundFilter, Filter};
pub(crate) use keys::{KEY_BYTES_MAX, key_bytes, partition_key, slice_bytes};

use crate::schema::TableDef;
use crate::term::Term;

/// The values that one key column, or a tuple of clustering columns, may have.
#[derive(Clone)]
pub(crate) struct Choice {
    /// `Some` for a tuple of so many columns.
    pub tuple: Option<usize>,
    /// Whether `term` is a list of values, from IN, and not the one value.
    pub is_list: bool,
    pub term: Term,
}

/// One end of a range of clustering keys or tokens, in the order of the values.
#[derive(Clone)]
pub(crate) struct Limit {
    pub is_tuple: bool,
    pub inclusive: bool,
    pub term: Term,
}

#[derive(Clone, Default)]
pub(crate) struct Restrictions {
    /// One for each column of the partition key, or none if partitions must be scanned.
    pub partition: Vec<Choice>,
    /// The lower and upper end of a scan.
    pub tokens: [Option<Limit>; 2],
    /// For the first clustering columns.
    pub prefix: Vec<Choice>,
    /// The lower and upper end for the clustering columns after those.
    pub range: [Option<Limit>; 2],
    pub filters: Vec<Filter>,
    /// For each column of the partition key, the last marker that stands for a value of it.
    pub routing_markers: Vec<Option<usize>>,
}

impl Restrictions {
    /// How many clustering columns the prefix covers.
    pub fn prefix_len(&self) -> usize {
        self.prefix.iter().map(|choice| choice.tuple.unwrap_or(1)).sum()
    }

    /// Whether a key column, by its position in the table, can have only one value.
    pub fn fixes(&self, table: &TableDef, column: usize) -> bool {
        let Some(index) = column.checked_sub(table.partition_key().len()) else {
            return self.partition.get(column).is_some_and(|choice| !choice.is_list);
        };
        let mut fixed = self
            .prefix
            .iter()
            .flat_map(|it| std::iter::repeat_n(!it.is_list, it.tuple.unwrap_or(1)));
        fixed.nth(index) == Some(true)
    }

    pub fn has_in(&self) -> bool {
        self.partition.iter().chain(&self.prefix).any(|choice| choice.is_list)
    }

    pub fn has_range(&self) -> bool {
        self.range.iter().any(Option::is_some)
    }

    pub fn has_clustering(&self) -> bool {
        !self.prefix.is_empty() || self.has_range()
    }
}
