//! How the conditions of a request have gone, and the result that tells the client.
//!
//! A failed request shows what Cassandra would have read to decide it: the rows that conditions
//! name, or else the partition's first; and of their static and regular columns, all where the
//! request writes that kind, and otherwise those that it compares.

use std::sync::Arc;

use tidewell_protocol::response::Page;
use tidewell_protocol::wire::Put;
use tidewell_protocol::{DataType, Result, require};
use tidewell_storage::{PartitionKey, Rows};

use super::condition::Condition;
use super::row::Target;
use super::snapshot::{RowId, Snapshot, row_id};
use crate::schema::{Role, TableDef};
use crate::select::Row;
use crate::term::Bindings;

/// A row that conditions name.
struct Named {
    id: RowId,
    /// What EXISTS or NOT EXISTS asks of it; `None` where its columns are compared.
    must_exist: Option<bool>,
    is_static: bool,
    found: Option<Arc<Rows>>,
}

pub(super) struct Verdict {
    table: Arc<TableDef>,
    pub partition: PartitionKey,
    pub is_applied: bool,
    pub writes_statics: bool,
    compared: Vec<usize>,
    named: Vec<Named>,
    statics: Option<Arc<Rows>>,
}

impl Verdict {
    pub fn new(table: Arc<TableDef>, partition: PartitionKey) -> Self {
        let (compared, named, statics) = Default::default();
        Self { table, partition, is_applied: true, writes_statics: false, compared, named, statics }
    }

    pub fn check(
        &mut self,
        condition: &Condition,
        target: &Target<'_, '_>,
        snapshot: &mut Snapshot,
        bindings: &Bindings<'_>,
    ) -> Result<()> {
        // The row is looked for among all that were named before.
        bindings.count(self.named.len())?;
        let table = target.table;
        let must_exist = if let Condition::Exists(it) = condition { Some(*it) } else { None };
        let with_role =
            |role| condition.columns().filter(move |at| table.columns[*at].role == role);
        let mut own = None;
        if let Some(key) = target.clustering
            && (must_exist.is_some() || with_role(Role::Regular).next().is_some())
        {
            let id = row_id(&table.storage, target.partition, key);
            own = snapshot.row(&table.storage, id.clone());
            self.name(Named { id, must_exist, is_static: false, found: own.clone() })?;
        }
        if let Some(storage) = &table.statics {
            let id = row_id(storage, target.partition, &[]);
            self.statics = snapshot.row(storage, id.clone());
            if target.clustering.is_none() || with_role(Role::Static).next().is_some() {
                self.name(Named { id, must_exist, is_static: true, found: None })?;
            }
        }
        for column in with_role(Role::Regular).chain(with_role(Role::Static)) {
            if !self.compared.contains(&column) {
                self.compared.push(column);
            }
        }
        let exists = if target.clustering.is_some() { &own } else { &self.statics }.is_some();
        self.is_applied &= condition.holds(&self.row(own.as_deref()), exists, bindings)?;
        Ok(())
    }

    fn name(&mut self, row: Named) -> Result<()> {
        match self.named.iter().find(|it| it.id == row.id) {
            Some(earlier) => require!(
                earlier.must_exist == row.must_exist,
                "a row can have IF EXISTS, IF NOT EXISTS or comparisons, but only one of those"
            ),
            None => self.named.push(row),
        }
        Ok(())
    }

    fn row<'a>(&'a self, own: Option<&'a Rows>) -> Row<'a> {
        let (statics, at) = (self.statics.as_deref(), own.map(|it| (it, 0)));
        Row { table: &self.table, key: &self.partition, statics, at }
    }

    /// The rows that stood in the way, in the table's order.
    fn obstacles(&self, writes_rows: bool, snapshot: &mut Snapshot) -> Vec<Arc<Rows>> {
        let table = &*self.table;
        if self.named.iter().all(|it| it.is_static) {
            return snapshot.first_row(table, &self.partition, !writes_rows).into_iter().collect();
        }
        let mut rows: Vec<_> = self.named.iter().filter_map(|it| it.found.clone()).collect();
        rows.sort_by(|a, b| table.storage.compare(a.key(0), b.key(0)));
        if table.is_flipped() {
            rows.reverse();
        }
        rows
    }

    /// `[applied]`, and if it is false, the rows that stood in the way.
    pub fn page(&self, is_batch: bool, writes_rows: bool, snapshot: &mut Snapshot) -> Page {
        let table = &*self.table;
        let is_read = |at: &usize| match table.columns[*at].role {
            Role::Static => self.writes_statics || self.compared.contains(at),
            Role::Regular => writes_rows,
            _ => true,
        };
        let all = 0..table.columns.len();
        let obstacles = self.obstacles(writes_rows, snapshot);
        let mut rows: Vec<_> = obstacles.iter().map(|own| self.row(Some(own))).collect();
        let mut statics = all.clone().filter(|at| table.columns[*at].role == Role::Static);
        if rows.is_empty() && statics.any(|at| is_read(&at) && self.row(None).value(at).is_some()) {
            rows.push(self.row(None));
        }
        let shown: Vec<usize> = if self.is_applied || rows.is_empty() {
            rows = vec![self.row(None)];
            Vec::new()
        } else if self.named.iter().any(|it| it.must_exist.is_some()) {
            all.collect()
        } else {
            let keys = all.filter(|at| is_batch && table.columns[*at].is_key());
            keys.chain(self.compared.iter().copied()).collect()
        };

        let mut cells = Vec::new();
        for row in &rows {
            cells.put_bytes(Some(&[self.is_applied.into()]));
            for at in &shown {
                cells.put_bytes(row.value(*at).filter(|_| is_read(at)).as_deref());
            }
        }
        let specs = shown.iter().map(|at| &table.columns[*at]);
        let specs = specs.map(|it| table.spec(&it.name, it.data_type.clone()));
        let columns =
            [table.spec("[applied]", DataType::Boolean)].into_iter().chain(specs).collect();
        Page { columns, skip_metadata: false, paging_state: None, count: rows.len(), cells }
    }
}
