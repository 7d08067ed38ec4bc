#![doc = include_str!("../README.md")]

mod affine;
mod differences;
mod interleaved;
#[rustfmt::skip]
#[allow(clippy::all, clippy::undocumented_unsafe_blocks, unsafe_code, unreachable_pub, unused)]
mod metadata_generated;

use vortex_array_core::{DType, DecimalType, Nullability, Result, Session, ensure};

pub use crate::affine::Affine;
pub use crate::differences::Differences;
pub use crate::interleaved::Interleaved;

/// Registers every encoding of this crate.
pub fn initialize(session: &Session) {
    session.arrays().register(Affine);
    session.arrays().register(Differences);
    session.arrays().register(Interleaved);
}

/// The dtype of every child that holds wide integers: `decimal(76,0)`, with any 256-bit value.
pub fn integer_dtype(nullability: Nullability) -> DType {
    DType::Decimal(DecimalType::WIDEST_INTEGER, nullability)
}

fn check_decimal(dtype: &DType) -> Result<()> {
    ensure!(matches!(dtype, DType::Decimal(..)), "{dtype} is no decimal");
    Ok(())
}
