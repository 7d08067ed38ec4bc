//! Numberings, against one that searches a list.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use vortex_array_core::{
    DType, DecimalType, DictionaryBuilder, Distinct, PType, Plain, Scalar, i256,
};

fn by_search(rows: &Plain) -> Distinct {
    let (scalars, mut found) = (Vec::from_iter(rows.scalars()), Distinct::default());
    for (row, scalar) in scalars.iter().enumerate() {
        let known = found.first_rows.iter().position(|&first| scalars[first] == *scalar);
        let code = match (scalar, known) {
            (Scalar::Null, _) => found.codes.last().copied().unwrap_or(0),
            (_, Some(code)) => code as u32,
            (_, None) => {
                found.first_rows.push(row);
                found.first_rows.len() as u32 - 1
            }
        };
        found.codes.push(code);
    }
    found
}

/// Nullable numbers of small and large ranges, and strings that differ only by trailing zeros or in
/// one byte.
fn columns() -> impl Strategy<Value = Plain> {
    let keys = prop::collection::vec(prop::option::weighted(0.9, -128..128_i32), 0..700);
    (keys, 0..6, 0..40_usize).prop_map(|(keys, kind, size)| {
        let dtype = match kind {
            0 => PType::I8.into(),
            1 => PType::U8.into(),
            2 => PType::I64.into(),
            3 => DType::Decimal(DecimalType::WIDEST_INTEGER, false.into()),
            _ => DType::Binary(false.into()),
        };
        let scalar = |key: i32| match kind {
            0 => Scalar::Int(key.into()),
            1 => Scalar::Int((key + 128).into()),
            2 => Scalar::Int(i256::from(key) << size),
            3 => Scalar::Int(i256::from(key) << (6 * size)),
            4 => Scalar::Bytes(
                [vec![(key / 3) as u8; size], vec![0; key.rem_euclid(3) as usize]].concat(),
            ),
            _ => Scalar::Bytes((0..3 * size as i32).map(|at| u8::from(at == key.abs())).collect()),
        };
        let scalars: Vec<_> =
            keys.into_iter().map(|key| key.map_or(Scalar::Null, scalar)).collect();
        Plain::from_scalars(&dtype.with_nullability(true.into()), &scalars).unwrap()
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn codes_follow_first_use_up_to_the_limit(rows in columns()) {
        let expected = by_search(&rows);
        let count = expected.first_rows.len();
        prop_assert_eq!(Distinct::at_most(&rows, count).unwrap(), Some(expected));
        prop_assert!(count == 0 || Distinct::at_most(&rows, count - 1).unwrap().is_none());
    }

    #[test]
    fn a_builder_numbers_alike_after_an_insert_is_undone(rows in columns()) {
        let (expected, half) = (by_search(&rows), rows.len() / 2);
        let mut builder = DictionaryBuilder::new(rows.dtype()).unwrap();
        builder.insert(&rows.slice(0..half).unwrap()).unwrap();
        let known = builder.len();
        builder.insert(&rows.take(&Vec::from_iter((half..rows.len()).rev())).unwrap()).unwrap();
        builder.truncate(known);
        prop_assert_eq!(builder.insert(&rows).unwrap(), expected.codes);
        let values = builder.values(0..builder.len()).unwrap();
        prop_assert_eq!(values, rows.take(&expected.first_rows).unwrap());
    }
}

#[test]
fn a_table_grows_with_its_values() {
    let rows = Plain::primitive((0..60_000_i64).map(|row| (row % 20_000) << 30).collect());
    let expected = Vec::from_iter((0..60_000).map(|row| row % 20_000));
    assert_eq!(Distinct::of(&rows).unwrap().codes, expected);
    assert_eq!(DictionaryBuilder::new(rows.dtype()).unwrap().insert(&rows).unwrap(), expected);
}
