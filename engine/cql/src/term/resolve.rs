//! Gives expressions their types, and notes what each bind marker stands for.

use tidewell_protocol::response::ColumnSpec;
use tidewell_protocol::{DataType, Result, UserType, invalid, require};

use super::{Aggregate, Term, has_sorted_parts, in_order, label, literal};
use crate::allowance::{Allowance, PLAN_BYTES_MAX};
use crate::cells::Bytes;
use crate::schema::{Keyspace, TableDef};
use crate::syntax::ast::{Expression, Literal, TypeName};

/// About what a term takes, with its place in the metadata if it has one.
const TERM_BYTES: usize = 96;
const RECEIVER_CHARACTERS_MAX: usize = 200;

/// What the names in one statement mean.
pub(crate) struct Scope<'a> {
    pub keyspace: &'a Keyspace,
    pub table: &'a TableDef,
    /// By position in the text.
    pub markers: &'a mut Vec<Option<ColumnSpec>>,
    /// Whether the clause being read may name columns.
    pub has_columns: bool,
    /// The aggregates met so far, where the clause may have any.
    pub aggregates: Option<Vec<Aggregate>>,
    size: &'a Allowance,
}

/// Whether every value of one type is also a value of the other.
fn fits(from: &DataType, to: &DataType) -> bool {
    use DataType::*;
    from == to
        || matches!(
            (from, to),
            (_, Blob)
                | (Ascii | Enum(_), Text)
                | (Timeuuid, Uuid)
                | (Bigint | Timestamp | Counter, Bigint | Timestamp | Counter)
                | (Int | Bigint, Varint)
        )
}

impl<'a> Scope<'a> {
    pub fn new(
        keyspace: &'a Keyspace,
        table: &'a TableDef,
        markers: &'a mut Vec<Option<ColumnSpec>>,
        size: &'a Allowance,
    ) -> Self {
        Self { keyspace, table, markers, has_columns: false, aggregates: None, size }
    }

    /// Counts a type that a reply will spell out, or that planning has to go through.
    fn count_type(&self, data_type: &DataType) -> Result<()> {
        self.size.spend(data_type.spelled_bytes(PLAN_BYTES_MAX))
    }

    /// What errors and markers call an expression. Each of its parts repeats that, so it is short.
    pub(super) fn receiver(&self, expression: &Expression) -> Result<String> {
        let whole = label(expression);
        self.size.spend(whole.len())?;
        Ok(whole.chars().take(RECEIVER_CHARACTERS_MAX).collect())
    }

    /// Runs `read` on a clause that may name columns.
    pub fn with_columns<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        self.has_columns = true;
        let result = read(self);
        self.has_columns = false;
        result
    }

    /// An expression as a value of a known type. `receiver` names it in errors and in metadata.
    pub fn term(
        &mut self,
        expression: &Expression,
        data_type: &DataType,
        receiver: &str,
    ) -> Result<Term> {
        let term = self.unsorted(expression, data_type, receiver)?;
        if !matches!(term, Term::Marker(_)) || !has_sorted_parts(data_type) {
            return Ok(term);
        }
        let data_type = data_type.clone();
        Ok(Term::strict(vec![term], move |it| {
            in_order(&data_type, Bytes::Borrowed(it[0])).map(|it| Some(it.to_vec()))
        }))
    }

    /// The same, but a marker stays a bare marker: it can be left unset, and its set or map is in
    /// whatever order the client sent.
    pub fn unsorted(
        &mut self,
        expression: &Expression,
        data_type: &DataType,
        receiver: &str,
    ) -> Result<Term> {
        self.size.spend(TERM_BYTES + receiver.len())?;
        let mut part = |expression, data_type: &DataType, role: &str| {
            self.term(expression, data_type, &format!("{role}({receiver})"))
        };
        let parts: Result<Vec<Term>> = match (expression, data_type) {
            (Expression::Marker(at, name), _) => {
                self.count_type(data_type)?;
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
            (Expression::Tuple(items), DataType::Tuple(_) | DataType::User(_)) => {
                self.tuple(items, data_type, receiver)
            }
            (Expression::Tuple(items), _) if items.len() == 1 => {
                return self.term(&items[0], data_type, receiver);
            }
            (Expression::Hint(type_name, value), _)
                if matches!(**value, Expression::Marker(..)) =>
            {
                let found = self.named_type(type_name)?;
                require!(fits(&found, data_type), "{receiver} is of type {data_type}, not {found}");
                return self.unsorted(value, &found, receiver);
            }
            (Expression::Fields(given), DataType::User(user)) => self.fields(given, user, receiver),
            _ => {
                let (term, found) = self.typed(expression, Some(data_type))?;
                require!(
                    fits(&found, data_type),
                    "{receiver} is of type {data_type}, but its value of type {found}"
                );
                return Ok(term);
            }
        };
        let mut built = Term::Build(data_type.clone(), parts?);
        if data_type.is_collection() {
            built.walk(&mut |part| match part {
                Term::Marker(_) => {
                    Err(invalid!("bind all of {receiver}, and not an element of it"))
                }
                _ => Ok(()),
            })?;
        }
        Ok(built)
    }

    fn tuple(
        &mut self,
        items: &[Expression],
        data_type: &DataType,
        receiver: &str,
    ) -> Result<Vec<Term>> {
        let fields = data_type.parts();
        self.size.spend(fields.len())?;
        require!(
            items.len() <= fields.len(),
            "{receiver} takes {} values, not {}",
            fields.len(),
            items.len()
        );
        let typed = items.iter().zip(fields).enumerate();
        typed
            .map(|(at, (item, field))| self.term(item, field, &format!("{receiver}[{at}]")))
            .collect()
    }

    fn fields(
        &mut self,
        given: &[(String, Expression)],
        user: &UserType,
        receiver: &str,
    ) -> Result<Vec<Term>> {
        // Each field becomes a term, and each that is given is looked for among all.
        let count = user.fields.len();
        self.size.spend(TERM_BYTES * count + given.len() * count.max(given.len()))?;
        for (at, (name, value)) in given.iter().enumerate() {
            let (_, field) = user.field_named(name)?;
            // Of repeated fields the last stays, but the others' markers must still be bound.
            if given[at + 1..].iter().any(|later| later.0 == *name) {
                self.term(value, field, &format!("{receiver}.{name}"))?;
            }
        }
        let fields =
            user.fields.iter().map(|(name, field)| match given.iter().rfind(|it| it.0 == *name) {
                Some((_, value)) => self.term(value, field, &format!("{receiver}.{name}")),
                None => Ok(Term::Constant(None)),
            });
        fields.collect()
    }

    /// As [`Self::term`], for a clause that may be left out.
    pub fn optional(
        &mut self,
        expression: Option<&Expression>,
        data_type: &DataType,
        receiver: &str,
    ) -> Result<Option<Term>> {
        expression.map(|expression| self.term(expression, data_type, receiver)).transpose()
    }

    pub(super) fn named_type(&self, name: &TypeName) -> Result<DataType> {
        let (data_type, _) = self.keyspace.resolve_type(&self.table.keyspace, name)?;
        self.count_type(&data_type).map(|()| data_type)
    }

    /// An expression with its own type. Where it has none, as a marker has none, `wanted` is used.
    pub fn typed(
        &mut self,
        expression: &Expression,
        wanted: Option<&DataType>,
    ) -> Result<(Term, DataType)> {
        let (term, data_type) = self.infer(expression, wanted)?;
        self.size.spend(TERM_BYTES)?;
        self.count_type(&data_type).map(|()| (term, data_type))
    }

    fn infer(
        &mut self,
        expression: &Expression,
        wanted: Option<&DataType>,
    ) -> Result<(Term, DataType)> {
        let data_type = match expression {
            Expression::Column(name) => {
                require!(self.has_columns, "the column {name} cannot be used as a value here");
                self.size.spend(name.len())?;
                let at = self.table.position(name)?;
                return Ok((Term::Column(at), self.table.columns[at].data_type.clone()));
            }
            Expression::Call(name, arguments) => return self.call(name, arguments, wanted),
            Expression::Cast(value, type_name) => return self.cast(value, type_name),
            Expression::Field(..) | Expression::Element(..) | Expression::Range(..) => {
                return self.access(expression);
            }
            Expression::Hint(type_name, value) => {
                let data_type = self.named_type(type_name)?;
                return Ok((self.term(value, &data_type, &self.receiver(expression)?)?, data_type));
            }
            Expression::Tuple(items) if items.len() == 1 => return self.typed(&items[0], wanted),
            Expression::Tuple(items) | Expression::List(items) | Expression::Set(items)
                if !items.is_empty() =>
            {
                let typed =
                    items.iter().map(|item| self.typed(item, None)).collect::<Result<Vec<_>>>()?;
                let (terms, types): (Vec<_>, Vec<_>) = typed.into_iter().unzip();
                let is_uniform = types.iter().all(|it| *it == types[0]);
                let data_type = match expression {
                    Expression::Tuple(_) => DataType::Tuple(types.into()),
                    _ if !is_uniform => {
                        return Err(invalid!("a collection's elements must be of one type"));
                    }
                    Expression::List(_) => DataType::List(types[0].clone().into()),
                    _ => DataType::Set(types[0].clone().into()),
                };
                return Ok((Term::Build(data_type.clone(), terms), data_type));
            }
            Expression::Literal(literal) => natural_type(literal).or(wanted.cloned()),
            Expression::Marker(..) => wanted.cloned(),
            _ => None,
        };
        let data_type = data_type
            .ok_or_else(|| invalid!("{} is not of a type that fits here", label(expression)))?;
        Ok((self.term(expression, &data_type, &self.receiver(expression)?)?, data_type))
    }
}

fn natural_type(literal: &Literal) -> Option<DataType> {
    Some(match literal {
        Literal::Null => return None,
        Literal::Boolean(_) => DataType::Boolean,
        Literal::Integer(it) if it.parse::<i32>().is_ok() => DataType::Int,
        Literal::Integer(it) if it.parse::<i64>().is_ok() => DataType::Bigint,
        Literal::Integer(_) => DataType::Varint,
        Literal::Float(_) => DataType::Double,
        Literal::Text(_) => DataType::Text,
        Literal::Blob(_) => DataType::Blob,
        Literal::Uuid(it) if it.get_version_num() == 1 => DataType::Timeuuid,
        Literal::Uuid(_) => DataType::Uuid,
        Literal::Duration(_) => DataType::Duration,
    })
}
