//! The built-in schemes.

mod affine;
mod binned;
mod bit_packing;
mod constant;
mod date_time_parts;
mod decimal;
mod delta;
mod dict;
mod distinct;
mod floats;
mod hex;
mod matches;
#[cfg(feature = "pco")]
mod pco;
mod ranked_dict;
mod recent;
mod run_end;
mod sequence;
mod sparse;
mod strings;

use std::sync::Arc;

use vortex_array_core::{BLOCK, DType, PType};

pub use self::affine::AffineDecimalScheme;
pub use self::binned::BinnedScheme;
pub use self::bit_packing::{BitPackingScheme, FrameOfReferenceScheme, ZigZagScheme};
pub use self::constant::ConstantScheme;
pub use self::date_time_parts::DateTimePartsScheme;
pub use self::decimal::{DecimalScheme, WideDecimalScheme};
pub use self::delta::DeltaScheme;
pub use self::dict::DictScheme;
pub use self::floats::{AlpRdScheme, AlpScheme};
pub use self::hex::{FieldsScheme, HexScheme, NumeralsScheme, PiecesScheme, PositionsScheme};
pub use self::matches::MatchesScheme;
#[cfg(feature = "pco")]
pub use self::pco::PcoScheme;
pub use self::ranked_dict::RankedDictScheme;
pub use self::recent::RecentScheme;
pub use self::run_end::RunEndScheme;
pub use self::sequence::SequenceScheme;
pub use self::sparse::SparseScheme;
pub use self::strings::FsstScheme;
#[cfg(feature = "onpair")]
pub use self::strings::OnPairScheme;
#[cfg(feature = "zstd")]
pub use self::strings::ZstdScheme;
use crate::{Cascade, Input, Scheme};

/// The schemes of the default builder.
pub(crate) fn standard() -> Vec<Arc<dyn Scheme>> {
    vec![
        Arc::new(ConstantScheme),
        Arc::new(SequenceScheme),
        Arc::new(BitPackingScheme),
        Arc::new(FrameOfReferenceScheme),
        Arc::new(ZigZagScheme),
        Arc::new(DeltaScheme),
        Arc::new(DecimalScheme),
        Arc::new(WideDecimalScheme),
        Arc::new(AffineDecimalScheme),
        Arc::new(BinnedScheme::V1),
        Arc::new(BinnedScheme::V2),
        Arc::new(RunEndScheme::PRIMITIVES),
        Arc::new(RunEndScheme::DECIMALS),
        Arc::new(SparseScheme::PRIMITIVES),
        Arc::new(SparseScheme::DECIMALS),
        Arc::new(DictScheme),
        Arc::new(RankedDictScheme),
        Arc::new(MatchesScheme),
        Arc::new(RecentScheme),
        Arc::new(AlpScheme),
        Arc::new(AlpRdScheme),
        Arc::new(DateTimePartsScheme),
        Arc::new(HexScheme::LISTED_CASE),
        Arc::new(FieldsScheme),
        Arc::new(PiecesScheme),
        Arc::new(PositionsScheme),
        Arc::new(NumeralsScheme),
        Arc::new(FsstScheme),
        #[cfg(feature = "onpair")]
        Arc::new(OnPairScheme),
    ]
}

/// The schemes that the compact preset adds.
pub(crate) fn compact() -> Vec<Arc<dyn Scheme>> {
    vec![
        Arc::new(HexScheme::CHECKSUMS),
        #[cfg(feature = "pco")]
        Arc::new(PcoScheme),
        #[cfg(feature = "zstd")]
        Arc::new(ZstdScheme),
    ]
}

/// Unlike [`DType::is_integer`], this leaves out extensions, which are compressed through their
/// storage.
fn is_integer(dtype: &DType) -> bool {
    matches!(dtype, DType::Primitive(ptype, _) if !ptype.is_float())
}

fn is_decimal(dtype: &DType) -> bool {
    matches!(dtype, DType::Decimal(..))
}

/// The booleans and primitives whose scalars every Vortex release reads.
fn is_small_scalar(dtype: &DType) -> bool {
    matches!(dtype, DType::Bool(_) | DType::Primitive(..)) && dtype.ptype() != Some(PType::F16)
}

/// Whether a scheme that no sample can estimate has all the rows, and enough to repay looking at them.
fn is_worth_a_pass(input: &Input, cascade: &Cascade<'_>) -> bool {
    input.is_whole() && input.row_count() >= if cascade.is_compact() { BLOCK } else { 4 * BLOCK }
}

/// The bytes of `count` ascending positions among `len` rows, which are packed as steps once they
/// fill a block.
fn position_bytes(count: f64, len: usize) -> f64 {
    let whole = (len as f64).log2().max(1.0);
    let bits =
        if count < 1024.0 { (whole / 8.0).ceil() * 8.0 } else { (len as f64 / count).log2() + 4.0 };
    count * bits / 8.0
}
