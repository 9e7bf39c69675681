//! Opens a folder: reads the manifest, clears away unfinished work, and replays the log.
//!
//! Nothing that is needed changes until one manifest commit takes in the replayed writes, so a
//! power cut during recovery only means that it runs again.

use std::collections::HashSet;
use std::sync::Arc;

use crate::disk::{Directory, Disk, number_in};
use crate::error::Result;
use crate::manifest::{self, Manifest};
use crate::memtable::Generation;
use crate::sstable::{self, SsTable};
use crate::table::Table;
use crate::version::{Edit, Version, tables_by_id};
use crate::{log, runtime::Shared};

/// A data folder whose manifest has been read. The schema in it says which tables to open it with.
pub struct Folder {
    pub(crate) directory: Directory,
    pub(crate) manifest: Manifest,
}

impl Folder {
    /// Reads the manifest, or writes the first one.
    pub fn read(disk: Arc<dyn Disk>) -> Result<Self> {
        let directory = Directory(disk);
        let names = directory.list()?;
        if names.iter().any(|name| name == manifest::NAME) {
            return Ok(Self { manifest: Manifest::read(&directory)?, directory });
        }
        let is_data = |name: &&String| {
            number_in(name, sstable::EXTENSION).or(number_in(name, log::EXTENSION)).is_some()
        };
        if let Some(name) = names.iter().find(is_data) {
            let cause = format!("it is missing, though the folder holds {name}");
            return Err(directory.corrupt(manifest::NAME, &cause));
        }
        let manifest = Manifest::default();
        let version = Version { replay_from: manifest.replay_from, ..Version::default() };
        Manifest::write(&directory, &version, manifest.next_file_id)?;
        Ok(Self { directory, manifest })
    }

    /// What was last given to [`crate::Storage::set_schema`]; empty in a new folder.
    pub fn catalog(&self) -> &[u8] {
        &self.manifest.catalog
    }

    pub(crate) fn version(&self, tables: Vec<Arc<Table>>) -> Result<Version> {
        let Manifest { replay_from, catalog, files, .. } = &self.manifest;
        let (catalog, tables) = (catalog.as_slice().into(), tables_by_id(tables));
        let mut version =
            Version { catalog, tables, replay_from: *replay_from, ..Version::default() };
        for meta in files {
            let file = Arc::new(SsTable::open(&self.directory, meta.clone())?);
            version.groups.entry(meta.group).or_default().push(file);
        }
        Ok(version)
    }
}

/// Turns what the log holds into SSTables, and leaves the folder with no log at all.
pub(crate) fn recover(shared: &Shared) -> Result<()> {
    // A killed engine may have left a manifest whose name is not yet durable.
    shared.directory.sync()?;
    sweep(shared)?;
    let version = shared.version();
    let names = shared.directory.list()?;
    let segments = names.iter().filter_map(|name| number_in(name, log::EXTENSION));
    // A flushed segment that could not be removed must not take `replay_from` backwards.
    let Some(last) = segments.filter(|number| *number >= version.replay_from).max() else {
        return Ok(());
    };
    let mut generation = Generation::new(version.replay_from);
    let mut count = 0;
    log::replay(&shared.directory, version.replay_from..last + 1, |mut mutation| {
        mutation.hash_keys();
        generation.apply(&version.tables, &mutation, |_| true);
        count += 1;
    })?;
    generation.seal(&version.tables);
    let mut drafts = shared.drafts();
    crate::flush::write_generation(
        &generation,
        &version.tables,
        shared.clock.now_ms(),
        &mut drafts,
    )?;
    drafts.commit(Edit { replay_from: Some(last + 1), ..Edit::default() })?;
    if count > 0 {
        ::log::info!("recovered {count} writes from the log");
    }
    sweep(shared)
}

/// Removes the engine's files that the manifest has no use for.
fn sweep(shared: &Shared) -> Result<()> {
    let version = shared.version();
    let live: HashSet<u64> = version.all_files().map(|file| file.meta.id).collect();
    for name in shared.directory.list()? {
        if number_in(&name, sstable::EXTENSION).is_some_and(|id| !live.contains(&id))
            || number_in(&name, log::EXTENSION).is_some_and(|number| number < version.replay_from)
            || number_in(&name, log::SPARE_EXTENSION).is_some()
            || name == manifest::DRAFT_NAME
        {
            shared.directory.discard(&name);
        }
    }
    Ok(())
}
