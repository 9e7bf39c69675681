//! Gives expressions their types, and notes what each bind marker stands for.

use tidewell_protocol::response::ColumnSpec;
use tidewell_protocol::{DataType, Result, invalid, require};

use super::{Term, literal};
use crate::schema::TableDef;
use crate::syntax::ast::Expression;

/// What the names in one statement mean.
pub(crate) struct Scope<'a> {
    pub table: &'a TableDef,
    /// By position in the text.
    pub markers: &'a mut Vec<Option<ColumnSpec>>,
}

impl Scope<'_> {
    /// An expression as a value of a known type. `receiver` names it in errors and in metadata.
    pub fn term(
        &mut self,
        expression: &Expression,
        data_type: &DataType,
        receiver: &str,
    ) -> Result<Term> {
        let mut part = |expression, data_type: &DataType, role: &str| {
            self.term(expression, data_type, &format!("{role}({receiver})"))
        };
        let parts: Result<Vec<Term>> = match (expression, data_type) {
            (Expression::Marker(at, name), _) => {
                self.markers.resize(self.markers.len().max(at + 1), None);
                self.markers[*at] =
                    Some(self.table.spec(name.as_deref().unwrap_or(receiver), data_type.clone()));
                return Ok(Term::Marker(*at));
            }
            (Expression::Literal(it), _) => {
                let bytes = literal::serialize(it, data_type);
                return bytes
                    .map(Term::Constant)
                    .map_err(|error| invalid!("invalid value for {receiver}: {error}"));
            }
            (Expression::List(items), DataType::List(element))
            | (Expression::Set(items), DataType::Set(element)) => {
                items.iter().map(|item| part(item, element, "value")).collect()
            }
            (Expression::Set(none), DataType::Map(..)) if none.is_empty() => Ok(Vec::new()),
            (Expression::Map(pairs), DataType::Map(key, value)) => pairs
                .iter()
                .flat_map(|pair| [part(&pair.0, key, "key"), part(&pair.1, value, "value")])
                .collect(),
            (Expression::Tuple(items), DataType::Tuple(fields)) => {
                require!(
                    items.len() <= fields.len(),
                    "{receiver} takes {} values, not {}",
                    fields.len(),
                    items.len()
                );
                let typed = items.iter().zip(fields.iter()).enumerate();
                typed
                    .map(|(at, (item, field))| self.term(item, field, &format!("{receiver}[{at}]")))
                    .collect()
            }
            (Expression::Tuple(items), _) if items.len() == 1 => {
                return self.term(&items[0], data_type, receiver);
            }
            (Expression::Call(name, _), _) => return Err(invalid!("unknown function {name}")),
            _ => {
                return Err(invalid!("invalid value for {receiver}, which is of type {data_type}"));
            }
        };
        Ok(Term::Build(data_type.clone(), parts?))
    }

    /// The same for a clause that may be left out.
    pub fn optional(
        &mut self,
        expression: Option<&Expression>,
        data_type: &DataType,
        receiver: &str,
    ) -> Result<Option<Term>> {
        expression.map(|expression| self.term(expression, data_type, receiver)).transpose()
    }
}
