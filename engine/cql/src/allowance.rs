//! Bounds on what a request may grow into. A few bytes of CQL can stand for gigabytes, as when a
//! column is selected many times or `toJson` is nested, so the request's own size is no bound.

use std::cell::Cell;

use tidewell_protocol::{Result, require};

/// The most that the plans of one request may take.
pub const PLAN_BYTES_MAX: usize = 64 << 20;
const KEYS_BYTES_MAX: usize = 64 << 20;
const COMPUTED_BYTES_MAX: usize = 128 << 20;

/// Counts bytes before they are taken, and refuses the request once they are too many.
#[derive(Clone)]
pub(crate) struct Allowance {
    spent: Cell<usize>,
    bytes_max: usize,
    what: &'static str,
}

impl Allowance {
    fn new(bytes_max: usize, what: &'static str) -> Self {
        Self { spent: Cell::new(0), bytes_max, what }
    }

    /// For the terms, names and types of one statement.
    pub fn for_plan() -> Self {
        Self::new(PLAN_BYTES_MAX, "the statement's plan")
    }

    /// For the keys or slices that one statement's IN lists multiply out to.
    pub fn for_keys() -> Self {
        Self::new(KEYS_BYTES_MAX, "the keys that the statement names")
    }

    /// For the values that are read and computed for one row of a result, or one request's writes.
    pub fn for_values() -> Self {
        Self::new(COMPUTED_BYTES_MAX, "the values of one row or write")
    }

    pub fn spent(&self) -> usize {
        self.spent.get()
    }

    #[inline]
    pub fn spend(&self, bytes: usize) -> Result<()> {
        let Self { spent, bytes_max, what } = self;
        spent.set(spent.get().saturating_add(bytes));
        require!(spent.get() <= *bytes_max, "{what} would take more than {bytes_max} bytes");
        Ok(())
    }
}
