//! Opens a folder: reads the manifest, clears away unfinished work, and replays the log.
//!
//! Nothing that is needed changes until an ordinary flush takes in the replayed writes, so a power
//! cut during recovery only means that it runs again, and a full disk only that the flush waits.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use crate::damage::{ASIDE_EXTENSION, Damage};
use crate::disk::{Directory, Disk, number_in};
use crate::error::{Error, Result};
use crate::log::{self, Flaw};
use crate::manifest::{self, Manifest};
use crate::memtable::Generation;
use crate::options::Options;
use crate::sstable::{self, SsTable};
use crate::table::Table;
use crate::version::{Version, tables_by_id};

/// Stands in a folder while a backup is being restored into it.
pub(crate) const RESTORING_NAME: &str = "RESTORING";

/// A data folder whose manifest has been read. The schema in it says which tables to open it with.
pub struct Folder {
    pub(crate) directory: Directory,
    pub(crate) manifest: Manifest,
    /// What is wrong with the other copy of the manifest.
    pub(crate) manifest_damage: Option<Damage>,
}

/// What a folder holds, with its log in memory.
pub(crate) struct Recovered {
    pub directory: Directory,
    /// With the last segment and the high-water mark that the log shows.
    pub manifest: Manifest,
    pub version: Version,
    pub segments: Range<u64>,
    /// The writes in those segments, for each shard.
    pub generations: Vec<Generation>,
    pub stamp_min: i64,
}

/// Whether a file of this name holds data, or says what does.
pub(crate) fn is_data(name: &str) -> bool {
    manifest::NAMES.contains(&name)
        || number_in(name, sstable::EXTENSION).or(number_in(name, log::EXTENSION)).is_some()
}

impl Folder {
    /// Reads the manifest, or writes the first one.
    pub fn read(disk: Arc<dyn Disk>) -> Result<Self> {
        let directory = Directory(disk);
        if !directory.list()?.iter().any(|name| is_data(name) || name == RESTORING_NAME) {
            Manifest::first().write(&directory)?;
        }
        Self::read_existing(directory.0)
    }

    /// Reads the manifest, and changes nothing.
    pub fn read_existing(disk: Arc<dyn Disk>) -> Result<Self> {
        let directory = Directory(disk);
        let (names, path) = (directory.list()?, directory.0.path(""));
        if names.iter().any(|name| name == RESTORING_NAME) {
            return Err(Error::Unfit(format!("a restore into {path} was cut off; run it again")));
        }
        if !names.iter().any(|name| is_data(name)) {
            return Err(Error::Unfit(format!("{path} holds no data; name the data folder")));
        }
        let (manifest, manifest_damage) = Manifest::read(&directory)?;
        Ok(Self { directory, manifest, manifest_damage })
    }

    /// What was last given to [`crate::Storage::set_schema`]; empty in a new folder.
    pub fn catalog(&self) -> &[u8] {
        &self.manifest.catalog
    }

    pub(crate) fn version(&self, tables: Vec<Arc<Table>>) -> Result<Version> {
        let Manifest { replay_from, catalog, files, log_damage, .. } = &self.manifest;
        let mut version = Version {
            catalog: catalog.as_slice().into(),
            tables: tables_by_id(tables),
            replay_from: *replay_from,
            log_damage: log_damage.as_slice().into(),
            ..Version::default()
        };
        for meta in files {
            let file = Arc::new(SsTable::open(&self.directory, meta.clone())?);
            version.groups.entry(meta.group).or_default().push(file);
        }
        Ok(version)
    }

    pub(crate) fn recover(
        mut self,
        tables: Vec<Arc<Table>>,
        options: &Options,
    ) -> Result<Recovered> {
        let (shards, own_max) = (options.shard_count(), options.own_partitions_max());
        let mut version = self.version(tables)?;
        // A killed engine may have left a manifest whose name is not yet durable.
        self.directory.sync()?;
        self.sweep()?;
        let segments = log::segments_of(&self.directory, &self.manifest)?;
        let mut generations: Vec<_> =
            (0..shards).map(|_| Generation::new(segments.start, own_max)).collect();
        let (tables, mut count, mut stamp_min) = (&version.tables, 0, i64::MAX);
        let flaws = log::replay(&self.directory, tables, segments.clone(), |piece| {
            let mutations = log::decode_mutations(piece.mutations)?;
            self.manifest.high_water = self.manifest.high_water.max(piece.high_water);
            for mutation in mutations {
                (count, stamp_min) = (count + 1, stamp_min.min(mutation.stamp_min()));
                for (shard, generation) in generations.iter_mut().enumerate() {
                    generation.apply(tables, &mutation, |group| group.shard(shards) == shard);
                }
            }
            Ok(())
        })?;
        generations.iter_mut().for_each(|generation| generation.seal(tables));
        if count > 0 {
            ::log::info!("recovered {count} writes from the log");
        }
        version.log_damage = self.set_aside(flaws).into();
        let in_files = version.all_files().filter_map(|file| file.damage().map(Error::to_string));
        for damage in version.log_damage.iter().map(Damage::to_string).chain(in_files) {
            ::log::error!("{damage}; the rest of the data is usable; run tidewell verify --repair");
        }
        if let Some(damage) = &self.manifest_damage {
            ::log::error!("{damage}; it is written again from its twin");
        }
        let Self { directory, mut manifest, .. } = self;
        manifest.last_segment = manifest.last_segment.max(segments.end - 1);
        Ok(Recovered { directory, manifest, version, segments, generations, stamp_min })
    }

    /// Keeps the damaged bytes, where there is room. Returns all of the log's unreported damage.
    fn set_aside(&self, flaws: Vec<Flaw>) -> Vec<Damage> {
        let mut all = self.manifest.log_damage.clone();
        for Flaw { segment, mut damage, bytes } in flaws {
            let name = format!("{}.{}{ASIDE_EXTENSION}", log::segment_name(segment), damage.offset);
            if !all.iter().any(|it| it.is_same_part(&damage)) {
                let is_kept = !bytes.is_empty() && self.directory.put(&name, &bytes).is_ok();
                damage.set_aside = is_kept.then(|| self.directory.0.path(&name));
                all.push(damage);
            }
        }
        all
    }

    /// Removes the engine's files that the manifest has no use for.
    fn sweep(&self) -> Result<()> {
        let Manifest { files, replay_from, .. } = &self.manifest;
        let live: HashSet<u64> = files.iter().map(|meta| meta.id).collect();
        for name in self.directory.list()? {
            if number_in(&name, sstable::EXTENSION).is_some_and(|id| !live.contains(&id))
                || number_in(&name, log::EXTENSION).is_some_and(|number| number < *replay_from)
                || number_in(&name, log::SPARE_EXTENSION).is_some()
                || name.strip_suffix(manifest::DRAFT_EXTENSION).is_some_and(is_data)
            {
                self.directory.discard(&name);
            }
        }
        Ok(())
    }
}
