//! A statement that is ready to run, and the check of the values that are bound to it.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use tidewell_protocol::frame::BODY_BYTES_MAX;
use tidewell_protocol::response::{ColumnSpec, Signature};
use tidewell_protocol::wire::Bound;
use tidewell_protocol::{Error, Result, invalid, require};

use crate::allowance::Allowance;
use crate::describe::Description;
use crate::schema::{Schema, TableDef};
use crate::select::Select;
use crate::syntax::ast::{self, SchemaStatement, Statement};
use crate::term::Scope;
use crate::write::{Batch, Write};

/// About what a statement takes beside its terms.
const STATEMENT_BYTES: usize = 1024;
/// A change of schema is kept as its syntax tree, which can be so much larger than its text.
const TREE_BYTES_PER_TEXT_BYTE: usize = 64;

/// What a statement does.
pub enum Plan {
    /// Reads a user's table.
    Select(Arc<Select>),
    /// Reads a table whose rows the server makes up.
    SelectSystem(Arc<Select>),
    /// Writes.
    Write(Box<Write>),
    /// Writes several things as one.
    Batch(Batch),
    /// Changes the schema, in the keyspace that was current when it was prepared.
    Schema(SchemaStatement, Option<String>),
    /// Shows the schema.
    Describe(Description),
    /// Sets the session's keyspace.
    Use(String),
    /// Writes all memtables out.
    Flush,
    /// Flushes, then merges each window's files into one.
    Compact,
}

/// A statement with its markers and result columns.
pub struct Prepared {
    /// What it does.
    pub plan: Plan,
    /// What a client is told of it.
    pub signature: Signature,
    /// What the client wrote.
    pub text: Arc<str>,
    /// About the memory that it takes.
    pub bytes: usize,
}

struct Planner<'a> {
    schema: &'a Schema,
    keyspace: Option<&'a str>,
    markers: Vec<Option<ColumnSpec>>,
    size: Allowance,
}

impl Planner<'_> {
    fn scope<'s>(&'s mut self, table: &'s TableDef) -> Result<Scope<'s>> {
        Ok(Scope::new(self.schema.keyspace(&table.keyspace)?, table, &mut self.markers, &self.size))
    }

    fn write(&mut self, statement: &ast::Write) -> Result<Write> {
        self.size.spend(STATEMENT_BYTES)?;
        let table = self.schema.table(&statement.table, self.keyspace)?;
        if self.schema.keyspace(&table.keyspace)?.is_system {
            return Err(Error::Unauthorized(format!(
                "the keyspace {} cannot be changed",
                table.keyspace
            )));
        }
        Write::plan(&mut self.scope(table)?, table.clone(), statement)
    }

    fn plan(&mut self, statement: Statement) -> Result<Plan> {
        Ok(match statement {
            Statement::Select(select) => {
                let table = self.schema.table(&select.table, self.keyspace)?;
                let select =
                    Arc::new(Select::plan(&mut self.scope(table)?, table.clone(), &select)?);
                if self.schema.keyspace(&table.keyspace)?.is_system {
                    Plan::SelectSystem(select)
                } else {
                    Plan::Select(select)
                }
            }
            Statement::Write(write) => Plan::Write(Box::new(self.write(&write)?)),
            Statement::Batch { kind, using, writes } => {
                let writes =
                    writes.iter().map(|write| self.write(write)).collect::<Result<Vec<_>>>()?;
                let first = writes.first().map(|write| write.table.clone());
                let mut scope = first.as_deref().map(|table| self.scope(table)).transpose()?;
                Plan::Batch(Batch::plan(scope.as_mut(), kind, writes, &using)?)
            }
            Statement::Schema(statement) => {
                Plan::Schema(statement, self.keyspace.map(String::from))
            }
            Statement::Use(keyspace) => Plan::Use(keyspace),
            Statement::Describe(subject) => {
                Plan::Describe(Description { subject, keyspace: self.keyspace.map(String::from) })
            }
            Statement::Flush => Plan::Flush,
            Statement::Compact => Plan::Compact,
        })
    }
}

impl Prepared {
    /// Parses a statement and checks it against the schema. `keyspace` is the session's.
    pub fn new(text: &str, schema: &Schema, keyspace: Option<&str>) -> Result<Self> {
        let mut planner =
            Planner { schema, keyspace, markers: Vec::new(), size: Allowance::for_plan() };
        let plan = planner.plan(crate::syntax::parse(text)?)?;
        let copies = if matches!(plan, Plan::Schema(..)) { TREE_BYTES_PER_TEXT_BYTE } else { 2 };
        let bytes = planner.size.spent() + copies * text.len();
        let markers: Option<_> = planner.markers.into_iter().collect();
        let markers = markers.ok_or_else(|| invalid!("a bind marker stands where none can"))?;
        let (partition_key, columns) = match &plan {
            Plan::Select(select) | Plan::SelectSystem(select) => {
                (select.restrictions.routing_markers.clone(), select.columns.clone())
            }
            Plan::Write(write) => (write.routing_markers.clone(), Arc::default()),
            Plan::Batch(batch) => (batch.routing_markers(), Arc::default()),
            _ => Default::default(),
        };
        let partition_key = partition_key.into_iter().collect::<Option<_>>().unwrap_or_default();
        Ok(Self {
            plan,
            text: text.into(),
            bytes,
            signature: Signature { markers, partition_key, columns },
        })
    }

    /// Whether a table that it uses has changed, so that it must be prepared again.
    pub fn is_stale(&self) -> bool {
        match &self.plan {
            Plan::Select(select) => select.table.is_retired(),
            Plan::Write(write) => write.table.is_retired(),
            Plan::Batch(batch) => batch.writes.iter().any(|write| write.table.is_retired()),
            _ => false,
        }
    }

    /// A client's values in the markers' order, each checked against its marker's type.
    pub fn check<'v, 'a>(
        &self,
        values: &'v [Bound<'a>],
        names: &[&str],
    ) -> Result<Cow<'v, [Bound<'a>]>> {
        let markers = &self.signature.markers;
        let values = match names {
            [] => Cow::Borrowed(values),
            _ => Cow::Owned(by_name(markers, values, names)?),
        };
        require!(
            values.len() == markers.len(),
            "there are {} bind markers but {} values",
            markers.len(),
            values.len()
        );
        for (value, marker) in values.iter().zip(markers) {
            if let Bound::Bytes(bytes) = value {
                marker
                    .data_type
                    .validate(bytes)
                    .map_err(|error| invalid!("invalid value for {}: {error}", marker.name))?;
            }
        }
        Ok(values)
    }
}

/// Of values with one name, the first counts.
fn by_name<'a>(
    markers: &[ColumnSpec],
    values: &[Bound<'a>],
    names: &[&str],
) -> Result<Vec<Bound<'a>>> {
    let named: HashMap<_, _> = names.iter().copied().zip(values).rev().collect();
    let mut bytes = 0;
    let value_of = |ColumnSpec { name, .. }: &ColumnSpec| {
        let value = **named.get(&**name).ok_or_else(|| invalid!("no value is named {name}"))?;
        bytes += if let Bound::Bytes(value) = value { value.len() } else { 0 };
        require!(
            bytes <= BODY_BYTES_MAX,
            "named values, counted once for each marker, may take at most {BODY_BYTES_MAX} bytes"
        );
        Ok(value)
    };
    markers.iter().map(value_of).collect()
}
