//! CREATE, ALTER and DROP TYPE, for user types and enums.

use std::sync::Arc;

use tidewell_protocol::{DataType, EnumType, Error, Result, UserType, invalid, require};

use super::types::check_size;
use super::{Definition, Keyspace};
use crate::syntax::ast::{Alteration, ColumnDeclaration, SchemaAction};

const MEMBERS_MAX: usize = 4096;

fn is_named(data_type: &DataType, name: &str) -> bool {
    match data_type {
        DataType::User(it) => it.name == name,
        DataType::Enum(it) => it.name == name,
        _ => false,
    }
}

/// Every type holds its parts by value, so a change to one is copied into all that use it.
fn replaced(data_type: &DataType, name: &str, new: &DataType) -> DataType {
    let part = |part: &DataType| replaced(part, name, new);
    match data_type {
        _ if is_named(data_type, name) => new.clone(),
        DataType::List(element) => DataType::List(part(element).into()),
        DataType::Set(element) => DataType::Set(part(element).into()),
        DataType::Map(key, value) => DataType::Map(part(key).into(), part(value).into()),
        DataType::Tuple(fields) => DataType::Tuple(fields.iter().map(part).collect()),
        DataType::User(user) => {
            let fields =
                user.fields.iter().map(|(name, field)| (name.clone(), part(field))).collect();
            DataType::User(Arc::new(UserType { fields, ..UserType::clone(user) }))
        }
        other => other.clone(),
    }
}

fn add_label(labels: &mut EnumType, label: &str) -> Result<()> {
    require!(
        !labels.labels.iter().any(|it| it == label),
        "{} already has the label '{label}'",
        labels.name
    );
    require!(!label.is_empty(), "a label cannot be empty");
    require!(labels.labels.len() < MEMBERS_MAX, "an enum may have at most {MEMBERS_MAX} labels");
    labels.labels.push(label.into());
    Ok(())
}

impl Keyspace {
    pub(super) fn change_type(
        &mut self,
        own_name: &str,
        name: &str,
        action: &SchemaAction,
    ) -> Result<()> {
        let is_built_in =
            DataType::native(name).is_some() || ["list", "map", "frozen", "tuple"].contains(&name);
        if is_built_in {
            return Err(Error::Syntax(format!("{name} is the name of a built-in type")));
        }
        let new = match (action, self.types.get(name)) {
            (SchemaAction::CreateType(fields), _) => {
                let mut user = UserType {
                    keyspace: own_name.into(),
                    name: name.into(),
                    fields: Vec::new(),
                    unfrozen: Vec::new(),
                };
                fields.iter().try_for_each(|field| self.add_field(&mut user, field))?;
                DataType::User(user.into())
            }
            (SchemaAction::CreateEnum(labels), _) => {
                let mut it = EnumType { name: name.into(), labels: Vec::new() };
                labels.iter().try_for_each(|label| add_label(&mut it, label))?;
                DataType::Enum(it.into())
            }
            (SchemaAction::AlterType(alteration), Some(existing)) => {
                self.altered(existing, alteration)?
            }
            _ => return self.drop_type(name),
        };
        // A new field also makes every type that holds this one larger and deeper.
        let update = |data_type: &mut DataType| {
            *data_type = replaced(data_type, name, &new);
            check_size(data_type)
        };
        check_size(&new)?;
        self.types.values_mut().try_for_each(update)?;
        for table in self.tables.values_mut() {
            if table.columns.iter().any(|it| it.data_type.contains(&|part| is_named(part, name))) {
                let mut definition = Definition::clone(table);
                definition.columns.iter_mut().try_for_each(|it| update(&mut it.data_type))?;
                *table = Arc::new(definition.checked()?);
            }
        }
        self.types.insert(name.into(), new);
        Ok(())
    }

    fn add_field(&self, user: &mut UserType, field: &ColumnDeclaration) -> Result<()> {
        let (data_type, multi_cell) = self.resolve_type(&user.keyspace, &field.type_name)?;
        let name = &field.name;
        require!(
            user.fields.iter().all(|(other, _)| other != name),
            "{} already has a field {name}",
            user.name
        );
        require!(user.fields.len() < MEMBERS_MAX, "a type may have at most {MEMBERS_MAX} fields");
        require!(data_type != DataType::Counter, "a counter cannot go inside another type");
        require!(!multi_cell || data_type.is_collection(), "the field {name} must be frozen");
        require!(
            !data_type.contains(&|it| is_named(it, &user.name)),
            "{} cannot contain itself",
            user.name
        );
        user.unfrozen.extend(multi_cell.then_some(user.fields.len()));
        user.fields.push((name.clone(), data_type));
        Ok(())
    }

    fn altered(&self, existing: &DataType, alteration: &Alteration) -> Result<DataType> {
        let mut data_type = existing.clone();
        match (&mut data_type, alteration) {
            (DataType::Enum(it), Alteration::AddValue { label, lenient }) => {
                if !(*lenient && it.labels.contains(label)) {
                    add_label(Arc::make_mut(it), label)?;
                }
            }
            (DataType::User(user), Alteration::Add { columns, lenient }) => {
                let mut keys = self.tables.values().flat_map(|table| table.partition_key());
                require!(
                    !keys.any(|key| key.data_type.contains(&|it| is_named(it, &user.name))),
                    "{existing} is part of a partition key, so a new field would change its tokens"
                );
                for field in columns {
                    if !(*lenient && user.fields.iter().any(|(name, _)| *name == field.name)) {
                        self.add_field(Arc::make_mut(user), field)?;
                    }
                }
            }
            (DataType::User(user), Alteration::Rename { pairs, lenient }) => {
                let fields = &mut Arc::make_mut(user).fields;
                for (from, to) in pairs {
                    let Some(at) = fields.iter().position(|(name, _)| name == from) else {
                        require!(*lenient, "{existing} has no field {from}");
                        continue;
                    };
                    require!(
                        fields.iter().all(|(name, _)| name != to),
                        "{existing} already has a field {to}"
                    );
                    fields[at].0.clone_from(to);
                }
            }
            _ => return Err(invalid!("an enum takes ADD VALUE, and a user type ADD and RENAME")),
        }
        Ok(data_type)
    }

    fn drop_type(&mut self, name: &str) -> Result<()> {
        self.types.remove(name);
        let in_tables = self
            .tables
            .values()
            .flat_map(|table| table.columns.iter().map(|it| (&table.name, &it.data_type)));
        match in_tables.chain(&self.types).find(|(_, it)| it.contains(&|part| is_named(part, name)))
        {
            Some((user, _)) => Err(invalid!("the type {name} is still used by {user}")),
            None => Ok(()),
        }
    }
}
