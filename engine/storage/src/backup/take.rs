//! Takes a backup from a folder that an engine may be using, with no help from that engine.
//!
//! An SSTable that is open stays readable when the engine removes it. The log is another matter: a
//! flush hands its segments on for reuse. So the log is read between two looks at the manifest, and
//! again if a flush or a schema change came between them.

use std::collections::HashSet;
use std::sync::Arc;

use super::{
    INDEX_NAME, Index, Tally, WRITES_EXTENSION, WRITES_FORMAT, is_stored_name, open_checked,
    read_writes, sstable_name, stored_name,
};
use crate::disk::{Directory, Disk};
use crate::error::{Error, Result};
use crate::log;
use crate::manifest::Manifest;
use crate::recovery::{Folder, is_data};
use crate::version::Version;

const ATTEMPTS_MAX: usize = 50;
/// A frame that is being written while it is read can look damaged, but not again and again.
const SIGHTINGS_OF_DAMAGE_MIN: usize = 3;

/// The data at one moment.
struct Snapshot {
    manifest: Manifest,
    version: Version,
    /// The mutations of each segment of the log.
    writes: Vec<(u64, Vec<u8>)>,
}

fn needs_repair(damage: impl std::fmt::Display) -> Error {
    Error::Unfit(format!("{damage}; run tidewell verify --repair, and back up again"))
}

/// `None` if the engine moved on meanwhile.
fn try_snapshot(source: &Directory) -> Result<Option<Result<Snapshot>>> {
    let folder = Folder::read_existing(source.0.clone())?;
    let version = folder.version(Vec::new())?;
    let mut manifest = folder.manifest;
    let mut writes: Vec<(u64, Vec<u8>)> = Vec::new();
    let segments = log::segments_of(source, &manifest)?;
    let flaws = log::replay(source, &version.tables, segments.clone(), |piece| {
        manifest.high_water = manifest.high_water.max(piece.high_water);
        match writes.last_mut() {
            Some((segment, bytes)) if *segment == piece.segment => bytes.extend(piece.mutations),
            _ => writes.push((piece.segment, piece.mutations.to_vec())),
        }
        Ok(())
    })?;
    let (after, _) = Manifest::read(source)?;
    let in_files = version.all_files().find_map(|file| file.damage().map(needs_repair));
    if (after.replay_from, &after.catalog) != (manifest.replay_from, &manifest.catalog)
        || in_files.is_some() && after.sequence != manifest.sequence
    {
        return Ok(None);
    }
    // If the log has gone on into a new segment meanwhile, what was read is still one moment of it.
    let begun = log::segments_of(source, &after)?;
    let flaws =
        flaws.iter().filter(|it| segments.contains(&it.segment) || !begun.contains(&it.segment));
    // Writes that recovery could not read may still be in the backup that this one would replace.
    let mut in_log = flaws.map(|flaw| &flaw.damage).chain(&manifest.log_damage);
    let damage = in_files.or(in_log.find(|it| !it.lost.is_empty()).map(needs_repair));
    Ok(Some(damage.map_or(Ok(Snapshot { manifest, version, writes }), Err)))
}

fn snapshot(source: &Directory) -> Result<Snapshot> {
    let mut sightings = 0;
    for _ in 0..ATTEMPTS_MAX {
        match try_snapshot(source)? {
            Some(Err(_)) if sightings + 1 < SIGHTINGS_OF_DAMAGE_MIN => sightings += 1,
            Some(outcome) => return outcome,
            None => {}
        }
    }
    Err(Error::Unfit("the engine flushes faster than its log can be read; back up again".into()))
}

/// A backup must not replace one of other data: a box with a new, empty disk would wipe its own.
fn check_target(target: &Directory, manifest: &Manifest) -> Result<()> {
    let (names, path) = (target.list()?, target.0.path(""));
    if names.iter().any(|name| is_data(name)) {
        return Err(Error::Unfit(format!("{path} is a data folder; back up into another")));
    }
    if !names.iter().any(|name| name == INDEX_NAME) {
        return Ok(());
    }
    let cause = match Index::read(target) {
        Ok(index) if index.manifest.instance == manifest.instance => return Ok(()),
        Ok(_) => format!("{path} holds a backup of other data, which would be lost"),
        Err(error @ Error::Corrupt { .. }) => error.to_string(),
        Err(error) => return Err(error),
    };
    Err(Error::Unfit(format!("{cause}; back up into another folder")))
}

/// Brings the backup in `target` up to date. Files that it has already are checked, not copied.
pub fn back_up(source: Arc<dyn Disk>, target: Arc<dyn Disk>) -> Result<Tally> {
    let (source, target) = (Directory(source), Directory(target));
    let Snapshot { manifest, version, writes } = snapshot(&source)?;
    check_target(&target, &manifest)?;
    // A file that no index lists may be one whose sync failed or never came, however it reads now.
    let had: HashSet<String> =
        Index::read(&target).map(|it| it.names().collect()).or_else(|error| {
            if matches!(error, Error::Corrupt { .. }) { Ok(HashSet::new()) } else { Err(error) }
        })?;
    let has_sound =
        |name: &String, check: &dyn Fn() -> Result<()>| match had.contains(name).then(check) {
            None | Some(Err(Error::Corrupt { .. })) => Ok(false),
            Some(outcome) => outcome.map(|()| true),
        };

    let (mut tally, mut index) = (Tally::default(), Index { manifest, writes: Vec::new() });
    for (segment, mutations) in writes {
        let name = stored_name(segment, crc32c::crc32c(&mutations), WRITES_EXTENSION);
        let is_new = !has_sound(&name, &|| read_writes(&target, &name).map(drop))?;
        let bytes = WRITES_FORMAT.wrap(&mutations);
        if is_new {
            target.put(&name, &bytes)?;
        }
        tally.count(bytes.len() as u64, is_new);
        index.writes.push(name);
    }
    for file in version.all_files() {
        let name = sstable_name(&file.meta);
        let check = || open_checked(&target, &name, &file.meta).map(drop);
        let is_new = !has_sound(&name, &check)?;
        if is_new {
            target.put_copy(&name, file.file()?)?;
            // If the copy is bad, the original usually is, and that is what to tell.
            check().map_err(|error| match file.check() {
                Err(damage @ Error::Corrupt { .. }) => needs_repair(damage),
                _ => error,
            })?;
        }
        tally.count(file.meta.bytes, is_new);
    }
    index.write(&target)?;

    let kept: HashSet<String> = index.names().collect();
    let names = target.list()?.into_iter();
    names
        .filter(|name| is_stored_name(name) && !kept.contains(name))
        .for_each(|name| target.discard(&name));
    Ok(tally)
}
