//! Requests that have been accepted and not yet answered, counted in bytes.
//!
//! One connection that has too many is not read from. When all together have too many, new ones
//! are refused. Reads and writes are counted apart, so that a stalled disk refuses no read.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use tidewell_cql::Read;
use tidewell_protocol::{Error, Result, require};
use tokio::sync::Notify;

use crate::roster::Seat;
use crate::session::Work;

const WRITES_BYTES_MAX: usize = 256 << 20;
const READS_BYTES_MAX: usize = 128 << 20;
/// A read this small is let in regardless, so that health checks and drivers get their answers.
const READ_BYTES_ASSURED: usize = 16 << 10;
const CONNECTION_BYTES_MAX: usize = 8 << 20;
/// The least that a write counts on its connection, so that thousands can share a sync.
const WRITE_BYTES_MIN: usize = 1 << 10;
/// A read's reply can be large, so a connection may have only a few under way.
const READ_BYTES_MIN: usize = 256 << 10;
/// Ordinary requests grow by less than this in memory, and count on their connection as sent.
const GROWTH_ORDINARY: usize = 8;
const READ_TIME_MAX: Duration = Duration::from_secs(60);

/// A count of bytes with a bound. Whatever comes while it is under the bound gets in, so that
/// large requests do not starve.
pub(crate) struct Pool {
    bytes: AtomicUsize,
    bytes_max: usize,
    drained: Notify,
}

/// Bytes that count in a pool until this is dropped.
pub(crate) struct Share {
    pool: Arc<Pool>,
    bytes: usize,
}

impl Pool {
    fn new(bytes_max: usize) -> Arc<Self> {
        Arc::new(Self { bytes: AtomicUsize::new(0), bytes_max, drained: Notify::new() })
    }

    pub fn of_connection() -> Arc<Self> {
        Self::new(CONNECTION_BYTES_MAX)
    }

    pub fn is_full(&self) -> bool {
        self.bytes.load(Ordering::SeqCst) >= self.bytes_max
    }

    pub async fn room(&self) {
        while self.is_full() {
            let drained = self.drained.notified();
            if self.is_full() {
                drained.await;
            }
        }
    }

    pub fn share(self: &Arc<Self>, bytes: usize) -> Share {
        self.bytes.fetch_add(bytes, Ordering::SeqCst);
        Share { pool: self.clone(), bytes }
    }

    fn try_share(self: &Arc<Self>, bytes: usize, what: &str) -> Result<Share> {
        if self.is_full() {
            let cause = format!("{what} under way take the {} bytes that they may", self.bytes_max);
            return Err(Error::Overloaded(cause));
        }
        Ok(self.share(bytes))
    }

    /// A connection's share for a request of `sent_bytes` that has grown to `bytes`.
    pub fn share_for(
        self: &Arc<Self>,
        work: &Result<Work>,
        sent_bytes: usize,
        bytes: usize,
    ) -> Share {
        let is_write = matches!(work, Ok(Work::Write(..) | Work::Guarded(_)));
        let least = if is_write { WRITE_BYTES_MIN } else { READ_BYTES_MIN };
        self.share(least.max(sent_bytes).max(bytes / GROWTH_ORDINARY))
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        if self.pool.bytes.fetch_sub(self.bytes, Ordering::SeqCst) >= self.pool.bytes_max {
            self.pool.drained.notify_waiters();
        }
    }
}

/// What all connections have under way.
pub(crate) struct Load {
    writes: Arc<Pool>,
    reads: Arc<Pool>,
}

impl Load {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { writes: Pool::new(WRITES_BYTES_MAX), reads: Pool::new(READS_BYTES_MAX) })
    }

    /// Counts work of about `bytes`. The share must be kept until the work is done.
    pub fn admit(&self, work: &mut Work, bytes: usize, seat: &Seat) -> Result<Option<Share>> {
        match work {
            Work::Done(_) => Ok(None),
            Work::Read(read) => {
                self.watch(read, seat.clone());
                match bytes <= READ_BYTES_ASSURED {
                    true => Ok(Some(self.reads.share(bytes))),
                    false => self.reads.try_share(bytes, "reads").map(Some),
                }
            }
            _ => self.writes.try_share(bytes, "writes").map(Some),
        }
    }

    /// Counts the page that a read has gathered whenever it pauses, and ends a read that is too
    /// slow or that nobody waits for.
    fn watch(&self, read: &mut Read, seat: Seat) {
        let (reads, began, first_bytes) = (self.reads.clone(), Instant::now(), read.bytes());
        let mut page = None;
        read.watched_by(move |bytes| {
            require!(!seat.is_lost(), "the client has gone");
            within(READ_TIME_MAX, began)?;
            page.take();
            if bytes - first_bytes > READ_BYTES_ASSURED {
                page = Some(reads.try_share(bytes - first_bytes, "reads")?);
            }
            Ok(())
        });
    }
}

/// Refuses to go on with a page that has taken too long.
pub(crate) fn within(time_max: Duration, began: Instant) -> Result<()> {
    require!(
        began.elapsed() <= time_max,
        "the page was not ready in {} seconds; read a narrower range",
        time_max.as_secs()
    );
    Ok(())
}
