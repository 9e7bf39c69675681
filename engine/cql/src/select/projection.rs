//! What a SELECT returns for each row or group.

use tidewell_protocol::response::ColumnSpec;
use tidewell_protocol::{Result, invalid, require};

use crate::restriction::Restrictions;
use crate::schema::Role;
use crate::syntax::ast::{self, Expression};
use crate::term::{Aggregate, Bindings, Scope, Term, label};

/// The functions that keep the order of their first argument.
const MONOTONIC: [&str; 4] = ["floor", "todate", "totimestamp", "tounixtimestamp"];

#[derive(Clone)]
pub(super) struct Projection {
    pub selectors: Vec<Term>,
    /// If there are any, the selectors read only these, and no column.
    pub aggregates: Vec<Aggregate>,
    /// What sets groups apart within a partition; `None` without GROUP BY.
    pub group_by: Option<Vec<Term>>,
    /// The positions of the columns that any of them reads.
    pub columns: Vec<usize>,
    pub has_markers: bool,
}

impl Projection {
    pub fn plan(
        scope: &mut Scope<'_>,
        statement: &ast::Select,
        restrictions: &Restrictions,
    ) -> Result<(Self, Vec<ColumnSpec>)> {
        let table = scope.table;
        let all =
            table.columns.iter().map(|it| (Expression::Column(it.name.clone()), None)).collect();
        let (mut selectors, mut specs) = (Vec::new(), Vec::new());
        scope.aggregates = Some(Vec::new());
        for (selector, alias) in
            if statement.selectors.is_empty() { &all } else { &statement.selectors }
        {
            require!(
                !matches!(selector, Expression::Literal(_)),
                "a constant needs a type to be selected, as in (int)1"
            );
            let (term, data_type) = scope.typed(selector, None)?;
            // A cast to a column's own type leaves no trace in its name; Cassandra counts a
            // descending order as part of the type.
            let name = match (selector, &term) {
                (Expression::Cast(..), Term::Column(at))
                    if table.columns[*at].data_type == data_type
                        && !table.columns[*at].descending =>
                {
                    table.columns[*at].name.clone()
                }
                _ => label(selector),
            };
            selectors.push(term);
            specs.push(table.spec(alias.as_ref().unwrap_or(&name), data_type));
        }
        let mut aggregates = scope.aggregates.take().unwrap_or_default();
        let group_by = (!statement.group_by.is_empty())
            .then(|| group_by(scope, &statement.group_by, restrictions))
            .transpose()?;

        if group_by.is_some() || !aggregates.is_empty() {
            let mut take_first = |term: &mut Term| {
                if matches!(term, Term::Column(_) | Term::Life(..)) {
                    aggregates.push(Aggregate::first(std::mem::replace(
                        term,
                        Term::Total(aggregates.len()),
                    )));
                }
                Ok(())
            };
            selectors.iter_mut().try_for_each(|selector| selector.walk(&mut take_first))?;
        }
        let mut projection =
            Self { selectors, aggregates, group_by, columns: Vec::new(), has_markers: false };
        let (mut columns, mut has_markers) = (Vec::new(), false);
        projection.walk(&mut |term| {
            has_markers |= matches!(term, Term::Marker(_));
            if let Term::Column(at) | Term::Life(at, _) = term {
                columns.push(*at);
            }
            Ok(())
        })?;
        Ok((Self { columns, has_markers, ..projection }, specs))
    }

    fn walk(&mut self, visit: &mut impl FnMut(&mut Term) -> Result<()>) -> Result<()> {
        let arguments = self.aggregates.iter_mut().map(|it| &mut it.argument);
        let mut terms =
            self.selectors.iter_mut().chain(arguments).chain(self.group_by.iter_mut().flatten());
        terms.try_for_each(|term| term.walk(visit))
    }

    /// A copy with values in place of its markers, since it is used after the request has gone.
    pub fn bind(&self, bindings: &Bindings<'_>) -> Result<Self> {
        let mut bound = self.clone();
        bound.walk(&mut |term| {
            if matches!(term, Term::Marker(_)) {
                *term = Term::Constant(term.evaluate(bindings)?.map(|value| value.to_vec()));
            }
            Ok(())
        })?;
        Ok(bound)
    }

    /// Whether all rows make one result row.
    pub fn is_one_total(&self) -> bool {
        self.group_by.is_none() && !self.aggregates.is_empty()
    }

    pub fn is_grouped(&self) -> bool {
        self.group_by.is_some() || !self.aggregates.is_empty()
    }
}

/// Rows of a group must lie together, so it takes the key's columns in order, leaving out only
/// those that have one value, and a function only on the last.
fn group_by(
    scope: &mut Scope<'_>,
    given: &[Expression],
    restrictions: &Restrictions,
) -> Result<Vec<Term>> {
    let table = scope.table;
    let (mut next, mut terms) = (0, Vec::new());
    for (index, expression) in given.iter().enumerate() {
        let name = match expression {
            Expression::Column(name) => Some(name),
            Expression::Call(function, arguments)
                if MONOTONIC.contains(&&*function.replace('_', "")) && index + 1 == given.len() =>
            {
                if let Some(Expression::Column(name)) = arguments.first() {
                    Some(name)
                } else {
                    None
                }
            }
            _ => None,
        };
        let at = table.position(
            name.ok_or_else(|| invalid!("GROUP BY takes key columns, and floor on the last"))?,
        )?;
        let role = table.columns[at].role;
        require!(
            table.columns[at].is_key()
                && at >= next
                && (next..at).all(|skipped| restrictions.fixes(table, skipped)),
            "GROUP BY takes the PRIMARY KEY's columns, in their order"
        );
        require!(
            role == Role::Clustering || matches!(expression, Expression::Column(_)),
            "a partition key cannot be floored"
        );
        next = at + 1;
        if role == Role::Clustering {
            terms.push(scope.typed(expression, None)?.0);
        }
    }
    require!(next >= table.partition_key().len(), "GROUP BY must cover the whole partition key");
    Ok(terms)
}
