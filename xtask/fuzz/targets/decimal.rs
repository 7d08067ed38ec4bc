//! Decimals in byte parts or in a factored encoding, over children in any encoding.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| -> libfuzzer_sys::Corpus {
    vxc_fuzz::DECIMAL.exercise(bytes)
});
