//! The change feed of a table `WITH cdc = true`: a table of its own, named `<table>_cdc`, whose
//! definition follows from the base table's and whose rows only the engine writes.

use std::sync::Arc;

use tidewell_protocol::{DataType, Result, require};
use tidewell_storage::MARKER;
use uuid::Uuid;

use super::{ColumnDef, Definition, Keyspace, Role, TableDef, TableOptions};

const SUFFIX: &str = "_cdc";

/// The cell numbers of the feed's own columns.
pub(crate) const OPERATION: usize = MARKER + 1;
pub(crate) const TIMESTAMP: usize = MARKER + 2;
pub(crate) const TTL: usize = MARKER + 3;
pub(crate) const DELETED: usize = MARKER + 4;
const FIRST_COPY: usize = MARKER + 5;

impl TableDef {
    /// The feed's cell for a column. A table's keys never change, so neither does this.
    pub(crate) fn feed_cell(&self, column: &ColumnDef) -> usize {
        let (partition, clustering) = (self.partition_key().len(), self.clustering().len());
        let before = match column.role {
            Role::Partition => 0,
            Role::Clustering => partition,
            Role::Static | Role::Regular => partition + clustering,
        };
        FIRST_COPY + before + column.index
    }

    fn feed(&self, storage_id: u32) -> Result<TableDef> {
        let column = |name: &str, data_type, role, index| ColumnDef {
            name: name.into(),
            data_type,
            multi_cell: false,
            role,
            index,
            descending: false,
        };
        let mut columns = vec![
            column("cdc_stream", DataType::Int, Role::Partition, 0),
            column("cdc_time", DataType::Timestamp, Role::Clustering, 0),
            column("cdc_sequence", DataType::Bigint, Role::Clustering, 1),
            column("cdc_operation", DataType::Text, Role::Regular, OPERATION),
            column("cdc_timestamp", DataType::Bigint, Role::Regular, TIMESTAMP),
            column("cdc_ttl", DataType::Int, Role::Regular, TTL),
            column("cdc_deleted", DataType::List(DataType::Text.into()), Role::Regular, DELETED),
        ];
        for it in &self.columns {
            require!(
                columns.iter().all(|own| own.name != it.name),
                "the change feed needs the column name {}",
                it.name
            );
            let data_type = if it.data_type == DataType::Counter {
                DataType::Bigint
            } else {
                it.data_type.clone()
            };
            columns.push(column(&it.name, data_type, Role::Regular, self.feed_cell(it)));
        }
        Ok(TableDef::from(Definition {
            keyspace: self.keyspace.clone(),
            name: format!("{}{SUFFIX}", self.name),
            uuid: Uuid::new_v3(&self.uuid, SUFFIX.as_bytes()),
            columns,
            options: TableOptions::for_feed(&self.options),
            storage_id,
            cell_count: FIRST_COPY
                + self.partition_key().len()
                + self.clustering().len()
                + self.cell_count,
            feed_id: None,
            is_feed: true,
        }))
    }
}

impl Keyspace {
    /// Makes the feed of a table that has just been changed or dropped agree with it.
    pub(super) fn update_feed(&mut self, name: &str) -> Result<()> {
        let feed_name = format!("{name}{SUFFIX}");
        let is_taken = self.tables.get(&feed_name).is_some_and(|table| !table.is_feed);
        match self.tables.get(name).and_then(|table| Some(table.feed(table.feed_id?))) {
            Some(feed) => {
                require!(!is_taken, "the change feed needs the table name {feed_name}");
                self.tables.insert(feed_name, Arc::new(feed?));
            }
            None if is_taken => {}
            None => drop(self.tables.remove(&feed_name)),
        }
        Ok(())
    }
}
