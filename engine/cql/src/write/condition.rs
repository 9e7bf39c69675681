//! Lightweight transactions: IF clauses.

use tidewell_protocol::value::elements;
use tidewell_protocol::{DataType, Result, invalid, require};

use crate::select::Row;
use crate::syntax::ast::{self, Expression, Operator, Relation};
use crate::term::{Bindings, Scope, Subject, Term, label};

pub(super) struct Comparison {
    column: usize,
    /// The column, or the part of it that is compared.
    subject: Term,
    data_type: DataType,
    /// Whether the subject is a whole collection that is not frozen, for which empty means null.
    is_elements: bool,
    operator: Operator,
    operands: Vec<Term>,
    /// Whether the one operand is a list of them, from `IN ?`.
    is_listed: bool,
}

pub(super) enum Condition {
    /// Whether the row must exist, or must not.
    Exists(bool),
    Columns(Vec<Comparison>),
}

impl Comparison {
    fn plan(scope: &mut Scope<'_>, Relation { left, operator, right }: &Relation) -> Result<Self> {
        let (Expression::Field(whole, _) | Expression::Element(whole, _)) = left else {
            return Self::on(scope, left, left, *operator, right);
        };
        Self::on(scope, whole, left, *operator, right)
    }

    fn on(
        scope: &mut Scope<'_>,
        whole: &Expression,
        left: &Expression,
        operator: Operator,
        right: &Expression,
    ) -> Result<Self> {
        let Expression::Column(name) = whole else {
            return Err(invalid!("IF takes columns, their elements and their fields"));
        };
        let column = scope.table.position(name)?;
        let def = &scope.table.columns[column];
        require!(!def.is_key(), "the PRIMARY KEY column {name} cannot have a condition");
        require!(
            whole == left || !matches!(def.data_type, DataType::Set(_)),
            "a set's element cannot have a condition"
        );
        let is_elements = whole == left && def.multi_cell && def.data_type.is_collection();
        let (subject, data_type) = scope.with_columns(|scope| scope.typed(left, None))?;
        let name = match left {
            Expression::Element(..) => format!("value({name})"),
            _ => label(left),
        };
        let (receiver, operand_type) = operator.operand(&name, &data_type)?;
        let operands = match (operator, right) {
            (Operator::In, Expression::List(items)) => {
                items.iter().map(|it| scope.term(it, &operand_type, &receiver)).collect()
            }
            (Operator::In, _) => scope
                .term(right, &DataType::List(operand_type.into()), &format!("in({receiver})"))
                .map(|it| vec![it]),
            _ => scope.term(right, &operand_type, &receiver).map(|it| vec![it]),
        };
        let is_listed = operator == Operator::In && !matches!(right, Expression::List(_));
        Ok(Self {
            column,
            subject,
            data_type,
            is_elements,
            operator,
            operands: operands?,
            is_listed,
        })
    }

    fn holds(&self, row: &Row<'_>, bindings: &Bindings<'_>) -> Result<bool> {
        let value = self.subject.evaluate_for(bindings, Subject { row: Some(row), totals: &[] })?;
        let given =
            self.operands.iter().map(|it| it.evaluate(bindings)).collect::<Result<Vec<_>>>()?;
        let mut operands: Vec<Option<&[u8]>> = given.iter().map(Option::as_deref).collect();
        if self.is_listed {
            operands = elements(operands[0].ok_or_else(|| invalid!("IN cannot take null"))?)
                .map(Some)
                .collect();
        }
        let operator = if self.operator == Operator::In { Operator::Equal } else { self.operator };
        let is_equality = matches!(operator, Operator::Equal | Operator::NotEqual);
        let is_whole = !matches!(operator, Operator::Contains | Operator::ContainsKey);
        let mut any = false;
        for operand in operands {
            let operand = operand
                .filter(|it| !(is_whole && self.is_elements && elements(it).next().is_none()));
            require!(
                is_equality || operand.is_some(),
                "null, or no elements, can be compared only with = and !="
            );
            any |= match (value.as_deref(), operand) {
                (Some(value), Some(operand)) => operator.holds(&self.data_type, value, operand),
                (None, None) => operator == Operator::Equal,
                _ => operator == Operator::NotEqual,
            };
        }
        Ok(any)
    }
}

impl Condition {
    pub fn plan(scope: &mut Scope<'_>, condition: &ast::Condition) -> Result<Self> {
        Ok(match condition {
            ast::Condition::Exists => Self::Exists(true),
            ast::Condition::NotExists => Self::Exists(false),
            ast::Condition::Columns(relations) => Self::Columns(
                relations.iter().map(|it| Comparison::plan(scope, it)).collect::<Result<_>>()?,
            ),
        })
    }

    /// `exists` tells whether the row that the statement names does.
    pub fn holds(&self, row: &Row<'_>, exists: bool, bindings: &Bindings<'_>) -> Result<bool> {
        match self {
            Self::Exists(wanted) => Ok(*wanted == exists),
            Self::Columns(all) => {
                all.iter().try_fold(true, |so_far, it| Ok(it.holds(row, bindings)? && so_far))
            }
        }
    }

    /// The positions of the columns that it compares.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        let comparisons =
            if let Self::Columns(comparisons) = self { &comparisons[..] } else { &[] };
        comparisons.iter().map(|it| it.column)
    }
}
