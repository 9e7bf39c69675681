//! The schema as the rows of `system_schema`, from which drivers build their metadata.

use tidewell_cql::schema::{
    ColumnDef, Keyspace, Role, Schema, Setting, TableDef, field_type_texts, type_text,
};
use tidewell_protocol::DataType;
use tidewell_protocol::value::{collection, map};

use super::Row;

pub(super) fn rows(schema: &Schema, datacenter: &str, table_name: &str) -> Vec<Row> {
    let mut all = Vec::new();
    for (name, keyspace) in &schema.keyspaces {
        let tables = keyspace.tables.values();
        let rows: Vec<Row> = match table_name {
            "keyspaces" => vec![keyspace_row(keyspace, datacenter)],
            "tables" => tables.map(|table| table_row(table)).collect(),
            "columns" => tables
                .flat_map(|table| table.columns.iter().map(|it| column_row(table, it)))
                .collect(),
            "types" => keyspace.types.values().filter_map(type_row).collect(),
            _ => Vec::new(),
        };
        all.extend(
            rows.into_iter()
                .map(|row| [vec![("keyspace_name", name.as_str().into())], row].concat()),
        );
    }
    all
}

fn keyspace_row(keyspace: &Keyspace, datacenter: &str) -> Row {
    vec![
        ("durable_writes", vec![keyspace.durable_writes.into()]),
        ("replication", map(keyspace.replication_in(datacenter))),
    ]
}

fn table_row(table: &TableDef) -> Row {
    let flags = if table.has_counters() { &["compound", "counter"][..] } else { &["compound"] };
    let mut row = vec![
        ("table_name", table.name.as_str().into()),
        ("id", table.uuid.into()),
        ("flags", collection(flags)),
        ("dclocal_read_repair_chance", vec![0; 8]),
        ("read_repair_chance", vec![0; 8]),
    ];
    row.extend(table.options.standard().map(|(name, setting)| match setting {
        Setting::Boolean(it) => (name, vec![it.into()]),
        Setting::Int(it) => (name, (it as i32).to_be_bytes().into()),
        Setting::Double(it) => (name, it.to_be_bytes().into()),
        Setting::Text(it) => (name, it.into()),
        Setting::Map(it) => (name, map(it)),
    }));
    row
}

fn column_row(table: &TableDef, column: &ColumnDef) -> Row {
    let (kind, order, position) = match column.role {
        Role::Partition => ("partition_key", "none", column.index as i32),
        Role::Clustering => {
            ("clustering", if column.descending { "desc" } else { "asc" }, column.index as i32)
        }
        Role::Static => ("static", "none", -1),
        Role::Regular => ("regular", "none", -1),
    };
    vec![
        ("table_name", table.name.as_str().into()),
        ("column_name", column.name.as_str().into()),
        ("column_name_bytes", column.name.as_str().into()),
        ("clustering_order", order.into()),
        ("kind", kind.into()),
        ("position", position.to_be_bytes().into()),
        ("type", type_text(&column.data_type, column.multi_cell, true).into()),
    ]
}

fn type_row(data_type: &DataType) -> Option<Row> {
    let DataType::User(user) = data_type else { return None };
    Some(vec![
        ("type_name", user.name.as_str().into()),
        ("field_names", collection(user.fields.iter().map(|(name, _)| name))),
        ("field_types", collection(field_type_texts(user, true))),
    ])
}
