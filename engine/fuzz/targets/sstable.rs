//! An input is an SSTable, which is opened and read with its checksums taken on trust.
#![no_main]

use libfuzzer_sys::fuzz_target;
use tidewell_fuzz::sow;
use tidewell_storage::fuzzing;

// An error is the right answer to damage.
fuzz_target!(
    init: sow(fuzzing::sstable_seeds().expect("tables can be written to memory")),
    |bytes: &[u8]| drop(fuzzing::sstable(bytes))
);
