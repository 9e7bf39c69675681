//! Type names to types, and back.

use std::sync::Arc;

use tidewell_protocol::{DataType, Error, Result, UserType, invalid, require};

use super::Keyspace;
use crate::syntax::ast::TypeName;
use crate::syntax::quote_name;

/// Types can nest through user types further than any one statement's text does.
const DEPTH_MAX: usize = 32;
/// A type's parts are shared, so each new type can be thousands of times as large as the last.
const SPELLED_BYTES_MAX: usize = 256 << 10;

fn depth(data_type: &DataType) -> usize {
    1 + data_type.parts().into_iter().map(depth).max().unwrap_or(0)
}

fn check_bytes(bytes: usize) -> Result<()> {
    require!(
        bytes <= SPELLED_BYTES_MAX,
        "a type with all its parts spelled out may take at most {SPELLED_BYTES_MAX} bytes"
    );
    Ok(())
}

/// Refuses a type that is too large or too deep for the code that goes through all its parts.
pub(super) fn check_size(data_type: &DataType) -> Result<()> {
    check_bytes(data_type.spelled_bytes(SPELLED_BYTES_MAX))?;
    require!(depth(data_type) <= DEPTH_MAX, "types may nest at most {DEPTH_MAX} deep");
    Ok(())
}

impl Keyspace {
    /// A type, and whether it is multi-cell. `own_name` is this keyspace's.
    pub(crate) fn resolve_type(&self, own_name: &str, name: &TypeName) -> Result<(DataType, bool)> {
        let resolved = self.resolve(own_name, name, false)?;
        check_size(&resolved.0).map(|()| resolved)
    }

    fn resolve(&self, own_name: &str, name: &TypeName, frozen: bool) -> Result<(DataType, bool)> {
        let mut bytes = 0;
        let mut part = |name: &TypeName, frozen: bool, is_key: bool| {
            let (part, multi_cell) = self.resolve(own_name, name, frozen)?;
            bytes += part.spelled_bytes(SPELLED_BYTES_MAX);
            check_bytes(bytes)?;
            require!(!multi_cell, "{part} must be frozen to go inside a collection");
            require!(part != DataType::Counter, "a counter cannot go inside another type");
            let has_duration = part.contains(&|it| *it == DataType::Duration);
            require!(
                !(is_key && has_duration),
                "durations have no order, so cannot be in sets or map keys"
            );
            Ok(part)
        };
        let keyspace = name.name.keyspace.as_deref().unwrap_or(own_name);
        require!(
            keyspace == own_name,
            "a type of keyspace {keyspace} cannot be used in {own_name}"
        );
        let data_type = match (name.name.name.as_str(), name.parameters.as_slice()) {
            ("frozen", [inner]) => {
                let (inner, _) = self.resolve(own_name, inner, true)?;
                if inner.is_native() {
                    return Err(Error::Syntax(format!(
                        "{inner} cannot be frozen; only collections, tuples and user types can"
                    )));
                }
                return Ok((inner, false));
            }
            ("list", [element]) => DataType::List(Arc::new(part(element, frozen, false)?)),
            ("set", [element]) => DataType::Set(Arc::new(part(element, frozen, true)?)),
            ("map", [key, value]) => {
                DataType::Map(part(key, frozen, true)?.into(), part(value, frozen, false)?.into())
            }
            ("tuple", fields @ [_, ..]) => DataType::Tuple(
                fields.iter().map(|it| part(it, true, false)).collect::<Result<_>>()?,
            ),
            ("vector", _) => return Err(invalid!("vector types are not supported")),
            (name, []) => (DataType::native(name).or_else(|| self.types.get(name).cloned()))
                .ok_or_else(|| invalid!("unknown type {own_name}.{name}"))?,
            (name, parameters) => {
                return Err(Error::Syntax(format!(
                    "the type {name} does not take {} parameters",
                    parameters.len()
                )));
            }
        };
        let multi_cell =
            !frozen && (data_type.is_collection() || matches!(data_type, DataType::User(_)));
        Ok((data_type, multi_cell))
    }
}

/// A type as CQL. Drivers that read the schema know no enums, so those can be shown as text.
pub fn type_text(data_type: &DataType, multi_cell: bool, enums_as_text: bool) -> String {
    let outer = data_type.to_string();
    let text = match data_type {
        DataType::Enum(_) if enums_as_text => return "text".into(),
        DataType::Enum(_) => return quote_name(&outer),
        DataType::User(_) => quote_name(&outer),
        _ => {
            let Some((name, _)) = outer.split_once('<') else { return outer };
            let parts: Vec<_> = data_type
                .parts()
                .into_iter()
                .map(|it| type_text(it, false, enums_as_text))
                .collect();
            format!("{name}<{}>", parts.join(", "))
        }
    };
    if multi_cell { text } else { format!("frozen<{text}>") }
}

/// The types of a user type's fields, each as [`type_text`] gives it.
pub fn field_type_texts(user: &UserType, enums_as_text: bool) -> impl Iterator<Item = String> {
    let fields = user.fields.iter().enumerate();
    fields.map(move |(at, (_, field))| type_text(field, user.unfrozen.contains(&at), enums_as_text))
}
