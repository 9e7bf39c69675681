//! Writes that depend on what is stored: conditions, counters and list positions.
//!
//! They lock their partitions, read, bind again with what they found, and keep the locks until
//! their write is on disk. So they are serializable among themselves, and as in Cassandra, plain
//! writes do not wait for them.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tidewell_cql::{Bindings, Generated, Lookup, Outcome, Plan, Prepared, Snapshot, Writes};
use tidewell_protocol::request::BatchKind;
use tidewell_protocol::response::Response;
use tidewell_protocol::wire::Bound;
use tidewell_protocol::{Error, Result, invalid, require};
use tokio::sync::{Mutex, oneshot};

use crate::engine::{Engine, storage_error};

const LOCK_COUNT: usize = 1024;
const FETCHED_BYTES_MAX: usize = 64 << 20;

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
    let bindings = &Bindings::new(values, now_ms).remembering(generated);
    match &prepared.plan {
        Plan::Write(write) => writes.add(write, bindings),
        Plan::Batch(batch) => writes.add_batch(batch, bindings),
        _ => Err(invalid!("only INSERT, UPDATE and DELETE write")),
    }
}

fn stopping(_: oneshot::error::RecvError) -> Error {
    storage_error(tidewell_storage::Error::Stopping)
}

/// Reads the rows on their shards, all at once.
async fn fetch(engine: &Engine, lookups: Vec<Lookup>) -> Result<Vec<Lookup>> {
    let bytes = Arc::new(AtomicUsize::new(0));
    let fetches = lookups.into_iter().map(|lookup| {
        let ((done, fetched), bytes) = (oneshot::channel(), bytes.clone());
        engine.storage.read(lookup.group(), move |reader| {
            let fetch = || {
                require!(
                    bytes.load(Ordering::Relaxed) <= FETCHED_BYTES_MAX,
                    "the write would first have to read more than {FETCHED_BYTES_MAX} bytes"
                );
                let lookup = lookup.fetch(reader).map_err(storage_error)?;
                bytes.fetch_add(lookup.bytes(), Ordering::Relaxed);
                Ok(lookup)
            };
            drop(done.send(fetch()));
        });
        fetched
    });
    let mut found = Vec::new();
    for fetched in fetches.collect::<Vec<_>>() {
        found.push(fetched.await.map_err(stopping)??);
    }
    Ok(found)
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

    /// The size of the bound values that it has copied.
    pub fn value_bytes(&self) -> usize {
        let values = self.statements.iter().flat_map(|(_, values)| values);
        values.map(|value| size_of_val(value) + value.as_ref().map_or(0, Vec::len)).sum()
    }

    pub async fn run(mut self, engine: &Engine) -> Result<Response> {
        let (lookups, mut snapshot) = (self.snapshot.take_lookups(), self.snapshot);
        // Taking the locks in one order rules out a deadlock.
        let numbers: BTreeSet<usize> =
            lookups.iter().map(|it| it.token() as usize % LOCK_COUNT).collect();
        let mut held = Vec::new();
        for number in numbers {
            held.push(engine.locks.0[number].lock().await);
        }

        fetch(engine, lookups).await?.into_iter().for_each(|lookup| snapshot.insert(lookup));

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
