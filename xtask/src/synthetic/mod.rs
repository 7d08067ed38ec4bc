//! Synthetic rows, as functions of their row number.
//!
//! These are the expected values of the frozen fixtures, so what exists here can never change.

mod ledger;
mod related;
mod transfers;
mod types;

use vortex_array_core::Nullability::{NonNullable, Nullable};
use vortex_array_core::{
    DType, DecimalType, ExtensionType, Field, Plain, Scalar, TimeUnit, Validity, Values, Word, i256,
};

pub(crate) use self::ledger::ledger;
pub(crate) use self::related::related;
pub(crate) use self::transfers::{TRANSFER_CHUNK_ROWS, transfers, valuations};
pub(crate) use self::types::every_type;

/// A name and its rows.
pub(crate) type Column = (String, Plain);

/// 64 scrambled bits, by SplitMix64.
pub(crate) fn noise(seed: usize) -> u64 {
    let mix = |bits: u64, shift: u32, factor| (bits ^ bits >> shift).wrapping_mul(factor);
    let bits = (seed as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mix(mix(mix(bits, 30, 0xbf58_476d_1ce4_e5b9), 27, 0x94d0_49bb_1331_11eb), 31, 1)
}

/// A scrambled number of either sign, which fits `bits` bits.
pub(crate) fn signed_noise(seed: usize, bits: u32) -> i256 {
    i256::from_limbs(std::array::from_fn(|limb| noise(4 * seed + limb))) >> (256 - bits)
}

pub(crate) fn power_of_ten(exponent: u32) -> i256 {
    i256::new(10).pow(exponent)
}

pub(crate) fn decimal(precision: u8, scale: i8) -> DType {
    DType::Decimal(DecimalType::new(precision, scale).expect("the type is valid"), NonNullable)
}

pub(crate) fn timestamp(unit: TimeUnit, zone: Option<&str>) -> DType {
    ExtensionType::timestamp(unit, zone, NonNullable).expect("the type is valid").into()
}

pub(crate) fn scalars(dtype: DType, len: usize, value: impl FnMut(usize) -> Scalar) -> Plain {
    let values: Vec<_> = (0..len).map(value).collect();
    Plain::from_scalars(&dtype, &values).expect("the values suit the dtype")
}

/// Integers, or the unscaled values of decimals, dates and times.
pub(crate) fn numbers<T: Into<i256>>(
    dtype: impl Into<DType>,
    len: usize,
    mut value: impl FnMut(usize) -> T,
) -> Plain {
    scalars(dtype.into(), len, |row| Scalar::Int(value(row).into()))
}

pub(crate) fn text(len: usize, value: impl Fn(usize) -> String) -> Plain {
    scalars(DType::Utf8(NonNullable), len, |row| Scalar::Bytes(value(row).into()))
}

/// The same rows, but with every seventh null.
pub(crate) fn with_nulls(rows: &Plain) -> Plain {
    let validity = (0..rows.len()).map(|row| row % 7 != 3).collect();
    rows.retyped(rows.dtype().with_nullability(Nullable), validity).expect("any row may be null")
}

pub(crate) fn table(columns: impl IntoIterator<Item = Column>) -> Plain {
    let field = |(name, rows): Column| (Field::new(name, rows.dtype().clone()), rows);
    let (fields, columns): (Vec<_>, Vec<_>) = columns.into_iter().map(field).unzip();
    let (dtype, len) = (DType::Struct(fields.into(), NonNullable), columns[0].len());
    Plain::new(dtype, len, Values::Struct(columns), Validity::ALL_VALID)
        .expect("the columns are equally long")
}
