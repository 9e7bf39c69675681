//! Files that are ready to become log segments.
//!
//! Syncing a write into blocks that already hold data needs no change to the file's metadata, and
//! takes less than half as long as syncing an append. Merely reserving the space does not give
//! that, so a new spare is filled with zeros, and flushed segments are kept as spares.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use super::{SEGMENT_BYTES_MIN, segment_name};
use crate::disk::Directory;
use crate::error::Result;

pub(crate) const SPARE_EXTENSION: &str = ".spare";
/// On a full disk, deletes get a segment that is this many times smaller.
const SMALL_SEGMENT_DIVISOR: u64 = 32;

pub(crate) struct Spares {
    directory: Directory,
    segment_bytes: u64,
    ready: Mutex<Vec<String>>,
    made: AtomicU64,
    /// Held while the stock is changed in the background, so that a trim sees a refill's result.
    restocking: Mutex<()>,
}

impl Spares {
    pub fn new(directory: Directory, segment_bytes: u64) -> Self {
        let (ready, made, restocking) = Default::default();
        Self { directory, segment_bytes, ready, made, restocking }
    }

    fn make(&self, bytes: u64) -> Result<String> {
        let name = format!("{:08}{SPARE_EXTENSION}", self.made.fetch_add(1, Ordering::Relaxed));
        self.directory.put_zeros(&name, bytes).map(|()| name)
    }

    /// A spare's name; it makes one if none is ready.
    pub fn take(&self, is_disk_full: bool) -> Result<String> {
        let small =
            (self.segment_bytes / SMALL_SEGMENT_DIVISOR).next_multiple_of(SEGMENT_BYTES_MIN);
        let ready = self.ready.lock().pop();
        ready.map_or_else(|| self.make(if is_disk_full { small } else { self.segment_bytes }), Ok)
    }

    pub fn count(&self) -> usize {
        self.ready.lock().len()
    }

    /// Sees to it that one spare is ready.
    pub fn refill(&self) -> Result<()> {
        let _restocking = self.restocking.lock();
        if self.ready.lock().is_empty() {
            let name = self.make(self.segment_bytes)?;
            self.ready.lock().push(name);
        }
        Ok(())
    }

    /// Takes back flushed segments, and then keeps at most `keep` spares.
    pub fn retire(&self, segments: Range<u64>, keep: usize) {
        let _restocking = self.restocking.lock();
        let is_usual = |name: &String| {
            let size = self.directory.open(name).and_then(|file| file.size());
            size.is_ok_and(|size| size == self.segment_bytes)
        };
        let (mut usual, mut surplus): (Vec<_>, Vec<_>) =
            segments.map(segment_name).partition(is_usual);
        let mut ready = self.ready.lock();
        ready.append(&mut usual);
        let keep = keep.min(ready.len());
        surplus.extend(ready.drain(keep..));
        drop(ready);
        surplus.iter().for_each(|name| self.directory.discard(name));
    }
}
