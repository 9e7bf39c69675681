//! The tables and files in use at one moment. A version never changes; each flush, compaction or
//! schema change makes the next.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::damage::Damage;
use crate::key::Group;
use crate::sstable::{Content, SsTable};
use crate::table::{Table, TableId};

pub(crate) type Tables = HashMap<TableId, Arc<Table>>;

pub(crate) fn tables_by_id(tables: Vec<Arc<Table>>) -> Arc<Tables> {
    Arc::new(tables.into_iter().map(|table| (table.id, table)).collect())
}

#[derive(Clone, Default)]
pub(crate) struct Version {
    /// The schema, in a form that only the layer above understands.
    pub catalog: Arc<[u8]>,
    pub tables: Arc<Tables>,
    pub groups: BTreeMap<Group, Vec<Arc<SsTable>>>,
    /// Everything in log segments before this one is in the files.
    pub replay_from: u64,
    pub log_damage: Arc<[Damage]>,
}

/// The difference between one version and the next.
#[derive(Default)]
pub(crate) struct Edit {
    pub added: Vec<Arc<SsTable>>,
    pub removed: Vec<u64>,
    /// For some files, the time before which their rows are gone for good.
    pub cuts: HashMap<u64, i64>,
    pub log_damage: Option<Arc<[Damage]>>,
    pub replay_from: Option<u64>,
    pub schema: Option<(Arc<[u8]>, Arc<Tables>)>,
}

impl Edit {
    /// Ends the rows of these files that are older than a time: a file that has no others goes, and
    /// the rest hide them. All at once, since one file's rows may override another's, and those
    /// must not come back when the retention grows or the clock falls back.
    pub fn cut<'a>(&mut self, files: impl IntoIterator<Item = &'a Arc<SsTable>>, before_ms: i64) {
        for meta in files.into_iter().map(|file| &file.meta) {
            if meta.times_ms.max < before_ms {
                self.removed.push(meta.id);
            } else if meta.content == Content::Rows && meta.times_ms.min < before_ms {
                self.cuts.insert(meta.id, before_ms);
            }
        }
    }
}

impl Version {
    pub fn files(&self, group: Group) -> &[Arc<SsTable>] {
        self.groups.get(&group).map_or(&[], Vec::as_slice)
    }

    pub fn all_files(&self) -> impl Iterator<Item = &Arc<SsTable>> {
        self.groups.values().flatten()
    }

    pub fn bytes(&self) -> u64 {
        self.all_files().map(|file| file.meta.bytes).sum()
    }

    /// The next version, and the ids of the files that it no longer needs.
    pub fn edited(&self, edit: &Edit) -> (Self, Vec<u64>) {
        let (catalog, tables) =
            edit.schema.clone().unwrap_or_else(|| (self.catalog.clone(), self.tables.clone()));
        let replay_from = edit.replay_from.unwrap_or(self.replay_from);
        let log_damage = edit.log_damage.clone().unwrap_or_else(|| self.log_damage.clone());
        let mut next = Self { catalog, tables, groups: BTreeMap::new(), replay_from, log_damage };
        let mut obsolete = Vec::new();
        for file in self.all_files().chain(&edit.added) {
            let group = file.meta.group;
            let has_table = group == Group::COLOCATED || next.tables.contains_key(&group.table);
            if has_table && !edit.removed.contains(&file.meta.id) {
                let cut = edit.cuts.get(&file.meta.id).map(|before_ms| file.cut(*before_ms).into());
                next.groups.entry(group).or_default().push(cut.unwrap_or_else(|| file.clone()));
            } else {
                obsolete.push(file.meta.id);
            }
        }
        (next, obsolete)
    }
}
