//! What the tests of each encoding share.

use vortex_array_core::{Array, DType, DecimalType, Nullability, Plain, Result, Session};

pub(crate) fn session() -> Session {
    let session = Session::new();
    vortex_entropy::initialize(&session);
    session
}

pub(crate) fn decimal(digits: u8) -> DType {
    DType::Decimal(DecimalType::new(digits, 2).unwrap(), Nullability::NonNullable)
}

pub(crate) fn noise(row: u64) -> u64 {
    let mix = |bits: u64| (bits ^ bits >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mix(mix(mix(row + 1)))
}

pub(crate) fn keep(_slot: &'static str, child: Plain) -> Result<Array> {
    child.into_array()
}
