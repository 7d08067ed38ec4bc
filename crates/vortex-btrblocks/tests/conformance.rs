//! Every operation on every encoding of integers and decimals, against big-integer arithmetic.

mod common;

use std::collections::BTreeSet;

use common::{Column, Dice, SHAPES, columns, decimal, seeded};
use num_bigint::BigInt;
use proptest::prelude::*;
use vortex_array_core::compute::{self, Comparison, Number};
use vortex_array_core::{Array, ArrayId, Bitmap, DType, PType, Permitted, Plain, Scalar, edition};
use vortex_btrblocks::{BtrBlocksCompressorBuilder, session};
use vortex_encodings::{BitPacked, Chunked, Masked, Patches, Widen};

fn big(value: impl ToString) -> BigInt {
    value.to_string().parse().unwrap()
}

fn numbers(rows: &Plain) -> Vec<Option<BigInt>> {
    let number = |scalar| if let Scalar::Int(value) = scalar { Some(big(value)) } else { None };
    rows.scalars().map(number).collect()
}

fn booleans(rows: Plain) -> Vec<Option<bool>> {
    rows.scalars()
        .map(|scalar| (scalar != Scalar::Null).then_some(scalar == Scalar::Bool(true)))
        .collect()
}

fn check_selections(array: &Array, rows: &Plain, mask: &Bitmap, dice: &mut Dice) {
    assert_eq!(array.decode().unwrap(), *rows);
    assert_eq!(array.validity().unwrap(), *rows.validity());
    assert_eq!(array.filter(mask).unwrap(), rows.filter(mask).unwrap());
    assert!(array.take(&[rows.len()]).is_err());
    for count in [3, rows.len() / 2].into_iter().filter(|_| !rows.is_empty()) {
        let indices: Vec<_> = (0..count).map(|_| dice.below(rows.len())).collect();
        assert_eq!(array.take(&indices).unwrap(), rows.take(&indices).unwrap());
    }
}

fn check_aggregates(array: &Array, values: &[Option<BigInt>], mask: Option<&Bitmap>) {
    let counted =
        values.iter().enumerate().filter(|(row, _)| mask.is_none_or(|mask| mask.get(*row)));
    let counted: Vec<_> = counted.filter_map(|(_, value)| value.clone()).collect();
    let sum = (!counted.is_empty()).then(|| counted.iter().sum::<BigInt>());
    assert_eq!(compute::sum(array, mask).unwrap().map(big), sum);

    let extremes = counted.iter().min().cloned().zip(counted.iter().max().cloned());
    let found = compute::min_max(array, mask).unwrap();
    assert_eq!(found.map(|found| (big(found.min()), big(found.max()))), extremes);
    assert!(found.is_none_or(|found| array.bounds().covers(found)));
}

fn check_comparisons(array: &Array, values: &[Option<BigInt>], dice: &mut Dice) {
    // Constants have one digit more than the column, and lie on, beside or far from its values.
    let scale = array.dtype().decimal().map_or(0, |decimal| decimal.scale());
    let number = |tenths: &BigInt| format!("{tenths}e{}", -1 - scale).parse::<Number>().unwrap();
    let mut constant = || {
        let near = values.get(dice.below(values.len() + 1)).cloned().flatten();
        near.unwrap_or_else(|| big(dice.signed(256)) << dice.below(3)) * 10
            + [0, 0, 0, -5, 10][dice.below(5)]
    };
    let tenths: Vec<_> =
        values.iter().map(|value| value.as_ref().map(|value| value * 10)).collect();
    let expected = |test: &dyn Fn(&BigInt) -> bool| {
        tenths.iter().map(|v| v.as_ref().map(test)).collect::<Vec<_>>()
    };

    type Test = fn(&BigInt, &BigInt) -> bool;
    let tests: [(Comparison, Test); 6] = [
        (Comparison::Equal, BigInt::eq),
        (Comparison::NotEqual, BigInt::ne),
        (Comparison::Less, BigInt::lt),
        (Comparison::LessOrEqual, BigInt::le),
        (Comparison::Greater, BigInt::gt),
        (Comparison::GreaterOrEqual, BigInt::ge),
    ];
    for (comparison, test) in tests {
        let constant: BigInt = constant();
        let found = booleans(compute::compare(array, comparison, &number(&constant)).unwrap());
        assert!(
            found == expected(&|value| test(value, &constant)),
            "{comparison:?} {constant} in {array:?}"
        );
    }
    let (low, high): (BigInt, BigInt) = (constant(), constant());
    for (low, high) in [(&low, &high), (&high, &low)] {
        let found = booleans(compute::between(array, &number(low), &number(high)).unwrap());
        assert!(
            found == expected(&|value| low <= value && value <= high),
            "{low}..={high} in {array:?}"
        );
    }
}

/// Checks an array, as it comes back from its wire format, and a slice of it.
fn conforms(array: &Array, rows: &Plain, seed: u64) {
    let (session, mut dice) = (session(), Dice::new(seed));
    let node = session.serialize(array, &edition::VXC_2026_12_0.permitted()).unwrap();
    let array = session.deserialize(&node, rows.dtype(), rows.len()).unwrap();
    let start = [dice.below(rows.len() / 2 + 1), rows.len().min(1024)][dice.below(2)];
    for range in [0..rows.len(), start..start + dice.below(rows.len() - start + 1)] {
        let (array, rows) = (array.slice(range.clone()).unwrap(), rows.slice(range).unwrap());
        let odds = [2, 700][dice.below(2)];
        let mask: Bitmap = (0..rows.len()).map(|_| dice.below(odds) == 0).collect();
        let values = numbers(&rows);
        check_selections(&array, &rows, &mask, &mut dice);
        check_aggregates(&array, &values, None);
        check_aggregates(&array, &values, Some(&mask));
        check_comparisons(&array, &values, &mut dice);
    }
}

fn compress(rows: &Plain, permitted: &Permitted) -> Array {
    let builder = BtrBlocksCompressorBuilder::default().retain_allowed_encodings(permitted);
    builder.build().unwrap().compress(rows).unwrap()
}

fn encodings(array: &Array, found: &mut BTreeSet<ArrayId>) {
    found.insert(array.id());
    array.slots().iter().for_each(|(_, child)| encodings(child, found));
}

#[test]
fn every_encoding_that_a_scheme_chooses() {
    let mut found = BTreeSet::new();
    let types: [(DType, u32, usize); 3] =
        [(PType::I64.into(), 64, 0), (decimal(38, 2), 100, 5), (decimal(76, 2), 200, 0)];
    for (seed, shape) in (0..).zip(SHAPES) {
        for (dtype, bits, nulls_in_100) in types.clone() {
            let rows = Column { dtype, shape, bits, len: 4100, nulls_in_100, seed }.rows();
            let array = compress(&rows, &edition::VXC_2026_12_0.permitted());
            encodings(&array, &mut found);
            conforms(&array, &rows, seed);
        }
    }
    insta::assert_snapshot!(found.iter().map(|id| id.as_str()).collect::<Vec<_>>().join("\n"));
}

#[test]
fn the_encodings_that_no_scheme_chooses() {
    let column = |dtype, bits| {
        Column { dtype, shape: SHAPES[4], bits, len: 3000, nulls_in_100: 9, seed: 1 }.rows()
    };
    let compress = |rows: &Plain| compress(rows, &edition::PREVIEW_2026_11_0.permitted());

    let rows = column(decimal(38, 2), 120);
    let chunks = [0..7, 7..7, 7..3000].map(|range| compress(&rows.slice(range).unwrap()));
    conforms(&Chunked::array(rows.dtype().clone(), chunks.to_vec()).unwrap(), &rows, 1);

    let values = rows.retyped(decimal(38, 2), Default::default()).unwrap();
    let valid = Plain::bools(rows.validity().to_bitmap(rows.len()));
    conforms(
        &Masked::array(values.into_array().unwrap(), Some(compress(&valid))).unwrap(),
        &rows,
        2,
    );

    let narrow = column(PType::U16.into(), 16);
    let dtype = DType::Primitive(PType::U64, true.into());
    let wide = Plain::from_scalars(&dtype, &narrow.scalars().collect::<Vec<_>>()).unwrap();
    conforms(&Widen::array(dtype, compress(&narrow)).unwrap(), &wide, 3);
}

#[test]
fn patches_over_no_packed_bits() {
    let scalars = (0..3000).map(|row| match row % 7 {
        0 => Scalar::Int((row * row - 50_000_i64).into()),
        1 => Scalar::Null,
        _ => Scalar::Int(0.into()),
    });
    let dtype = DType::Primitive(PType::I64, true.into());
    let rows = Plain::from_scalars(&dtype, &scalars.collect::<Vec<_>>()).unwrap();
    let valid = Plain::bools(rows.validity().to_bitmap(rows.len())).into_array().unwrap();
    let patch = |rows: &[usize], values: Plain| {
        let rows = Plain::primitive(rows.iter().map(|&row| row as u16).collect());
        Patches::new(rows.into_array()?, values.into_array()?)
    };
    conforms(&BitPacked::encode(&rows, 0.into(), 0, Some(valid), patch).unwrap(), &rows, 4);
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn any_column_under_any_edition(column in columns(), edition in 7_usize..10) {
        let rows = column.rows();
        conforms(&compress(&rows, &edition::Edition::all()[edition].permitted()), &rows, column.seed);
    }
}
