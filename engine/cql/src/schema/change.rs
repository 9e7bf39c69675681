//! Applies a schema statement.

use std::sync::Arc;

use tidewell_protocol::response::SchemaChange;
use tidewell_protocol::{Error, Result, invalid, require};
use uuid::Uuid;

use super::{Definition, Keyspace, Schema};
use crate::syntax::ast::{SchemaAction, SchemaStatement};

const NAME_LENGTH_MAX: usize = 222;

fn check_name(name: &str) -> Result<()> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    require!(
        is_plain && name.len() <= NAME_LENGTH_MAX,
        "the name {name} must be up to {NAME_LENGTH_MAX} letters, digits and underscores"
    );
    Ok(())
}

impl Schema {
    /// The schema after a statement, and what to tell clients; `None` if nothing changes.
    pub fn changed(
        &self,
        statement: &SchemaStatement,
        current: Option<&str>,
    ) -> Result<Option<(Self, Option<SchemaChange>)>> {
        use SchemaAction::*;
        let SchemaStatement { target, lenient, action } = statement;
        let name = target.name.as_str();
        let noun = match action {
            CreateKeyspace(_) | AlterKeyspace(_) | DropKeyspace => None,
            CreateTable(_) | AlterTable(_) | DropTable | Truncate => Some("TABLE"),
            CreateType(_) | CreateEnum(_) | AlterType(_) | DropType => Some("TYPE"),
        };
        let change = match action {
            CreateKeyspace(_) | CreateTable(_) | CreateType(_) | CreateEnum(_) => "CREATED",
            DropKeyspace | DropTable | DropType => "DROPPED",
            _ => "UPDATED",
        };
        let keyspace = if noun.is_some() { target.keyspace_or(current)? } else { name };
        let found = self.keyspaces.get(keyspace);
        if found.is_some_and(|found| found.is_system) {
            return Err(Error::Unauthorized(format!("the keyspace {keyspace} cannot be changed")));
        }
        let exists = found.is_some_and(|found| match noun {
            None => true,
            Some("TABLE") => found.tables.contains_key(name),
            Some(_) => found.types.contains_key(name),
        });
        if exists == (change == "CREATED") {
            return match noun {
                _ if *lenient => Ok(None),
                None if exists => {
                    Err(Error::AlreadyExists { keyspace: keyspace.into(), table: String::new() })
                }
                Some("TABLE") if exists => {
                    Err(Error::AlreadyExists { keyspace: keyspace.into(), table: name.into() })
                }
                Some(_) if exists => Err(invalid!("type {keyspace}.{name} already exists")),
                Some(noun) => {
                    Err(invalid!("{} {keyspace}.{name} does not exist", noun.to_lowercase()))
                }
                None => Err(invalid!("keyspace {keyspace} does not exist")),
            };
        }

        let is_feed = noun == Some("TABLE")
            && found.and_then(|it| it.tables.get(name)).is_some_and(|it| it.is_feed);
        require!(!is_feed, "{name} is a change feed; alter or drop the table that it follows");

        let mut next = Self { version: Uuid::new_v4(), ..self.clone() };
        next.apply(action, keyspace, name)?;
        let change = SchemaChange {
            change,
            keyspace: keyspace.into(),
            object: noun.map(|noun| (noun, name.into())),
        };
        Ok(Some((next, (*action != Truncate).then_some(change))))
    }

    /// The statement's target is known to exist, or for CREATE not to.
    fn apply(&mut self, action: &SchemaAction, keyspace_name: &str, name: &str) -> Result<()> {
        let mut keyspace = match action {
            SchemaAction::CreateKeyspace(_) => check_name(name)
                .map(|()| Keyspace { durable_writes: true, ..Keyspace::default() })?,
            _ => self.keyspace(keyspace_name)?.clone(),
        };
        let mut table = keyspace.tables.get(name).map(|table| Definition::clone(table));
        let changed = match (action, &mut table) {
            (SchemaAction::CreateKeyspace(options) | SchemaAction::AlterKeyspace(options), _) => {
                keyspace.set_options(options).map(|()| None)?
            }
            (SchemaAction::DropKeyspace, _) => {
                self.keyspaces.remove(name);
                return Ok(());
            }
            (SchemaAction::CreateTable(statement), _) => {
                check_name(name).map_err(|error| Error::Config(error.to_string()))?;
                Some(Definition::create(
                    (keyspace_name, &keyspace),
                    name,
                    statement,
                    self.allocate_table_id(),
                )?)
            }
            (SchemaAction::AlterTable(alteration), Some(existing)) => {
                existing.alter(&keyspace, alteration).map(|()| table)?
            }
            (SchemaAction::Truncate, Some(existing)) => {
                existing.storage_id = self.allocate_table_id();
                table
            }
            (SchemaAction::DropTable, _) => keyspace.tables.remove(name).and(None),
            _ => {
                keyspace.change_type(keyspace_name, name, action)?;
                let names: Vec<_> = keyspace.tables.keys().cloned().collect();
                names.iter().try_for_each(|name| keyspace.update_feed(name)).map(|()| None)?
            }
        };
        if let Some(mut table) = changed {
            table.feed_id = table
                .options
                .has_feed()
                .then(|| table.feed_id.unwrap_or_else(|| self.allocate_table_id()));
            keyspace.tables.insert(name.into(), Arc::new(table.checked()?));
        }
        keyspace.update_feed(name)?;
        self.keyspaces.insert(keyspace_name.into(), keyspace);
        Ok(())
    }
}
