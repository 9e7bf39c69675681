//! A folder in memory that knows what has been synced, so that tests can cut its power.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::{Disk, DiskFile};

#[derive(Default)]
struct Contents {
    written: Vec<u8>,
    synced: Vec<u8>,
}

type Names = BTreeMap<String, Arc<Mutex<Contents>>>;

#[derive(Default)]
struct Listing {
    written: Names,
    synced: Names,
}

/// A disk for tests.
#[derive(Default)]
pub struct MemoryDisk {
    listing: Arc<Mutex<Listing>>,
    syncs_fail: Arc<AtomicBool>,
    removals_fail: AtomicBool,
}

struct Handle {
    contents: Arc<Mutex<Contents>>,
    listing: Arc<Mutex<Listing>>,
    syncs_fail: Arc<AtomicBool>,
}

impl MemoryDisk {
    /// The disk as it would be found if the power went now: only what was synced.
    pub fn after_power_cut(&self) -> Self {
        let listing = self.listing.lock();
        let survivors = listing.synced.iter().map(|(name, contents)| {
            let synced = contents.lock().synced.clone();
            (name.clone(), Arc::new(Mutex::new(Contents { written: synced.clone(), synced })))
        });
        let synced: Names = survivors.collect();
        let listing = Listing { written: synced.clone(), synced };
        Self { listing: Arc::new(Mutex::new(listing)), ..Self::default() }
    }

    /// Makes every file's sync fail, or work again.
    pub fn fail_syncs(&self, fail: bool) {
        self.syncs_fail.store(fail, Ordering::SeqCst);
    }

    /// Makes every removal fail from now on.
    pub fn fail_removals(&self) {
        self.removals_fail.store(true, Ordering::SeqCst);
    }

    fn handle(&self, contents: Arc<Mutex<Contents>>) -> Box<dyn DiskFile> {
        let (listing, syncs_fail) = (self.listing.clone(), self.syncs_fail.clone());
        Box::new(Handle { contents, listing, syncs_fail })
    }
}

impl Disk for MemoryDisk {
    fn create(&self, name: &str) -> io::Result<Box<dyn DiskFile>> {
        let contents = Arc::<Mutex<Contents>>::default();
        self.listing.lock().written.insert(name.into(), contents.clone());
        Ok(self.handle(contents))
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn DiskFile>> {
        let contents = self.listing.lock().written.get(name).cloned();
        Ok(self.handle(contents.ok_or(io::ErrorKind::NotFound)?))
    }

    fn list(&self) -> io::Result<Vec<String>> {
        Ok(self.listing.lock().written.keys().cloned().collect())
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        let mut listing = self.listing.lock();
        let contents = listing.written.remove(from).ok_or(io::ErrorKind::NotFound)?;
        listing.written.insert(to.into(), contents);
        Ok(())
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        if self.removals_fail.load(Ordering::SeqCst) {
            return Err(io::Error::other("the disk refused the removal"));
        }
        self.listing.lock().written.remove(name).map(drop).ok_or(io::ErrorKind::NotFound.into())
    }

    fn sync(&self) -> io::Result<()> {
        let mut listing = self.listing.lock();
        listing.synced = listing.written.clone();
        Ok(())
    }

    fn path(&self, name: &str) -> String {
        format!("memory/{name}")
    }
}

impl DiskFile for Handle {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let contents = self.contents.lock();
        let part = contents.written.get(offset as usize..offset as usize + buffer.len());
        buffer.copy_from_slice(part.ok_or(io::ErrorKind::UnexpectedEof)?);
        Ok(())
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let written = &mut self.contents.lock().written;
        let end = offset as usize + bytes.len();
        written.resize(written.len().max(end), 0);
        written[offset as usize..end].copy_from_slice(bytes);
        Ok(())
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.contents.lock().written.len() as u64)
    }

    fn sync(&self) -> io::Result<()> {
        if self.syncs_fail.load(Ordering::SeqCst) {
            return Err(io::Error::other("the disk refused the sync"));
        }
        // A power cut holds this lock, and so sees all files at one instant.
        let _listing = self.listing.lock();
        let contents = &mut *self.contents.lock();
        contents.synced.clone_from(&contents.written);
        Ok(())
    }
}
