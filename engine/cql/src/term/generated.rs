//! The results of `uuid()`, `now()` and their kin within one request. A write that is bound a
//! second time gets the same results in the same order, and so names the rows that it locked.

use parking_lot::Mutex;
use tidewell_protocol::Result;

type Value = Option<Vec<u8>>;

/// The results so far, and how many of them the current binding has used.
#[derive(Default)]
pub struct Generated(Mutex<(Vec<Value>, usize)>);

impl Generated {
    /// Starts again from the first result.
    pub fn rewind(&mut self) {
        self.0.get_mut().1 = 0;
    }

    pub(super) fn next(&self, make: impl FnOnce() -> Result<Value>) -> Result<Value> {
        let (values, used) = &mut *self.0.lock();
        if *used == values.len() {
            values.push(make()?);
        }
        *used += 1;
        Ok(values[*used - 1].clone())
    }
}
