//! Sorts relations into [`Restrictions`], and refuses those that contradict each other.

use std::sync::Arc;

use tidewell_protocol::{DataType, Result, invalid, require};

use super::{Choice, Filter, Limit, Restrictions};
use crate::schema::{Role, TableDef};
use crate::syntax::ast::{Expression, Operator, Relation};
use crate::term::{Scope, Term};

/// Each is checked against all the others, and as a filter against every row.
const RELATIONS_MAX: usize = 1024;

/// A relation on one column, or on a tuple that starts with it.
struct Restriction {
    column: usize,
    tuple: Option<usize>,
    operator: Operator,
    term: Term,
}

/// 0 for a lower bound, 1 for an upper, and whether it is inclusive.
fn side(operator: Operator) -> Option<(usize, bool)> {
    match operator {
        Operator::Greater | Operator::GreaterOrEqual => {
            Some((0, operator == Operator::GreaterOrEqual))
        }
        Operator::Less | Operator::LessOrEqual => Some((1, operator == Operator::LessOrEqual)),
        _ => None,
    }
}

impl Restriction {
    fn is_choice(&self) -> bool {
        matches!(self.operator, Operator::Equal | Operator::In)
    }

    fn end(&self) -> usize {
        self.column + self.tuple.unwrap_or(1)
    }

    fn into_choice(self) -> Choice {
        Choice { tuple: self.tuple, is_list: self.operator == Operator::In, term: self.term }
    }

    /// A tuple can be checked row by row only where it comes apart into single columns.
    fn into_filters(self, table: &TableDef) -> Result<Vec<Filter>> {
        let Self { column, tuple, operator, term } = self;
        let parts = |term: &Term| match term {
            Term::Build(_, parts) => Some(parts.clone()),
            _ => None,
        };
        let operands = match (tuple, operator) {
            (None, _) => Some(vec![term]),
            (_, Operator::Equal) => parts(&term),
            (Some(1), Operator::In) => parts(&term).and_then(|tuples| {
                let values = tuples.iter().map(|it| parts(it)?.pop()).collect::<Option<_>>()?;
                let list = DataType::List(table.columns[column].data_type.clone().into());
                Some(vec![Term::Build(list, values)])
            }),
            _ => None,
        };
        let name = &table.columns[column].name;
        let operands = operands.ok_or_else(|| {
            invalid!("a tuple from {name} on needs = or IN on every clustering column before it")
        })?;
        Ok((column..).zip(operands).map(|(at, it)| Filter::on_column(at, operator, it)).collect())
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        let overlaps = self.column < other.end() && other.column < self.end();
        overlaps
            && match (side(self.operator), side(other.operator)) {
                (Some(one), Some(another)) => one.0 == another.0 || self.column != other.column,
                (None, None) => self.is_choice() || other.is_choice(),
                _ => true,
            }
    }
}

impl Restrictions {
    pub fn analyze(scope: &mut Scope<'_>, relations: &[Relation]) -> Result<Self> {
        require!(
            relations.len() <= RELATIONS_MAX,
            "WHERE may have at most {RELATIONS_MAX} relations"
        );
        let table = scope.table;
        let (mut sorted, mut open) = (Self::default(), Vec::<Restriction>::new());
        for relation in relations {
            require!(relation.operator != Operator::NotEqual, "!= is not supported in WHERE");
            match &relation.left {
                Expression::Call(name, columns) if name == "token" => {
                    sorted.add_token(scope, columns, relation)?
                }
                Expression::Element(..) => sorted.filters.push(Filter::on_entry(scope, relation)?),
                _ => {
                    let next = resolve(scope, relation)?;
                    let name = &table.columns[next.column].name;
                    require!(
                        !open.iter().any(|it| it.conflicts_with(&next)),
                        "{name} has relations that cannot go together"
                    );
                    open.push(next);
                }
            }
        }

        let routes = table.partition_key().iter().map(|it| last_marker(&it.name, relations));
        sorted.routing_markers = routes.collect();
        open.sort_by_key(|it| it.column);
        let partition_len = table.partition_key().len();
        if open.iter().filter(|it| it.column < partition_len && it.is_choice()).count()
            == partition_len
        {
            sorted.partition = open.drain(..partition_len).map(Restriction::into_choice).collect();
        }
        let mut next = partition_len;
        for it in open {
            let can_seek = it.column == next && table.columns[it.column].role == Role::Clustering;
            if can_seek && it.is_choice() {
                next = it.end();
                sorted.prefix.push(it.into_choice());
            } else if can_seek && let Some((side, inclusive)) = side(it.operator) {
                sorted.range[side] =
                    Some(Limit { is_tuple: it.tuple.is_some(), inclusive, term: it.term });
            } else {
                sorted.filters.extend(it.into_filters(table)?);
            }
        }
        Ok(sorted)
    }

    fn add_token(
        &mut self,
        scope: &mut Scope<'_>,
        columns: &[Expression],
        relation: &Relation,
    ) -> Result<()> {
        let key = scope
            .table
            .partition_key()
            .iter()
            .map(|column| Expression::Column(column.name.clone()));
        require!(
            key.eq(columns.iter().cloned()),
            "token() takes the partition key's columns, in their order"
        );
        let sides = match (relation.operator, side(relation.operator)) {
            (Operator::Equal, _) => vec![(0, true), (1, true)],
            (_, Some(side)) => vec![side],
            _ => return Err(invalid!("a token can only be compared")),
        };
        let term = scope.term(&relation.right, &DataType::Bigint, "partition key token")?;
        for (side, inclusive) in sides {
            let earlier =
                self.tokens[side].replace(Limit { is_tuple: false, inclusive, term: term.clone() });
            require!(earlier.is_none(), "the token has relations that cannot go together");
        }
        Ok(())
    }
}

fn last_marker(column: &str, relations: &[Relation]) -> Option<usize> {
    let own =
        relations.iter().filter(|it| matches!(&it.left, Expression::Column(it) if it == column));
    let values = own.flat_map(|it| match (it.operator, &it.right) {
        (Operator::In, Expression::List(items)) => items,
        (Operator::In | Operator::Contains | Operator::ContainsKey, _) => &[][..],
        (_, value) => std::slice::from_ref(value),
    });
    values.filter_map(Expression::marker).max()
}

fn resolve(
    scope: &mut Scope<'_>,
    Relation { left, operator, right }: &Relation,
) -> Result<Restriction> {
    let table = scope.table;
    let position = |expression: &Expression| match expression {
        Expression::Column(name) => table.position(name),
        _ => Err(invalid!("WHERE takes columns, tuples of columns, map entries and token()")),
    };
    let (column, tuple, name, data_type) = if let Expression::Tuple(items) = left {
        let positions = items.iter().map(position).collect::<Result<Vec<_>>>()?;
        let columns = positions.iter().map(|at| &table.columns[*at]);
        require!(
            columns.clone().all(|it| it.role == Role::Clustering)
                && positions.windows(2).all(|it| it[0] + 1 == it[1]),
            "a tuple relation takes clustering columns, in their order and with no gap"
        );
        let names: Vec<_> = columns.clone().map(|it| it.name.as_str()).collect();
        let data_type = DataType::Tuple(columns.map(|it| it.data_type.clone()).collect());
        (positions[0], Some(items.len()), format!("({})", names.join(",")), data_type)
    } else {
        let at = position(left)?;
        (at, None, table.columns[at].name.clone(), table.columns[at].data_type.clone())
    };

    let is_whole = !matches!(operator, Operator::Contains | Operator::ContainsKey);
    require!(
        !(is_whole && table.columns[column].multi_cell),
        "{name} is not frozen, so it cannot be compared whole"
    );
    let (name, data_type) = operator.operand(&name, &data_type)?;
    let list_type = DataType::List(Arc::new(data_type.clone()));
    let mut value = |value: &Expression| match (tuple, value) {
        (Some(count), Expression::Tuple(items)) => {
            require!(items.len() == count, "{name} takes a value for each of its columns");
            let parts = items.iter().zip(&table.columns[column..]);
            let parts = parts.map(|(item, it)| scope.term(item, &it.data_type, &it.name));
            Ok(Term::Build(data_type.clone(), parts.collect::<Result<_>>()?))
        }
        _ => scope.term(value, &data_type, &name),
    };
    let (operator, term) = match (operator, right) {
        (Operator::In, Expression::List(items)) if items.len() == 1 => {
            (Operator::Equal, value(&items[0])?)
        }
        (Operator::In, Expression::List(items)) => {
            (Operator::In, Term::Build(list_type, items.iter().map(value).collect::<Result<_>>()?))
        }
        (Operator::In, marker) => {
            let name = if tuple.is_some() { format!("in{name}") } else { format!("in({name})") };
            (Operator::In, scope.term(marker, &list_type, &name)?)
        }
        _ => (*operator, value(right)?),
    };
    Ok(Restriction { column, tuple, operator, term })
}
