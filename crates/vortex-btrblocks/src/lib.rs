#![doc = include_str!("../README.md")]

mod builder;
mod cascade;
mod compressor;
mod input;
mod plan;
mod sample;
mod scheme;
pub mod schemes;
mod time_price;

use vortex_array_core::Session;

pub use crate::builder::BtrBlocksCompressorBuilder;
pub use crate::cascade::Cascade;
pub use crate::compressor::CascadingCompressor;
pub use crate::input::Input;
pub use crate::plan::{CascadePlan, Hints};
pub use crate::scheme::{Output, Scheme, SchemeId};

/// A session with every built-in encoding, which reads and writes all that the built-in schemes
/// produce.
pub fn session() -> Session {
    let session = Session::new();
    vortex_encodings::initialize(&session);
    vortex_decimal_byte_parts::initialize(&session);
    vortex_decimal_factored::initialize(&session);
    vortex_entropy::initialize(&session);
    vortex_hex::initialize(&session);
    session
}
