//! A folder and its files as the engine uses them, with errors that name the step and the file.

use std::io;
use std::sync::Arc;

use super::{Capacity, Disk, DiskFile, SECTOR_BYTES};
use crate::error::{Error, Malformed, Result};

const PIECE_BYTES: u64 = 1 << 20;

pub(super) fn failed(action: &'static str, path: String, source: io::Error) -> Error {
    match source.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            Error::DiskFull(format!("cannot {action} {path}: {source}"))
        }
        _ => Error::Io { action, path, source: Arc::new(source) },
    }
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

    /// Opens a file that should be there, so its absence is damage.
    pub fn open(&self, name: &str) -> Result<File> {
        let handle = match self.0.open(name) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Err(self.corrupt(name, "it is missing"));
            }
            opened => self.named("open", name, opened)?,
        };
        Ok(File { handle, path: self.0.path(name) })
    }

    pub fn list(&self) -> Result<Vec<String>> {
        self.named("list", "", self.0.list())
    }

    pub fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.named("rename", from, self.0.rename(from, to))
    }

    #[track_caller]
    pub fn sync(&self) -> Result<()> {
        self.named("sync", "", self.0.sync())
    }

    pub fn capacity(&self) -> Result<Capacity> {
        self.named("measure", "", self.0.capacity())
    }

    /// Makes a file with these bytes, and syncs them. Its name is not yet durable.
    pub fn put(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let file = self.create(name)?;
        file.write(0, bytes).and_then(|()| file.sync()).inspect_err(|_| self.discard(name))
    }

    /// As [`Self::put`], with what [`File::read_what_is_left`] gives of another file.
    pub fn put_copy(&self, name: &str, original: &File) -> Result<()> {
        let (file, size) = (self.create(name)?, original.size()?);
        let mut pieces = (0..size).step_by(PIECE_BYTES as usize);
        let copied = pieces.try_for_each(|offset| {
            file.write(
                offset,
                &original.read_what_is_left(offset, PIECE_BYTES.min(size - offset) as usize)?,
            )
        });
        copied.and_then(|()| file.sync()).inspect_err(|_| self.discard(name))
    }

    /// Makes a file that really takes up this much of the disk.
    pub fn put_zeros(&self, name: &str, bytes: u64) -> Result<()> {
        let (file, zeros) = (self.create(name)?, vec![0; bytes.min(PIECE_BYTES) as usize]);
        let mut pieces = (0..bytes).step_by(zeros.len());
        let filled = pieces.try_for_each(|offset| {
            file.write(offset, &zeros[..zeros.len().min((bytes - offset) as usize)])?;
            file.pace()
        });
        filled.inspect_err(|_| self.discard(name))
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        self.named("remove", name, self.0.remove(name))
    }

    /// Removes a file that nothing refers to. A failure only wastes space until the next start.
    pub fn discard(&self, name: &str) {
        match self.0.remove(name) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                log::warn!("{}", failed("remove", self.0.path(name), error));
            }
            _ => {}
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
            Err(error) if error.raw_os_error() == Some(rustix::io::Errno::IO.raw_os_error()) => {
                Err(self.corrupt(offset, "the disk cannot read it"))
            }
            Err(error) => Err(failed("read", self.path(), error)),
        }
    }

    /// As [`Self::read`], with zeros for any sector that the disk cannot read.
    pub fn read_what_is_left(&self, offset: u64, length: usize) -> Result<Vec<u8>> {
        match self.read(offset, length) {
            Err(Error::Corrupt { .. }) if length <= SECTOR_BYTES => Ok(vec![0; length]),
            Err(Error::Corrupt { .. }) => {
                let sectors = (0..length).step_by(SECTOR_BYTES).map(|start| {
                    self.read_what_is_left(offset + start as u64, SECTOR_BYTES.min(length - start))
                });
                Ok(sectors.collect::<Result<Vec<_>>>()?.concat())
            }
            read => read,
        }
    }

    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.handle.write_at(offset, bytes).map_err(|error| failed("write", self.path(), error))
    }

    pub fn size(&self) -> Result<u64> {
        self.handle.size().map_err(|error| failed("measure", self.path(), error))
    }

    #[track_caller]
    pub fn sync(&self) -> Result<()> {
        self.handle.sync().map_err(|error| failed("sync", self.path(), error))
    }

    /// A sync that nothing relies on. It keeps the log's syncs from queueing behind a large file.
    pub fn pace(&self) -> Result<()> {
        self.sync()
    }

    pub fn corrupt(&self, offset: u64, cause: &str) -> Error {
        Error::Corrupt { path: self.path(), offset, cause: cause.into() }
    }

    pub fn malformed(&self, offset: u64) -> impl Fn(Malformed) -> Error {
        move |Malformed(cause)| self.corrupt(offset, cause)
    }
}
