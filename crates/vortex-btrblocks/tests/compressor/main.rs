//! The compressor and its schemes, on synthetic columns.

mod cases;
mod codecs;
mod common;
mod conformance;
mod hex;
mod plans;
mod properties;
mod repeats;
mod replacement;
mod schemes;
