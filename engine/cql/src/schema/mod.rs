//! Keyspaces, tables and types. A schema is a value: a change makes a new one.

mod alter_table;
mod change;
mod create_table;
pub(crate) mod feed;
mod keyspace_options;
mod option_values;
mod options;
mod table;
mod types;
mod user_type;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

pub(crate) use options::TTL_SECONDS_MAX;
pub use options::{Setting, TableOptions};
use serde::{Deserialize, Serialize};
pub use table::{ColumnDef, Definition, Role, TableDef};
use tidewell_protocol::{DataType, Error, Result, invalid};
use tidewell_storage::{Table, TableId};
pub use types::{field_type_texts, type_text};
use uuid::Uuid;

use crate::syntax::ast::Name;

/// The whole schema is in memory, and is written anew at each change.
const CATALOG_BYTES_MAX: usize = 16 << 20;

/// A buffer that refuses to grow past [`CATALOG_BYTES_MAX`].
struct Catalog(Vec<u8>);

impl io::Write for Catalog {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > CATALOG_BYTES_MAX {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A keyspace.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Keyspace {
    /// As it was given; one node holds everything whatever it says.
    pub replication: BTreeMap<String, String>,
    /// As it was given; writes are durable whatever it says.
    pub durable_writes: bool,
    /// The default for its new tables.
    pub colocated: bool,
    /// Its tables.
    pub tables: BTreeMap<String, Arc<TableDef>>,
    /// Its user types and enums.
    pub types: BTreeMap<String, DataType>,
    /// Whether the server makes up its rows. Such a keyspace is not stored, and cannot be changed.
    #[serde(skip)]
    pub is_system: bool,
}

/// All keyspaces.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Schema {
    /// By name.
    pub keyspaces: BTreeMap<String, Keyspace>,
    /// Differs after every change.
    pub version: Uuid,
    last_table_id: TableId,
}

impl Name {
    /// The keyspace that it gives, or else the session's.
    pub fn keyspace_or<'a>(&'a self, current: Option<&'a str>) -> Result<&'a str> {
        (self.keyspace.as_deref().or(current)).ok_or_else(|| {
            invalid!("no keyspace is given for {}; write keyspace.{0}, or USE one", self.name)
        })
    }
}

impl Schema {
    /// Reads what [`Self::to_catalog`] wrote; nothing is an empty schema.
    pub fn from_catalog(catalog: &[u8]) -> Result<Self> {
        if catalog.is_empty() {
            return Ok(Self { version: Uuid::new_v4(), ..Self::default() });
        }
        // Types nest deeper than serde_json would allow, but no deeper than `types` does.
        let mut input = serde_json::Deserializer::from_slice(catalog);
        input.disable_recursion_limit();
        Self::deserialize(&mut input)
            .map_err(|error| Error::Server(format!("the stored schema is unreadable: {error}")))
    }

    /// The form in which it is stored: JSON, without the system keyspaces.
    pub fn to_catalog(&self) -> Result<Vec<u8>> {
        let mut stored = self.clone();
        stored.keyspaces.retain(|_, keyspace| !keyspace.is_system);
        let mut catalog = Catalog(Vec::new());
        serde_json::to_writer(&mut catalog, &stored).map_err(|error| match error.is_io() {
            true => invalid!("the schema may take at most {CATALOG_BYTES_MAX} bytes"),
            false => Error::Server(error.to_string()),
        })?;
        Ok(catalog.0)
    }

    /// The tables of all but the system keyspaces.
    pub fn user_tables(&self) -> impl Iterator<Item = &Arc<TableDef>> {
        self.keyspaces.values().filter(|it| !it.is_system).flat_map(|it| it.tables.values())
    }

    /// What storage must know of them.
    pub fn storage_tables(&self) -> Vec<Arc<Table>> {
        self.user_tables()
            .flat_map(|table| table.statics.iter().chain([&table.storage]))
            .cloned()
            .collect()
    }

    /// A keyspace that must exist.
    pub fn keyspace(&self, name: &str) -> Result<&Keyspace> {
        self.keyspaces.get(name).ok_or_else(|| invalid!("keyspace {name} does not exist"))
    }

    /// A table that must exist.
    pub fn table(&self, name: &Name, current: Option<&str>) -> Result<&Arc<TableDef>> {
        let keyspace = name.keyspace_or(current)?;
        let table = self.keyspace(keyspace)?.tables.get(&name.name);
        table.ok_or_else(|| invalid!("table {keyspace}.{} does not exist", name.name))
    }

    /// Marks the tables that `next` changes or drops, so that plans made for them are made again.
    pub fn retire_for(&self, next: &Self) {
        for table in self.user_tables() {
            let successor =
                next.keyspaces.get(&table.keyspace).and_then(|it| it.tables.get(&table.name));
            if !successor.is_some_and(|successor| Arc::ptr_eq(table, successor)) {
                table.retire();
            }
        }
    }

    /// Two ids: one for a table's rows, and the next for its static cells.
    fn allocate_table_id(&mut self) -> TableId {
        self.last_table_id += 2;
        self.last_table_id - 1
    }
}
