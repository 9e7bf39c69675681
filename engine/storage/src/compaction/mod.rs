//! Keeps files few and small: drops those that have expired, and merges those of one time window.
//!
//! [`plan`] and [`evict`] decide from the files' descriptions alone, and [`rewrite`] does the merging.

mod evict;
mod plan;
mod rewrite;

pub(crate) use evict::eviction;
pub(crate) use plan::{Aim, Job, Planner};
pub(crate) use rewrite::rewrite;
