//! Recovers a folder and sets the workers going.

use std::sync::Arc;
use std::sync::mpsc::channel;

use super::committer::Committer;
use super::compactor::Compactor;
use super::flusher::{Flush, FlushState, Flusher};
use super::post::Post;
use super::shard::Shard;
use super::stocker::Stocker;
use super::{Shared, Storage};
use crate::clock::Clock;
use crate::error::Result;
use crate::log::{Log, Spares};
use crate::options::Options;
use crate::recovery::Folder;
use crate::table::Table;

impl Storage {
    /// Recovers the folder and starts the workers. `tables` must be those of its catalog. Neither
    /// damage nor a full disk keeps it from starting; [`Self::troubles`] tells of them.
    pub fn open(
        folder: Folder,
        tables: Vec<Arc<Table>>,
        clock: Arc<dyn Clock>,
        options: &Options,
    ) -> Result<Self> {
        let shard_count = options.shard_count();
        let recovered = folder.recover(tables, options)?;
        let (shards, shard_inboxes): (Vec<_>, Vec<_>) = (0..shard_count).map(|_| channel()).unzip();
        let shared = Arc::new(Shared::new(&recovered, clock, options, Post::new(shards))?);
        let spares = Arc::new(Spares::new(shared.directory.clone(), shared.space.segment_bytes));
        let ((commands, command_inbox), (flushes, flush_inbox)) = (channel(), channel());
        let (flush_state, compactors) = (Arc::<FlushState>::default(), Default::default());
        // From here on, a failure drops this, which ends the workers that have started.
        let storage = Self {
            shared: shared.clone(),
            spares: spares.clone(),
            flush_state,
            commands,
            compactors,
        };
        // Bound after it, so that this is dropped first: the flusher ends only once it has gone.
        let flushes = flushes;
        let scheduler = &shared.scheduler;

        let (segments, (replayed, generations)) = (recovered.segments, channel());
        for (number, (inbox, generation)) in
            shard_inboxes.into_iter().zip(recovered.generations).enumerate()
        {
            let active = generation.next(segments.end);
            let generation = (!segments.is_empty()).then(|| Arc::new(generation));
            generation.iter().for_each(|it| drop(replayed.send(it.clone())));
            let cache_bytes = options.cache_bytes() / shard_count;
            scheduler.start(
                Shard::new(shared.clone(), number, cache_bytes, generation, active),
                inbox,
            )?;
            let (requests, inbox) = channel();
            scheduler.start(Compactor::new(shared.clone(), number), inbox)?;
            storage.compactors.lock().push(requests);
        }
        if !segments.is_empty() {
            storage.flush_state.begin();
            let _ = flushes.send(Flush::Write { generations, replay_from: segments.end });
        }
        // The version that was recovered keeps its files open, and so on the disk.
        drop(recovered.version);

        let _ = shared.space.check();
        let (state, compactors) = (storage.flush_state.clone(), storage.compactors.lock().clone());
        let flusher = Flusher {
            shared: shared.clone(),
            state,
            spares: spares.clone(),
            compactors,
            frozen: None,
        };
        scheduler.start(flusher, flush_inbox)?;

        let (log, (orders, order_inbox)) =
            (Log::new(shared.directory.clone(), spares.clone(), segments.end), channel());
        let flushing = (flushes, storage.flush_state.clone());
        let mut committer =
            Committer::new(shared.clone(), log, options.memtable_bytes(), flushing, orders);
        // If there is no room for a segment, each write tries again and reports why not.
        let _ = committer.rotate();
        let stocker = Stocker { shared: shared.clone(), spares };
        stocker.refill();
        scheduler.start(stocker, order_inbox)?;
        scheduler.start(committer, command_inbox)?;
        if let Some(trouble) = shared.time.trouble() {
            log::warn!("{trouble}");
        }
        shared.check_poison().map(|()| storage)
    }
}
