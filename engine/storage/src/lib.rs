//! Durable, sorted, columnar storage. It knows tables only as ids and column kinds: no sockets and
//! no CQL text.
//!
//! A write goes to the [`log`](crate::log), is acknowledged after the sync, and is applied to the
//! memtables of the shards that own its partitions. A flush turns all memtables into SSTables, one
//! for each group and time window, and compaction merges those. Start at [`Storage`].

mod bytes;
mod clock;
mod codec;
mod compaction;
pub mod disk;
mod error;
mod flush;
mod format;
mod key;
mod log;
mod manifest;
mod memtable;
mod mutation;
mod read;
mod recovery;
mod rows;
mod runtime;
mod sstable;
mod stats;
mod table;
mod tombstone;
mod version;
mod window;

pub use clock::{Clock, ManualClock, SystemClock};
pub use error::{Error, Result};
pub use key::{Group, PartitionKey, RANGE_COUNT};
pub use mutation::{Mutation, Upsert};
pub use read::{Reader, Scratch, Selection};
pub use recovery::Folder;
pub use rows::{Cell, Column, Edge, Element, MARKER, OwnedCell, Plane, Rows, Slice};
pub use runtime::{Options, Storage};
pub use stats::Stats;
pub use table::{Collation, KeyOrder, Kind, Table, TableId, Windowing, WriteOrder};
pub use tombstone::Tombstone;
