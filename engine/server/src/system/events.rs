//! What drivers are told when the schema changes. One statement can change many things, such as
//! the tables that use a type, and a driver reloads only what an event names.

use std::collections::BTreeMap;
use std::sync::Arc;

use tidewell_cql::schema::{Keyspace, Schema};
use tidewell_protocol::response::SchemaChange;

/// The events for a statement that made `change` and so turned one schema into the next.
pub(crate) fn schema_events(
    before: &Schema,
    after: &Schema,
    change: &SchemaChange,
) -> Vec<SchemaChange> {
    let none = Keyspace::default();
    let [old, new] = [before, after].map(|it| it.keyspaces.get(&change.keyspace).unwrap_or(&none));
    let types = differences(&old.types, &new.types, PartialEq::eq).map(|it| ("TYPE", it));
    let tables = differences(&old.tables, &new.tables, Arc::ptr_eq).map(|it| ("TABLE", it));
    let mut events: Vec<_> = (types.chain(tables))
        .map(|(noun, (verb, name))| SchemaChange {
            change: verb,
            keyspace: change.keyspace.clone(),
            object: Some((noun, name.clone())),
        })
        .collect();
    // As in Cassandra: tables go before the types that they use, and their keyspace last.
    events.sort_by_key(|it| it.change != "DROPPED" || !matches!(it.object, Some(("TABLE", _))));
    if !events.contains(change) {
        events.push(change.clone());
    }
    events
}

fn differences<'a, T>(
    old: &'a BTreeMap<String, T>,
    new: &'a BTreeMap<String, T>,
    is_same: fn(&T, &T) -> bool,
) -> impl Iterator<Item = (&'static str, &'a String)> {
    let dropped = old.keys().filter(|name| !new.contains_key(*name)).map(|name| ("DROPPED", name));
    dropped.chain(new.iter().filter_map(move |(name, now)| match old.get(name) {
        None => Some(("CREATED", name)),
        Some(was) => (!is_same(was, now)).then_some(("UPDATED", name)),
    }))
}
