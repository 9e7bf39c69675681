//! A single-node CQL database for time series: connections, sessions and system tables, over the
//! `tidewell-cql` planner and `tidewell-storage`.

mod connection;
mod engine;
mod session;
mod statements;
mod system;

pub use connection::serve;
pub use engine::{Engine, Identity};
pub use session::Session;
