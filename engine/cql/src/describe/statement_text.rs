//! CREATE statements, laid out as Cassandra lays them out. What only this engine has shows only
//! where it is used, so a schema without any of it also replays on Cassandra.

use std::collections::BTreeMap;

use tidewell_protocol::DataType;

use crate::schema::{ColumnDef, Keyspace, Role, Setting, TableDef, field_type_texts, type_text};
use crate::syntax::quote_name;
use crate::term::floating;

pub(super) fn keyspace(name: &str, keyspace: &Keyspace, datacenter: &str) -> String {
    let mut factors = keyspace.replication_in(datacenter);
    let class = factors.remove("class").unwrap_or_default();
    let class = format!("'class': {}", string(class.rsplit('.').next().unwrap_or_default()));
    format!(
        "CREATE KEYSPACE {} WITH replication = {{{}}}  AND durable_writes = {}{};",
        quote_name(name),
        join([class].into_iter().chain(entries(&factors)), ", "),
        keyspace.durable_writes,
        if keyspace.colocated { " AND colocated = true" } else { "" },
    )
}

pub(super) fn user_type(keyspace: &str, name: &str, data_type: &DataType) -> String {
    let definition = match data_type {
        DataType::Enum(it) => {
            format!("AS ENUM ({})", join(it.labels.iter().map(|label| string(label)), ", "))
        }
        DataType::User(user) => {
            let fields = user.fields.iter().zip(field_type_texts(user, false));
            body(fields.map(|((name, _), text)| format!("{} {text}", quote_name(name))))
        }
        _ => String::new(),
    };
    format!("CREATE TYPE {}.{} {definition};", quote_name(keyspace), quote_name(name))
}

pub(super) fn table(keyspace: &Keyspace, table: &TableDef) -> String {
    // Unlike `SELECT *`, this puts the columns that are not frozen after the others of their role.
    let mut columns: Vec<_> = table.columns.iter().collect();
    columns.sort_by_key(|it| (it.role, it.multi_cell));
    let mut lines: Vec<_> = columns.into_iter().map(column).collect();
    let name = |column: &ColumnDef| quote_name(&column.name);
    match (table.partition_key(), table.clustering()) {
        ([_], []) => lines[0].push_str(" PRIMARY KEY"),
        (partition, clustering) => {
            let first = match partition {
                [only] => name(only),
                _ => format!("({})", join(partition.iter().map(name), ", ")),
            };
            let key = [first].into_iter().chain(clustering.iter().map(name));
            lines.push(format!("PRIMARY KEY ({})", join(key, ", ")));
        }
    }
    let text = format!(
        "CREATE TABLE {}.{} {} WITH {};",
        quote_name(&table.keyspace),
        quote_name(&table.name),
        body(lines.into_iter()),
        join(properties(keyspace, table), "\n    AND "),
    );
    if table.is_feed { commented_out(&text) } else { text }
}

/// Line comments, since a quoted name could end a block comment early.
fn commented_out(text: &str) -> String {
    let lines = text.split(['\n', '\r']).map(|line| format!("-- {line}"));
    format!(
        "-- A change feed, made by its table's cdc = true. For reference:\n{}",
        join(lines, "\n")
    )
}

fn column(column: &ColumnDef) -> String {
    format!(
        "{} {}{}",
        quote_name(&column.name),
        type_text(&column.data_type, column.multi_cell, false),
        if column.role == Role::Static { " static" } else { "" },
    )
}

fn properties(keyspace: &Keyspace, table: &TableDef) -> impl Iterator<Item = String> {
    let directions = table.clustering().iter().map(|column| {
        format!("{} {}", quote_name(&column.name), if column.descending { "DESC" } else { "ASC" })
    });
    let order = (!table.clustering().is_empty())
        .then(|| format!("CLUSTERING ORDER BY ({})", join(directions, ", ")));
    // A new table takes after its keyspace, so only a table that does not needs to say so.
    let is_colocated = table.options.is_colocated();
    let colocated = (is_colocated != keyspace.colocated)
        .then_some(("colocated", Setting::Boolean(is_colocated)));
    let own = table.options.own().filter(|(name, _)| *name != "colocated");
    let options = table.options.standard().chain(colocated).chain(own);
    order.into_iter().chain(options.map(|(name, value)| format!("{name} = {}", setting(&value))))
}

fn setting(setting: &Setting) -> String {
    match setting {
        Setting::Boolean(it) => it.to_string(),
        Setting::Int(it) => it.to_string(),
        Setting::Double(it) => floating(*it),
        Setting::Text(it) => string(it),
        Setting::Map(it) => format!("{{{}}}", join(entries(it), ", ")),
    }
}

fn entries(map: &BTreeMap<String, String>) -> impl Iterator<Item = String> {
    map.iter().map(|(key, value)| format!("{}: {}", string(key), string(value)))
}

fn string(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

fn body(lines: impl Iterator<Item = String>) -> String {
    format!("(\n    {}\n)", join(lines, ",\n    "))
}

fn join(items: impl Iterator<Item = String>, separator: &str) -> String {
    items.collect::<Vec<_>>().join(separator)
}
