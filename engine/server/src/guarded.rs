//! Writes that depend on what is stored: conditions, counters and list positions.
//!
//! They lock their partitions, read, bind again with what they found, and keep the locks until
//! their write is on disk. So they are serializable among themselves, and as in Cassandra, plain
//! writes do not wait for them.

use std::collections::BTreeSet;
use std::sync::Arc;

use tidewell_cql::{Bindings, Generated, Outcome, Plan, Prepared, Snapshot, Writes};
use tidewell_protocol::request::BatchKind;
use tidewell_protocol::response::Response;
use tidewell_protocol::wire::Bound;
use tidewell_protocol::{Error, Result, invalid};
use tokio::sync::{Mutex, oneshot};

use crate::engine::{Engine, storage_error};

const LOCK_COUNT: usize = 1024;

/// Partitions share a fixed number of locks, by token.
pub(crate) struct Locks(Vec<Mutex<()>>);

impl Locks {
    pub fn new() -> Self {
        Self((0..LOCK_COUNT).map(|_| Mutex::new(())).collect())
    }
}

/// Adds a statement's writes; `values` have been checked.
pub(crate) fn bind(
    writes: &mut Writes,
    prepared: &Prepared,
    values: &[Bound<'_>],
    now_ms: i64,
    generated: &Generated,
) -> Result<()> {
    let bindings = &Bindings { values, now_ms, generated: Some(generated) };
    match &prepared.plan {
        Plan::Write(write) => writes.add(write, bindings),
        Plan::Batch(batch) => writes.add_batch(batch, bindings),
        _ => Err(invalid!("only INSERT, UPDATE and DELETE write")),
    }
}

/// A bound value that outlives its frame: the bytes, or else null or unset.
type Kept = std::result::Result<Vec<u8>, Bound<'static>>;

pub(crate) struct Guarded {
    statements: Vec<(Arc<Prepared>, Vec<Kept>)>,
    batch: Option<BatchKind>,
    client_timestamp: Option<i64>,
    snapshot: Snapshot,
    generated: Generated,
}

impl Guarded {
    pub fn new(
        statements: &[(Arc<Prepared>, &[Bound<'_>])],
        batch: Option<BatchKind>,
        client_timestamp: Option<i64>,
        snapshot: Snapshot,
        generated: Generated,
    ) -> Self {
        let keep = |value: &Bound<'_>| match value {
            Bound::Bytes(bytes) => Ok(bytes.to_vec()),
            Bound::Null => Err(Bound::Null),
            Bound::Unset => Err(Bound::Unset),
        };
        let statements = statements
            .iter()
            .map(|(prepared, values)| (prepared.clone(), values.iter().map(keep).collect()));
        Self { statements: statements.collect(), batch, client_timestamp, snapshot, generated }
    }

    pub async fn run(mut self, engine: &Engine) -> Result<Response> {
        let (lookups, mut snapshot) = (self.snapshot.take_lookups(), self.snapshot);
        let stopping = |_| storage_error(tidewell_storage::Error::Stopping);
        // Taking the locks in one order rules out a deadlock.
        let numbers: BTreeSet<usize> =
            lookups.iter().map(|it| it.token() as usize % LOCK_COUNT).collect();
        let mut held = Vec::new();
        for number in numbers {
            held.push(engine.locks.0[number].lock().await);
        }

        let fetches = lookups.into_iter().map(|lookup| {
            let (done, fetched) = oneshot::channel();
            engine
                .storage
                .read(lookup.group(), move |reader| drop(done.send(lookup.fetch(reader))));
            fetched
        });
        for fetched in fetches.collect::<Vec<_>>() {
            snapshot.insert(fetched.await.map_err(stopping)?.map_err(storage_error)?);
        }

        let timestamp = match snapshot.needs_server_time() {
            true => engine.timestamps.guarded(self.client_timestamp),
            false => engine.timestamps.plain(self.client_timestamp),
        };
        engine.timestamps.observe(timestamp);
        self.generated.rewind();
        let mut writes = Writes::new(timestamp, self.batch, snapshot);
        for (prepared, values) in &self.statements {
            let values: Vec<_> = values
                .iter()
                .map(|it| it.as_deref().map_or_else(|other| *other, Bound::Bytes))
                .collect();
            bind(&mut writes, prepared, &values, engine.clock.now_ms(), &self.generated)?;
        }
        let Outcome::Ready(commit, response) = writes.finish()? else {
            return Err(Error::Server("the write names other rows than it locked".into()));
        };
        let (done, stored) = oneshot::channel();
        engine.write(commit, response, move |outcome| drop(done.send(outcome)));
        stored.await.map_err(stopping)?
    }
}
