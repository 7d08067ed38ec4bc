//! Strings in an encoding of `vortex-hex`, over children in any encoding.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| -> libfuzzer_sys::Corpus {
    vxc_fuzz::STRINGS.exercise(bytes)
});
