//! The tables that describe the node and its schema. They are defined in CQL like any other, and
//! their rows are made afresh for each read, which then runs as it would on stored rows.

mod events;
mod monitoring;
mod node;
mod schema_rows;

use std::collections::BTreeMap;
use std::net::SocketAddr;

pub(crate) use events::schema_events;
pub(crate) use node::{CQL_VERSION, node};
use tidewell_cql::schema::{Keyspace, Schema, TableDef};
use tidewell_cql::syntax::ast::Statement;
use tidewell_cql::syntax::parse;
use tidewell_cql::{Read, Writes};
use tidewell_protocol::Result;
use tidewell_protocol::response::Page;
use tidewell_storage::Scratch;

use crate::engine::{Engine, storage_error};

const KEYSPACES: [&str; 3] = ["system", "system_schema", "system_virtual_schema"];

/// A row, as its columns' names with their serialized values.
type Row = Vec<(&'static str, Vec<u8>)>;

pub(crate) fn keyspaces() -> Result<BTreeMap<String, Keyspace>> {
    let mut schema = Schema::default();
    let replication =
        BTreeMap::from([("class".into(), "org.apache.cassandra.locator.LocalStrategy".into())]);
    for name in KEYSPACES {
        let keyspace = Keyspace {
            replication: replication.clone(),
            durable_writes: true,
            ..Keyspace::default()
        };
        schema.keyspaces.insert(name.into(), keyspace);
    }
    for text in include_str!("tables.cql").split(';') {
        if let Statement::Schema(statement) = parse(text)?
            && let Some((next, _)) = schema.changed(&statement, None)?
        {
            schema = next;
        }
    }
    schema.keyspaces.values_mut().for_each(|keyspace| keyspace.is_system = true);
    Ok(schema.keyspaces)
}

pub(crate) fn read(
    engine: &Engine,
    address: SocketAddr,
    table: &TableDef,
    mut read: Read,
) -> Result<Page> {
    let schema = engine.schema();
    let rows = match (table.keyspace.as_str(), table.name.as_str()) {
        ("system", "local") => vec![node::local(engine, address, &schema)],
        ("system", "metrics") => monitoring::metrics(engine),
        ("system", "advisor") => monitoring::advisor(engine),
        ("system", "health") => monitoring::health(engine),
        ("system", "storage") => node::storage(engine),
        ("system_schema", name) => schema_rows::rows(&schema, &engine.identity.datacenter, name),
        _ => Vec::new(),
    };
    let mut scratch = Scratch::new(table.storage.clone(), Writes::made_up(table, &rows)?);
    while read.next_group().is_some() {
        read.step(&mut scratch.reader(engine.clock.now_ms())).map_err(storage_error)?;
    }
    read.finish()
}
