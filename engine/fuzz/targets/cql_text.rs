//! An input is statements, one a line. Each is parsed and planned; a change of schema is applied,
//! a write is bound, and a read runs on the rows of the last write. Nothing outlives the input.
#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use tidewell_cql::schema::Schema;
use tidewell_cql::syntax::outline;
use tidewell_cql::{
    Bindings, FeedPosition, Node, Outcome, Plan, Prepared, Read, Snapshot, Write, Writes,
};
use tidewell_fuzz::{fixture, sow};
use tidewell_protocol::Result;
use tidewell_protocol::request::Parameters;
use tidewell_protocol::response::Response;
use tidewell_storage::{Scratch, TableId};

const NOW_MS: i64 = 1_767_225_600_000;
const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../test/cql/scripts");

static SCHEMA: LazyLock<Schema> = LazyLock::new(fixture::schema);

struct Database {
    schema: Schema,
    written: Option<(TableId, Scratch)>,
}

impl Database {
    fn run(&mut self, text: &str) -> Result<()> {
        outline(text, 100);
        let prepared = Prepared::new(text, &self.schema, Some(fixture::KEYSPACE))?;
        Response::Prepared([0; 16], prepared.signature.clone()).encode(0);
        prepared.check(&[], &[])?;
        let (bindings, parameters) = (&Bindings::new(&[], NOW_MS), &Parameters::default());
        let mut writes = Writes::new(NOW_MS * 1000, None, Snapshot::default());
        match &prepared.plan {
            Plan::Schema(statement, keyspace) => {
                if let Some((next, _)) = self.schema.changed(statement, keyspace.as_deref())? {
                    let stored = next.to_catalog().expect("every schema can be stored");
                    self.schema =
                        Schema::from_catalog(&stored).expect("and read at the next start");
                    self.written = None;
                }
            }
            Plan::Write(write) => {
                writes.add(write, bindings)?;
                self.keep(write, writes.finish()?);
            }
            Plan::Batch(batch) => {
                writes.add_batch(batch, bindings)?;
                writes.finish()?;
            }
            Plan::Select(select) => {
                let mut read = Read::start(select.clone(), bindings, parameters)?;
                let table = &select.table.storage;
                let mut empty = Scratch::new(table.clone(), Default::default());
                let written = self.written.as_mut().filter(|(id, _)| *id == table.id);
                let rows = written.map_or(&mut empty, |(_, rows)| rows);
                while read.next_group().is_some() {
                    read.step(&mut rows.reader(NOW_MS)).expect("memory has no damage");
                }
                Response::Rows(read.finish()?).encode(0);
            }
            Plan::Describe(description) => {
                let address = ([127, 0, 0, 1], 9042).into();
                let node = Node { cluster: "c", datacenter: "dc", address, token: "0" };
                description.page(&self.schema, &node, parameters)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn keep(&mut self, write: &Write, outcome: Outcome) {
        if let Outcome::Ready(commit, _) = outcome {
            let mutation = commit.positioned(&mut FeedPosition::default(), || NOW_MS);
            let table = &write.table.storage;
            self.written = Some((table.id, Scratch::new(table.clone(), mutation)));
        }
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_')
}

/// Each statement of a test script, after the definitions that it needs and a row for it to find.
fn script_seeds(script: &str) -> Vec<Vec<u8>> {
    let script = script.replace("\n ", " ");
    let is_statement = |line: &&str| line.starts_with(|it: char| it.is_ascii_alphabetic());
    let lines: Vec<_> = script.lines().filter(is_statement).collect();
    let seed = |at: usize| {
        let (mut needed, mut has_row) = (vec![lines[at]], false);
        for line in lines[..at].iter().rev() {
            let name = line.split(' ').nth(2).unwrap_or_default();
            let is_named = needed.iter().any(|it| words(it).any(|word| word == name));
            let is_row = line.starts_with("INSERT") && !has_row;
            if is_named && (is_row || line.starts_with("CREATE")) {
                needed.insert(0, line);
                has_row |= is_row;
            }
        }
        needed.join("\n").into_bytes()
    };
    (0..lines.len()).map(seed).collect()
}

fn seeds() -> Vec<Vec<u8>> {
    let scripts = std::fs::read_dir(SCRIPTS).expect(SCRIPTS).flatten();
    let scripts = scripts.map(|file| std::fs::read_to_string(file.path()).expect(SCRIPTS));
    let own = fixture::definitions().map(|it| it.replacen("k.", "k.other_", 1));
    let own = own.chain(fixture::statements().map(|it| it.replace('?', "1")));
    scripts.flat_map(|script| script_seeds(&script)).chain(own.map(String::into_bytes)).collect()
}

fuzz_target!(init: sow(seeds()), |text: &str| {
    let mut database = Database { schema: SCHEMA.clone(), written: None };
    // A refusal is a right answer; only a panic, a hang or a flood of memory is a find.
    text.lines().for_each(|line| drop(database.run(line)));
});
