//! The query language: text is parsed ([`syntax`]), looked up in the [`schema`] and turned into a
//! [`Plan`], which with bound values gives a storage mutation or a read. There are no sockets and
//! no threads here.

mod allowance;
mod cells;
mod collection;
mod describe;
mod packed;
mod plan;
mod restriction;
pub mod schema;
mod select;
pub mod syntax;
mod term;
mod time_text;
mod write;

pub use allowance::PLAN_BYTES_MAX;
pub use describe::{Description, Node};
pub use packed::PACKED_VERSION;
pub use plan::{Plan, Prepared};
pub use select::{Read, Select};
pub use term::{Bindings, Generated};
pub use write::{Batch, Commit, FeedPosition, Lookup, Outcome, Snapshot, Write, Writes};
