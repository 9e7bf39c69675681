//! The options of tables. Cassandra's are all taken and shown; those that mean
//! something on one node take effect.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tidewell_protocol::{Error, Result};
use tidewell_storage::Windowing;

use super::option_values::{Map, entries, parsed, qualify, scalar, wrong};
use crate::syntax::ast::Options;

/// Twenty years, as in Cassandra.
pub(crate) const TTL_SECONDS_MAX: i64 = 630_720_000;
/// With expiry, a window is at most this part of the time that data is kept.
const WINDOWS_PER_LIFETIME: i64 = 16;

const FEED_RETENTION_SECONDS: i64 = 86_400;

const COMPACTION_PACKAGE: &str = "org.apache.cassandra.db.compaction.";
const TIME_WINDOWS: &str = "TimeWindowCompactionStrategy";
const LEVELED: &str = "LeveledCompactionStrategy";
const UNIFIED: &str = "UnifiedCompactionStrategy";
const STRATEGIES: [&str; 4] = [TIME_WINDOWS, "SizeTieredCompactionStrategy", LEVELED, UNIFIED];

/// An option's value.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
#[allow(missing_docs, reason = "the variants are the CQL types of the values")]
pub enum Setting {
    Boolean(bool),
    Int(i64),
    Double(f64),
    Text(String),
    Map(Map),
}

fn map(pairs: &[(&str, &str)]) -> Setting {
    Setting::Map(pairs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect())
}

/// Cassandra's options with their defaults, in the order of its DESCRIBE.
fn standard_defaults() -> Vec<(&'static str, Setting)> {
    let text = |text: &str| Setting::Text(text.into());
    let size_tiered = format!("{COMPACTION_PACKAGE}{}", STRATEGIES[1]);
    vec![
        ("additional_write_policy", text("99p")),
        ("allow_auto_snapshot", Setting::Boolean(true)),
        ("bloom_filter_fp_chance", Setting::Double(0.01)),
        ("caching", map(&[("keys", "ALL"), ("rows_per_partition", "NONE")])),
        ("cdc", Setting::Boolean(false)),
        ("comment", text("")),
        (
            "compaction",
            map(&[("class", &size_tiered), ("max_threshold", "32"), ("min_threshold", "4")]),
        ),
        (
            "compression",
            map(&[
                ("chunk_length_in_kb", "16"),
                ("class", "org.apache.cassandra.io.compress.LZ4Compressor"),
            ]),
        ),
        ("memtable", text("default")),
        ("crc_check_chance", Setting::Double(1.0)),
        ("default_time_to_live", Setting::Int(0)),
        ("extensions", map(&[])),
        ("gc_grace_seconds", Setting::Int(864_000)),
        ("incremental_backups", Setting::Boolean(true)),
        ("max_index_interval", Setting::Int(2048)),
        ("memtable_flush_period_in_ms", Setting::Int(0)),
        ("min_index_interval", Setting::Int(128)),
        ("read_repair", text("BLOCKING")),
        ("speculative_retry", text("99p")),
    ]
}

fn own_defaults() -> [(&'static str, Setting); 7] {
    [
        ("cdc_retain_from_ms", Setting::Int(i64::MAX)),
        ("cdc_retention_seconds", Setting::Int(FEED_RETENTION_SECONDS)),
        ("colocated", Setting::Boolean(false)),
        ("retain_from_ms", Setting::Int(i64::MAX)),
        ("retention_seconds", Setting::Int(0)),
        ("uses_reserve", Setting::Boolean(false)),
        ("write_times", Setting::Boolean(true)),
    ]
}

/// A table's options: those that were given, over the defaults.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TableOptions(BTreeMap<String, Setting>);

impl TableOptions {
    /// Each of Cassandra's options with its value.
    pub fn standard(&self) -> impl Iterator<Item = (&'static str, Setting)> {
        standard_defaults()
            .into_iter()
            .map(|(name, default)| (name, self.0.get(name).cloned().unwrap_or(default)))
    }

    /// The engine's own options, where they differ from their defaults.
    pub fn own(&self) -> impl Iterator<Item = (&'static str, Setting)> {
        own_defaults().into_iter().filter_map(|(name, default)| {
            Some((name, self.0.get(name).filter(|it| **it != default)?.clone()))
        })
    }

    /// The options of the change feed of a table with these.
    pub(super) fn for_feed(base: &Self) -> Self {
        let class = format!("{COMPACTION_PACKAGE}{TIME_WINDOWS}");
        let retention = base.number("cdc_retention_seconds").unwrap_or(FEED_RETENTION_SECONDS);
        let options = [
            ("compaction", map(&[("class", &class), ("compaction_window_unit", "HOURS")])),
            ("retention_seconds", Setting::Int(retention)),
            ("write_times", Setting::Boolean(false)),
        ];
        let hold = base.number("cdc_retain_from_ms").map(|ms| ("retain_from_ms", Setting::Int(ms)));
        Self(
            options.into_iter().chain(hold).map(|(name, setting)| (name.into(), setting)).collect(),
        )
    }

    pub(super) fn has_feed(&self) -> bool {
        self.is("cdc", true)
    }

    pub(super) fn colocate(&mut self) {
        self.0.insert("colocated".into(), Setting::Boolean(true));
    }

    pub(super) fn set(&mut self, given: &Options) -> Result<()> {
        let defaults: BTreeMap<_, _> =
            standard_defaults().into_iter().chain(own_defaults()).collect();
        for (name, value) in given {
            let setting = match defaults.get(name.as_str()) {
                Some(Setting::Boolean(_)) => {
                    Setting::Boolean(parsed(name, value, "true or false")?)
                }
                Some(Setting::Int(_)) => Setting::Int(parsed(name, value, "an integer")?),
                Some(Setting::Double(_)) => Setting::Double(parsed(name, value, "a number")?),
                Some(Setting::Text(_)) => Setting::Text(respelled(name, scalar(name, value)?)),
                Some(Setting::Map(_)) => Setting::Map(completed(name, entries(name, value)?)?),
                // Older programs still send these two.
                None if name.ends_with("read_repair_chance") => continue,
                None => return Err(Error::Syntax(format!("there is no table option {name}"))),
            };
            let is_in_range = match (name.as_str(), &setting) {
                ("default_time_to_live", Setting::Int(it)) => (0..=TTL_SECONDS_MAX).contains(it),
                ("retention_seconds", Setting::Int(it)) => (0..=i64::MAX / 1000).contains(it),
                ("retain_from_ms" | "cdc_retain_from_ms", _) => true,
                (_, Setting::Int(it)) => (0..=i32::MAX.into()).contains(it),
                (_, Setting::Double(it)) => (0.0..=1.0).contains(it),
                _ => true,
            };
            if !is_in_range {
                return wrong(format!("{} is out of range for {name}", scalar(name, value)?));
            }
            if let Setting::Map(map) = &setting
                && map.get("class").is_some_and(|class| class.ends_with(LEVELED))
            {
                self.0.entry("bloom_filter_fp_chance".into()).or_insert(Setting::Double(0.1));
            }
            self.0.insert(name.clone(), setting);
        }
        Ok(())
    }

    fn number(&self, name: &str) -> Option<i64> {
        if let Some(Setting::Int(number)) = self.0.get(name) { Some(*number) } else { None }
    }

    fn is(&self, name: &str, value: bool) -> bool {
        self.0.get(name) == Some(&Setting::Boolean(value))
    }

    pub(crate) fn keeps_write_times(&self) -> bool {
        !self.is("write_times", false)
    }

    pub(crate) fn is_colocated(&self) -> bool {
        self.is("colocated", true)
    }

    pub(crate) fn uses_reserve(&self) -> bool {
        self.is("uses_reserve", true)
    }

    pub(crate) fn default_ttl_seconds(&self) -> i64 {
        self.number("default_time_to_live").unwrap_or(0)
    }

    pub(super) fn grace_ms(&self) -> i64 {
        self.number("gc_grace_seconds").unwrap_or(864_000) * 1000
    }

    pub(super) fn retention_ms(&self) -> Option<i64> {
        self.number("retention_seconds")
            .filter(|seconds| *seconds > 0)
            .map(|seconds| seconds * 1000)
    }

    pub(super) fn windowing(&self) -> Option<Windowing> {
        let Some(Setting::Map(compaction)) = self.0.get("compaction") else { return None };
        if !compaction.get("class")?.ends_with(TIME_WINDOWS) || self.is_colocated() {
            return None;
        }
        let ttl_ms = Some(self.default_ttl_seconds() * 1000).filter(|ms| *ms > 0);
        let lifetime_ms = ttl_ms.into_iter().chain(self.retention_ms()).min();
        let width_max_ms = lifetime_ms.map_or(i64::MAX, |ms| ms / WINDOWS_PER_LIFETIME);
        Some(Windowing {
            base_ms: window_ms(compaction).ok()?,
            width_max_ms,
            retention_ms: self.retention_ms(),
            retain_from_ms: self.number("retain_from_ms").unwrap_or(i64::MAX),
        })
    }
}

fn window_ms(compaction: &Map) -> Result<i64> {
    let unit_ms = match compaction.get("compaction_window_unit").map_or("DAYS", String::as_str) {
        "MINUTES" => 60_000,
        "HOURS" => 3_600_000,
        "DAYS" => 86_400_000,
        other => {
            return wrong(format!("compaction_window_unit is MINUTES, HOURS or DAYS, not {other}"));
        }
    };
    match compaction.get("compaction_window_size").map_or(Ok(1), |size| size.parse::<i32>()) {
        Ok(size @ 1..) => Ok(i64::from(size) * unit_ms),
        _ => wrong("compaction_window_size must be a positive integer".into()),
    }
}

/// A text option as Cassandra would spell it.
fn respelled(name: &str, text: String) -> String {
    match (name, text.to_uppercase().as_str()) {
        ("read_repair", upper) => upper.into(),
        ("speculative_retry" | "additional_write_policy", upper) => match upper {
            "NONE" | "NEVER" => "NEVER".into(),
            "ALWAYS" => upper.into(),
            _ => upper
                .replace("PERCENTILE", "P")
                .replace(".0P", "P")
                .replace('P', "p")
                .replace("MS", "ms"),
        },
        _ => text,
    }
}

/// A map with the entries that Cassandra would add.
fn completed(name: &str, mut map: Map) -> Result<Map> {
    let additions: &[(&str, &str)] = match name {
        "compaction" => {
            let class = qualify(&mut map, COMPACTION_PACKAGE, &STRATEGIES)?;
            window_ms(&map)?;
            if class == UNIFIED { &[] } else { &[("max_threshold", "32"), ("min_threshold", "4")] }
        }
        "compression" if map.get("enabled").is_some_and(|it| it.eq_ignore_ascii_case("false")) => {
            map.clear();
            &[("enabled", "false")]
        }
        "compression" if map.contains_key("class") => {
            let known = [
                "LZ4Compressor",
                "SnappyCompressor",
                "DeflateCompressor",
                "ZstdCompressor",
                "NoopCompressor",
            ];
            qualify(&mut map, "org.apache.cassandra.io.compress.", &known)?;
            map.remove("enabled");
            &[("chunk_length_in_kb", "16")]
        }
        "caching" => {
            map.values_mut().for_each(|value| value.make_ascii_uppercase());
            &[("keys", "ALL"), ("rows_per_partition", "NONE")]
        }
        _ => &[],
    };
    for (key, value) in additions {
        map.entry(key.to_string()).or_insert_with(|| value.to_string());
    }
    Ok(map)
}
