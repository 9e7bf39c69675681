//! One connection's requests, apart from the socket. Whatever can be refused is refused at once;
//! work that must wait for a disk replies later, from another thread.

use std::sync::Arc;

use tidewell_cql::syntax::ast::SchemaStatement;
use tidewell_cql::{Bindings, Plan, Prepared, Read, Writes};
use tidewell_protocol::request::{Parameters, Request, Source};
use tidewell_protocol::response::Response;
use tidewell_protocol::wire::Bound;
use tidewell_protocol::{Error, Result, invalid};
use tidewell_storage::Mutation;

use crate::engine::{Engine, storage_error};
use crate::system;

const SUPPORTED: &[(&str, &[&str])] = &[
    ("CQL_VERSION", &[system::CQL_VERSION]),
    ("COMPRESSION", &[]),
    ("PROTOCOL_VERSIONS", &["4/v4"]),
    ("TIDEWELL_BYPASS_CACHE", &[]),
    ("TIDEWELL_PACKED", &["1"]),
];

/// What is left to do for a request that was found good.
pub(crate) enum Work {
    Done(Response),
    Write(Mutation),
    Read(Box<Read>),
    Alter(SchemaStatement, Option<String>),
    Flush,
    Compact,
}

/// A client's state.
pub struct Session {
    engine: Arc<Engine>,
    keyspace: Option<String>,
    is_started: bool,
    pub(crate) wants_schema_events: bool,
}

impl Session {
    /// A session that has yet to see STARTUP.
    pub fn new(engine: Arc<Engine>) -> Self {
        Self { engine, keyspace: None, is_started: false, wants_schema_events: false }
    }

    /// Answers a request, now or later.
    pub fn handle(&mut self, request: Request<'_>, reply: impl FnOnce(Response) + Send + 'static) {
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
        let blocking: Box<dyn FnOnce(&Engine) -> Result<Response> + Send> = match work {
            Err(error) => return reply(Err(error)),
            Ok(Work::Done(response)) => return reply(Ok(response)),
            Ok(Work::Write(mutation)) => return self.engine.write(mutation, reply),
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

    pub(crate) fn accept(&mut self, request: Request<'_>) -> Result<Work> {
        match request {
            Request::Options => Ok(Work::Done(Response::Supported(SUPPORTED))),
            Request::Startup(options) => self.start(&options),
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
            Request::Run(source, parameters) => self.run(&*self.statement(source)?, &parameters),
            Request::Batch(_, statements, parameters) => self.batch(&statements, &parameters),
        }
    }

    fn start(&mut self, options: &[(&str, &str)]) -> Result<Work> {
        if let Some((_, name)) = options.iter().find(|(key, _)| *key == "COMPRESSION") {
            return Err(Error::Protocol(format!("the compression {name} is not supported")));
        }
        self.is_started = true;
        Ok(Work::Done(Response::Ready))
    }

    fn statement(&self, source: Source<'_>) -> Result<Arc<Prepared>> {
        match source {
            Source::Text(text) => {
                Prepared::new(text, &self.engine.schema(), self.keyspace.as_deref()).map(Arc::new)
            }
            Source::Prepared(id) => self.engine.statements.get(id),
        }
    }

    fn writes(&self, parameters: &Parameters<'_>) -> Writes {
        Writes::new(parameters.timestamp.unwrap_or_else(|| self.engine.next_timestamp()))
    }

    fn run(&mut self, prepared: &Prepared, parameters: &Parameters<'_>) -> Result<Work> {
        let values = prepared.check(&parameters.values, &parameters.names)?;
        let bindings = &Bindings { values: &values, now_ms: self.engine.clock.now_ms() };
        let mut writes = self.writes(parameters);
        Ok(match &prepared.plan {
            Plan::Select(select) => {
                Work::Read(Box::new(Read::start(select.clone(), bindings, parameters)?))
            }
            Plan::SelectSystem(select) => {
                let read = Read::start(select.clone(), bindings, parameters)?;
                Work::Done(Response::Rows(system::read(&self.engine, &select.table, read)?))
            }
            Plan::Write(write) => {
                writes.add(write, bindings).map(|()| Work::Write(writes.finish()))?
            }
            Plan::Batch(batch) => {
                writes.add_batch(batch, bindings).map(|()| Work::Write(writes.finish()))?
            }
            Plan::Schema(statement, keyspace) => Work::Alter(statement.clone(), keyspace.clone()),
            Plan::Use(keyspace) => {
                self.engine.schema().keyspace(keyspace)?;
                Work::Done(Response::Keyspace(self.keyspace.insert(keyspace.clone()).clone()))
            }
            Plan::Flush => Work::Flush,
            Plan::Compact => Work::Compact,
        })
    }

    fn batch(
        &self,
        statements: &[(Source<'_>, Vec<Bound<'_>>)],
        parameters: &Parameters<'_>,
    ) -> Result<Work> {
        let (mut writes, now_ms) = (self.writes(parameters), self.engine.clock.now_ms());
        for (source, values) in statements {
            let prepared = self.statement(*source)?;
            let Plan::Write(write) = &prepared.plan else {
                return Err(invalid!("a batch takes only INSERT, UPDATE and DELETE"));
            };
            writes.add(write, &Bindings { values: &prepared.check(values, &[])?, now_ms })?;
        }
        Ok(Work::Write(writes.finish()))
    }
}
