//! Storage through its public interface, on a disk whose power can be cut.
#![allow(clippy::unwrap_used, reason = "a failed step should fail the test")]

mod durability;
mod model;
mod reading;
mod rig;
mod windows;
