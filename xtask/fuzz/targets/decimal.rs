//! Decimals in byte parts or in a `vxc.*` encoding, over children in any encoding.

#![no_main]

use libfuzzer_sys::Corpus;
use vxc_fuzz::Case;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| -> Corpus {
    let Some(case) = Case::parse(bytes).filter(Case::has_decimal_encoding) else {
        return Corpus::Reject;
    };
    case.exercise();
    Corpus::Keep
});
