//! CQL text to syntax trees, by recursive descent. Nothing here knows the schema.

pub mod ast;
mod ddl;
mod dml;
mod expression;
mod lexer;
mod outline;
mod parser;

pub(crate) use lexer::parse_hex;
pub use lexer::quote_name;
pub use outline::outline;
pub use parser::parse;

#[cfg(test)]
mod tests;
