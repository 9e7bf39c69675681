//! Sockets: frames in, replies out in whatever order they become ready.
//!
//! A client that sends faster than the disk syncs, or does not read its replies, is simply not read
//! from. [`Roster`] and [`Load`] bound what all clients together can take.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tidewell_protocol::Error;
use tidewell_protocol::frame::{EVENT_STREAM, HEADER_BYTES, Header};
use tidewell_protocol::request::Request;
use tidewell_protocol::response::{Response, SchemaChange};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader, BufWriter};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{broadcast, mpsc};
use tokio::task::JoinSet;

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
pub async fn serve(listener: TcpListener, engine: Arc<Engine>) {
    let (roster, load) = (Roster::new(), Load::new());
    let (mut connections, mut refusals) = (JoinSet::new(), JoinSet::new());
    loop {
        let accepted = listener.accept().await;
        while connections.try_join_next().is_some() || refusals.try_join_next().is_some() {}
        match accepted.map(|(socket, _)| (socket, roster.admit())) {
            Ok((socket, Ok(seat))) => {
                connections.spawn(converse(socket, engine.clone(), load.clone(), seat));
                // One that had to make way gives back its file only when it runs.
                tokio::task::yield_now().await;
            }
            Ok((socket, Err(error))) => {
                engine.traffic.count_error(&error);
                if refusals.len() < REFUSALS_MAX {
                    refusals.spawn(tokio::time::timeout(LINGER, refuse(socket, error)));
                }
            }
            Err(error) => {
                log::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

async fn header(socket: &mut (impl AsyncRead + Unpin)) -> io::Result<Header> {
    let mut bytes = [0; HEADER_BYTES];
    socket.read_exact(&mut bytes).await?;
    Ok(Header::parse(bytes))
}

async fn discard(socket: impl AsyncRead + Unpin, bytes: u64) -> io::Result<()> {
    tokio::io::copy(&mut socket.take(bytes), &mut tokio::io::sink()).await.map(drop)
}

/// Answers a connection's first request with an error, which is how drivers learn the cause.
async fn refuse(mut socket: TcpStream, error: Error) -> io::Result<()> {
    let stream = header(&mut socket).await?.stream;
    socket.write_all(&Response::Error(error).encode(stream)).await?;
    socket.shutdown().await?;
    discard(socket, u64::MAX).await
}

async fn converse(socket: TcpStream, engine: Arc<Engine>, load: Arc<Load>, seat: Seat) {
    let _open = engine.traffic.connection();
    let _ = socket.set_nodelay(true);
    let mut session = Session::new(engine.clone());
    session.address = socket.local_addr().unwrap_or(session.address);
    let (incoming, outgoing) = socket.into_split();
    let (frames, queued) = mpsc::unbounded_channel();
    let outbox = Outbox { frames, unanswered: Pool::of_connection(), seat: seat.clone() };
    let socket = BufReader::with_capacity(BUFFER_BYTES, incoming);
    let receiver = Receiver { socket, session, engine, load, outbox };
    // An error on either side means that the client has gone, which is no news. One that has only
    // finished sending still gets its replies.
    let receiving = async {
        receiver.run().await.or_else(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => Ok(()),
            _ => Err(error),
        })
    };
    tokio::select! {
        biased;
        () = seat.lost() => {}
        _ = async { tokio::try_join!(receiving, send(outgoing, queued)) } => {}
    }
    seat.leave();
}

struct Receiver {
    socket: BufReader<OwnedReadHalf>,
    session: Session,
    engine: Arc<Engine>,
    load: Arc<Load>,
    outbox: Outbox,
}

impl Receiver {
    async fn run(mut self) -> io::Result<()> {
        let (mut body, mut events) = (Vec::new(), JoinSet::new());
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
                Some(_) => self.start(&header, &body, began),
                None => self.refuse(&header, out_of_memory()),
            }
            body.clear();
            if body.capacity() > BUFFER_BYTES {
                body = Vec::new();
            }
            drop(held);
            if missing > 0 {
                discard(&mut self.socket, missing as u64).await?;
            }
            if self.session.wants_schema_events && events.is_empty() {
                events.spawn(forward(self.engine.schema_events.subscribe(), self.outbox.clone()));
            }
            // Planning can take long, and frames that are already here would follow at once.
            if began.elapsed() > TURN {
                tokio::task::yield_now().await;
            }
        }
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

    fn start(&mut self, header: &Header, body: &[u8], received: Instant) {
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
        session.perform(work, reply);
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
    socket: OwnedWriteHalf,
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
