//! Sockets: frames in, replies out in whatever order they become ready.
//!
//! A client that sends faster than the disk syncs, or does not read its replies, is simply not read
//! from. [`Roster`] and [`Load`] bound what all clients together can take.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tidewell_protocol::frame::{EVENT_STREAM, HEADER_BYTES, Header};
use tidewell_protocol::request::Request;
use tidewell_protocol::response::{Response, SchemaChange};
use tidewell_protocol::{Error, Result};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, BufWriter};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{broadcast, mpsc};
use tokio::task::JoinSet;

use crate::door::{Door, ENTRY_TIME_MAX, Link, sign_in};
use crate::engine::Engine;
use crate::load::{Load, Pool, Share};
use crate::roster::{Held, Roster, Seat, out_of_memory};
use crate::session::{Session, Work};

const BUFFER_BYTES: usize = 32 << 10;
/// Acknowledgements, events and most errors are no larger, and always have room.
const SMALL_REPLY_BYTES: usize = 1 << 10;
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
const TURN: Duration = Duration::from_millis(1);
const LINGER: Duration = Duration::from_secs(1);
/// Further connections that find no place are closed without a word.
const REFUSALS_MAX: usize = 32;

/// A frame, and what it counts as until it is written.
type Outgoing = (Vec<u8>, Held, Share);

#[derive(Clone)]
struct Outbox {
    frames: mpsc::UnboundedSender<Outgoing>,
    unanswered: Arc<Pool>,
    seat: Seat,
}

impl Outbox {
    /// A large reply for which there is no room is replaced by an error. After a write that would
    /// deny what took effect, so the connection is closed instead.
    fn send(&self, stream: i16, response: &Response, is_write: bool, share: Share) {
        let (mut frame, mut held) = (response.encode(stream), self.seat.hold());
        let mut counted = match frame.len() {
            bytes @ ..=SMALL_REPLY_BYTES => held.grow_anyway(bytes),
            bytes => held.grow(bytes),
        };
        if let Err(error) = counted {
            if is_write {
                return self.seat.leave();
            }
            frame = Response::Error(error).encode(stream);
            counted = held.grow_anyway(frame.len());
        }
        if counted.is_ok() {
            let _ = self.frames.send((frame, held, share));
        }
    }
}

/// Serves clients for ever; dropping the future closes their connections.
pub async fn serve(listener: TcpListener, engine: Arc<Engine>, door: Arc<Door>) {
    let (roster, load) = (Roster::new(), Load::new());
    let (mut connections, mut refusals) = (JoinSet::new(), JoinSet::new());
    loop {
        let accepted = listener.accept().await;
        while connections.try_join_next().is_some() || refusals.try_join_next().is_some() {}
        match accepted.map(|(socket, _)| (socket, roster.admit())) {
            Ok((socket, Ok(seat))) => {
                connections.spawn(attend(socket, door.clone(), engine.clone(), load.clone(), seat));
                // One that had to make way gives back its file only when it runs.
                tokio::task::yield_now().await;
            }
            Ok((socket, Err(error))) => {
                engine.traffic.count_error(&error);
                if refusals.len() < REFUSALS_MAX {
                    let door = door.clone();
                    let refusing =
                        async move { refuse(&mut door.link(socket).await?, error).await };
                    refusals.spawn(tokio::time::timeout(LINGER, refusing));
                }
            }
            Err(error) => {
                log::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

pub(crate) async fn header(socket: &mut (impl AsyncRead + Unpin)) -> io::Result<Header> {
    let mut bytes = [0; HEADER_BYTES];
    socket.read_exact(&mut bytes).await?;
    Ok(Header::parse(bytes))
}

async fn discard(socket: impl AsyncRead + Unpin, bytes: u64) -> io::Result<()> {
    tokio::io::copy(&mut socket.take(bytes), &mut tokio::io::sink()).await.map(drop)
}

/// Sends an error as the connection's last word.
pub(crate) async fn part_with(link: &mut Link, stream: i16, error: Error) -> io::Result<()> {
    link.outgoing.write_all(&Response::Error(error).encode(stream)).await?;
    link.outgoing.shutdown().await?;
    // Closing with bytes unread would reset the connection, and could lose the error.
    tokio::time::timeout(LINGER, discard(&mut link.incoming, u64::MAX)).await?
}

/// Answers a connection's first request with an error, which is how drivers learn the cause.
async fn refuse(link: &mut Link, error: Error) -> io::Result<()> {
    let stream = header(&mut link.incoming).await?.stream;
    part_with(link, stream, error).await
}

/// The client's link, once it has shown all that the door asks for.
async fn enter(
    socket: TcpStream,
    door: &Door,
    session: &mut Session,
    engine: &Engine,
) -> Option<Link> {
    let mut link = door.link(socket).await.ok()?;
    if link.lacks_tls {
        let error = Error::Unauthorized("other machines must connect with TLS".into());
        engine.traffic.count_error(&error);
        let _ = refuse(&mut link, error).await;
        return None;
    }
    match &door.login {
        Some(login) => {
            sign_in(&mut link, session, login, &engine.traffic).await.ok()?.then_some(link)
        }
        None => Some(link),
    }
}

async fn attend(
    socket: TcpStream,
    door: Arc<Door>,
    engine: Arc<Engine>,
    load: Arc<Load>,
    seat: Seat,
) {
    let _open = engine.traffic.connection();
    let _ = socket.set_nodelay(true);
    let mut session = Session::new(engine.clone());
    session.address = socket.local_addr().unwrap_or(session.address);
    let attending = async {
        let entering = Box::pin(enter(socket, &door, &mut session, &engine));
        if let Ok(Some(link)) = tokio::time::timeout(ENTRY_TIME_MAX, entering).await {
            converse(link, session, engine.clone(), load, seat.clone()).await;
        }
    };
    tokio::select! {
        biased;
        () = seat.lost() => {}
        () = attending => {}
    }
    seat.leave();
}

async fn converse(link: Link, session: Session, engine: Arc<Engine>, load: Arc<Load>, seat: Seat) {
    if session.is_started {
        seat.start();
    }
    let (frames, queued) = mpsc::unbounded_channel();
    let outbox = Outbox { frames, unanswered: Pool::of_connection(), seat };
    let socket = BufReader::with_capacity(BUFFER_BYTES, link.incoming);
    let receiver = Receiver { socket, session, engine, load, outbox };
    // An error on either side means that the client has gone, which is no news. One that has only
    // finished sending still gets its replies.
    let receiving = async {
        receiver.run().await.or_else(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => Ok(()),
            _ => Err(error),
        })
    };
    let _ = tokio::try_join!(receiving, send(link.outgoing, queued));
}

struct Receiver {
    socket: BufReader<Box<dyn AsyncRead + Send + Unpin>>,
    session: Session,
    engine: Arc<Engine>,
    load: Arc<Load>,
    outbox: Outbox,
}

impl Receiver {
    async fn run(mut self) -> io::Result<()> {
        let (mut body, mut events) = (Vec::new(), JoinSet::new());
        // Requests that came together are handed on together, so they share a wake-up and a sync.
        let (mut burst, mut burst_began) = (Vec::new(), None);
        loop {
            self.outbox.unanswered.room().await;
            let header = header(&mut self.socket).await?;
            if let Err(error) = header.check() {
                self.refuse(&header, error);
                // Closing with bytes unread would reset the connection, and could lose the error.
                let _ = tokio::time::timeout(LINGER, discard(&mut self.socket, u64::MAX)).await;
                return Ok(());
            }
            let held = self.body(&header, &mut body).await?;
            let (began, missing) = (Instant::now(), header.length - body.len());
            match held {
                Some(_) => burst.push(self.accept(&header, &body, began)),
                None => self.refuse(&header, out_of_memory()),
            }
            body.clear();
            if body.capacity() > BUFFER_BYTES {
                body = Vec::new();
            }
            drop(held);
            let is_late = burst_began.get_or_insert(began).elapsed() > TURN;
            if is_late || missing > 0 || !self.can_go_on() {
                burst.drain(..).for_each(|(work, reply)| self.session.perform(work, reply));
                burst_began = None;
            }
            if missing > 0 {
                discard(&mut self.socket, missing as u64).await?;
            }
            if self.session.wants_schema_events && events.is_empty() {
                events.spawn(forward(self.engine.schema_events.subscribe(), self.outbox.clone()));
            }
            // Planning can take long, and frames that are already here would follow at once.
            if is_late {
                tokio::task::yield_now().await;
            }
        }
    }

    /// Whether the next request can be taken without any wait.
    fn can_go_on(&self) -> bool {
        let next = self.socket.buffer().split_first_chunk();
        !self.outbox.unanswered.is_full()
            && next.is_some_and(|(header, rest)| {
                let header = Header::parse(*header);
                header.check().is_ok() && header.length <= rest.len()
            })
    }

    /// Reads a body, or as much of it as there is room for. The buffer doubles as bytes come, and
    /// never jumps to whatever length a header claims.
    async fn body(&mut self, header: &Header, body: &mut Vec<u8>) -> io::Result<Option<Held>> {
        let (mut held, mut room) = (self.outbox.seat.hold(), 0);
        while body.len() < header.length {
            if body.len() == room {
                room = (2 * room).max(BUFFER_BYTES).min(header.length);
                if held.grow(room - body.len()).is_err() {
                    return Ok(None);
                }
                body.reserve_exact(room - body.len());
            }
            if (&mut self.socket).take((room - body.len()) as u64).read_buf(body).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        Ok(Some(held))
    }

    fn refuse(&self, header: &Header, error: Error) {
        self.engine.traffic.count_error(&error);
        let share = self.outbox.unanswered.share_for(&Err(error.clone()), 0, 0);
        self.outbox.send(header.stream, &Response::Error(error), false, share);
    }

    /// What is left to do for a request, and the way to answer it.
    fn accept(
        &mut self,
        header: &Header,
        body: &[u8],
        received: Instant,
    ) -> (Result<Work>, impl FnOnce(Response) + Send + use<>) {
        let Self { session, engine, load, outbox, .. } = self;
        let was_started = session.is_started;
        let accepted = Request::decode(header, body).and_then(|request| session.accept(request));
        if session.is_started && !was_started {
            outbox.seat.start();
        }
        let (bytes, mut under_way) = (session.take_request_bytes(), None);
        let work = accepted.and_then(|mut work| {
            under_way = load.admit(&mut work, bytes, &outbox.seat)?;
            Ok(work)
        });
        let share = outbox.unanswered.share_for(&work, body.len(), bytes);
        let (outbox, stream) = (outbox.clone(), header.stream);
        let is_write = matches!(work, Ok(Work::Write(..) | Work::Guarded(_)));
        let reply = move |response| {
            drop(under_way);
            outbox.send(stream, &response, is_write, share);
        };
        let reply = engine.traffic.measured(&work, received, reply);
        (work, reply)
    }
}

async fn forward(mut changes: broadcast::Receiver<SchemaChange>, outbox: Outbox) {
    loop {
        outbox.unanswered.room().await;
        match changes.recv().await {
            Ok(change) => {
                let share = outbox.unanswered.share(SMALL_REPLY_BYTES);
                outbox.send(EVENT_STREAM, &Response::SchemaEvent(change), false, share);
            }
            Err(broadcast::error::RecvError::Lagged(_)) => {}
            Err(broadcast::error::RecvError::Closed) => return,
        }
    }
}

async fn send(
    socket: impl AsyncWrite + Unpin,
    mut queued: mpsc::UnboundedReceiver<Outgoing>,
) -> io::Result<()> {
    let mut socket = BufWriter::with_capacity(BUFFER_BYTES, socket);
    while let Some((frame, _held, _share)) = queued.recv().await {
        socket.write_all(&frame).await?;
        if queued.is_empty() {
            socket.flush().await?;
        }
    }
    Ok(())
}
