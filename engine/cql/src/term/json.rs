//! Values to and from JSON. Numbers are read from their text, so that no digit is lost.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use tidewell_protocol::value::{check_element_count, elements, entries, fields, floating};
use tidewell_protocol::{DataType, Result, invalid, require};

use super::number::rank;
use super::{build, literal, spelling};
use crate::allowance::Allowance;
use crate::cells::Bytes;
use crate::syntax::quote_name;

/// The longest JSON that is read or written. Each level of nesting can double a text, by escaping
/// it, and `{}` can stand for thousands of null fields.
const JSON_BYTES_MAX: usize = 16 << 20;

fn check_length(length: usize) -> Result<()> {
    require!(length <= JSON_BYTES_MAX, "a value as JSON may have at most {JSON_BYTES_MAX} bytes");
    Ok(())
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn joined([open, close]: [char; 2], items: impl Iterator<Item = Result<String>>) -> Result<String> {
    let mut text = String::from(open);
    for (at, item) in items.enumerate() {
        text.extend([if at == 0 { "" } else { ", " }, &item?]);
        check_length(text.len())?;
    }
    text.push(close);
    Ok(text)
}

/// An object whose keys are CQL names: one with capitals has its double quotes inside the key.
pub(crate) fn object<'a>(
    members: impl Iterator<Item = (&'a str, Result<String>)>,
) -> Result<String> {
    let key = |name: &str| {
        if name == name.to_lowercase() { quoted(name) } else { quoted(&quote_name(name)) }
    };
    joined(['{', '}'], members.map(|(name, value)| Ok(format!("{}: {}", key(name), value?))))
}

pub(crate) fn write(data_type: &DataType, value: Option<&[u8]>) -> Result<String> {
    let Some(bytes) = value else { return Ok("null".into()) };
    check_length(bytes.len())?;
    let padded = || fields(bytes).chain(std::iter::repeat(None));
    let text = match data_type {
        DataType::List(element) | DataType::Set(element) => {
            joined(['[', ']'], elements(bytes).map(|it| write(element, Some(it))))?
        }
        DataType::Tuple(types) => {
            joined(['[', ']'], types.iter().zip(padded()).map(|(field, it)| write(field, it)))?
        }
        DataType::User(user) => object(
            user.fields
                .iter()
                .zip(padded())
                .map(|((name, field), it)| (name.as_str(), write(field, it))),
        )?,
        DataType::Map(key_type, value_type) => {
            let members = entries(bytes).map(|(key, value)| {
                let key = write(key_type, Some(key))?;
                let key = if key.starts_with('"') { key } else { quoted(&key) };
                Ok(format!("{key}: {}", write(value_type, Some(value))?))
            });
            joined(['{', '}'], members)?
        }
        DataType::Float | DataType::Double if !floating(bytes).is_finite() => "null".into(),
        DataType::Timestamp => quoted(&spelling::text(data_type, bytes).replace('T', " ")),
        _ if !bytes.is_empty()
            && (rank(data_type).is_some() || *data_type == DataType::Boolean) =>
        {
            spelling::text(data_type, bytes)
        }
        _ => quoted(&spelling::text(data_type, bytes)),
    };
    check_length(text.len()).map(|()| text)
}

fn parse<'a, T: serde::Deserialize<'a>>(text: &'a str, what: &dyn std::fmt::Display) -> Result<T> {
    check_length(text.len())?;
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

/// `computed` counts every part that is made, at any depth.
pub(crate) fn read(
    data_type: &DataType,
    text: &str,
    computed: &Allowance,
) -> Result<Option<Vec<u8>>> {
    let read = |data_type: &DataType, text: &str| {
        let part = read(data_type, text, computed)?;
        computed.spend(size_of_val(&part) + part.as_ref().map_or(0, Vec::len)).map(|()| part)
    };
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
            check_element_count(members.len())?;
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
            check_element_count(items.len())?;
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
