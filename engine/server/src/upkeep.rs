//! The commands that work on a data folder and serve nothing. Each prints one JSON object.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tidewell_cql::schema::Schema;
use tidewell_storage::disk::OsDisk;
use tidewell_storage::{Damage, Error, Folder, Loss, SystemClock, Tally};

use crate::failure::{DAMAGED, FAILED, Failure, lock};

fn existing(folder: &Path, what: &str) -> Result<Arc<OsDisk>, Failure> {
    if !folder.exists() {
        return Err(Failure(FAILED, format!("{} does not exist; name {what}", folder.display())));
    }
    Ok(Arc::new(OsDisk::peek(folder)?))
}

fn loss_json(schema: &Schema, loss: &Loss) -> Value {
    let table = schema.user_tables().find(|table| {
        table.statics.iter().chain([&table.storage]).any(|stored| stored.id == loss.table)
    });
    let hex = |part: &[u8]| part.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let key = table
        .zip(loss.key.as_ref())
        .map(|(table, key)| key.parts(table.partition_key().len()).map(hex).collect::<Vec<_>>());
    let time = |ms: i64| (ms != i64::MIN && ms != i64::MAX).then_some(ms);
    json!({
        "table": table.map(|table| format!("{}.{}", table.keyspace, table.name)),
        "key": key,
        "fromMs": time(loss.times_ms.0),
        "toMs": time(loss.times_ms.1),
        "deletions": loss.is_deletion,
    })
}

fn damage_json(schema: &Schema, damage: &Damage) -> Value {
    json!({
        "file": damage.path,
        "offset": damage.offset,
        "what": damage.cause,
        "setAside": damage.set_aside,
        "lost": damage.lost.iter().map(|loss| loss_json(schema, loss)).collect::<Vec<_>>(),
    })
}

pub fn verify(data_dir: &Path, repair: bool) -> Result<(), Failure> {
    existing(data_dir, "the data folder")?;
    let folder = Folder::read_existing(lock(data_dir)?)?;
    let schema = Schema::from_catalog(folder.catalog())?;
    let report = match repair {
        true => folder.repair(schema.storage_tables(), Arc::new(SystemClock))?,
        false => folder.verify(schema.storage_tables())?,
    };
    let damage: Vec<_> = report.damage.iter().map(|it| damage_json(&schema, it)).collect();
    println!("{}", json!({ "files": report.files, "bytes": report.bytes, "damage": damage }));
    match report.damage.first().filter(|_| !repair) {
        Some(first) => Err(Failure(DAMAGED, format!("{first}; verify again with --repair"))),
        None => Ok(()),
    }
}

fn print(Tally { files, bytes, copied_files, copied_bytes }: Tally) {
    println!(
        "{}",
        json!({ "files": files, "bytes": bytes, "copiedFiles": copied_files, "copiedBytes": copied_bytes })
    );
}

pub fn back_up(data_dir: &Path, folder: &Path) -> Result<(), Failure> {
    let source = existing(data_dir, "the data folder")?;
    let target = OsDisk::lock(folder, Duration::ZERO).map_err(|error| match error {
        Error::Locked(path) => Error::Unfit(format!(
            "{path} is in use by an engine or another backup; back up into another folder, or later"
        )),
        _ => error,
    })?;
    print(tidewell_storage::back_up(source, Arc::new(target))?);
    Ok(())
}

pub fn restore(data_dir: &Path, folder: &Path) -> Result<(), Failure> {
    let backup = existing(folder, "the folder that a backup was taken into")?;
    print(tidewell_storage::restore(backup, lock(data_dir)?)?);
    Ok(())
}
