//! The keyspace `k` and statements on it, which fixture.cql lists with a blank line between them.

use tidewell_cql::schema::Schema;
use tidewell_cql::{Plan, Prepared};

/// The keyspace that the statements mean.
pub const KEYSPACE: &str = "k";

const TEXT: &str = include_str!("fixture.cql");

/// The statements that make the schema.
pub fn definitions() -> impl Iterator<Item = &'static str> {
    TEXT.lines().take_while(|line| !line.is_empty())
}

/// Statements to prepare, writes first.
pub fn statements() -> impl Iterator<Item = &'static str> {
    TEXT.lines().skip(definitions().count() + 1)
}

/// What the definitions make.
pub fn schema() -> Schema {
    definitions().fold(Schema::default(), |schema, text| {
        let Plan::Schema(statement, _) = Prepared::new(text, &schema, None).expect(text).plan
        else {
            panic!("{text} is no definition");
        };
        schema.changed(&statement, None).expect(text).expect(text).0
    })
}
