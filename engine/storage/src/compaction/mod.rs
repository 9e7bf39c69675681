//! Keeps files few and small: drops those that have expired, and merges those of one time window.
//!
//! [`plan`] decides from the files' descriptions alone, and [`rewrite`] does the merging.

mod plan;
mod rewrite;

pub(crate) use plan::{Job, Planner};
pub(crate) use rewrite::rewrite;
