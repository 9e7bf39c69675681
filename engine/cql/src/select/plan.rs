//! Checks a SELECT against the schema.

use std::sync::Arc;

use tidewell_protocol::response::ColumnSpec;
use tidewell_protocol::{DataType, Result, invalid, require};

use crate::restriction::Restrictions;
use crate::schema::{Role, TableDef};
use crate::syntax::ast::{self, Expression};
use crate::term::{Scope, Term};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Rows,
    Packed,
    Count,
}

/// A planned SELECT.
pub struct Select {
    /// The table that it reads.
    pub table: Arc<TableDef>,
    pub(crate) restrictions: Restrictions,
    pub(crate) columns: Arc<[ColumnSpec]>,
    pub(super) shape: Shape,
    /// The selected columns' positions in the table.
    pub(super) selected: Vec<usize>,
    /// The cells whose values storage must decode.
    pub(super) cells: u64,
    /// Whether rows are read against storage's order.
    pub(super) reversed: bool,
    pub(super) limit: Option<Term>,
    pub(super) per_partition_limit: Option<Term>,
    pub(super) bypass_cache: bool,
}

impl Select {
    pub(crate) fn plan(
        scope: &mut Scope<'_>,
        table: Arc<TableDef>,
        statement: &ast::Select,
    ) -> Result<Self> {
        require!(
            !statement.json && !statement.distinct && statement.group_by.is_empty(),
            "JSON, DISTINCT and GROUP BY are not supported"
        );
        let restrictions = Restrictions::analyze(scope, &statement.relations)?;
        let is_scan = restrictions.partition.is_empty();
        require!(
            statement.allow_filtering
                || (restrictions.filters.is_empty() && !(is_scan && restrictions.has_clustering())),
            "the query must read rows that it may not return; add ALLOW FILTERING if that is meant"
        );

        let (shape, selected, columns) = selection(&table, statement)?;
        let read = selected.iter().chain(restrictions.filters.iter().map(|filter| &filter.column));
        let cells = read
            .map(|at| &table.columns[*at])
            .filter(|it| it.role >= Role::Static && it.index < 64);
        Ok(Self {
            cells: cells.fold(0, |mask, column| mask | 1 << column.index),
            reversed: is_reversed(&table, statement, &restrictions)? != table.is_flipped(),
            per_partition_limit: scope.optional(
                statement.per_partition_limit.as_ref(),
                &DataType::Int,
                "[per_partition_limit]",
            )?,
            limit: scope.optional(statement.limit.as_ref(), &DataType::Int, "[limit]")?,
            bypass_cache: statement.bypass_cache,
            columns: columns.into(),
            table,
            restrictions,
            shape,
            selected,
        })
    }
}

fn selection(
    table: &TableDef,
    statement: &ast::Select,
) -> Result<(Shape, Vec<usize>, Vec<ColumnSpec>)> {
    let (mut selected, mut specs) = (Vec::new(), Vec::new());
    let all = table
        .columns
        .iter()
        .map(|column| (Expression::Column(column.name.clone()), None))
        .collect();
    for (selector, alias) in
        if statement.selectors.is_empty() { &all } else { &statement.selectors }
    {
        match selector {
            Expression::Column(name) => {
                let at = table.position(name)?;
                selected.push(at);
                specs.push(
                    table.spec(alias.as_ref().unwrap_or(name), table.columns[at].data_type.clone()),
                );
            }
            Expression::Call(name, none)
                if name == "count" && none.is_empty() && statement.selectors.len() == 1 =>
            {
                return Ok((
                    Shape::Count,
                    selected,
                    vec![table.spec(alias.as_ref().unwrap_or(name), DataType::Bigint)],
                ));
            }
            _ => return Err(invalid!("only columns and count(*) can be selected")),
        }
    }
    Ok(match statement.packed {
        true => (Shape::Packed, selected, vec![table.spec("packed", DataType::Blob)]),
        false => (Shape::Rows, selected, specs),
    })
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
    require!(
        statement.packed || restrictions.partition.iter().all(|choice| !choice.is_list),
        "ORDER BY cannot go with IN on the partition key"
    );
    let fixed = restrictions
        .prefix
        .iter()
        .flat_map(|it| std::iter::repeat_n(!it.is_list, it.tuple.unwrap_or(1)));
    let fixed: Vec<bool> = fixed.collect();
    let (mut next, mut reversed) = (0, None);
    for (name, descending) in &statement.order_by {
        let column = &table.columns[table.position(name)?];
        require!(
            column.role == Role::Clustering,
            "ORDER BY takes clustering columns, and {name} is none"
        );
        require!(
            column.index >= next
                && (next..column.index).all(|skipped| fixed.get(skipped) == Some(&true)),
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
