//! Checks a write against the schema.

use std::sync::Arc;

use tidewell_protocol::{DataType, Result, invalid, require};

use crate::restriction::Restrictions;
use crate::schema::{Role, TableDef};
use crate::syntax::ast::{self, Action, Expression};
use crate::term::{Scope, Term};

/// A column's position in the table, and its new value.
pub(super) type Assignment = (usize, Term);

pub(super) enum Change {
    /// The key's values in order, then the other columns'.
    Insert(Vec<Term>, Vec<Assignment>),
    /// The frame's columns, and the frame.
    Packed(Vec<usize>, Term),
    Update(Restrictions, Vec<Assignment>),
    DeleteRows(Restrictions),
}

/// A planned INSERT, UPDATE or DELETE.
pub struct Write {
    pub(crate) table: Arc<TableDef>,
    pub(super) change: Change,
    pub(super) ttl: Option<Term>,
    pub(super) timestamp: Option<Term>,
}

/// A planned BEGIN BATCH.
pub struct Batch {
    pub(crate) writes: Vec<Write>,
    pub(super) timestamp: Option<Term>,
}

impl Write {
    pub(crate) fn plan(
        scope: &mut Scope<'_>,
        table: Arc<TableDef>,
        statement: &ast::Write,
    ) -> Result<Self> {
        require!(statement.condition.is_none(), "lightweight transactions are not supported");
        require!(!table.has_counters(), "counters are not supported");
        require!(
            statement.using.timestamp.is_none() || table.options.keeps_write_times(),
            "{} has write_times = false, so USING TIMESTAMP cannot be honoured",
            table.name
        );
        let change = match &statement.action {
            Action::Insert { columns, values } => insert(scope, columns, values)?,
            Action::InsertPacked { columns, frame } => {
                let columns = listed(&table, columns)?;
                require!(
                    columns.iter().all(|at| table.columns[*at].role != Role::Static),
                    "a packed insert cannot set static columns"
                );
                require_keys(&table, &columns, Role::Clustering)?;
                Change::Packed(columns, scope.term(frame, &DataType::Blob, "[packed]")?)
            }
            Action::InsertJson { .. } => return Err(invalid!("INSERT JSON is not supported")),
            Action::Update(assignments) => update(scope, assignments, &statement.relations)?,
            Action::Delete(targets) if targets.is_empty() => {
                Change::DeleteRows(restrictions(scope, &statement.relations)?)
            }
            Action::Delete(targets) => {
                let nulls: Vec<_> = targets
                    .iter()
                    .map(|it| (it.clone(), Expression::Literal(ast::Literal::Null)))
                    .collect();
                update(scope, &nulls, &statement.relations)?
            }
        };
        let ttl = scope.optional(statement.using.ttl.as_ref(), &DataType::Int, "[ttl]")?;
        let timestamp =
            scope.optional(statement.using.timestamp.as_ref(), &DataType::Bigint, "[timestamp]")?;
        Ok(Self { table, change, ttl, timestamp })
    }

    pub(crate) fn routing_markers(&self) -> Vec<usize> {
        match &self.change {
            Change::Insert(key, _) => {
                let partition = key.iter().take(self.table.partition_key().len());
                let markers = partition
                    .map(|term| if let Term::Marker(at) = term { Some(*at) } else { None });
                markers.collect::<Option<_>>().unwrap_or_default()
            }
            Change::Packed(..) => Vec::new(),
            Change::Update(restrictions, _) | Change::DeleteRows(restrictions) => {
                restrictions.routing_markers()
            }
        }
    }
}

impl Batch {
    pub(crate) fn plan(
        scope: Option<&mut Scope<'_>>,
        writes: Vec<Write>,
        using: &ast::Using,
    ) -> Result<Self> {
        require!(using.ttl.is_none(), "a batch cannot have a TTL; give each statement its own");
        let timestamp =
            scope.map(|it| it.optional(using.timestamp.as_ref(), &DataType::Bigint, "[timestamp]"));
        let timestamp = timestamp.transpose()?.flatten();
        for write in writes.iter().filter(|_| timestamp.is_some()) {
            require!(
                write.timestamp.is_none(),
                "a timestamp goes on the batch or on its statements, not both"
            );
            require!(
                write.table.options.keeps_write_times(),
                "{} has write_times = false, so USING TIMESTAMP cannot be honoured",
                write.table.name
            );
        }
        Ok(Self { writes, timestamp })
    }
}

fn listed(table: &TableDef, names: &[String]) -> Result<Vec<usize>> {
    let mut columns = Vec::new();
    for name in names {
        let at = table.position(name)?;
        require!(!columns.contains(&at), "{name} is given more than once");
        columns.push(at);
    }
    Ok(columns)
}

/// Checks that every key column, up to those of a role, is among `given`.
fn require_keys(table: &TableDef, given: &[usize], up_to: Role) -> Result<()> {
    let mut keys = table.columns.iter().enumerate().filter(|(_, column)| column.role <= up_to);
    match keys.find(|(at, _)| !given.contains(at)) {
        Some((_, missing)) => Err(invalid!("the PRIMARY KEY column {} is missing", missing.name)),
        None => Ok(()),
    }
}

/// Whether the columns, other than the partition key, are static ones, and there is at least one.
fn only_static(table: &TableDef, columns: impl Iterator<Item = usize>) -> bool {
    let mut roles =
        columns.map(|at| table.columns[at].role).filter(|role| *role != Role::Partition).peekable();
    roles.peek().is_some() && roles.all(|role| role == Role::Static)
}

fn insert(scope: &mut Scope<'_>, names: &[String], values: &[Expression]) -> Result<Change> {
    let table = scope.table;
    require!(
        names.len() == values.len(),
        "there are {} columns but {} values",
        names.len(),
        values.len()
    );
    let columns = listed(table, names)?;
    require_keys(
        table,
        &columns,
        if only_static(table, columns.iter().copied()) {
            Role::Partition
        } else {
            Role::Clustering
        },
    )?;
    let terms = columns.iter().zip(values).map(|(at, value)| {
        let column = &table.columns[*at];
        Ok((*at, scope.term(value, &column.data_type, &column.name)?))
    });
    let (key, assignments) = split_key(table, terms.collect::<Result<_>>()?);
    Ok(Change::Insert(key, assignments))
}

/// The key's values in order, and the other columns'.
pub(super) fn split_key(
    table: &TableDef,
    mut assignments: Vec<Assignment>,
) -> (Vec<Term>, Vec<Assignment>) {
    assignments.sort_by_key(|(at, _)| *at);
    let key_len = assignments.partition_point(|(at, _)| table.columns[*at].is_key());
    (assignments.drain(..key_len).map(|(_, term)| term).collect(), assignments)
}

fn restrictions(scope: &mut Scope<'_>, relations: &[ast::Relation]) -> Result<Restrictions> {
    let restrictions = Restrictions::analyze(scope, relations)?;
    require!(
        !restrictions.partition.is_empty(),
        "a write needs = or IN on the whole partition key"
    );
    require!(
        restrictions.tokens.iter().all(Option::is_none),
        "a write cannot be restricted by token"
    );
    match restrictions.filters.first() {
        Some(filter) => Err(invalid!(
            "a write cannot be restricted by {} in this way",
            scope.table.columns[filter.column].name
        )),
        None => Ok(restrictions),
    }
}

fn update(
    scope: &mut Scope<'_>,
    given: &[(Expression, Expression)],
    relations: &[ast::Relation],
) -> Result<Change> {
    let table = scope.table;
    let mut assignments: Vec<Assignment> = Vec::new();
    for (target, value) in given {
        let Expression::Column(name) = target else {
            return Err(invalid!("only whole columns can be set"));
        };
        let at = table.position(name)?;
        require!(
            !table.columns[at].is_key(),
            "the PRIMARY KEY column {name} cannot be set or deleted"
        );
        require!(assignments.iter().all(|(other, _)| *other != at), "{name} is set more than once");
        assignments.push((at, scope.term(value, &table.columns[at].data_type, name)?));
    }
    let restrictions = restrictions(scope, relations)?;
    if only_static(table, assignments.iter().map(|(at, _)| *at)) {
        require!(
            !restrictions.has_clustering(),
            "only static columns are changed, so clustering columns cannot be restricted"
        );
    } else {
        require!(
            restrictions.prefix_len() == table.clustering().len(),
            "changing cells needs = or IN on every clustering column"
        );
    }
    Ok(Change::Update(restrictions, assignments))
}
