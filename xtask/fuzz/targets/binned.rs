//! Entropy-coded numbers.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| -> libfuzzer_sys::Corpus {
    vxc_fuzz::BINNED.exercise(bytes)
});
