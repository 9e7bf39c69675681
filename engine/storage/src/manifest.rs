//! The file that says what the folder holds: the schema, the SSTables and where the log starts.
//! It is replaced whole, so every flush, compaction and schema change happens in one step. Nothing
//! can be read without it, so there are two.

use crate::bytes::{Input, Put};
use crate::damage::Damage;
use crate::disk::Directory;
use crate::error::{Decoded, Error, Result};
use crate::format::Format;
use crate::sstable::Meta;
use crate::timekeeper::HighWater;

const FORMAT: Format = Format { magic: *b"TWMF", version: 1 };
pub(crate) const NAMES: [&str; 2] = ["MANIFEST", "MANIFEST.copy"];
pub(crate) const DRAFT_EXTENSION: &str = ".draft";

#[derive(Clone)]
pub(crate) struct Manifest {
    /// Tells this folder from all others, except those restored from its backups.
    pub instance: u64,
    /// Of two manifests, the one with the greater number is the later.
    pub sequence: u64,
    pub replay_from: u64,
    /// A log segment that is known to have been begun.
    pub last_segment: u64,
    pub next_file_id: u64,
    pub high_water: HighWater,
    pub retention_micros: i64,
    pub catalog: Vec<u8>,
    pub files: Vec<Meta>,
    /// Damage that recovery has met in the log, until a repair has reported it.
    pub log_damage: Vec<Damage>,
}

impl Manifest {
    pub fn first() -> Self {
        Self {
            instance: fastrand::u64(..),
            sequence: 0,
            replay_from: 1,
            last_segment: 0,
            next_file_id: 1,
            high_water: HighWater::default(),
            retention_micros: 0,
            catalog: Vec::new(),
            files: Vec::new(),
            log_damage: Vec::new(),
        }
    }

    /// The later of the two, and what is wrong with the other.
    pub fn read(directory: &Directory) -> Result<(Self, Option<Damage>)> {
        let [first, second] = NAMES.map(|name| FORMAT.read(&directory.open(name)?, Self::decode));
        match (first, second) {
            (Ok(first), Ok(second)) => {
                Ok((if second.sequence > first.sequence { second } else { first }, None))
            }
            (Ok(good), Err(error)) | (Err(error), Ok(good)) => {
                let damage = Damage::from_error(error, Vec::new())?;
                // A power cut may have come between the two names of the very first.
                let is_news = good.sequence > 0;
                Ok((good, is_news.then_some(damage)))
            }
            (Err(first), Err(second)) => {
                let [first, second] = [first, second].map(|it| Damage::from_error(it, Vec::new()));
                Err(Error::Unfit(format!("{}, and {}; restore a backup", first?, second?)))
            }
        }
    }

    pub fn decode(input: &mut Input<'_>) -> Decoded<Self> {
        Ok(Self {
            instance: input.u64()?,
            sequence: input.varint()?,
            replay_from: input.varint()?,
            last_segment: input.varint()?,
            next_file_id: input.varint()?,
            high_water: HighWater::decode(input)?,
            retention_micros: input.signed()?,
            catalog: input.bytes()?.to_vec(),
            files: input.list(Meta::decode)?,
            log_damage: input.list(Damage::decode)?,
        })
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        out.extend(self.instance.to_le_bytes());
        for number in [self.sequence, self.replay_from, self.last_segment, self.next_file_id] {
            out.put_varint(number);
        }
        out.extend(self.high_water.to_bytes());
        out.put_signed(self.retention_micros);
        out.put_bytes(&self.catalog);
        out.put_count(self.files.len());
        self.files.iter().for_each(|meta| meta.encode(out));
        out.put_count(self.log_damage.len());
        self.log_damage.iter().for_each(|damage| damage.encode(out));
    }

    /// After [`Error::Poisoned`], either manifest may be the one that a restart finds. After any
    /// other error, the old one stands.
    pub fn write(&self, directory: &Directory) -> Result<()> {
        let mut body = Vec::new();
        self.encode(&mut body);
        let bytes = FORMAT.wrap(&body);
        let drafts = NAMES.map(|name| format!("{name}{DRAFT_EXTENSION}"));
        drafts.iter().try_for_each(|draft| directory.put(draft, &bytes))?;
        let publish = || {
            // The names of new SSTables must be durable before a manifest that lists them is.
            directory.sync()?;
            drafts.iter().zip(NAMES).try_for_each(|(draft, name)| directory.rename(draft, name))?;
            directory.sync()
        };
        publish().map_err(Error::poisoned)
    }
}
