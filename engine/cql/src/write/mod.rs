//! INSERT, UPDATE, DELETE and batches of them: planned once as a [`Write`], and turned into one
//! storage mutation by [`Writes`].

mod apply;
mod assignment;
mod condition;
mod feed;
mod packed_insert;
mod plan;
mod row;
mod snapshot;
mod verdict;

pub use apply::{Commit, Outcome, Writes};
pub use feed::FeedPosition;
pub use plan::{Batch, Write};
pub use snapshot::{Lookup, Snapshot};
