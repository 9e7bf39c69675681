//! Shares out the disk, and says when to stop taking data.
//!
//! Writes stop while a reserve is still free, which is enough to flush, delete and expire. Another
//! program can take that too, so a small file holds on to a last bit of room, and is removed when a
//! step fails for want of it.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;

use crate::disk::{Directory, SECTOR_BYTES};
use crate::error::{Error, Result};
use crate::log::SEGMENT_BYTES_MIN;
use crate::options::Options;
use crate::version::Version;

pub(crate) const BALLAST_NAME: &str = "BALLAST";
const BALLAST_BYTES_MAX: u64 = 1 << 20;
/// Bounds the log's size, and so the time that recovery takes, where rows take little memory.
const LOG_BYTES_PER_MEMTABLE_BYTE: u64 = 3;
/// A merge holds up the shard's other merges while it runs.
const MERGE_BYTES_MAX: u64 = 512 << 20;

/// The limit on the folder's size, as limits on its SSTables.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Quota {
    folder_bytes: u64,
    /// Past this, writes wait.
    bytes_max: u64,
    /// Past this, the oldest rows go,
    pub evict_from_bytes: u64,
    /// until this much is left.
    pub evict_to_bytes: u64,
}

pub(crate) struct Space {
    directory: Directory,
    pub segment_bytes: u64,
    /// A generation is flushed once it has this much of the log.
    pub log_bytes_max: u64,
    pub merge_bytes_max: u64,
    /// What a flush may need.
    flush_bytes: u64,
    pub quota: Option<Quota>,
    sstable_bytes: AtomicU64,
    /// What rewriting one file may need.
    rewrite_bytes: AtomicU64,
    free_bytes: AtomicU64,
    has_ballast: AtomicBool,
    refusal: Mutex<Option<Error>>,
}

fn mebibytes(bytes: u64) -> String {
    format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
}

impl Space {
    pub fn new(directory: Directory, options: &Options) -> Result<Self> {
        let capacity = directory.capacity()?;
        let room = capacity.total_bytes.min(options.max_disk_bytes.unwrap_or(u64::MAX));
        let memtable_bytes = options.memtable_bytes() as u64;
        let segment_bytes = (options.segment_bytes.min(room / 128).max(SEGMENT_BYTES_MIN))
            .next_multiple_of(SECTOR_BYTES as u64);
        let log_bytes_max = (memtable_bytes * LOG_BYTES_PER_MEMTABLE_BYTE).min(room / 32);
        let log_bytes_max = log_bytes_max.max(segment_bytes);
        let merge_bytes_max = MERGE_BYTES_MAX.min(room / 64).max(SECTOR_BYTES as u64);
        // Two generations of log, each with a segment to spare; one more segment; and the ballast.
        let other_bytes = 2 * log_bytes_max + 4 * segment_bytes;
        let quota = options.max_disk_bytes.map(|folder_bytes| {
            let bytes_max = folder_bytes.saturating_sub(other_bytes);
            let part = |sixteenths| bytes_max / 16 * sixteenths;
            Quota { folder_bytes, bytes_max, evict_from_bytes: part(15), evict_to_bytes: part(14) }
        });
        let ballast = directory.open(BALLAST_NAME).and_then(|file| file.size());
        Ok(Self {
            has_ballast: ballast.is_ok_and(|bytes| bytes > 0).into(),
            directory,
            segment_bytes,
            log_bytes_max,
            merge_bytes_max,
            flush_bytes: (memtable_bytes + 2 * segment_bytes).min(capacity.total_bytes / 4),
            quota,
            sstable_bytes: AtomicU64::new(0),
            rewrite_bytes: AtomicU64::new(0),
            free_bytes: capacity.free_bytes.into(),
            refusal: Mutex::new(None),
        })
    }

    pub fn note_files(&self, version: &Version) {
        let largest = version.all_files().map(|file| file.meta.bytes).max().unwrap_or(0);
        self.rewrite_bytes.store(largest.min(self.merge_bytes_max), Ordering::Relaxed);
        self.sstable_bytes.store(version.bytes(), Ordering::Relaxed);
    }

    pub fn reserve_bytes(&self) -> u64 {
        self.flush_bytes + self.rewrite_bytes.load(Ordering::Relaxed)
    }

    /// If the system will not say, the last answer stands.
    pub fn free_bytes(&self) -> u64 {
        if let Ok(capacity) = self.directory.capacity() {
            self.free_bytes.store(capacity.free_bytes, Ordering::Relaxed);
        }
        self.free_bytes.load(Ordering::Relaxed)
    }

    /// Why new data is refused, as of the last [`Self::check`].
    pub fn refusal(&self) -> Option<Error> {
        self.refusal.lock().clone()
    }

    /// Fails while there is no room for new data.
    pub fn check(&self) -> Result<()> {
        let (free, stored) = (self.free_bytes(), self.sstable_bytes.load(Ordering::Relaxed));
        let mut refusal = self.refusal.lock();
        // Without a margin, writes would stop and start with every one of them.
        let resume_at = self.reserve_bytes() + self.flush_bytes / 8;
        let cause = match self.quota {
            _ if free < if refusal.is_some() { resume_at } else { self.reserve_bytes() } => {
                Some(format!(
                    "{} has {} free, so writes are refused until it has {}; free some space, delete \
                 data, or set a retention or a limit on the disk",
                    self.directory.0.path(""),
                    mebibytes(free),
                    mebibytes(resume_at),
                ))
            }
            Some(quota) if stored > quota.bytes_max => Some(format!(
                "the data has reached its limit of {}, so writes are refused until old windows \
                 have gone; if that lasts, other tables fill it: raise the limit, or delete data",
                mebibytes(quota.folder_bytes),
            )),
            _ => None,
        };
        let now = cause.map(Error::DiskFull);
        match (&*refusal, &now) {
            (None, Some(error)) => log::error!("{error}"),
            (Some(_), None) => log::info!("the disk has room again, so writes are taken"),
            _ => {}
        }
        refusal.clone_from(&now);
        now.map_or(Ok(()), Err)
    }

    /// Runs a step, and once more without the ballast if it finds the disk full.
    pub fn with_last_room(&self, mut step: impl FnMut() -> Result<()>) -> Result<()> {
        match step() {
            Err(Error::DiskFull(_)) if self.has_ballast.swap(false, Ordering::SeqCst) => {
                self.directory.discard(BALLAST_NAME);
                step()
            }
            outcome => outcome,
        }
    }

    pub fn lacks_ballast(&self) -> bool {
        !self.has_ballast.load(Ordering::SeqCst)
    }

    pub fn make_ballast(&self) -> Result<()> {
        if self.lacks_ballast() {
            self.directory.put_zeros(BALLAST_NAME, self.segment_bytes.min(BALLAST_BYTES_MAX))?;
            self.has_ballast.store(true, Ordering::SeqCst);
        }
        Ok(())
    }
}
