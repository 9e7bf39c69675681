//! Values to and from JSON. Numbers are read from their text, so that no digit is lost.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use tidewell_protocol::value::{elements, entries, fields, floating};
use tidewell_protocol::{DataType, Result, invalid, require};

use super::number::rank;
use super::{build, literal, spelling};
use crate::cells::Bytes;
use crate::syntax::quote_name;

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn joined(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

/// An object whose keys are CQL names: one with capitals has its double quotes inside the key.
pub(crate) fn object<'a>(members: impl Iterator<Item = (&'a str, String)>) -> String {
    let key = |name: &str| {
        if name == name.to_lowercase() { quoted(name) } else { quoted(&quote_name(name)) }
    };
    format!("{{{}}}", joined(members.map(|(name, value)| format!("{}: {value}", key(name)))))
}

pub(crate) fn write(data_type: &DataType, value: Option<&[u8]>) -> String {
    let Some(bytes) = value else { return "null".into() };
    let padded = || fields(bytes).chain(std::iter::repeat(None));
    match data_type {
        DataType::List(element) | DataType::Set(element) => {
            format!("[{}]", joined(elements(bytes).map(|it| write(element, Some(it)))))
        }
        DataType::Tuple(types) => {
            format!("[{}]", joined(types.iter().zip(padded()).map(|(field, it)| write(field, it))))
        }
        DataType::User(user) => object(
            user.fields
                .iter()
                .zip(padded())
                .map(|((name, field), it)| (name.as_str(), write(field, it))),
        ),
        DataType::Map(key_type, value_type) => {
            let members = entries(bytes).map(|(key, value)| {
                let key = write(key_type, Some(key));
                format!(
                    "{}: {}",
                    if key.starts_with('"') { key } else { quoted(&key) },
                    write(value_type, Some(value))
                )
            });
            format!("{{{}}}", joined(members))
        }
        DataType::Float | DataType::Double if !floating(bytes).is_finite() => "null".into(),
        DataType::Timestamp => quoted(&spelling::text(data_type, bytes).replace('T', " ")),
        _ if !bytes.is_empty()
            && (rank(data_type).is_some() || *data_type == DataType::Boolean) =>
        {
            spelling::text(data_type, bytes)
        }
        _ => quoted(&spelling::text(data_type, bytes)),
    }
}

fn parse<'a, T: serde::Deserialize<'a>>(text: &'a str, what: &dyn std::fmt::Display) -> Result<T> {
    serde_json::from_str(text).map_err(|error| invalid!("the JSON is no {what}: {error}"))
}

/// An object's members as JSON text, by the CQL names that its keys stand for.
pub(crate) fn members(text: &str) -> Result<BTreeMap<String, &str>> {
    let members: BTreeMap<String, &RawValue> = parse(text, &"object")?;
    let name = |key: &str| match key.strip_prefix('"').and_then(|key| key.strip_suffix('"')) {
        Some(exact) => exact.replace("\"\"", "\""),
        None => key.to_lowercase(),
    };
    Ok(members.into_iter().map(|(key, value)| (name(&key), value.get())).collect())
}

pub(crate) fn read(data_type: &DataType, text: &str) -> Result<Option<Vec<u8>>> {
    let text = parse::<&RawValue>(text, data_type)?.get();
    let string = text.starts_with('"').then(|| parse::<String>(text, data_type)).transpose()?;
    if text == "null" {
        return Ok(None);
    }
    if data_type.is_native() || matches!(data_type, DataType::Enum(_)) {
        let may_be_bare = rank(data_type).is_some()
            || matches!(data_type, DataType::Boolean | DataType::Timestamp);
        require!(
            string.is_some() || may_be_bare,
            "a {data_type} is a string in JSON, which {text} is not"
        );
        return literal::from_text(string.as_deref().unwrap_or(text), data_type).map(Some);
    }
    // A collection may also come as a string that holds its JSON, as a map's key must.
    let text = string.as_deref().unwrap_or(text);
    let parts: Result<Vec<_>> = match data_type {
        DataType::Map(key_type, value_type) => {
            let key = |key: &str| {
                if key_type.parts().is_empty() {
                    read(key_type, &quoted(key))
                } else {
                    read(key_type, key)
                }
            };
            let members: BTreeMap<String, &RawValue> = parse(text, data_type)?;
            members
                .iter()
                .flat_map(|(name, value)| [key(name), read(value_type, value.get())])
                .collect()
        }
        DataType::User(user) => {
            let mut members = members(text)?;
            let parts = user
                .fields
                .iter()
                .map(|(name, field)| read(field, members.remove(name).unwrap_or("null")))
                .collect();
            members
                .keys()
                .next()
                .map_or(parts, |name| Err(invalid!("{data_type} has no field {name}")))
        }
        _ => {
            let (items, types) = (parse::<Vec<&RawValue>>(text, data_type)?, data_type.parts());
            require!(
                data_type.is_collection() || items.len() == types.len(),
                "{data_type} takes {} values",
                types.len()
            );
            items
                .iter()
                .zip(types.iter().cycle())
                .map(|(item, part)| read(part, item.get()))
                .collect()
        }
    };
    build(data_type, parts?.into_iter().map(|part| part.map(Bytes::Owned)).collect()).map(Some)
}
