//! What a collection costs: one cell, and no allocation for each element.
#![allow(clippy::unwrap_used, reason = "a failed step should fail the test")]

use tidewell_cql::schema::Schema;
use tidewell_cql::syntax::{ast::Statement, parse};
use tidewell_cql::{Bindings, FeedPosition, Outcome, Plan, Prepared, Read, Snapshot, Writes};
use tidewell_protocol::request::Parameters;
use tidewell_protocol::value::{entries, map};
use tidewell_protocol::wire::Bound;
use tidewell_storage::Scratch;

fn schema(column_type: &str) -> Schema {
    let table = format!("CREATE TABLE k.t (p int PRIMARY KEY, m {column_type})");
    let statements = ["CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy'}", &table];
    statements.iter().fold(Schema::default(), |schema, text| {
        let Ok(Statement::Schema(statement)) = parse(text) else { panic!("{text}") };
        schema.changed(&statement, None).unwrap().unwrap().0
    })
}

/// The allocations that two writes of a map, their merge and a read take, and the entries read.
fn cost(column_type: &str, second_value: &str, count: i32) -> (u64, usize) {
    let schema = schema(column_type);
    let prepare = |text: &str| Prepared::new(text, &schema, Some("k")).unwrap();
    let batch = format!(
        "BEGIN BATCH INSERT INTO t (p, m) VALUES (1, ?) USING TIMESTAMP 1; \
         UPDATE t USING TIMESTAMP 2 SET m = {second_value} WHERE p = 1; APPLY BATCH"
    );
    let (write, read) = (prepare(&batch), prepare("SELECT m FROM t WHERE p = 1"));
    let (Plan::Batch(batch), Plan::Select(select)) = (&write.plan, &read.plan) else { panic!() };
    let maps =
        [0, 1].map(|odd| map((0..count).map(|key| ((2 * key + odd).to_be_bytes(), "value"))));
    let values = [Bound::Bytes(&maps[0]), Bound::Bytes(&maps[1])];
    let bindings = Bindings::new(&values, 0);

    let mut cells = Vec::new();
    let allocations = allocation_counter::measure(|| {
        write.check(&values, &[]).unwrap();
        let mut writes = Writes::new(0, None, Snapshot::default());
        writes.add_batch(batch, &bindings).unwrap();
        let Ok(Outcome::Ready(commit, _)) = writes.finish() else { panic!("it is not ready") };
        let mutation = commit.positioned(&mut FeedPosition::default(), || 0);
        let mut table = Scratch::new(select.table.storage.clone(), mutation);
        let mut read = Read::start(select.clone(), &bindings, &Parameters::default()).unwrap();
        read.step(&mut table.reader(0)).unwrap();
        cells = read.finish().unwrap().cells;
    });
    (allocations.count_total, entries(&cells[4..]).count())
}

#[test]
fn a_map_is_written_merged_and_read_with_no_allocation_per_element() {
    for (column_type, second_value, maps_kept) in
        [("map<int, text>", "m + ?", 2), ("frozen<map<int, text>>", "?", 1)]
    {
        let [(few, _), (many, entries)] =
            [16, 4096].map(|count| cost(column_type, second_value, count));
        assert_eq!(entries, 4096 * maps_kept);
        // A dozen buffers each double eight more times.
        assert!(many < few + 128, "{column_type}: {few} allocations for 16, {many} for 4,096");
    }
}
