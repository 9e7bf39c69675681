//! CREATE TABLE, and the rules that every table's definition must keep.

use std::collections::HashSet;

use tidewell_protocol::{DataType, Error, Result, invalid, require};
use tidewell_storage::{MARKER, TableId};
use uuid::Uuid;

use super::{ColumnDef, Definition, Keyspace, Role, TableDef, TableOptions};
use crate::syntax::ast::{ColumnDeclaration, CreateTable};

const COLUMNS_MAX: usize = 4096;

fn check_column_count(count: usize) -> Result<()> {
    require!(count <= COLUMNS_MAX, "a table may have at most {COLUMNS_MAX} columns");
    Ok(())
}

impl Definition {
    pub(super) fn create(
        (keyspace_name, keyspace): (&str, &Keyspace),
        name: &str,
        statement: &CreateTable,
        storage_id: TableId,
    ) -> Result<Self> {
        let mut options = TableOptions::default();
        if keyspace.colocated {
            options.colocate();
        }
        options.set(&statement.options)?;
        let (keyspace_name, name, uuid) = (keyspace_name.into(), name.into(), Uuid::new_v4());
        let mut table = Self {
            keyspace: keyspace_name,
            name,
            uuid,
            columns: Vec::new(),
            options,
            storage_id,
            cell_count: MARKER + 1,
            feed_id: None,
            is_feed: false,
        };

        let [(partition, clustering)] = statement.primary_keys.as_slice() else {
            return Err(invalid!("a table needs exactly one PRIMARY KEY"));
        };
        check_column_count(statement.columns.len())?;
        let mut keys = HashSet::new();
        for key in partition.iter().chain(clustering) {
            require!(keys.insert(key), "{key} is in the PRIMARY KEY twice");
            require!(
                statement.columns.iter().any(|it| it.name == *key),
                "the PRIMARY KEY names {key}, which is no column"
            );
        }
        let ordered = statement.clustering_order.iter().map(|(name, _)| name);
        require!(
            ordered.clone().eq(clustering.iter().take(ordered.len())),
            "CLUSTERING ORDER must name the clustering columns, in their order"
        );

        for declaration in &statement.columns {
            let place = |names: &[String], role| {
                Some((role, names.iter().position(|it| *it == declaration.name)?))
            };
            let key =
                place(partition, Role::Partition).or_else(|| place(clustering, Role::Clustering));
            let descending = statement.clustering_order.contains(&(declaration.name.clone(), true));
            table.add_column(keyspace, declaration, key)?.descending = descending;
        }
        Ok(table)
    }

    pub(super) fn add_column(
        &mut self,
        keyspace: &Keyspace,
        declaration: &ColumnDeclaration,
        key: Option<(Role, usize)>,
    ) -> Result<&mut ColumnDef> {
        let ColumnDeclaration { name, type_name, is_static } = declaration;
        require!(self.position(name).is_err(), "there is already a column named {name}");
        check_column_count(self.columns.len() + 1)?;
        require!(
            !(*is_static && key.is_some()),
            "the static column {name} cannot be in the PRIMARY KEY"
        );
        let (data_type, multi_cell) = keyspace.resolve_type(&self.keyspace, type_name)?;

        let (role, index) = key.unwrap_or_else(|| {
            self.cell_count += 1;
            (if *is_static { Role::Static } else { Role::Regular }, self.cell_count - 1)
        });
        let at = self.columns.len();
        self.columns.push(ColumnDef {
            name: name.clone(),
            data_type,
            multi_cell,
            role,
            index,
            descending: false,
        });
        Ok(&mut self.columns[at])
    }

    /// The table, if the definition keeps all the rules.
    pub(super) fn checked(self) -> Result<TableDef> {
        let table = TableDef::from(self);
        for ColumnDef { name, data_type, multi_cell, role, .. } in &table.columns {
            let is_counter = *data_type == DataType::Counter;
            require!(
                table.options.keeps_write_times() || !(*multi_cell || is_counter),
                "{name} needs write times: freeze it, or leave write_times on"
            );
            if *role <= Role::Clustering {
                require!(!multi_cell, "the PRIMARY KEY column {name} must be frozen");
                let is_unordered =
                    is_counter || data_type.contains(&|it| *it == DataType::Duration);
                require!(
                    !is_unordered,
                    "the PRIMARY KEY column {name} cannot be of type {data_type}"
                );
            } else {
                require!(
                    is_counter == table.has_counters(),
                    "counters and other columns cannot share a table"
                );
            }
            require!(
                *role != Role::Static || !table.clustering().is_empty(),
                "the static column {name} needs a table with clustering columns"
            );
        }
        require!(
            !table.has_counters() || table.options.default_ttl_seconds() == 0,
            "a table of counters cannot have a default_time_to_live"
        );
        if table.options.retention_ms().is_some() && table.storage.windowing.is_none() {
            return Err(Error::Config(
                "retention_seconds needs TimeWindowCompactionStrategy, a timestamp as the first \
                 clustering column, and a table that is not colocated"
                    .into(),
            ));
        }
        Ok(table)
    }
}
