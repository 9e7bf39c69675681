//! The thread that compacts one shard's groups, so that no two compactions share a file.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use super::Shared;
use crate::compaction::{Job, Planner, rewrite};
use crate::error::{Error, Result};
use crate::key::Group;
use crate::sstable::SsTable;
use crate::version::Edit;

/// Data expires, and windows widen, also while nothing is written.
const TICK: Duration = Duration::from_secs(10);

pub(super) enum Request {
    /// Does the work that is due, and reports to the sender, if any.
    Routine(Option<Sender<Result<()>>>),
    /// Leaves one file in each window.
    Major(Sender<Result<()>>),
}

pub(super) fn run(shared: &Shared, shard: usize, inbox: &Receiver<Request>) {
    let mut last_complaint = String::new();
    loop {
        let (major, report) = match inbox.recv_timeout(TICK) {
            Ok(Request::Routine(report)) => (false, report),
            Ok(Request::Major(report)) => (true, Some(report)),
            Err(RecvTimeoutError::Timeout) => (false, None),
            Err(RecvTimeoutError::Disconnected) => return,
        };
        let major_before = major.then(|| shared.next_file_id.load(Ordering::SeqCst));
        let groups: Vec<Group> = shared.version().groups.keys().copied().collect();
        let own = groups.into_iter().filter(|group| group.shard(shared.shards.len()) == shard);
        // One group's failure does not keep the others from their turn.
        let outcomes: Vec<_> = own.map(|group| compact(shared, group, major_before)).collect();
        let outcome: Result<()> = outcomes.into_iter().collect();
        match (report, outcome) {
            (Some(report), outcome) => drop(report.send(outcome)),
            (None, Ok(()) | Err(Error::Stopping)) => {}
            (None, Err(error)) if error.to_string() == last_complaint => {}
            (None, Err(error)) => {
                last_complaint = error.to_string();
                log::error!("cannot compact: {error}");
            }
        }
    }
}

fn compact(shared: &Shared, group: Group, major_before: Option<u64>) -> Result<()> {
    let ids = |files: &[&Arc<SsTable>]| files.iter().map(|file| file.meta.id).collect();
    loop {
        let unflushed_stamp_min = shared.unflushed_stamp_min();
        let version = shared.version();
        let planner = Planner {
            version: &version,
            group,
            now_ms: shared.clock.now_ms(),
            unflushed_stamp_min,
        };
        let mut drafts = shared.drafts();
        drafts.check_running()?;
        match major_before.map_or_else(|| planner.next(), |id| planner.next_major(id)) {
            None => return Ok(()),
            Some(Job::Drop(files)) => {
                drafts.commit(Edit { removed: ids(&files), ..Edit::default() })?;
                shared.counters.expired_sstables.add(files.len() as u64);
            }
            Some(Job::Merge(files)) => {
                let began = Instant::now();
                rewrite(&planner, &files, &mut drafts)?;
                drafts.commit(Edit { removed: ids(&files), ..Edit::default() })?;
                shared.counters.compactions.add(1);
                shared.counters.compaction_bytes.add(files.iter().map(|it| it.meta.bytes).sum());
                shared.counters.compaction_nanos.add_nanos_since(began);
            }
        }
    }
}
