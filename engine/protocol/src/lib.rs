//! The CQL native protocol, version 4, from the server's side: frames, messages and value types.
//! It knows nothing of storage or of the query language.

mod compare;
mod error;
pub mod frame;
pub mod request;
pub mod response;
mod types;
mod validate;
pub mod value;
pub mod wire;

pub use error::{Error, Result};
pub use types::{DataType, EnumType, UserType};
