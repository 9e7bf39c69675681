//! The queues to the shards.
//!
//! Waking a shard costs more than a small commit's rows do, so writes are held here until there are
//! enough of them, or until something is sent that must follow them. A write is handed in before it is acknowledged, so
//! every read that starts after the acknowledgement follows it in its shard's queue.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::mpsc::Sender;

use parking_lot::Mutex;

use super::shard::Message;
use crate::key::Group;
use crate::mutation::Mutation;

#[derive(Default)]
struct Held {
    mutations: Vec<Mutation>,
    /// The count of their generation's memory. A freeze is sent between two generations' writes.
    generation_bytes: Arc<AtomicUsize>,
}

#[derive(Default)]
pub(super) struct Post {
    queues: Vec<Sender<Message>>,
    held: Mutex<Held>,
}

impl Post {
    pub fn new(queues: Vec<Sender<Message>>) -> Self {
        Self { queues, held: Mutex::default() }
    }

    pub fn len(&self) -> usize {
        self.queues.len()
    }

    /// Takes writes that are on disk.
    pub fn hold(&self, mut mutations: Vec<Mutation>, generation_bytes: &Arc<AtomicUsize>) {
        let mut held = self.held.lock();
        held.mutations.append(&mut mutations);
        held.generation_bytes = generation_bytes.clone();
    }

    /// Queues the writes that are held. The lock is kept meanwhile, so that nothing overtakes them.
    pub fn release(&self) {
        let mut held = self.held.lock();
        if !held.mutations.is_empty() {
            let mutations = Arc::new(std::mem::take(&mut held.mutations));
            self.overtake(|| Message::Apply(mutations.clone(), held.generation_bytes.clone()));
        }
    }

    pub fn send(&self, group: Group, message: Message) {
        self.release();
        let _ = self.queues[group.shard(self.len())].send(message);
    }

    pub fn broadcast(&self, message: impl Fn() -> Message) {
        self.release();
        self.overtake(message);
    }

    /// Queues a message ahead of the writes that are held, without the lock that commits need.
    pub fn overtake(&self, message: impl Fn() -> Message) {
        for queue in &self.queues {
            // A shard is gone only after everything that could wait for it.
            let _ = queue.send(message());
        }
    }
}
