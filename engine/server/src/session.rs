//! One connection's requests, apart from the socket. Whatever can be refused is refused at once;
//! work that must wait for a disk replies later, from another thread.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tidewell_cql::syntax::ast::SchemaStatement;
use tidewell_cql::{
    Bindings, Commit, Generated, Outcome, PLAN_BYTES_MAX, Plan, Prepared, Read, Snapshot, Writes,
};
use tidewell_protocol::request::{BatchKind, Parameters, Request, Source};
use tidewell_protocol::response::Response;
use tidewell_protocol::wire::Bound;
use tidewell_protocol::{Error, Result, invalid, require};

use crate::engine::{Engine, storage_error};
use crate::guarded::{Guarded, bind};
use crate::load::within;
use crate::system;

/// A system table is read on the thread that serves every socket.
const SYSTEM_READ_TIME_MAX: Duration = Duration::from_secs(2);

const SUPPORTED: &[(&str, &[&str])] = &[
    ("CQL_VERSION", &[system::CQL_VERSION]),
    ("COMPRESSION", &[]),
    ("PROTOCOL_VERSIONS", &["4/v4"]),
    ("TIDEWELL_BYPASS_CACHE", &[]),
    ("TIDEWELL_PACKED", &["1"]),
];

pub(crate) fn supported() -> Response {
    Response::Supported(SUPPORTED)
}

/// What is left to do for a request that was found good.
pub(crate) enum Work {
    Done(Response),
    Write(Commit, Response),
    Guarded(Guarded),
    Read(Box<Read>),
    Alter(SchemaStatement, Option<String>),
    Flush,
    Compact,
}

/// Work that holds a thread until it is done.
type BlockingJob = Box<dyn FnOnce(&Engine) -> Result<Response> + Send>;

/// A client's state.
pub struct Session {
    engine: Arc<Engine>,
    keyspace: Option<String>,
    pub(crate) is_started: bool,
    /// About the memory that the request being accepted will keep until it is answered.
    request_bytes: usize,
    /// Where the client reached the engine. Drivers connect again to what `system.local` names, so
    /// an engine that listens on every address must not name that wildcard.
    pub(crate) address: SocketAddr,
    pub(crate) wants_schema_events: bool,
}

impl Session {
    /// A session that has yet to see STARTUP.
    pub fn new(engine: Arc<Engine>) -> Self {
        let address = engine.identity.address;
        Self {
            engine,
            address,
            keyspace: None,
            is_started: false,
            request_bytes: 0,
            wants_schema_events: false,
        }
    }

    /// Carries out a request with none of a connection's budgets. It needs a Tokio runtime.
    pub fn answer(&mut self, request: Request<'_>, reply: impl FnOnce(Response) + Send + 'static) {
        let work = self.accept(request);
        self.perform(work, reply);
    }

    pub(crate) fn perform(
        &self,
        work: Result<Work>,
        reply: impl FnOnce(Response) + Send + 'static,
    ) {
        let reply = move |outcome: Result<Response>| reply(outcome.unwrap_or_else(Response::Error));
        let done = |outcome: tidewell_storage::Result<()>| {
            outcome.map(|()| Response::Void).map_err(storage_error)
        };
        let blocking: BlockingJob = match work {
            Err(error) => return reply(Err(error)),
            Ok(Work::Done(response)) => return reply(Ok(response)),
            Ok(Work::Write(commit, response)) => return self.engine.write(commit, response, reply),
            Ok(Work::Guarded(guarded)) => {
                let engine = self.engine.clone();
                return drop(tokio::spawn(async move { reply(guarded.run(&engine).await) }));
            }
            Ok(Work::Read(read)) => return self.engine.clone().read(read, reply),
            Ok(Work::Alter(statement, keyspace)) => {
                Box::new(move |it| it.alter(&statement, keyspace.as_deref()))
            }
            Ok(Work::Flush) => Box::new(move |it| done(it.storage.flush())),
            Ok(Work::Compact) => Box::new(move |it| done(it.storage.compact())),
        };
        let engine = self.engine.clone();
        tokio::task::spawn_blocking(move || {
            let outcome = blocking(&engine);
            drop(engine);
            reply(outcome);
        });
    }

    pub(crate) fn take_request_bytes(&mut self) -> usize {
        std::mem::take(&mut self.request_bytes)
    }

    pub(crate) fn accept(&mut self, request: Request<'_>) -> Result<Work> {
        self.request_bytes = 0;
        match request {
            Request::Options => Ok(Work::Done(supported())),
            Request::Startup(options) => self.start(&options).map(|()| Work::Done(Response::Ready)),
            Request::AuthResponse(_) => Err(Error::Protocol("no password was asked for".into())),
            _ if !self.is_started => Err(Error::Protocol("STARTUP must come first".into())),
            Request::Register(events) => {
                self.wants_schema_events |= events.contains(&"SCHEMA_CHANGE");
                Ok(Work::Done(Response::Ready))
            }
            Request::Prepare(text) => {
                let prepared = self.statement(Source::Text(text))?;
                let id = self.engine.statements.insert(
                    self.keyspace.as_deref(),
                    text,
                    prepared.clone(),
                )?;
                Ok(Work::Done(Response::Prepared(id, prepared.signature.clone())))
            }
            Request::Run(source, parameters) => {
                let prepared = self.statement(source)?;
                self.engine.advisor.review(source, &prepared, &parameters);
                self.run(&prepared, &parameters)
            }
            Request::Batch(kind, statements, parameters) => {
                self.batch(kind, &statements, &parameters)
            }
        }
    }

    pub(crate) fn start(&mut self, options: &[(&str, &str)]) -> Result<()> {
        if let Some((_, name)) = options.iter().find(|(key, _)| *key == "COMPRESSION") {
            return Err(Error::Protocol(format!("the compression {name} is not supported")));
        }
        self.is_started = true;
        Ok(())
    }

    fn statement(&mut self, source: Source<'_>) -> Result<Arc<Prepared>> {
        match source {
            Source::Text(text) => {
                let prepared =
                    Prepared::new(text, &self.engine.schema(), self.keyspace.as_deref())?;
                self.request_bytes += prepared.bytes;
                Ok(Arc::new(prepared))
            }
            Source::Prepared(id) => self.engine.statements.get(id),
        }
    }

    /// `statements` come with checked values, and `batch` is the kind of a BATCH message.
    fn write(
        &mut self,
        statements: &[(Arc<Prepared>, &[Bound<'_>])],
        batch: Option<BatchKind>,
        parameters: &Parameters<'_>,
    ) -> Result<Work> {
        if parameters.is_serial() {
            return Err(invalid!(
                "SERIAL is no level for a write; give it as the serial consistency"
            ));
        }
        let (timestamp, now_ms) =
            (self.engine.timestamps.plain(parameters.timestamp), self.engine.clock.now_ms());
        let mut writes = Writes::new(timestamp, batch, Snapshot::default());
        let generated = Generated::default();
        statements.iter().try_for_each(|(prepared, values)| {
            bind(&mut writes, prepared, values, now_ms, &generated)
        })?;
        self.request_bytes += writes.bytes();
        Ok(match writes.finish()? {
            Outcome::Ready(commit, response) => {
                self.engine.timestamps.observe(timestamp);
                Work::Write(commit, response)
            }
            Outcome::Needs(snapshot) => {
                let guarded =
                    Guarded::new(statements, batch, parameters.timestamp, snapshot, generated);
                self.request_bytes += guarded.value_bytes();
                Work::Guarded(guarded)
            }
        })
    }

    fn run(&mut self, prepared: &Arc<Prepared>, parameters: &Parameters<'_>) -> Result<Work> {
        let values = prepared.check(&parameters.values, &parameters.names)?;
        let bindings = |engine: &Engine| Bindings::new(&values, engine.clock.now_ms());
        Ok(match &prepared.plan {
            Plan::Select(select) => {
                let read = Read::start(select.clone(), &bindings(&self.engine), parameters)?;
                self.request_bytes += read.bytes();
                Work::Read(Box::new(read))
            }
            Plan::SelectSystem(select) => {
                let mut read = Read::start(select.clone(), &bindings(&self.engine), parameters)?;
                let began = Instant::now();
                read.watched_by(move |_| within(SYSTEM_READ_TIME_MAX, began));
                Work::Done(Response::Rows(system::read(
                    &self.engine,
                    self.address,
                    &select.table,
                    read,
                )?))
            }
            Plan::Write(_) | Plan::Batch(_) => {
                self.write(&[(prepared.clone(), &values)], None, parameters)?
            }
            Plan::Schema(statement, keyspace) => {
                self.request_bytes = prepared.bytes;
                Work::Alter(statement.clone(), keyspace.clone())
            }
            Plan::Describe(description) => {
                let node = system::node(&self.engine, self.address);
                Work::Done(Response::Rows(description.page(
                    &self.engine.schema(),
                    &node,
                    parameters,
                )?))
            }
            Plan::Use(keyspace) => {
                self.engine.schema().keyspace(keyspace)?;
                Work::Done(Response::Keyspace(self.keyspace.insert(keyspace.clone()).clone()))
            }
            Plan::Flush => Work::Flush,
            Plan::Compact => Work::Compact,
        })
    }

    fn batch(
        &mut self,
        kind: BatchKind,
        statements: &[(Source<'_>, Vec<Bound<'_>>)],
        parameters: &Parameters<'_>,
    ) -> Result<Work> {
        let mut checked: Vec<(Arc<Prepared>, _)> = Vec::with_capacity(statements.len());
        let mut last_id = None;
        for (source, values) in statements {
            let id = if let Source::Prepared(id) = source { Some(*id) } else { None };
            let prepared = match checked.last() {
                Some((same, _)) if id.is_some() && id == last_id => same.clone(),
                _ => self.statement(*source)?,
            };
            last_id = id;
            require!(
                self.request_bytes <= PLAN_BYTES_MAX,
                "the batch's plans would take more than {PLAN_BYTES_MAX} bytes; prepare its statements"
            );
            require!(
                matches!(prepared.plan, Plan::Write(_)),
                "a batch takes only INSERT, UPDATE and DELETE"
            );
            self.engine.advisor.review(*source, &prepared, parameters);
            prepared.check(values, &[])?;
            checked.push((prepared, &values[..]));
        }
        self.write(&checked, Some(kind), parameters)
    }
}
