//! Makes a data folder from a backup, once every byte of that has been checked.

use std::sync::Arc;

use super::{INDEX_NAME, Index, Tally, open_checked, read_writes, sstable_name};
use crate::disk::{Directory, Disk};
use crate::error::{Error, Result};
use crate::log::{Frame, Log, SEGMENT_BYTES_MIN, Spares};
use crate::recovery::{RESTORING_NAME, is_data};
use crate::sstable::{SsTable, file_name};

fn read_checked(backup: &Directory) -> Result<(Index, Vec<SsTable>)> {
    let index = Index::read(backup)?;
    index.writes.iter().try_for_each(|name| read_writes(backup, name).map(drop))?;
    let files =
        index.manifest.files.iter().map(|meta| open_checked(backup, &sstable_name(meta), meta));
    let files = files.collect::<Result<_>>()?;
    Ok((index, files))
}

/// Restores into a folder that holds no data, or only what an unfinished restore left.
pub fn restore(backup: Arc<dyn Disk>, target: Arc<dyn Disk>) -> Result<Tally> {
    let (backup, target) = (Directory(backup), Directory(target));
    let names = target.list()?;
    let data: Vec<_> = names.iter().filter(|name| is_data(name)).collect();
    if !data.is_empty() && !names.iter().any(|name| name == RESTORING_NAME) {
        let path = target.0.path("");
        return Err(Error::Unfit(format!(
            "{path} already holds data, which a restore never overwrites; move it away, or restore into another folder"
        )));
    }
    if !backup.list()?.iter().any(|name| name == INDEX_NAME) {
        let path = backup.0.path("");
        return Err(Error::Unfit(format!(
            "{path} holds no backup; name the folder that one was taken into"
        )));
    }
    let (Index { mut manifest, writes }, files) =
        read_checked(&backup).map_err(|error| match error {
            Error::Corrupt { .. } => {
                Error::Unfit(format!("{error}; nothing was restored; use another backup"))
            }
            _ => error,
        })?;

    target.put(RESTORING_NAME, &[])?;
    target.sync()?;
    data.into_iter().try_for_each(|name| target.remove(name))?;
    let mut tally = Tally::default();
    for file in files {
        let name = file_name(file.meta.id);
        target.put_copy(&name, file.file()?)?;
        open_checked(&target, &name, &file.meta)?;
        tally.count(file.meta.bytes, true);
    }
    let spares = Arc::new(Spares::new(target.clone(), SEGMENT_BYTES_MIN));
    let mut log = Log::new(target.clone(), spares, manifest.replay_from);
    for name in &writes {
        let (mutations, mut frame) = (read_writes(&backup, name)?, Frame::new());
        frame.push_encoded(&mutations);
        log.rotate(false)?;
        log.append(frame, manifest.high_water)?;
        tally.count(backup.open(name)?.size()?, true);
    }
    // A segment after the last frame vouches for it.
    log.rotate(false)?;
    manifest.last_segment = log.next_segment() - 1;
    manifest.write(&target)?;
    target.remove(RESTORING_NAME)?;
    target.sync().map(|()| tally)
}
