//! Checks every stored byte of a stopped engine's folder, and sets damaged parts aside.

use std::sync::Arc;

use crate::clock::Clock;
use crate::codec::Effort;
use crate::damage::{ASIDE_EXTENSION, Damage};
use crate::error::Result;
use crate::options::Options;
use crate::recovery::{Folder, is_data};
use crate::runtime::{Drafts, Shared, flush};
use crate::sstable::{Block, SsTable, Writer, file_name};
use crate::table::Table;
use crate::version::Edit;
use crate::{disk::Directory, log};

/// What a check found.
#[derive(Debug)]
pub struct Report {
    /// How many files were read.
    pub files: u64,
    /// Their size.
    pub bytes: u64,
    /// The damage in them.
    pub damage: Vec<Damage>,
}

impl Report {
    fn of(directory: &Directory, damage: Vec<Damage>) -> Result<Self> {
        let names = directory.list()?.into_iter().filter(|name| is_data(name));
        let sizes = names.map(|name| directory.open(&name)?.size()).collect::<Result<Vec<_>>>()?;
        Ok(Self { files: sizes.len() as u64, bytes: sizes.iter().sum(), damage })
    }
}

impl Folder {
    /// Reads everything, and changes nothing.
    pub fn verify(&self, tables: Vec<Arc<Table>>) -> Result<Report> {
        let version = self.version(tables)?;
        let mut damage: Vec<_> =
            self.manifest_damage.iter().chain(&*version.log_damage).cloned().collect();
        let segments = log::segments_of(&self.directory, &self.manifest)?;
        let flaws = log::replay(&self.directory, &version.tables, segments, |piece| {
            log::decode_mutations(piece.mutations).map(drop)
        })?;
        let is_new = |found: &Damage| !version.log_damage.iter().any(|it| it.is_same_part(found));
        damage.extend(flaws.into_iter().map(|flaw| flaw.damage).filter(is_new));
        for file in version.all_files() {
            damage.extend(file.inspect(&mut |_, _| Ok(()))?);
        }
        Report::of(&self.directory, damage)
    }

    /// Leaves a folder with no damage in it, and with all the data that was sound.
    pub fn repair(self, tables: Vec<Arc<Table>>, clock: Arc<dyn Clock>) -> Result<Report> {
        let mut report =
            Report::of(&self.directory, self.manifest_damage.iter().cloned().collect())?;
        let recovered = self.recover(tables, &Options { shards: 1, ..Options::default() })?;
        let (shared, version) = (Shared::alone(&recovered, clock)?, recovered.version);
        let generations: Vec<_> = recovered.generations.into_iter().map(Arc::new).collect();
        flush(&shared, &generations, recovered.segments.end)?;
        recovered.segments.for_each(|number| shared.directory.discard(&log::segment_name(number)));

        // One commit, so that a repair which is cut off finds, and reports, everything again.
        let (mut drafts, mut edit) = (Drafts::new(&shared), Edit::default());
        report.damage.extend_from_slice(&version.log_damage);
        for file in version.all_files() {
            let damage = file.inspect(&mut |_, _| Ok(()))?;
            if damage.is_empty() {
                continue;
            }
            let set_aside = keep_copy(&shared.directory, file)?;
            report
                .damage
                .extend(damage.into_iter().map(|it| Damage { set_aside: set_aside.clone(), ..it }));
            salvage(&shared, file, &mut drafts)?;
            edit.removed.push(file.meta.id);
        }
        drafts.commit(Edit { log_damage: Some([].into()), ..edit })?;
        Ok(report)
    }
}

/// Copies what can be read of the file to a name that the engine leaves alone.
fn keep_copy(directory: &Directory, file: &SsTable) -> Result<Option<String>> {
    let Ok(original) = file.file() else { return Ok(None) };
    let name = format!("{}{ASIDE_EXTENSION}", file_name(file.meta.id));
    directory.put_copy(&name, original)?;
    Ok(Some(directory.0.path(&name)))
}

/// Writes the sound blocks to a file that takes the damaged one's place in the order of writes.
fn salvage(shared: &Shared, file: &SsTable, drafts: &mut Drafts<'_>) -> Result<()> {
    let (meta, tables) = (&file.meta, shared.version().tables.clone());
    let mut made: Option<Writer> = None;
    file.inspect(&mut |key, block| {
        let Some(table) = tables.get(&key.table()) else { return Ok(()) };
        let start = match &block {
            Block::Rows(rows) if file.first_live_row(table, rows) == rows.len() => return Ok(()),
            Block::Rows(rows) => file.first_live_row(table, rows),
            Block::Tombstones(_) => 0,
        };
        let writer = match &mut made {
            Some(writer) => writer,
            None => made.insert(drafts.create(
                meta.group,
                meta.content,
                meta.generation,
                meta.cleaned,
                Effort::Best,
            )?),
        };
        match block {
            Block::Rows(rows) => {
                writer.push_rows(table, key, &rows, start..rows.len())?;
                writer.end_block(table, key)
            }
            Block::Tombstones(tombstones) => writer.push_tombstones(table, key, &tombstones),
        }
    })?;
    made.map_or(Ok(()), |writer| drafts.finish(writer))
}
