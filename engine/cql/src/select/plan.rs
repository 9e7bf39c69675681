//! Checks a SELECT against the schema.

use std::collections::HashSet;
use std::sync::Arc;

use tidewell_protocol::response::ColumnSpec;
use tidewell_protocol::{DataType, Result, require};

use super::projection::Projection;
use super::summaries::Summarize;
use crate::restriction::Restrictions;
use crate::schema::{Role, TableDef};
use crate::syntax::ast;
use crate::term::{Scope, Term};

pub(super) enum Shape {
    Rows,
    /// One JSON object a row, with these members.
    Json(Vec<ColumnSpec>),
    Packed,
}

/// A planned SELECT.
pub struct Select {
    /// The table that it reads.
    pub table: Arc<TableDef>,
    pub(crate) restrictions: Restrictions,
    pub(crate) columns: Arc<[ColumnSpec]>,
    pub(super) shape: Shape,
    pub(super) projection: Arc<Projection>,
    pub(super) summarize: Option<Summarize>,
    pub(super) is_distinct: bool,
    /// How many clustering columns the rows of several partitions are sorted together by, if any.
    pub(super) sort_width: usize,
    /// The cells whose values storage must decode.
    pub(super) cells: u64,
    /// Whether rows are read against storage's order.
    pub(super) reversed: bool,
    pub(super) limit: Option<Term>,
    pub(super) per_partition_limit: Option<Term>,
    pub(super) bypass_cache: bool,
    /// Whether it says ALLOW FILTERING.
    pub allow_filtering: bool,
}

impl Select {
    pub(crate) fn plan(
        scope: &mut Scope<'_>,
        table: Arc<TableDef>,
        statement: &ast::Select,
    ) -> Result<Self> {
        let restrictions = Restrictions::analyze(scope, &statement.relations)?;
        let is_scan = restrictions.partition.is_empty();
        require!(
            statement.allow_filtering
                || statement.summarize.is_some()
                || (restrictions.filters.is_empty() && !(is_scan && restrictions.has_clustering())),
            "the query must read rows that it may not return; add ALLOW FILTERING if that is meant"
        );

        let (projection, specs) =
            scope.with_columns(|scope| Projection::plan(scope, statement, &restrictions))?;
        let summarize = Summarize::plan(scope, &table, statement, &restrictions)?;
        let (shape, columns) = if statement.packed {
            let are_columns = projection.selectors.iter().all(|it| matches!(it, Term::Column(_)));
            require!(
                are_columns && !statement.json && !projection.is_grouped(),
                "PACKED takes only plain columns"
            );
            require!(
                projection.columns.iter().collect::<HashSet<_>>().len() == projection.columns.len(),
                "PACKED takes each column only once"
            );
            let names = ["packed"].into_iter().chain(summarize.as_ref().map(|_| "figures"));
            (Shape::Packed, names.map(|name| table.spec(name, DataType::Blob)).collect())
        } else if statement.json {
            (Shape::Json(specs), vec![table.spec("[json]", DataType::Text)])
        } else {
            (Shape::Rows, specs)
        };
        check_static_only(&table, statement, &projection, &restrictions)?;
        let spans_partitions = restrictions.partition.iter().any(|choice| choice.is_list);
        let last_ordered =
            statement.order_by.last().filter(|_| spans_partitions && !statement.packed);
        let sort_width = last_ordered.map_or(Ok(0), |(name, _)| {
            table.position(name).map(|at| table.columns[at].index + 1)
        })?;
        require!(
            sort_width == 0 || !statement.distinct,
            "DISTINCT cannot go with both ORDER BY and IN on the partition key"
        );

        let read = projection
            .columns
            .iter()
            .chain(restrictions.filters.iter().map(|filter| &filter.column))
            .chain(summarize.iter().map(|it| &it.column));
        let cells = read
            .map(|at| &table.columns[*at])
            .filter(|it| it.role >= Role::Static && it.index < 64);
        Ok(Self {
            cells: cells.fold(0, |mask, column| mask | 1 << column.index),
            reversed: summarize.is_none()
                && is_reversed(&table, statement, &restrictions)? != table.is_flipped(),
            per_partition_limit: scope.optional(
                statement.per_partition_limit.as_ref(),
                &DataType::Int,
                "[per_partition_limit]",
            )?,
            limit: scope.optional(statement.limit.as_ref(), &DataType::Int, "[limit]")?,
            bypass_cache: statement.bypass_cache,
            allow_filtering: statement.allow_filtering,
            columns: columns.into(),
            table,
            restrictions,
            shape,
            summarize,
            projection: Arc::new(projection),
            is_distinct: statement.distinct,
            sort_width,
        })
    }
}

/// DISTINCT, and a query of only static columns, are about partitions and not their rows.
fn check_static_only(
    table: &TableDef,
    statement: &ast::Select,
    projection: &Projection,
    restrictions: &Restrictions,
) -> Result<()> {
    let roles = || projection.columns.iter().map(|at| table.columns[*at].role);
    let is_of_partition = |role| matches!(role, Role::Partition | Role::Static);
    let is_static_only = roles().all(is_of_partition) && roles().any(|role| role == Role::Static);
    require!(
        !is_static_only || !restrictions.has_clustering(),
        "only static columns are selected, so clustering columns cannot be restricted"
    );
    if statement.distinct {
        let filtered = restrictions.filters.iter().map(|it| table.columns[it.column].role);
        require!(
            roles().chain(filtered).all(is_of_partition) && !restrictions.has_clustering(),
            "DISTINCT takes only partition key and static columns"
        );
        let has_key = (0..table.partition_key().len()).all(|at| projection.columns.contains(&at));
        require!(
            has_key || !restrictions.partition.is_empty(),
            "DISTINCT must select the whole partition key"
        );
        require!(
            statement.per_partition_limit.is_none(),
            "DISTINCT cannot go with PER PARTITION LIMIT"
        );
        require!(
            projection.group_by.as_ref().is_none_or(Vec::is_empty),
            "DISTINCT cannot be grouped by clustering columns"
        );
    }
    require!(
        !projection.is_one_total() || statement.per_partition_limit.is_none(),
        "aggregates need GROUP BY to go with PER PARTITION LIMIT"
    );
    Ok(())
}

/// Whether ORDER BY asks for the reverse of the table's own order.
fn is_reversed(
    table: &TableDef,
    statement: &ast::Select,
    restrictions: &Restrictions,
) -> Result<bool> {
    if statement.order_by.is_empty() {
        return Ok(false);
    }
    require!(
        !restrictions.partition.is_empty(),
        "ORDER BY needs = or IN on the whole partition key"
    );
    let (mut next, mut reversed) = (0, None);
    for (name, descending) in &statement.order_by {
        let column = &table.columns[table.position(name)?];
        require!(
            column.role == Role::Clustering,
            "ORDER BY takes clustering columns, and {name} is none"
        );
        require!(
            column.index >= next
                && (next..column.index).all(|skipped| restrictions.fixes(table, table.partition_key().len() + skipped)),
            "ORDER BY must follow the order of the clustering columns"
        );
        next = column.index + 1;
        let flips = *descending != column.descending;
        require!(
            *reversed.get_or_insert(flips) == flips,
            "ORDER BY must keep the clustering order, or reverse all of it"
        );
    }
    Ok(reversed == Some(true))
}
