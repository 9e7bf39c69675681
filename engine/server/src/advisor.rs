//! Counts the habits that cost little on one node and hurt under load or on a cluster, and keeps
//! the latest statement of each as a sample. docs/monitoring.md says what counts.
//!
//! Only reads and writes of users' tables are judged: drivers query the system tables as they see
//! fit, and there is nothing to gain from preparing a change of schema.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use tidewell_cql::syntax::outline;
use tidewell_cql::{Plan, Prepared};
use tidewell_protocol::request::{Parameters, Source};

const SAMPLE_BYTES_MAX: usize = 300;
/// A text up to this long is kept as it is, and outlined only when someone asks for the sample.
const KEPT_BYTES_MAX: usize = 4096;

/// The protocol's codes for consistency levels.
const ANY: u16 = 0x00;
const ALL: u16 = 0x05;
const LOCAL_QUORUM: u16 = 0x06;
const LOCAL_SERIAL: u16 = 0x09;
const LOCAL_ONE: u16 = 0x0a;

/// One habit, and how often it was seen.
pub(crate) struct Finding {
    pub name: &'static str,
    pub advice: &'static str,
    count: AtomicU64,
    latest: Mutex<Option<Arc<str>>>,
}

impl Finding {
    fn new(name: &'static str, advice: &'static str) -> Self {
        Self { name, advice, count: AtomicU64::new(0), latest: Mutex::new(None) }
    }

    fn note(&self, Prepared { text, .. }: &Prepared) {
        let is_long = text.len() > KEPT_BYTES_MAX;
        let kept = if is_long { outline(text, KEPT_BYTES_MAX).into() } else { text.clone() };
        *self.latest.lock() = Some(kept);
        self.count.fetch_add(1, Ordering::Relaxed);
    }

    pub fn count(&self) -> u64 {
        self.count.load(Ordering::Relaxed)
    }

    /// The latest statement, without its constants.
    pub fn sample(&self) -> Option<String> {
        let latest = self.latest.lock().clone();
        latest.map(|text| outline(&text, SAMPLE_BYTES_MAX))
    }
}

pub(crate) struct Advisor {
    unprepared: Finding,
    unpaged: Finding,
    allow_filtering: Finding,
    cached_scan: Finding,
    consistency_any: Finding,
    consistency_all: Finding,
    consistency_not_local: Finding,
}

impl Advisor {
    pub fn new() -> Self {
        Self {
            unprepared: Finding::new(
                "unprepared",
                "Prepare it, so that it is parsed once and drivers can route it.",
            ),
            unpaged: Finding::new(
                "unpaged",
                "Set a page size, so that the result need not fit in memory.",
            ),
            allow_filtering: Finding::new(
                "allow_filtering",
                "Key a table for this query, so that it reads only the rows that it returns.",
            ),
            cached_scan: Finding::new(
                "scan_without_bypass_cache",
                "Add BYPASS CACHE, so that it does not evict what other reads need.",
            ),
            consistency_any: Finding::new(
                "consistency_any",
                "Use LOCAL_ONE or LOCAL_QUORUM: ANY can acknowledge a write that no replica has.",
            ),
            consistency_all: Finding::new(
                "consistency_all",
                "Use LOCAL_QUORUM: ALL fails as soon as one replica is down.",
            ),
            consistency_not_local: Finding::new(
                "consistency_not_local",
                "Use a LOCAL_ level, so that it never waits for another data centre.",
            ),
        }
    }

    pub fn findings(&self) -> [&Finding; 7] {
        [
            &self.unprepared,
            &self.unpaged,
            &self.allow_filtering,
            &self.cached_scan,
            &self.consistency_any,
            &self.consistency_all,
            &self.consistency_not_local,
        ]
    }

    /// Judges a statement that is about to run, alone or as part of a batch.
    pub fn review(&self, source: Source<'_>, statement: &Prepared, parameters: &Parameters<'_>) {
        let note_if = |applies: bool, finding: &Finding| {
            if applies {
                finding.note(statement);
            }
        };
        match &statement.plan {
            Plan::Select(select) => {
                note_if(parameters.page_size.is_none(), &self.unpaged);
                note_if(select.allow_filtering, &self.allow_filtering);
                note_if(select.scans_through_cache(), &self.cached_scan);
            }
            Plan::Write(_) | Plan::Batch(_) => {}
            _ => return,
        }
        note_if(matches!(source, Source::Text(_)), &self.unprepared);
        match parameters.consistency {
            LOCAL_ONE | LOCAL_QUORUM | LOCAL_SERIAL => {}
            ANY => self.consistency_any.note(statement),
            ALL => self.consistency_all.note(statement),
            _ => self.consistency_not_local.note(statement),
        }
    }
}
