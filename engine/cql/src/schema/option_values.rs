//! Reads the values that a statement gives its options.

use std::collections::BTreeMap;

use tidewell_protocol::{Error, Result};

use crate::syntax::ast::{Expression, Literal};

pub(super) type Map = BTreeMap<String, String>;

pub(super) fn wrong<T>(cause: String) -> Result<T> {
    Err(Error::Config(cause))
}

pub(super) fn scalar(name: &str, value: &Expression) -> Result<String> {
    match value {
        Expression::Literal(Literal::Text(it) | Literal::Integer(it) | Literal::Float(it)) => {
            Ok(it.clone())
        }
        Expression::Literal(Literal::Boolean(it)) => Ok(it.to_string()),
        _ => Err(Error::Syntax(format!("the option {name} takes a string, number or boolean"))),
    }
}

pub(super) fn entries(name: &str, value: &Expression) -> Result<Map> {
    match value {
        Expression::Map(pairs) => pairs
            .iter()
            .map(|(key, value)| Ok((scalar(name, key)?, scalar(name, value)?)))
            .collect(),
        Expression::Set(none) if none.is_empty() => Ok(Map::new()),
        _ => Err(Error::Syntax(format!("the option {name} takes a map"))),
    }
}

pub(super) fn parsed<T: std::str::FromStr>(
    name: &str,
    value: &Expression,
    what: &str,
) -> Result<T> {
    let text = scalar(name, value)?.to_lowercase();
    text.parse().map_err(|_| Error::Syntax(format!("the option {name} takes {what}, not '{text}'")))
}

/// Gives a class its package, as Cassandra shows it, and returns its short name.
pub(super) fn qualify(
    map: &mut Map,
    package: &str,
    known: &[&'static str],
) -> Result<&'static str> {
    let Some(class) = map.get_mut("class") else { return wrong("the map has no 'class'".into()) };
    let Some(short) = known.iter().find(|it| **it == class.strip_prefix(package).unwrap_or(class))
    else {
        return wrong(format!("there is no class {class}; use one of {}", known.join(", ")));
    };
    *class = format!("{package}{short}");
    Ok(short)
}
