//! Durable, sorted, columnar storage. It knows tables only as ids and column kinds: no sockets and
//! no CQL text.
//!
//! A write goes to the [`log`](crate::log), is acknowledged after the sync, and is applied to the
//! memtables of the shards that own its partitions. A flush turns all memtables into SSTables, one
//! for each group and time window, and compaction merges those. Start at [`Storage`].

mod backup;
mod bytes;
mod clock;
mod codec;
mod compaction;
mod damage;
pub mod disk;
mod error;
mod figures;
mod flush;
mod format;
pub mod fuzzing;
mod key;
mod log;
mod manifest;
mod memtable;
mod mutation;
mod options;
mod read;
mod recovery;
mod rows;
mod runtime;
mod space;
mod sstable;
mod stats;
mod table;
mod timekeeper;
mod tombstone;
mod verify;
mod version;
mod window;

pub use backup::{Tally, back_up, restore};
pub use clock::{Clock, ManualClock, SystemClock};
pub use damage::{Damage, Loss};
pub use error::{Error, Result};
pub use figures::{Figures, Point};
pub use key::{Group, PartitionKey, RANGE_COUNT};
pub use mutation::{Mutation, Upsert};
pub use options::Options;
pub use read::{Reader, Scratch, Selection, Shortcut};
pub use recovery::Folder;
pub use rows::{Cell, Column, Edge, Element, MARKER, OwnedCell, Plane, Rows, Slice};
pub use runtime::Storage;
pub use sstable::{Piece, Summary};
pub use stats::Stats;
pub use table::{Collation, KeyOrder, Kind, Table, TableId, Windowing, WriteOrder};
pub use timekeeper::Timekeeper;
pub use tombstone::Tombstone;
pub use verify::Report;
