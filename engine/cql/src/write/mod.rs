//! INSERT, UPDATE, DELETE and batches of them: planned once as a [`Write`], and turned into one
//! storage mutation by [`Writes`].

mod apply;
mod packed_insert;
mod plan;

pub use apply::Writes;
pub use plan::{Batch, Write};
