//! The one seam to the file system: a flat folder of files.
//!
//! Nothing is durable until it is synced: a file's bytes by its `sync`, and its name, rename or
//! removal by the folder's.

mod memory;
mod os;

use std::io;
use std::sync::Arc;

pub use memory::MemoryDisk;
pub use os::OsDisk;

use crate::error::{Error, Malformed, Result};

/// A folder.
pub trait Disk: Send + Sync {
    /// Makes an empty file, in place of any that has the name.
    fn create(&self, name: &str) -> io::Result<Box<dyn DiskFile>>;
    /// Opens a file for reading and writing.
    fn open(&self, name: &str) -> io::Result<Box<dyn DiskFile>>;
    /// The names in the folder.
    fn list(&self) -> io::Result<Vec<String>>;
    /// Renames a file, replacing the target in one step.
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;
    /// Removes a name. Handles that are open go on working.
    fn remove(&self, name: &str) -> io::Result<()>;
    /// Makes the folder's names durable.
    fn sync(&self) -> io::Result<()>;
    /// How messages should name the file.
    fn path(&self, name: &str) -> String;
}

/// An open file.
pub trait DiskFile: Send + Sync {
    /// Fills the whole buffer, or fails.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;
    /// Writes all the bytes, or fails.
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()>;
    /// The file's length in bytes.
    fn size(&self) -> io::Result<u64>;
    /// Makes the bytes and the length durable.
    fn sync(&self) -> io::Result<()>;
}

fn failed(action: &'static str, path: String, source: io::Error) -> Error {
    Error::Io { action, path, source: Arc::new(source) }
}

/// A [`Disk`] whose errors name the step and the file.
#[derive(Clone)]
pub(crate) struct Directory(pub Arc<dyn Disk>);

impl Directory {
    fn named<T>(&self, action: &'static str, name: &str, result: io::Result<T>) -> Result<T> {
        result.map_err(|source| failed(action, self.0.path(name), source))
    }

    pub fn create(&self, name: &str) -> Result<File> {
        let handle = self.named("create", name, self.0.create(name))?;
        Ok(File { handle, path: self.0.path(name) })
    }

    pub fn open(&self, name: &str) -> Result<File> {
        let handle = self.named("open", name, self.0.open(name))?;
        Ok(File { handle, path: self.0.path(name) })
    }

    pub fn list(&self) -> Result<Vec<String>> {
        self.named("list", "", self.0.list())
    }

    pub fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.named("rename", from, self.0.rename(from, to))
    }

    pub fn sync(&self) -> Result<()> {
        self.named("sync", "", self.0.sync())
    }

    /// Removes a file that nothing refers to. A failure only wastes space until the next start.
    pub fn discard(&self, name: &str) {
        if let Err(error) = self.named("remove", name, self.0.remove(name)) {
            log::warn!("{error}");
        }
    }

    pub fn corrupt(&self, name: &str, cause: &str) -> Error {
        Error::Corrupt { path: self.0.path(name), offset: 0, cause: cause.into() }
    }
}

/// The number in a name such as `00000042.sst`.
pub(crate) fn number_in(name: &str, extension: &str) -> Option<u64> {
    name.strip_suffix(extension)?.parse().ok()
}

/// A [`DiskFile`] whose errors name the step and the file.
pub(crate) struct File {
    handle: Box<dyn DiskFile>,
    path: String,
}

impl File {
    pub fn path(&self) -> String {
        self.path.clone()
    }

    pub fn read(&self, offset: u64, length: usize) -> Result<Vec<u8>> {
        let mut buffer = vec![0; length];
        match self.handle.read_at(offset, &mut buffer) {
            Ok(()) => Ok(buffer),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Err(self.corrupt(offset, "it ends too early"))
            }
            Err(error) => Err(failed("read", self.path(), error)),
        }
    }

    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.handle.write_at(offset, bytes).map_err(|error| failed("write", self.path(), error))
    }

    pub fn size(&self) -> Result<u64> {
        self.handle.size().map_err(|error| failed("measure", self.path(), error))
    }

    pub fn sync(&self) -> Result<()> {
        self.handle.sync().map_err(|error| failed("sync", self.path(), error))
    }

    pub fn corrupt(&self, offset: u64, cause: &str) -> Error {
        Error::Corrupt { path: self.path(), offset, cause: cause.into() }
    }

    pub fn malformed(&self, offset: u64) -> impl Fn(Malformed) -> Error {
        move |Malformed(cause)| self.corrupt(offset, cause)
    }
}
