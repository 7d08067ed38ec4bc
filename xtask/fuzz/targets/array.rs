//! A serialized array of any dtype and encoding.

#![no_main]

use vxc_fuzz::Case;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(case) = Case::parse(bytes) {
        case.exercise();
    }
});
