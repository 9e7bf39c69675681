//! Files that are ready to become log segments.
//!
//! Syncing a write into blocks that already hold data needs no change to the file's metadata, and
//! takes less than half as long as syncing an append. Merely reserving the space does not give
//! that, so a new spare is filled with zeros, and flushed segments are kept as spares.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use super::segment_name;
use crate::disk::Directory;
use crate::error::Result;

pub(crate) const SPARE_EXTENSION: &str = ".spare";
const FILL_BYTES: usize = 1 << 20;

pub(crate) struct Spares {
    directory: Directory,
    pub segment_bytes: u64,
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

    fn make(&self) -> Result<String> {
        let name = format!("{:08}{SPARE_EXTENSION}", self.made.fetch_add(1, Ordering::Relaxed));
        let file = self.directory.create(&name)?;
        let zeros = vec![0; FILL_BYTES.min(self.segment_bytes as usize)];
        // Syncing each piece keeps the log's own syncs from waiting behind the whole file.
        let filled = ((0..self.segment_bytes).step_by(zeros.len()))
            .try_for_each(|offset| file.write(offset, &zeros).and_then(|()| file.sync()));
        filled.inspect_err(|_| self.directory.discard(&name))?;
        Ok(name)
    }

    /// A spare's name; it makes one if none is ready.
    pub fn take(&self) -> Result<String> {
        let ready = self.ready.lock().pop();
        ready.map_or_else(|| self.make(), Ok)
    }

    /// Sees to it that one spare is ready.
    pub fn refill(&self) -> Result<()> {
        let _restocking = self.restocking.lock();
        if self.ready.lock().is_empty() {
            let name = self.make()?;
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
