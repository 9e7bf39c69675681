//! Lightweight transactions: IF clauses, and the result that tells how they went.

use std::sync::Arc;

use tidewell_protocol::response::Page;
use tidewell_protocol::value::elements;
use tidewell_protocol::wire::Put;
use tidewell_protocol::{DataType, Result, invalid, require};
use tidewell_storage::{PartitionKey, Rows};

use super::row::Target;
use super::snapshot::{Snapshot, row_id};
use crate::cells::Bytes;
use crate::schema::TableDef;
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
        let (receiver, operand_type) = operator.operand(&label(left), &data_type)?;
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
        let mut any = false;
        for operand in operands {
            let operand = operand
                .filter(|it| !(is_equality && self.is_elements && elements(it).next().is_none()));
            require!(is_equality || operand.is_some(), "null can be compared only with = and !=");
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

    /// The positions of the columns that it compares.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        let comparisons =
            if let Self::Columns(comparisons) = self { &comparisons[..] } else { &[] };
        comparisons.iter().map(|it| it.column)
    }
}

/// A row that a condition looked at: its partition's static cells, and its own.
type Seen = (Option<Arc<Rows>>, Option<Arc<Rows>>);

/// How a request's conditions have gone so far.
pub(super) struct Verdict {
    table: Arc<TableDef>,
    pub partition: PartitionKey,
    pub is_applied: bool,
    /// The columns to show if it is not applied; `None` for all.
    shown: Option<Vec<usize>>,
    seen: Vec<Seen>,
}

impl Verdict {
    pub fn new(table: Arc<TableDef>, partition: PartitionKey) -> Self {
        Self { table, partition, is_applied: true, shown: Some(Vec::new()), seen: Vec::new() }
    }

    pub fn check(
        &mut self,
        condition: &Condition,
        target: &Target<'_, '_>,
        snapshot: &mut Snapshot,
        bindings: &Bindings<'_>,
    ) -> Result<()> {
        let table = target.table;
        let mut fetch =
            |storage, key| snapshot.row(storage, row_id(storage, target.partition, key));
        let statics = table.statics.as_ref().and_then(|storage| fetch(storage, &[]));
        let own = target.clustering.and_then(|key| fetch(&table.storage, key));
        let row = Row {
            table,
            key: &self.partition,
            statics: statics.as_deref(),
            at: own.as_deref().map(|it| (it, 0)),
        };
        match condition {
            Condition::Exists(wanted) => {
                self.is_applied &= *wanted
                    == if target.clustering.is_some() { own.is_some() } else { statics.is_some() };
                self.shown = None;
            }
            Condition::Columns(comparisons) => {
                for comparison in comparisons {
                    self.is_applied &= comparison.holds(&row, bindings)?;
                    let shown =
                        self.shown.as_mut().filter(|shown| !shown.contains(&comparison.column));
                    shown.into_iter().for_each(|shown| shown.push(comparison.column));
                }
            }
        }
        let is_same =
            |seen: &Seen| seen.1.as_ref().map(Arc::as_ptr) == own.as_ref().map(Arc::as_ptr);
        if (statics.is_some() || own.is_some()) && !self.seen.iter().any(is_same) {
            self.seen.push((statics, own));
        }
        Ok(())
    }

    /// `[applied]`, and if it is false, the rows that stood in the way.
    pub fn into_page(mut self, is_batch: bool) -> Page {
        let table = &*self.table;
        let keys = (0..table.columns.len()).filter(|at| is_batch && table.columns[*at].is_key());
        let mut shown: Vec<usize> = self
            .shown
            .map_or_else(|| (0..table.columns.len()).collect(), |it| keys.chain(it).collect());
        if self.seen.iter().any(|(_, own)| own.is_some()) {
            self.seen.retain(|(_, own)| own.is_some());
        }
        if self.is_applied || self.seen.is_empty() {
            (shown, self.seen) = (Vec::new(), vec![(None, None)]);
        }
        self.seen.sort_by(|a, b| {
            let order =
                a.1.as_ref()
                    .zip(b.1.as_ref())
                    .map(|(a, b)| table.storage.compare(a.key(0), b.key(0)));
            order.map_or(std::cmp::Ordering::Equal, |order| {
                if table.is_flipped() { order.reverse() } else { order }
            })
        });
        let mut cells = Vec::new();
        for (statics, own) in &self.seen {
            let row = Row {
                table,
                key: &self.partition,
                statics: statics.as_deref(),
                at: own.as_deref().map(|it| (it, 0)),
            };
            let values = shown.iter().map(|at| row.value(*at));
            [Some(Bytes::word(self.is_applied.into(), 1))]
                .into_iter()
                .chain(values)
                .for_each(|it| cells.put_bytes(it.as_deref()));
        }
        let specs = shown
            .iter()
            .map(|at| &table.columns[*at])
            .map(|it| table.spec(&it.name, it.data_type.clone()));
        let columns =
            [table.spec("[applied]", DataType::Boolean)].into_iter().chain(specs).collect();
        Page { columns, skip_metadata: false, paging_state: None, count: self.seen.len(), cells }
    }
}
