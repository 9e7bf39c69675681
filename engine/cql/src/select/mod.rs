//! SELECT: planned once as a [`Select`], and run a page at a time as a [`Read`].

mod output;
mod paging;
mod plan;
mod projection;
mod read;
mod row;
mod scan;

pub use plan::Select;
pub use read::Read;
pub(crate) use row::Row;
