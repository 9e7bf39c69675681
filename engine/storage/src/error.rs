//! What can go wrong in storage, sorted by what the caller can do about it.

use std::sync::Arc;

/// The result of a storage call.
pub type Result<T> = std::result::Result<T, Error>;

/// A storage failure. It is `Clone` because one failed sync fails a whole group of writes.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system refused a call; it may work later.
    #[error("cannot {action} {path}: {source}")]
    Io {
        /// What was tried.
        action: &'static str,
        /// On which file.
        path: String,
        /// The system's reason.
        source: Arc<std::io::Error>,
    },
    /// There is no room for more data; there may be later.
    #[error("the disk is full: {0}")]
    DiskFull(String),
    /// A folder is not fit for what was asked of it. The text has the cause and the remedy.
    #[error("{0}")]
    Unfit(String),
    /// Stored bytes are not what was written.
    #[error("{path} is damaged at offset {offset}: {cause}")]
    Corrupt {
        /// The damaged file.
        path: String,
        /// Where the damaged part starts.
        offset: u64,
        /// What is wrong with it.
        cause: String,
    },
    /// A file was written by a later release.
    #[error(
        "{path} has format version {found}, but this engine reads up to {known}; upgrade Tidewell"
    )]
    NewerFormat {
        /// The file.
        path: String,
        /// Its version.
        found: u32,
        /// The newest version that this engine reads.
        known: u32,
    },
    /// Another process holds the folder.
    #[error("the data folder {0} is locked by another engine; stop it, or use another folder")]
    Locked(String),
    /// A write or sync failed in a way that leaves the disk's state unknown. Only a restart, which
    /// reads what is really there, makes writes safe again.
    #[error("writes are refused until the engine restarts: {0}")]
    Poisoned(Box<Error>),
    /// The engine is shutting down.
    #[error("the engine is stopping")]
    Stopping,
}

impl Error {
    pub(crate) fn poisoned(self) -> Self {
        Self::Poisoned(Box::new(self))
    }
}

/// Bytes that do not decode; whoever knows the file and offset turns it into [`Error::Corrupt`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Malformed(pub &'static str);

pub(crate) type Decoded<T> = std::result::Result<T, Malformed>;
