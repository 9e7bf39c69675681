//! A folder in memory that knows what has been synced, so that tests can fail its calls, fill it
//! and cut its power. Every choice comes from its seed.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::panic::Location;
use std::sync::Arc;

use fastrand::Rng;
use parking_lot::Mutex;

use super::unsynced::{Contents, Names};
use super::{Capacity, Disk, DiskFile};

const TOTAL_BYTES: u64 = 1 << 40;

/// How a [`MemoryDisk`] misbehaves.
#[derive(Debug, Clone, Default)]
pub struct Faults {
    /// Of a thousand calls of any kind, so many fail. A change that fails may still take effect.
    pub failures_per_thousand: u32,
    /// After so many more changes and syncs, the process is as good as dead: no call does anything.
    pub changes_left: Option<u32>,
    /// Every sync of a file fails.
    pub syncs_fail: bool,
    /// Every removal fails.
    pub removals_fail: bool,
    /// Other programs leave the folder only this many bytes in all.
    pub room_bytes: Option<u64>,
    /// Syncs that are called from this place do nothing, as if the line had been removed.
    pub skipped_sync: Option<&'static Location<'static>>,
}

struct State {
    random: Rng,
    faults: Faults,
    names: Names,
    files: Vec<Contents>,
    sync_sites: BTreeSet<&'static Location<'static>>,
}

/// A disk for tests.
pub struct MemoryDisk(Arc<Mutex<State>>);

struct Handle {
    state: Arc<Mutex<State>>,
    file: usize,
}

fn refusal() -> io::Error {
    io::Error::other("the disk refused the call")
}

impl State {
    fn is_dead(&self) -> bool {
        self.faults.changes_left == Some(0)
    }

    fn look(&mut self) -> io::Result<()> {
        let fails = self.random.u32(..1000) < self.faults.failures_per_thousand;
        if fails || self.is_dead() { Err(refusal()) } else { Ok(()) }
    }

    fn change(&mut self) -> io::Result<()> {
        self.faults.changes_left = self.faults.changes_left.map(|left| left.saturating_sub(1));
        self.look()
    }

    fn change_name(&mut self, file: usize, from: Option<&str>, to: Option<&str>) -> io::Result<()> {
        let outcome = self.change();
        if outcome.is_ok() || !self.is_dead() && self.random.bool() {
            self.names.change(file, from, to);
        }
        outcome
    }

    fn find(&self, name: &str) -> io::Result<usize> {
        self.names.cached.get(name).copied().ok_or(io::ErrorKind::NotFound.into())
    }

    fn contents(&mut self, file: usize) -> &mut Contents {
        &mut self.files[file]
    }

    fn free_bytes(&self) -> u64 {
        let used = self.names.cached.values().map(|file| self.files[*file].cached.len() as u64);
        self.faults.room_bytes.unwrap_or(TOTAL_BYTES).saturating_sub(used.sum())
    }

    fn skips(&mut self, site: &'static Location<'static>) -> bool {
        self.sync_sites.insert(site);
        self.faults.skipped_sync == Some(site)
    }
}

impl Default for MemoryDisk {
    fn default() -> Self {
        Self::seeded(0)
    }
}

impl MemoryDisk {
    /// An empty disk with no faults.
    pub fn seeded(seed: u64) -> Self {
        let (faults, names, files, sync_sites) = Default::default();
        let state = State { random: Rng::with_seed(seed), faults, names, files, sync_sites };
        Self(Arc::new(Mutex::new(state)))
    }

    /// A disk with no faults, as it might be found if the power went now.
    pub fn after_power_cut(&self) -> Self {
        let state = &mut *self.0.lock();
        let mut random = state.random.fork();
        let mut names = state.names.after_power_cut(&mut random);
        let mut files = Vec::new();
        for (name, file) in names.cached.clone() {
            names.change(files.len(), None, Some(&name));
            files.push(state.files[file].after_power_cut(&mut random));
        }
        names.sync();
        let (faults, sync_sites) = (Faults::default(), state.sync_sites.clone());
        Self(Arc::new(Mutex::new(State { random, faults, names, files, sync_sites })))
    }

    /// Replaces the faults.
    pub fn set_faults(&self, faults: Faults) {
        self.0.lock().faults = faults;
    }

    /// Whether [`Faults::changes_left`] has run out.
    pub fn is_dead(&self) -> bool {
        self.0.lock().is_dead()
    }

    /// The size of each file.
    pub fn sizes(&self) -> BTreeMap<String, u64> {
        let state = self.0.lock();
        let size = |file: &usize| state.files[*file].cached.len() as u64;
        state.names.cached.iter().map(|(name, file)| (name.clone(), size(file))).collect()
    }

    /// The places in the source that have called for a sync.
    pub fn sync_sites(&self) -> BTreeSet<&'static Location<'static>> {
        self.0.lock().sync_sites.clone()
    }

    fn handle(&self, file: usize) -> Box<dyn DiskFile> {
        Box::new(Handle { state: self.0.clone(), file })
    }
}

impl Disk for MemoryDisk {
    fn create(&self, name: &str) -> io::Result<Box<dyn DiskFile>> {
        let mut state = self.0.lock();
        let file = state.files.len();
        state.files.push(Contents::default());
        state.change_name(file, None, Some(name))?;
        Ok(self.handle(file))
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn DiskFile>> {
        let mut state = self.0.lock();
        state.look()?;
        Ok(self.handle(state.find(name)?))
    }

    fn list(&self) -> io::Result<Vec<String>> {
        let mut state = self.0.lock();
        state.look()?;
        Ok(state.names.cached.keys().cloned().collect())
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        let mut state = self.0.lock();
        let file = state.find(from)?;
        state.change_name(file, Some(from), Some(to))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        let mut state = self.0.lock();
        let file = state.find(name)?;
        if state.faults.removals_fail {
            return Err(refusal());
        }
        state.change_name(file, Some(name), None)
    }

    fn sync(&self) -> io::Result<()> {
        let mut state = self.0.lock();
        if !state.skips(Location::caller()) {
            state.change()?;
            state.names.sync();
        }
        Ok(())
    }

    fn capacity(&self) -> io::Result<Capacity> {
        let mut state = self.0.lock();
        state.look()?;
        Ok(Capacity { total_bytes: TOTAL_BYTES, free_bytes: state.free_bytes() })
    }

    fn path(&self, name: &str) -> String {
        format!("memory/{name}")
    }
}

impl DiskFile for Handle {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let mut state = self.state.lock();
        state.look()?;
        let rest = state.contents(self.file).cached.get(offset as usize..);
        let part = rest.and_then(|rest| rest.get(..buffer.len()));
        buffer.copy_from_slice(part.ok_or(io::ErrorKind::UnexpectedEof)?);
        Ok(())
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let mut state = self.state.lock();
        let end_max = state.contents(self.file).cached.len() as u64 + state.free_bytes();
        let fitting = bytes.len().min(end_max.saturating_sub(offset) as usize);
        let (written, outcome) = match state.change() {
            Err(error) if state.is_dead() => return Err(error),
            Err(error) => (state.random.usize(..=fitting), Err(error)),
            Ok(()) if fitting < bytes.len() => (fitting, Err(io::ErrorKind::StorageFull.into())),
            Ok(()) => (fitting, Ok(())),
        };
        if written > 0 {
            state.contents(self.file).write(offset as usize, &bytes[..written]);
        }
        outcome
    }

    fn size(&self) -> io::Result<u64> {
        let mut state = self.state.lock();
        state.look()?;
        Ok(state.contents(self.file).cached.len() as u64)
    }

    fn sync(&self) -> io::Result<()> {
        let mut state = self.state.lock();
        if state.skips(Location::caller()) {
            return Ok(());
        }
        if state.change().is_ok() && !state.faults.syncs_fail {
            state.contents(self.file).sync();
            return Ok(());
        }
        if !state.is_dead() {
            let mut random = state.random.fork();
            state.contents(self.file).abandon(&mut random);
        }
        Err(refusal())
    }
}
