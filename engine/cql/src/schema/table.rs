//! A table's definition, and how it is laid out in storage.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};
use tidewell_protocol::response::ColumnSpec;
use tidewell_protocol::{DataType, Result, invalid};
use tidewell_storage::{Kind, MARKER, Table, TableId, WriteOrder};
use uuid::Uuid;

use super::TableOptions;
use crate::{cells, collection};

/// What a column is for. The order of the variants is that of `SELECT *`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Role {
    /// Part of the partition key.
    Partition,
    /// Part of the clustering key.
    Clustering,
    /// One value for the whole partition.
    Static,
    /// Any other.
    Regular,
}

/// A column.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ColumnDef {
    /// Its name.
    pub name: String,
    /// Its type.
    pub data_type: DataType,
    /// Whether it is a collection or user type that is not frozen.
    pub multi_cell: bool,
    /// What it is for.
    pub role: Role,
    /// Its position in its key, or else its cell number in storage.
    pub index: usize,
    /// Whether it is a clustering column in descending order.
    pub descending: bool,
}

impl ColumnDef {
    pub(crate) fn is_key(&self) -> bool {
        self.role <= Role::Clustering
    }
}

/// What is stored of a table.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Definition {
    /// Its keyspace.
    pub keyspace: String,
    /// Its name.
    pub name: String,
    /// The id that clients see.
    pub uuid: Uuid,
    /// In the order of `SELECT *`.
    pub columns: Vec<ColumnDef>,
    /// Its options.
    pub options: TableOptions,
    /// TRUNCATE gives the table a new one, which drops its data in one step.
    pub(super) storage_id: TableId,
    /// The cell numbers used so far, by the row marker and by dropped columns too.
    pub(super) cell_count: usize,
    /// The storage id of its change feed, while it has one.
    pub(crate) feed_id: Option<TableId>,
    /// Whether it is another table's change feed, which no statement makes or changes.
    pub is_feed: bool,
}

/// A table, ready to plan against.
#[derive(Serialize, Deserialize)]
#[serde(from = "Definition")]
pub struct TableDef {
    #[serde(flatten)]
    definition: Definition,
    /// Its rows in storage.
    #[serde(skip)]
    pub storage: Arc<Table>,
    /// Its static cells, if it has any: a table with the same partitions and one row in each.
    #[serde(skip)]
    pub statics: Option<Arc<Table>>,
    #[serde(skip)]
    pub(crate) default_ttl_seconds: i64,
    #[serde(skip)]
    partition_len: usize,
    #[serde(skip)]
    retired: AtomicBool,
}

impl From<Definition> for TableDef {
    fn from(mut definition: Definition) -> Self {
        let order = |it: &ColumnDef| (it.role, if it.is_key() { it.index } else { 0 });
        definition
            .columns
            .sort_by(|a, b| order(a).cmp(&order(b)).then_with(|| a.name.cmp(&b.name)));
        let Definition { columns, options, .. } = &definition;
        let with_role = |role| columns.iter().filter(move |column| column.role == role);

        let mut kinds = vec![Kind::Dropped; definition.cell_count];
        kinds[MARKER] = Kind::Bytes;
        for column in columns.iter().filter(|column| !column.is_key()) {
            kinds[column.index] =
                if column.multi_cell { Kind::Elements } else { cells::kind(&column.data_type) };
        }
        let collections = columns.iter().filter(|column| column.multi_cell);
        // Storage always keeps the first clustering column ascending, so that time series append.
        let first = with_role(Role::Clustering).next();
        let is_flipped = first.is_some_and(|first| first.descending);
        let storage = Table {
            id: definition.storage_id,
            clustering: with_role(Role::Clustering)
                .map(|column| cells::key_order(&column.data_type, column.descending != is_flipped))
                .collect(),
            cells: kinds,
            element_orders: collections
                .map(|it| (it.index, collection::key_order(&it.data_type)))
                .collect(),
            write_order: if options.keeps_write_times() {
                WriteOrder::Timestamp
            } else {
                WriteOrder::Log
            },
            grace_ms: options.grace_ms(),
            windowing: first
                .filter(|it| it.data_type == DataType::Timestamp)
                .and(options.windowing()),
            colocated: options.is_colocated(),
            uses_reserve: options.uses_reserve(),
        };
        let statics = with_role(Role::Static).next().map(|_| {
            Arc::new(Table {
                id: storage.id + 1,
                clustering: Vec::new(),
                windowing: None,
                ..storage.clone()
            })
        });
        let partition_len = with_role(Role::Partition).count();
        let default_ttl_seconds = options.default_ttl_seconds();
        Self {
            definition,
            storage: Arc::new(storage),
            statics,
            default_ttl_seconds,
            partition_len,
            retired: false.into(),
        }
    }
}

impl Deref for TableDef {
    type Target = Definition;

    fn deref(&self) -> &Definition {
        &self.definition
    }
}

impl Definition {
    /// A column's position in [`Self::columns`].
    pub fn position(&self, name: &str) -> Result<usize> {
        (self.columns.iter().position(|column| column.name == name)).ok_or_else(|| {
            invalid!("undefined column name {name} in table {}.{}", self.keyspace, self.name)
        })
    }

    /// Whether its cells are counters.
    pub fn has_counters(&self) -> bool {
        self.columns.iter().any(|column| column.data_type == DataType::Counter)
    }

    /// Describes a result column or a marker of a statement on this table.
    pub fn spec(&self, name: &str, data_type: DataType) -> ColumnSpec {
        ColumnSpec {
            keyspace: self.keyspace.clone(),
            table: self.name.clone(),
            name: name.into(),
            data_type,
        }
    }
}

impl TableDef {
    /// The partition key's columns.
    pub fn partition_key(&self) -> &[ColumnDef] {
        &self.columns[..self.partition_len]
    }

    /// The clustering columns.
    pub fn clustering(&self) -> &[ColumnDef] {
        &self.columns[self.partition_len..][..self.storage.clustering.len()]
    }

    /// Whether the table's own order is the reverse of storage's.
    pub(crate) fn is_flipped(&self) -> bool {
        self.clustering().first().is_some_and(|first| first.descending)
    }

    pub(super) fn retire(&self) {
        self.retired.store(true, Ordering::Relaxed);
    }

    /// Whether the schema has since changed or dropped this table.
    pub(crate) fn is_retired(&self) -> bool {
        self.retired.load(Ordering::Relaxed)
    }
}
