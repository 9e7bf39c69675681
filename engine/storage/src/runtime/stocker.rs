//! The worker that keeps a spare log segment and the ballast ready, while the disk has room.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::mpsc::Receiver;

use super::Shared;
use super::scheduler::{Rank, Worker};
use crate::log::Spares;

pub(super) enum Order {
    Refill,
    /// Gives back the disk that more than one spare takes.
    Trim,
}

pub(super) struct Stocker {
    pub shared: Arc<Shared>,
    pub spares: Arc<Spares>,
}

impl Stocker {
    /// If it fails, the log tries for itself when it needs the segment, and reports why.
    pub fn refill(&self) {
        if self.shared.space.refusal().is_none() {
            let _ = self.shared.space.make_ballast().and_then(|()| self.spares.refill());
        }
    }
}

impl Worker for Stocker {
    type Message = Order;
    const RANK: Rank = Rank::Stocker;

    fn handle(&mut self, order: Order, _: &Receiver<Order>) -> ControlFlow<()> {
        match order {
            Order::Refill => self.refill(),
            Order::Trim => self.spares.retire(0..0, 1),
        }
        ControlFlow::Continue(())
    }
}
