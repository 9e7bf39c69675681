//! Storage through its public interface, on a disk whose power can be cut.
#![allow(clippy::unwrap_used, reason = "a failed step should fail the test")]

mod backups;
mod clocks;
mod damage;
mod durability;
mod model;
mod reading;
mod rig;
mod simulation;
mod space;
mod threads;
mod windows;

/// The engine's own allocator, which also makes the simulation much quicker.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
