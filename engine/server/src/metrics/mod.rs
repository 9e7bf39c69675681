//! The engine's metrics, in Prometheus's text format. docs/monitoring.md lists them.
//!
//! Only [`Traffic`] is updated as requests come; the rest is read from its owner at each scrape.

mod endpoint;
mod traffic;

use prometheus_client::encoding::prometheus_text;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Registry;
use tidewell_storage::Stats;

pub use self::endpoint::serve_metrics;
pub(crate) use self::traffic::Traffic;
use crate::advisor::Advisor;
use crate::engine::Engine;

/// A label's name and value. No value ever comes from a client.
type Label = [(&'static str, &'static str); 1];

pub(crate) fn exposition(engine: &Engine) -> String {
    let mut registry = Registry::with_prefix("tidewell_engine");
    engine.traffic.register(&mut registry);
    register_storage(&mut registry, &engine.storage.stats());
    register_advisor(&mut registry, &engine.advisor);
    let mut text = String::new();
    prometheus_text::encode(&mut text, &registry).expect("a String takes any text");
    text
}

fn register_storage(registry: &mut Registry, stats: &Stats) {
    for (name, help, count) in [
        ("log_commits", "Syncs of the log, each for a group of writes", stats.commits),
        ("log_writes", "Writes that those syncs covered", stats.writes),
        ("log_bytes", "Bytes appended to the log", stats.log_bytes),
        ("flushes", "Times that memtables were written to SSTables", stats.flushes),
        ("cache_hits", "Blocks and index pages found in the cache", stats.cache_hits),
        ("cache_misses", "Blocks and index pages not found in the cache", stats.cache_misses),
        ("compactions", "Merges of SSTables", stats.compactions),
        ("compaction_bytes", "Size of the SSTables that were merged", stats.compaction_bytes),
        ("expired_sstables", "SSTables dropped whole, having expired", stats.expired_sstables),
        (
            "evictions",
            "Times that the oldest rows went, for the limit on the disk",
            stats.evictions,
        ),
    ] {
        registry.register(name, help, ConstCounter::new(count));
    }
    for (name, help, nanos) in [
        ("log_sync_seconds", "Time spent writing and syncing the log", stats.log_sync_nanos),
        ("compaction_seconds", "Time spent merging, over all shards", stats.compaction_nanos),
    ] {
        registry.register(name, help, ConstCounter::new(nanos as f64 / 1e9));
    }
    for (name, help, size) in [
        ("memtable_bytes", "Memory held by rows not yet in SSTables", stats.memtable_bytes),
        ("cache_bytes", "Memory held by the cache", stats.cache_bytes),
        ("sstables", "SSTables in use", stats.sstables),
        ("sstable_bytes", "Size of the SSTables in use", stats.sstable_bytes),
        ("disk_bytes", "Size of the SSTables and the log", stats.disk_bytes),
        ("disk_free_bytes", "Room left on the disk", stats.free_bytes),
    ] {
        registry.register(name, help, ConstGauge::new(size));
    }
}

fn register_advisor(registry: &mut Registry, advisor: &Advisor) {
    let counts = Family::<Label, Counter>::default();
    for finding in advisor.findings() {
        counts.get_or_create(&[("finding", finding.name)]).inc_by(finding.count());
    }
    let help = "Statements that the advisor objects to; system.advisor has samples";
    registry.register("advisor_findings", help, counts);
}
