//! The things that DESCRIBE gives a row to, and their order.

use std::collections::HashSet;

use tidewell_protocol::DataType;

use super::statement_text;
use crate::schema::{Keyspace, Schema, TableDef};

/// A keyspace, or something in it.
#[derive(Clone, Copy)]
pub(super) struct Element<'a> {
    pub keyspace_name: &'a str,
    pub keyspace: &'a Keyspace,
    part: Part<'a>,
}

#[derive(Clone, Copy)]
enum Part<'a> {
    Keyspace,
    Type(&'a str, &'a DataType),
    Table(&'a TableDef),
}

/// Cassandra sorts names without regard to case.
fn by_name<'a>(elements: impl Iterator<Item = Element<'a>>) -> impl Iterator<Item = Element<'a>> {
    let mut elements: Vec<_> = elements.collect();
    elements.sort_by_cached_key(|it| it.kind_and_name().1.to_lowercase());
    elements.into_iter()
}

impl<'a> Element<'a> {
    pub fn keyspace((name, keyspace): (&'a String, &'a Keyspace)) -> Self {
        Self { keyspace_name: name, keyspace, part: Part::Keyspace }
    }

    pub fn table(self, table: &'a TableDef) -> Self {
        Self { part: Part::Table(table), ..self }
    }

    pub fn keyspaces(schema: &'a Schema) -> impl Iterator<Item = Self> {
        by_name(schema.keyspaces.iter().map(Self::keyspace))
    }

    pub fn tables(self) -> impl Iterator<Item = Self> {
        by_name(self.keyspace.tables.values().map(move |table| self.table(table)))
    }

    pub fn types(self) -> impl Iterator<Item = Self> {
        let types = self.keyspace.types.iter();
        by_name(
            types.map(move |(name, data_type)| Self { part: Part::Type(name, data_type), ..self }),
        )
    }

    /// All that it takes to make the keyspace, each after what it needs. A change feed is left
    /// out, since its table makes it.
    pub fn with_contents(self) -> Vec<Self> {
        let (mut all, mut seen) = (vec![self], HashSet::new());
        self.keyspace.types.values().for_each(|it| self.add_types(it, &mut seen, &mut all));
        all.extend(
            self.tables().filter(|it| !matches!(it.part, Part::Table(table) if table.is_feed)),
        );
        all
    }

    fn add_types(self, data_type: &'a DataType, seen: &mut HashSet<&'a str>, all: &mut Vec<Self>) {
        let name = match data_type {
            DataType::User(user) => Some(user.name.as_str()),
            DataType::Enum(labels) => Some(labels.name.as_str()),
            _ => None,
        };
        if name.is_none_or(|name| seen.insert(name)) {
            data_type.parts().into_iter().for_each(|part| self.add_types(part, seen, all));
            all.extend(name.map(|name| Self { part: Part::Type(name, data_type), ..self }));
        }
    }

    pub fn kind_and_name(&self) -> (&'static str, &'a str) {
        match self.part {
            Part::Keyspace => ("keyspace", self.keyspace_name),
            Part::Type(name, _) => ("type", name),
            Part::Table(table) => ("table", &table.name),
        }
    }

    /// The CREATE statement that makes it.
    pub fn statement(&self, datacenter: &str) -> String {
        let Self { keyspace_name, keyspace, part } = *self;
        match part {
            Part::Keyspace => statement_text::keyspace(keyspace_name, keyspace, datacenter),
            Part::Type(name, data_type) => {
                statement_text::user_type(keyspace_name, name, data_type)
            }
            Part::Table(table) => statement_text::table(keyspace, table),
        }
    }
}
