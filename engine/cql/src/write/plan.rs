//! Checks a write against the schema.

use std::sync::Arc;

use tidewell_protocol::request::BatchKind;
use tidewell_protocol::{DataType, Error, Result, invalid, require};

use super::assignment::{Assignment, Operation};
use super::condition::Condition;
use crate::allowance::Allowance;
use crate::restriction::Restrictions;
use crate::schema::{Role, TableDef};
use crate::syntax::ast::{self, Action, Expression};
use crate::term::{Scope, Term, json};

/// Assignments are always sorted by column.
pub(super) enum Change {
    /// The key's values in order, then the other columns'.
    Insert(Vec<Term>, Vec<Assignment>),
    /// The JSON, and whether columns that it leaves out stay as they are.
    InsertJson(Term, bool),
    /// The frame's columns, and the frame.
    Packed(Vec<usize>, Term),
    Update(Restrictions, Vec<Assignment>),
    DeleteRows(Restrictions),
}

/// A planned INSERT, UPDATE or DELETE.
pub struct Write {
    /// The table that it writes.
    pub table: Arc<TableDef>,
    pub(super) change: Change,
    pub(super) condition: Option<Condition>,
    pub(super) ttl: Option<Term>,
    pub(super) timestamp: Option<Term>,
    pub(super) is_counter: bool,
    /// For each column of the partition key, the marker that gives it.
    pub(crate) routing_markers: Vec<Option<usize>>,
}

/// A planned BEGIN BATCH.
pub struct Batch {
    pub(crate) writes: Vec<Write>,
    pub(super) kind: BatchKind,
    pub(super) timestamp: Option<Term>,
}

fn takes_timestamp(table: &TableDef) -> Result<()> {
    require!(
        table.options.keeps_write_times(),
        "{} has write_times = false, so USING TIMESTAMP cannot be honoured",
        table.name
    );
    Ok(())
}

impl Write {
    pub(crate) fn plan(
        scope: &mut Scope<'_>,
        table: Arc<TableDef>,
        statement: &ast::Write,
    ) -> Result<Self> {
        let ast::Write { action, using, relations, condition, .. } = statement;
        let is_counter = table.has_counters();
        require!(!table.is_feed, "{} is a change feed, which only the engine writes", table.name);
        require!(
            !is_counter || matches!(action, Action::Update(_) | Action::Delete(_)),
            "counters take UPDATE, not INSERT"
        );
        require!(
            !is_counter || (using.ttl.is_none() && condition.is_none()),
            "counters take no TTL and no condition"
        );
        using.timestamp.as_ref().map_or(Ok(()), |_| takes_timestamp(&table))?;

        let condition = condition.as_ref().map(|it| Condition::plan(scope, it)).transpose()?;
        let change = match action {
            Action::Insert { columns, values } => insert(scope, columns, values)?,
            Action::InsertJson { json, default_unset } => {
                Change::InsertJson(scope.term(json, &DataType::Text, "[json]")?, *default_unset)
            }
            Action::InsertPacked { columns, frame } => {
                let columns = listed(&table, columns)?;
                let is_plain = |at: &usize| {
                    table.columns[*at].role != Role::Static && !table.columns[*at].multi_cell
                };
                require!(
                    columns.iter().all(is_plain),
                    "a packed insert takes no static column, and only frozen collections"
                );
                require!(condition.is_none(), "a packed insert takes no condition");
                require_keys(&table, &columns, Role::Clustering)?;
                Change::Packed(columns, scope.term(frame, &DataType::Blob, "[packed]")?)
            }
            Action::Update(given) => update(
                scope,
                given.iter().map(|(target, value)| (target, Some(value))),
                relations,
                condition.as_ref(),
            )?,
            Action::Delete(targets) => update(
                scope,
                targets.iter().map(|target| (target, None)),
                relations,
                condition.as_ref(),
            )?,
        };
        let ttl = scope.optional(using.ttl.as_ref(), &DataType::Int, "[ttl]")?;
        let timestamp =
            scope.optional(using.timestamp.as_ref(), &DataType::Bigint, "[timestamp]")?;
        let routing_markers = match (&change, action) {
            (Change::Update(it, _) | Change::DeleteRows(it), _) => it.routing_markers.clone(),
            (_, Action::Insert { columns, values }) => (table.partition_key().iter())
                .map(|key| values[columns.iter().position(|it| *it == key.name)?].marker())
                .collect(),
            _ => vec![None; table.partition_key().len()],
        };
        Ok(Self { table, change, condition, ttl, timestamp, is_counter, routing_markers })
    }
}

impl Batch {
    /// As in Cassandra: within one table, each column's last marker; across tables, none.
    pub(crate) fn routing_markers(&self) -> Vec<Option<usize>> {
        let Some(Write { table, .. }) = self.writes.first() else { return Vec::new() };
        if !self.writes.iter().all(|it| Arc::ptr_eq(&it.table, table)) {
            return Vec::new();
        }
        let last = |at: usize| self.writes.iter().filter_map(|it| it.routing_markers[at]).max();
        (0..table.partition_key().len()).map(last).collect()
    }

    pub(crate) fn plan(
        scope: Option<&mut Scope<'_>>,
        kind: BatchKind,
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
            takes_timestamp(&write.table)?;
        }
        Ok(Self { writes, kind, timestamp })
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
    let given = listed(table, names)?.into_iter().zip(values).map(|(at, value)| {
        Ok(Assignment::set(
            at,
            scope.unsorted(value, &table.columns[at].data_type, &table.columns[at].name)?,
        ))
    });
    split_key(table, given.collect::<Result<_>>()?)
        .map(|(key, assignments)| Change::Insert(key, assignments))
}

/// An INSERT's key values in order, and its other assignments.
pub(super) fn split_key(
    table: &TableDef,
    mut given: Vec<Assignment>,
) -> Result<(Vec<Term>, Vec<Assignment>)> {
    given.sort_by_key(|it| it.column);
    let columns: Vec<_> = given.iter().map(|it| it.column).collect();
    require_keys(
        table,
        &columns,
        if only_static(table, columns.iter().copied()) {
            Role::Partition
        } else {
            Role::Clustering
        },
    )?;
    let key_len = columns.partition_point(|at| table.columns[*at].is_key());
    Ok((given.drain(..key_len).map(|it| it.value).collect(), given))
}

pub(super) fn from_json(
    table: &TableDef,
    text: &str,
    default_unset: bool,
    computed: &Allowance,
) -> Result<(Vec<Term>, Vec<Assignment>)> {
    let members = json::members(text)?;
    members.keys().try_for_each(|name| table.position(name).map(drop))?;
    let given = table.columns.iter().enumerate().filter_map(|(at, column)| {
        let text = members.get(&column.name).copied().or((!default_unset).then_some("null"))?;
        let value = json::read(&column.data_type, text, computed)
            .map_err(|error| invalid!("invalid value for {}: {error}", column.name));
        Some(value.map(|value| Assignment::set(at, Term::Constant(value))))
    });
    split_key(table, given.collect::<Result<_>>()?)
}

/// An UPDATE or a DELETE; with no targets, it deletes rows.
fn update<'e>(
    scope: &mut Scope<'_>,
    targets: impl Iterator<Item = (&'e Expression, Option<&'e Expression>)>,
    relations: &[ast::Relation],
    condition: Option<&Condition>,
) -> Result<Change> {
    let table = scope.table;
    let mut assignments = targets
        .map(|(target, value)| Assignment::plan(scope, target, value))
        .collect::<Result<Vec<_>>>()?;
    assignments.sort_by_key(|it| it.column);
    for same in assignments.chunk_by(|a, b| a.column == b.column).filter(|same| same.len() > 1) {
        let is_partial = |it: &Assignment| it.is_delete || !matches!(it.operation, Operation::Set);
        if !same.iter().all(is_partial) {
            let name = &table.columns[same[0].column].name;
            return Err(Error::Syntax(format!("{name} is set more than once")));
        }
    }

    let restrictions = Restrictions::analyze(scope, relations)?;
    require!(
        !restrictions.partition.is_empty(),
        "a write needs = or IN on the whole partition key"
    );
    require!(
        restrictions.tokens.iter().all(Option::is_none),
        "a write cannot be restricted by token"
    );
    if let Some(filter) = restrictions.filters.first() {
        return Err(invalid!(
            "a write cannot be restricted by {} in this way",
            table.columns[filter.column].name
        ));
    }

    let touched = assignments
        .iter()
        .map(|it| it.column)
        .chain(condition.into_iter().flat_map(Condition::columns));
    let (is_static, is_whole_key) =
        (only_static(table, touched), restrictions.prefix_len() == table.clustering().len());
    if assignments.is_empty() {
        require!(
            condition.is_none() || is_whole_key,
            "a DELETE with a condition needs = on every clustering column"
        );
        return Ok(Change::DeleteRows(restrictions));
    }
    require!(
        !is_static || !restrictions.has_clustering(),
        "only static columns are changed, so clustering columns cannot be restricted"
    );
    require!(is_static || is_whole_key, "changing cells needs = or IN on every clustering column");
    Ok(Change::Update(restrictions, assignments))
}
