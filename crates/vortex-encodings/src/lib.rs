#![doc = include_str!("../README.md")]

mod alp;
mod alp_rd;
mod byte_bool;
mod chunked;
mod codes;
mod constant;
mod date_time_parts;
mod dict;
mod fastlanes;
mod fsst;
mod list_view;
mod masked;
mod onpair;
#[cfg(any(feature = "pco", feature = "zstd"))]
mod pages;
mod patches;
#[cfg(feature = "pco")]
mod pco;
mod positions;
mod rle;
mod run_end;
mod sequence;
mod sparse;
mod strings;
mod varbin_view;
mod weights;
mod widen;
mod zigzag;
#[cfg(feature = "zstd")]
mod zstd;

pub use vortex_array_core::EncodeChild;
use vortex_array_core::Session;

pub use crate::alp::Alp;
pub use crate::alp_rd::AlpRd;
pub use crate::byte_bool::ByteBool;
pub use crate::chunked::Chunked;
pub use crate::constant::Constant;
pub use crate::date_time_parts::DateTimeParts;
pub use crate::dict::Dict;
pub use crate::fastlanes::{BitPacked, Delta, FrameOfReference};
pub use crate::fsst::Fsst;
pub use crate::list_view::ListView;
pub use crate::masked::Masked;
pub use crate::onpair::OnPair;
pub use crate::patches::Patches;
#[cfg(feature = "pco")]
pub use crate::pco::Pco;
pub use crate::rle::Rle;
pub use crate::run_end::RunEnd;
pub use crate::sequence::Sequence;
pub use crate::sparse::Sparse;
pub use crate::varbin_view::VarBinView;
pub use crate::widen::Widen;
pub use crate::zigzag::ZigZag;
#[cfg(feature = "zstd")]
pub use crate::zstd::Zstd;

/// Registers every encoding of this crate whose feature is on.
pub fn initialize(session: &Session) {
    let arrays = session.arrays();
    arrays.register(Alp);
    arrays.register(AlpRd);
    arrays.register(BitPacked);
    arrays.register(ByteBool);
    arrays.register(Chunked);
    arrays.register(Constant);
    arrays.register(DateTimeParts);
    arrays.register(Delta);
    arrays.register(Dict);
    arrays.register(FrameOfReference);
    arrays.register(Fsst);
    arrays.register(ListView);
    arrays.register(Masked);
    arrays.register(OnPair);
    #[cfg(feature = "pco")]
    arrays.register(Pco);
    arrays.register(Rle);
    arrays.register(RunEnd);
    arrays.register(Sequence);
    arrays.register(Sparse);
    arrays.register(VarBinView);
    arrays.register(Widen);
    arrays.register(ZigZag);
    #[cfg(feature = "zstd")]
    arrays.register(Zstd);
}
