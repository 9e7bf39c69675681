//! SELECT: planned once as a [`Select`], and run a page at a time as a [`Read`].

mod output;
mod paging;
mod partitions;
mod plan;
mod projection;
mod read;
mod row;
mod scan;
mod summaries;
mod turn;

pub use plan::Select;
pub use read::Read;
pub(crate) use row::Row;
