#![doc = include_str!("../README.md")]

mod fields;
mod hex;
#[rustfmt::skip]
#[allow(clippy::all, clippy::undocumented_unsafe_blocks, unsafe_code, unreachable_pub, unused)]
mod metadata_generated;
mod numerals;
mod pieces;
mod positions;
mod rows;
mod streams;

use vortex_array_core::Session;

pub use crate::fields::{Field, Fields};
pub use crate::hex::{Case, Hex, Parsed, Spelling};
pub use crate::numerals::{Digits, Numerals, Template};
pub use crate::pieces::Pieces;
pub use crate::positions::Positions;
pub use crate::streams::Streams;

/// Registers every encoding of this crate.
pub fn initialize(session: &Session) {
    session.arrays().register(Fields);
    session.arrays().register(Hex);
    session.arrays().register(Numerals);
    session.arrays().register(Pieces);
    session.arrays().register(Positions);
    session.arrays().register(Streams);
}
