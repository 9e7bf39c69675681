//! Parts of a value: `column.field`, `column[key]` and `column[from..to]`.

use std::sync::Arc;

use tidewell_protocol::value::{self, elements, entries, fields, integer};
use tidewell_protocol::{DataType, Result, invalid, require};

use super::{Scope, Term, label};
use crate::cells::Bytes;
use crate::syntax::ast::Expression;

fn present(key: Term) -> Term {
    let check = |it: &[Option<Bytes<'_>>], _| match it[0].as_deref() {
        Some(key) => Ok(Some(key.into())),
        None => Err(invalid!("an element's key or index cannot be null")),
    };
    Term::Call(Arc::new(check), vec![key])
}

impl Scope<'_> {
    pub(super) fn access(&mut self, expression: &Expression) -> Result<(Term, DataType)> {
        let (Expression::Field(whole, _)
        | Expression::Element(whole, _)
        | Expression::Range(whole, ..)) = expression
        else {
            return self.typed(expression, None);
        };
        let (name, (whole, data_type)) = (self.receiver(whole)?, self.typed(whole, None)?);
        match (expression, data_type.clone()) {
            (Expression::Field(_, field), DataType::User(user)) => {
                let (at, field) = user.field_named(field)?;
                let term = Term::strict(vec![whole], move |it| {
                    Ok(fields(it[0]).nth(at).flatten().map(Vec::from))
                });
                Ok((term, field.clone()))
            }
            (Expression::Element(_, key), DataType::Map(key_type, value_type)) => {
                let key = self.term(key, &key_type, &format!("key({name})"))?;
                let key = present(key);
                let find = move |it: &[&[u8]]| {
                    Ok(entries(it[0])
                        .find(|entry| key_type.compare(entry.0, it[1]).is_eq())
                        .map(|entry| entry.1.into()))
                };
                Ok((Term::strict(vec![whole, key], find), DataType::clone(&value_type)))
            }
            (Expression::Element(_, key), DataType::Set(element)) => {
                let (key, result) = (
                    self.term(key, &element, &format!("value({name})"))?,
                    DataType::clone(&element),
                );
                let find = move |it: &[&[u8]]| {
                    Ok(elements(it[0])
                        .find(|item| element.compare(item, it[1]).is_eq())
                        .map(Vec::from))
                };
                Ok((Term::strict(vec![whole, key], find), result))
            }
            (Expression::Element(_, index), DataType::List(element)) => {
                require!(
                    self.aggregates.is_none(),
                    "an element can be selected from a set or a map, but {name} is a list"
                );
                let index = present(self.term(index, &DataType::Int, &format!("idx({name})"))?);
                let find = |it: &[&[u8]]| {
                    let index = usize::try_from(integer(it[1]))
                        .map_err(|_| invalid!("a list index cannot be negative"))?;
                    Ok(elements(it[0]).nth(index).map(Vec::from))
                };
                Ok((Term::strict(vec![whole, index], find), DataType::clone(&element)))
            }
            (
                Expression::Range(_, from, to),
                DataType::Set(key_type) | DataType::Map(key_type, _),
            ) => {
                // Only a collection that is not frozen is null when it is empty.
                let may_be_empty =
                    !matches!(whole, Term::Column(at) if self.table.columns[at].multi_cell);
                let mut arguments = vec![whole];
                let role = if matches!(data_type, DataType::Map(..)) { "key" } else { "value" };
                for end in from.iter().chain(to) {
                    arguments.push(self.term(end, &key_type, &format!("{role}({name})"))?);
                }
                let (has_from, has_to, is_map) =
                    (from.is_some(), to.is_some(), matches!(data_type, DataType::Map(..)));
                let cut = move |it: &[&[u8]]| {
                    let is_inside = |key: &[u8]| {
                        (!has_from || key_type.compare(key, it[1]).is_ge())
                            && (!has_to || key_type.compare(key, it[it.len() - 1]).is_le())
                    };
                    let part = match is_map {
                        true => value::map(entries(it[0]).filter(|entry| is_inside(entry.0))),
                        false => value::collection(elements(it[0]).filter(|key| is_inside(key))),
                    };
                    Ok(Some(part).filter(|part| may_be_empty || elements(part).next().is_some()))
                };
                Ok((Term::strict(arguments, cut), data_type))
            }
            _ => Err(invalid!(
                "{} makes no sense for a value of type {data_type}",
                label(expression)
            )),
        }
    }
}
