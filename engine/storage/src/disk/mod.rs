//! The one seam to the file system: a flat folder of files.
//!
//! Nothing is durable until it is synced: a file's bytes by its `sync`, and its name, rename or
//! removal by the folder's.

mod directory;
mod memory;
mod os;
mod unsynced;

use std::io;

pub(crate) use directory::{Directory, File, number_in};
pub use memory::{Faults, MemoryDisk};
pub use os::OsDisk;

/// A power cut may ruin all of a sector that is being written, also bytes that were not changed.
pub(crate) const SECTOR_BYTES: usize = 4096;

/// The size of a file system, and the room that is left on it.
#[derive(Debug, Clone, Copy)]
pub struct Capacity {
    /// Its size.
    pub total_bytes: u64,
    /// What an ordinary user may still write.
    pub free_bytes: u64,
}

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
    #[track_caller]
    fn sync(&self) -> io::Result<()>;
    /// The room on the file system that holds it.
    fn capacity(&self) -> io::Result<Capacity>;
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
    #[track_caller]
    fn sync(&self) -> io::Result<()>;
}
