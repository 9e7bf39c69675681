//! What one item of SET, or of DELETE's list, does to its column.

use tidewell_protocol::{DataType, Result, invalid, require};

use crate::collection::field_key;
use crate::schema::ColumnDef;
use crate::syntax::ast::Expression;
use crate::term::{Scope, Term};

#[derive(Clone)]
pub(super) enum Operation {
    Set,
    /// Appends to a list, or adds to a set or map.
    Add,
    Prepend,
    /// Takes elements out of a set, or keys out of a map.
    RemoveKeys,
    RemoveValues,
    /// Sets, or with null deletes, the element or field with this key.
    Put(Term),
    /// The same for a list's element at this position.
    PutAt(Term),
    /// Adds to a counter, with this sign.
    Count(i64),
}

#[derive(Clone)]
pub(super) struct Assignment {
    /// The column's position in the table.
    pub column: usize,
    pub operation: Operation,
    pub value: Term,
    /// The value's type, where it is not the column's.
    pub part_type: Option<DataType>,
    /// Whether it is from a DELETE, which unlike null also hides elements of its own timestamp.
    pub is_delete: bool,
}

fn column_of(target: &Expression) -> Result<&str> {
    match target {
        Expression::Column(name) => Ok(name),
        Expression::Field(whole, _) | Expression::Element(whole, _)
            if matches!(**whole, Expression::Column(_)) =>
        {
            column_of(whole)
        }
        _ => Err(invalid!(
            "only a column, or one of its own elements or fields, can be set or deleted"
        )),
    }
}

impl Assignment {
    pub fn set(column: usize, value: Term) -> Self {
        Self { column, operation: Operation::Set, value, part_type: None, is_delete: false }
    }

    /// `value` is `None` in a DELETE.
    pub fn plan(
        scope: &mut Scope<'_>,
        target: &Expression,
        value: Option<&Expression>,
    ) -> Result<Self> {
        let (table, name) = (scope.table, column_of(target)?);
        let column = table.position(name)?;
        let def = &table.columns[column];
        require!(!def.is_key(), "the PRIMARY KEY column {name} cannot be set or deleted");
        let (operation, value_type, receiver, value) = match (target, value) {
            (Expression::Column(_), Some(Expression::Call(sign, operands)))
                if (sign == "+" || sign == "-")
                    && operands.len() == 2
                    && operands.contains(target) =>
            {
                let is_first = operands[0] == *target;
                let (operation, value_type) = relative(def, sign == "+", is_first)?;
                (operation, value_type, name.into(), Some(&operands[usize::from(is_first)]))
            }
            (Expression::Column(_), _) => {
                require!(
                    value.is_none() || def.data_type != DataType::Counter,
                    "the counter {name} can only be added to or taken from"
                );
                (Operation::Set, def.data_type.clone(), name.into(), value)
            }
            _ => {
                let (operation, value_type, receiver) = part(scope, def, target, value.is_none())?;
                (operation, value_type, receiver, value)
            }
        };
        let is_delete = value.is_none();
        let value = value
            .map_or(Ok(Term::Constant(None)), |it| scope.unsorted(it, &value_type, &receiver))?;
        let part_type = Some(value_type).filter(|it| *it != def.data_type);
        Ok(Self { column, operation, value, part_type, is_delete })
    }
}

/// `column = column + value` and its kin, and the type of the value.
fn relative(def: &ColumnDef, is_plus: bool, is_first: bool) -> Result<(Operation, DataType)> {
    let operation = match (&def.data_type, is_plus, is_first) {
        (DataType::Counter, _, true) => Operation::Count(if is_plus { 1 } else { -1 }),
        _ if !def.multi_cell => {
            return Err(invalid!(
                "{} is no counter, and no collection that is not frozen",
                def.name
            ));
        }
        (DataType::List(_) | DataType::Set(_) | DataType::Map(..), true, true) => Operation::Add,
        (DataType::List(_), true, false) => Operation::Prepend,
        (DataType::List(_), false, true) => Operation::RemoveValues,
        (DataType::Set(key) | DataType::Map(key, _), false, true) => {
            return Ok((Operation::RemoveKeys, DataType::Set(key.clone())));
        }
        _ => {
            return Err(invalid!(
                "{} is a {}, which has no such operation",
                def.name,
                def.data_type
            ));
        }
    };
    Ok((operation, def.data_type.clone()))
}

/// `column[key]` or `column.field`, and the type and name of its value.
fn part(
    scope: &mut Scope<'_>,
    def: &ColumnDef,
    target: &Expression,
    is_delete: bool,
) -> Result<(Operation, DataType, String)> {
    let ColumnDef { name, data_type, .. } = def;
    require!(def.multi_cell, "{name} is a frozen or plain value, so it can only be changed whole");
    let (operation, value_type) = match (target, data_type) {
        (Expression::Field(_, field), DataType::User(user)) => {
            let (at, field_type) = user.field_named(field)?;
            let key = Term::Constant(Some(field_key(at).to_vec()));
            return Ok((Operation::Put(key), field_type.clone(), format!("{name}.{field}")));
        }
        (Expression::Element(_, index), DataType::List(element)) => {
            (Operation::PutAt(scope.term(index, &DataType::Int, &format!("idx({name})"))?), element)
        }
        (Expression::Element(_, key), DataType::Map(key_type, value_type)) => {
            (Operation::Put(scope.term(key, key_type, &format!("key({name})"))?), value_type)
        }
        (Expression::Element(_, key), DataType::Set(element)) if is_delete => {
            (Operation::Put(scope.term(key, element, &format!("value({name})"))?), element)
        }
        _ => return Err(invalid!("{name} is a {data_type}, which has no such part")),
    };
    Ok((operation, DataType::clone(value_type), format!("value({name})")))
}
