//! What all connections share: storage, the schema and the prepared statements.

use std::net::SocketAddr;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use tidewell_cql::schema::Schema;
use tidewell_cql::syntax::ast::SchemaStatement;
use tidewell_cql::{Commit, FeedPosition, Read};
use tidewell_protocol::response::{Response, SchemaChange};
use tidewell_protocol::{Error, Result};
use tidewell_storage::disk::Disk;
use tidewell_storage::{Clock, Folder, Options, Storage};
use tokio::sync::broadcast;

use crate::advisor::Advisor;
use crate::guarded::Locks;
use crate::metrics::Traffic;
use crate::statements::Statements;
use crate::system;
use crate::timestamps::Timestamps;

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
    pub(crate) traffic: Arc<Traffic>,
    pub(crate) advisor: Advisor,
    pub(crate) schema_events: broadcast::Sender<SchemaChange>,
    schema: RwLock<Arc<Schema>>,
    /// Held from reading the schema to replacing it.
    altering: Mutex<()>,
    pub(crate) timestamps: Timestamps,
    pub(crate) locks: Locks,
    feed_position: Mutex<FeedPosition>,
}

/// The one place where storage's errors get their CQL codes.
pub(crate) fn storage_error(error: tidewell_storage::Error) -> Error {
    match error {
        tidewell_storage::Error::Stopping | tidewell_storage::Error::DiskFull(_) => {
            Error::Overloaded(error.to_string())
        }
        _ => Error::Server(error.to_string()),
    }
}

fn last_feed_position(
    storage: &Storage,
    schema: &Schema,
) -> tidewell_storage::Result<FeedPosition> {
    let (found, positions) = std::sync::mpsc::channel();
    for feed in schema.user_tables().filter(|table| table.is_feed) {
        let (feed, found) = (feed.storage.clone(), found.clone());
        storage.read(FeedPosition::group(&feed), move |reader| {
            drop(found.send(FeedPosition::last_in(&feed, reader)))
        });
    }
    drop(found);
    positions.iter().try_fold(FeedPosition::default(), |last, position| match position {
        // Positions start with the time, which never goes back, so new ones still come later.
        Err(tidewell_storage::Error::Corrupt { .. }) => Ok(last),
        _ => Ok(last.max(position?)),
    })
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
        let storage = Storage::open(folder, schema.storage_tables(), clock, options)
            .map_err(storage_error)?;
        let clock = storage.timekeeper();
        schema.keyspaces.append(&mut system::keyspaces()?);
        Ok(Arc::new(Self {
            feed_position: Mutex::new(
                last_feed_position(&storage, &schema).map_err(storage_error)?,
            ),
            timestamps: Timestamps::new(clock.clone()),
            storage,
            identity,
            clock,
            statements: Statements::new(),
            traffic: Arc::new(Traffic::new()),
            advisor: Advisor::new(),
            schema_events: broadcast::Sender::new(EVENTS_QUEUED_MAX),
            schema: RwLock::new(Arc::new(schema)),
            altering: Mutex::new(()),
            locks: Locks::new(),
        }))
    }

    pub(crate) fn schema(&self) -> Arc<Schema> {
        self.schema.read().clone()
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
            for event in system::schema_events(&schema, &next, &change) {
                let _ = self.schema_events.send(event);
            }
            Response::SchemaChanged(change)
        }))
    }

    /// Replies once the writes are on disk.
    pub(crate) fn write(
        &self,
        commit: Commit,
        response: Response,
        reply: impl FnOnce(Result<Response>) + Send + 'static,
    ) {
        let mut position = self.feed_position.lock();
        let mutation = commit.positioned(&mut position, || self.clock.now_ms());
        if mutation.is_empty() {
            return reply(Ok(response));
        }
        self.storage
            .write(mutation, |outcome| reply(outcome.map(|()| response).map_err(storage_error)));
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
