#![doc = include_str!("../README.md")]

mod array;
mod compute;
mod kernels;
#[rustfmt::skip]
#[allow(clippy::all, clippy::undocumented_unsafe_blocks, unsafe_code, unreachable_pub, unused)]
mod metadata_generated;
mod plugin;
mod split;

use vortex_array_core::Session;

pub use crate::array::{DecimalByteParts, DecimalBytePartsArray, MAX_LOWER_PARTS};
pub use crate::plugin::{
    DecimalBytePartsPlugin, decimal_byte_parts_flatbuffers_v2_id, decimal_byte_parts_frozen_id,
    decimal_byte_parts_v2_id, max_lower_parts_in_vortex,
};
pub use crate::split::{lower_parts_needed, split};

/// Registers [`DecimalBytePartsPlugin`].
pub fn initialize(session: &Session) {
    session.arrays().register(DecimalBytePartsPlugin);
}
