//! Prepared statements, shared by all connections and bounded in memory. A client whose statement
//! has been let go is told so, and prepares it again.

use std::sync::Arc;

use quick_cache::Weighter;
use quick_cache::sync::Cache;
use tidewell_cql::Prepared;
use tidewell_protocol::{Error, Result, require};
use uuid::Uuid;

const CACHE_BYTES: u64 = 64 << 20;
/// Every statement weighs at least its part of the cache, which bounds their number too.
const COUNT_MAX: u64 = 16_384;
const TYPICAL_COUNT: usize = 1024;
const TEXT_BYTES_MAX: usize = 1 << 20;
/// One that the cache would not keep would be prepared again without end.
const STATEMENT_BYTES_MAX: usize = 32 << 20;

type Id = [u8; 16];
type Entry = Arc<Prepared>;

#[derive(Clone)]
struct BySize;

impl Weighter<Id, Entry> for BySize {
    fn weight(&self, _: &Id, prepared: &Entry) -> u64 {
        (prepared.bytes as u64).max(CACHE_BYTES / COUNT_MAX)
    }
}

pub(crate) struct Statements(Cache<Id, Entry, BySize>);

impl Statements {
    pub fn new() -> Self {
        let mut options = quick_cache::OptionsBuilder::new();
        let options =
            options.shards(1).estimated_items_capacity(TYPICAL_COUNT).weight_capacity(CACHE_BYTES);
        let options = options.build().expect("the cache's options are constants");
        Self(Cache::with_options(options, BySize, Default::default(), Default::default()))
    }

    /// The id depends only on the keyspace and the text, since drivers check that preparing again,
    /// also after a restart, gives the same one.
    pub fn insert(
        &self,
        keyspace: Option<&str>,
        text: &str,
        prepared: Arc<Prepared>,
    ) -> Result<Id> {
        require!(
            text.len() <= TEXT_BYTES_MAX,
            "a statement over {TEXT_BYTES_MAX} bytes cannot be prepared"
        );
        require!(
            prepared.bytes <= STATEMENT_BYTES_MAX,
            "a statement whose plan takes over {STATEMENT_BYTES_MAX} bytes cannot be prepared"
        );
        let namespace = Uuid::new_v3(&Uuid::nil(), keyspace.unwrap_or_default().as_bytes());
        let id = Uuid::new_v3(&namespace, text.as_bytes()).into_bytes();
        self.0.insert(id, prepared);
        Ok(id)
    }

    pub fn get(&self, id: &[u8]) -> Result<Arc<Prepared>> {
        let found = Id::try_from(id).ok().and_then(|id| self.0.get(&id));
        found.filter(|prepared| !prepared.is_stale()).ok_or_else(|| Error::Unprepared(id.into()))
    }
}
