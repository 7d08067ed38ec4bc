#![doc = include_str!("../README.md")]

mod chunked;
mod constant;
mod dict;
mod fastlanes;
mod masked;
mod patches;
mod run_end;
mod sequence;
mod sparse;
mod weights;
mod widen;
mod zigzag;

use vortex_array_core::Session;

pub use crate::chunked::Chunked;
pub use crate::constant::Constant;
pub use crate::dict::Dict;
pub use crate::fastlanes::{BitPacked, Delta, FrameOfReference};
pub use crate::masked::Masked;
pub use crate::patches::Patches;
pub use crate::run_end::RunEnd;
pub use crate::sequence::Sequence;
pub use crate::sparse::Sparse;
pub use crate::widen::Widen;
pub use crate::zigzag::ZigZag;

/// Registers every encoding of this crate.
pub fn initialize(session: &Session) {
    let arrays = session.arrays();
    arrays.register(BitPacked);
    arrays.register(Chunked);
    arrays.register(Constant);
    arrays.register(Delta);
    arrays.register(Dict);
    arrays.register(FrameOfReference);
    arrays.register(Masked);
    arrays.register(RunEnd);
    arrays.register(Sequence);
    arrays.register(Sparse);
    arrays.register(Widen);
    arrays.register(ZigZag);
}
