//! A real folder, locked against a second engine.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::directory::failed;
use super::{Capacity, Disk, DiskFile};
use crate::error::{Error, Result};

const LOCK_POLL: Duration = Duration::from_millis(25);

/// A folder of the operating system's.
pub struct OsDisk {
    path: PathBuf,
    /// Holds the lock, which the system releases however the process ends.
    folder: File,
    is_writable: bool,
}

impl OsDisk {
    /// Opens a folder for reading, whether or not an engine has it.
    pub fn peek(path: &Path) -> Result<Self> {
        let fail = |action, error| failed(action, path.display().to_string(), error);
        let path = std::path::absolute(path).map_err(|error| fail("find", error))?;
        let folder = File::open(&path).map_err(|error| fail("open", error))?;
        Ok(Self { path, folder, is_writable: false })
    }

    /// Creates the folder if need be and locks it, waiting up to `patience` for an engine that is
    /// on its way out.
    pub fn lock(path: &Path, patience: Duration) -> Result<Self> {
        let fail = |action, error| failed(action, path.display().to_string(), error);
        let path = std::path::absolute(path).map_err(|error| fail("find", error))?;
        create_durably(&path).map_err(|error| fail("create", error))?;
        let folder = File::open(&path).map_err(|error| fail("open", error))?;
        let began = Instant::now();
        loop {
            match folder.try_lock() {
                Ok(()) => return Ok(Self { path, folder, is_writable: true }),
                Err(TryLockError::Error(error)) => return Err(fail("lock", error)),
                Err(TryLockError::WouldBlock) if began.elapsed() >= patience => {
                    return Err(Error::Locked(path.display().to_string()));
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_POLL),
            }
        }
    }
}

/// Synced files are of no use if a power cut takes the name of a folder above them. Another
/// program may have just made those folders, so all are synced, as far as they can be opened.
fn create_durably(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)?;
    for parent in path.ancestors().skip(1).filter_map(|parent| File::open(parent).ok()) {
        match parent.sync_all() {
            // A read-only file system above the mount point has nothing to sync.
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => {}
            Err(error) if error.kind() == io::ErrorKind::ReadOnlyFilesystem => {}
            outcome => outcome?,
        }
    }
    Ok(())
}

impl Disk for OsDisk {
    fn create(&self, name: &str) -> io::Result<Box<dyn DiskFile>> {
        let mut options = File::options();
        options.read(true).write(true).create(true).truncate(true);
        Ok(Box::new(options.open(self.path.join(name))?))
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn DiskFile>> {
        Ok(Box::new(File::options().read(true).write(self.is_writable).open(self.path.join(name))?))
    }

    fn list(&self) -> io::Result<Vec<String>> {
        fs::read_dir(&self.path)?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect()
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        fs::rename(self.path.join(from), self.path.join(to))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.path.join(name))
    }

    fn sync(&self) -> io::Result<()> {
        self.folder.sync_all()
    }

    fn capacity(&self) -> io::Result<Capacity> {
        let system = rustix::fs::fstatvfs(&self.folder)?;
        // A file system with no set size, as some network ones are, reports no blocks at all.
        let bytes = |blocks: u64| match system.f_blocks {
            0 => u64::MAX,
            _ => blocks.saturating_mul(system.f_frsize),
        };
        Ok(Capacity { total_bytes: bytes(system.f_blocks), free_bytes: bytes(system.f_bavail) })
    }

    fn path(&self, name: &str) -> String {
        self.path.join(name).display().to_string()
    }
}

impl DiskFile for File {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.read_exact_at(buffer, offset)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.write_all_at(bytes, offset)
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }
}
