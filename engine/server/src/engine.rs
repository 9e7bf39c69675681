//! What all connections share: storage, the schema and the prepared statements.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use parking_lot::{Mutex, RwLock};
use tidewell_cql::Read;
use tidewell_cql::schema::Schema;
use tidewell_cql::syntax::ast::SchemaStatement;
use tidewell_protocol::response::{Response, SchemaChange};
use tidewell_protocol::{Error, Result};
use tidewell_storage::disk::Disk;
use tidewell_storage::{Clock, Folder, Mutation, Options, Storage};
use tokio::sync::broadcast;

use crate::statements::Statements;
use crate::system;

const EVENTS_QUEUED_MAX: usize = 1024;

/// How the engine presents itself to drivers.
#[derive(Debug, Clone)]
pub struct Identity {
    /// Where it listens.
    pub address: SocketAddr,
    /// The data centre that it claims to be in.
    pub datacenter: String,
}

/// A running database.
pub struct Engine {
    /// Its data.
    pub storage: Storage,
    pub(crate) identity: Identity,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) statements: Statements,
    pub(crate) schema_events: broadcast::Sender<SchemaChange>,
    schema: RwLock<Arc<Schema>>,
    /// Held from reading the schema to replacing it.
    altering: Mutex<()>,
    last_timestamp: AtomicI64,
}

/// The one place where storage's errors get their CQL codes.
pub(crate) fn storage_error(error: tidewell_storage::Error) -> Error {
    match error {
        tidewell_storage::Error::Stopping => Error::Overloaded(error.to_string()),
        _ => Error::Server(error.to_string()),
    }
}

impl Engine {
    /// Recovers what the disk holds.
    pub fn open(
        disk: Arc<dyn Disk>,
        clock: Arc<dyn Clock>,
        options: &Options,
        identity: Identity,
    ) -> Result<Arc<Self>> {
        let folder = Folder::read(disk).map_err(storage_error)?;
        let mut schema = Schema::from_catalog(folder.catalog())?;
        let storage = Storage::open(folder, schema.storage_tables(), clock.clone(), options)
            .map_err(storage_error)?;
        schema.keyspaces.append(&mut system::keyspaces()?);
        Ok(Arc::new(Self {
            storage,
            identity,
            clock,
            statements: Statements::new(),
            schema_events: broadcast::Sender::new(EVENTS_QUEUED_MAX),
            schema: RwLock::new(Arc::new(schema)),
            altering: Mutex::new(()),
            last_timestamp: AtomicI64::new(0),
        }))
    }

    pub(crate) fn schema(&self) -> Arc<Schema> {
        self.schema.read().clone()
    }

    /// The time in microseconds, but always later than the last one given.
    pub(crate) fn next_timestamp(&self) -> i64 {
        self.last_timestamp.fetch_max(self.clock.now_micros() - 1, Ordering::Relaxed);
        self.last_timestamp.fetch_add(1, Ordering::Relaxed) + 1
    }

    /// Blocks until the change is on disk.
    pub(crate) fn alter(
        &self,
        statement: &SchemaStatement,
        keyspace: Option<&str>,
    ) -> Result<Response> {
        let _altering = self.altering.lock();
        let schema = self.schema();
        let Some((next, change)) = schema.changed(statement, keyspace)? else {
            return Ok(Response::Void);
        };
        self.storage
            .set_schema(next.to_catalog()?, next.storage_tables())
            .map_err(storage_error)?;
        let next = Arc::new(next);
        *self.schema.write() = next.clone();
        schema.retire_for(&next);
        Ok(change.map_or(Response::Void, |change| {
            let _ = self.schema_events.send(change.clone());
            Response::SchemaChanged(change)
        }))
    }

    /// Replies once the mutation is on disk.
    pub(crate) fn write(
        &self,
        mutation: Mutation,
        reply: impl FnOnce(Result<Response>) + Send + 'static,
    ) {
        if mutation.is_empty() {
            return reply(Ok(Response::Void));
        }
        self.storage.write(mutation, |outcome| {
            reply(outcome.map(|()| Response::Void).map_err(storage_error))
        });
    }

    /// Passes a read from shard to shard until its page is complete.
    pub(crate) fn read(
        self: Arc<Self>,
        mut read: Box<Read>,
        reply: impl FnOnce(Result<Response>) + Send + 'static,
    ) {
        let Some(group) = read.next_group() else {
            return reply(read.finish().map(Response::Rows));
        };
        // The shard must not hold the engine, or it could be left to stop its own thread.
        let engine = Arc::downgrade(&self);
        self.storage.read(group, move |reader| match read.step(reader) {
            Err(error) => {
                log::error!("{error}");
                reply(Err(storage_error(error)));
            }
            Ok(()) if read.next_group().is_none() => reply(read.finish().map(Response::Rows)),
            Ok(()) => engine
                .upgrade()
                .into_iter()
                .zip([(read, reply)])
                .for_each(|(it, (read, reply))| it.read(read, reply)),
        });
    }
}
