#![doc = include_str!("../README.md")]

mod ans;
mod array;
mod bits;
mod decode;
mod encode;
mod fit;
#[rustfmt::skip]
#[allow(clippy::all, clippy::undocumented_unsafe_blocks, unsafe_code, unreachable_pub, unused)]
mod metadata_generated;
mod model;
mod plan;
mod symbols;
mod varint;

use vortex_array_core::Session;

pub use crate::array::Binned;
pub use crate::plan::Plan;

/// Registers the encoding of this crate.
pub fn initialize(session: &Session) {
    session.arrays().register(Binned);
}
