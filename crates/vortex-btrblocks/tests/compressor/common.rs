//! Seeded synthetic columns, in the shapes that lead the compressor to each of its schemes.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use vortex_array_core::conformance::{Column, Shape};
use vortex_array_core::{DType, DecimalType, PType};

/// The same cases on every run, and no files left behind.
pub(crate) fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 32,
        ..Config::default()
    }
}

pub(crate) fn noise(seed: usize) -> u64 {
    let mixed = (seed as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    mixed ^ mixed >> 32
}

pub(crate) fn decimal(precision: u8, scale: i8) -> DType {
    DType::Decimal(DecimalType::new(precision, scale).unwrap(), false.into())
}

/// Integer and decimal columns of every shape, with values that may exceed their precision.
pub(crate) fn columns() -> impl Strategy<Value = Column> {
    let integers = PType::SIGNED.into_iter().chain(PType::UNSIGNED).map(DType::from);
    let decimals = [5, 9, 18, 38, 38, 38, 76, 76, 76].map(|digits| decimal(digits, 2));
    let dtypes = prop::sample::select(integers.chain(decimals).collect::<Vec<_>>());
    (dtypes, any::<bool>(), any::<u64>()).prop_map(|(dtype, nullable, seed)| {
        Column::random(&dtype.with_nullability(nullable.into()), seed)
    })
}

/// A few rows at the ends of 64, 128 or 256 bits, where distances between values overflow.
pub(crate) fn short_extreme_columns() -> impl Strategy<Value = Column> {
    let bits = prop::sample::select(vec![64, 128, 255, 256, 256, 256]);
    (bits, 2_usize..40, any::<u64>()).prop_map(|(bits, len, seed)| {
        let mut column = Column::random(&decimal(76, 0), seed);
        (column.shape, column.bits, column.len) = (Shape::FewExtremes, bits, len);
        column
    })
}
