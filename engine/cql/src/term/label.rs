//! The names of result columns, spelled as Cassandra spells them.

use super::spelling::hex;
use crate::syntax::ast::{Expression, Literal, TypeName};

fn list<T>(items: &[T], spell: impl Fn(&T) -> String) -> String {
    items.iter().map(spell).collect::<Vec<_>>().join(", ")
}

fn type_label(TypeName { name, parameters }: &TypeName) -> String {
    if parameters.is_empty() {
        name.name.clone()
    } else {
        format!("{}<{}>", name.name, list(parameters, type_label))
    }
}

/// The name of the result column that selects an expression.
pub(crate) fn label(expression: &Expression) -> String {
    let optional = |it: &Option<Box<Expression>>| it.as_deref().map(label).unwrap_or_default();
    match expression {
        Expression::Literal(Literal::Null) => "NULL".into(),
        Expression::Literal(Literal::Boolean(it)) => it.to_string(),
        Expression::Literal(Literal::Integer(it) | Literal::Float(it) | Literal::Duration(it)) => {
            it.clone()
        }
        Expression::Literal(Literal::Text(it)) => format!("'{it}'"),
        Expression::Literal(Literal::Blob(it)) => hex(it),
        Expression::Literal(Literal::Uuid(it)) => it.to_string(),
        Expression::Marker(..) => "?".into(),
        Expression::Column(name) => name.clone(),
        Expression::List(items) => format!("[{}]", list(items, label)),
        Expression::Set(items) => format!("{{{}}}", list(items, label)),
        Expression::Tuple(items) => format!("({})", list(items, label)),
        Expression::Map(pairs) => {
            format!("{{{}}}", list(pairs, |it| format!("{}: {}", label(&it.0), label(&it.1))))
        }
        Expression::Fields(pairs) => {
            format!("{{{}}}", list(pairs, |it| format!("{}: {}", it.0, label(&it.1))))
        }
        Expression::Hint(type_name, value) => {
            format!("({}){}", type_label(type_name), label(value))
        }
        Expression::Cast(value, type_name) => {
            format!("cast({} as {})", label(value), type_label(type_name))
        }
        Expression::Field(whole, field) => format!("{}.{field}", label(whole)),
        Expression::Element(whole, key) => format!("{}[{}]", label(whole), label(key)),
        Expression::Range(whole, from, to) => {
            format!("{}[{}..{}]", label(whole), optional(from), optional(to))
        }
        Expression::Call(name, arguments) => match (name.as_str(), arguments.as_slice()) {
            ("count", [] | [Expression::Literal(Literal::Integer(_))]) => "count".into(),
            ("-", [value]) => format!("-{}", label(value)),
            ("+" | "-" | "*" | "/" | "%", [left, right]) => {
                format!("{} {name} {}", label(left), label(right))
            }
            ("writetime" | "maxwritetime" | "ttl", _) => {
                format!("{name}({})", list(arguments, label))
            }
            _ => format!("system.{name}({})", list(arguments, label)),
        },
    }
}
