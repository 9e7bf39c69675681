//! An input is a segment of the log, which is replayed with its checksums taken on trust.
#![no_main]

use libfuzzer_sys::fuzz_target;
use tidewell_fuzz::sow;
use tidewell_storage::fuzzing;

// An error is the right answer to damage.
fuzz_target!(init: sow(fuzzing::log_seeds()), |bytes: &[u8]| drop(fuzzing::log(bytes)));
