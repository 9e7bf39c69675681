//! ALTER TABLE. No change touches stored data: a dropped column's cell number is just never read,
//! or used, again.

use tidewell_protocol::{DataType, Error, Result, invalid, require};

use super::{ColumnDef, Definition, Keyspace};
use crate::syntax::ast::Alteration;

fn is_counter(column: &ColumnDef) -> bool {
    column.data_type == DataType::Counter
}

impl Definition {
    pub(super) fn alter(&mut self, keyspace: &Keyspace, alteration: &Alteration) -> Result<()> {
        match alteration {
            Alteration::Add { columns, lenient } => {
                for column in columns {
                    if !(*lenient && self.position(&column.name).is_ok()) {
                        let had_counters = self.columns.iter().any(is_counter);
                        let has_cells = self.columns.iter().any(|it| !it.is_key());
                        let added = self.add_column(keyspace, column, None)?;
                        if has_cells && is_counter(added) != had_counters {
                            let cause = "counters and other columns cannot share a table";
                            return Err(Error::Config(cause.into()));
                        }
                    }
                }
            }
            Alteration::Drop { columns, lenient } => {
                for name in columns {
                    if let Some(at) = self.existing(name, *lenient)? {
                        require!(
                            !self.columns[at].is_key(),
                            "the PRIMARY KEY column {name} cannot be dropped"
                        );
                        self.columns.remove(at);
                    }
                }
            }
            Alteration::Rename { pairs, lenient } => {
                for (from, to) in pairs {
                    if let Some(at) = self.existing(from, *lenient)? {
                        require!(
                            self.columns[at].is_key(),
                            "only PRIMARY KEY columns can be renamed, and {from} is none"
                        );
                        require!(
                            self.position(to).is_err(),
                            "there is already a column named {to}"
                        );
                        self.columns[at].name.clone_from(to);
                    }
                }
            }
            Alteration::With(given) => {
                let layout =
                    |it: &Self| (it.options.keeps_write_times(), it.options.is_colocated());
                let before = layout(self);
                self.options.set(given)?;
                if layout(self) != before {
                    return Err(Error::Config(
                        "write_times and colocated are fixed when a table is made".into(),
                    ));
                }
            }
            Alteration::AddValue { .. } => return Err(invalid!("only an enum has values")),
        }
        Ok(())
    }

    fn existing(&self, name: &str, lenient: bool) -> Result<Option<usize>> {
        if lenient { Ok(self.position(name).ok()) } else { self.position(name).map(Some) }
    }
}
