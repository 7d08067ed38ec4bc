//! The conformance suite, on what the compressor makes and on the encodings that it never chooses.

use std::collections::BTreeSet;

use proptest::prelude::*;
use vortex_array_core::conformance::{Column, Shape, check_array, check_encoding};
use vortex_array_core::{
    Array, ArrayId, DType, Edition, ExtensionType, Field, PType, Permitted, Plain, Scalar,
    TimeUnit, edition,
};
use vortex_btrblocks::{BtrBlocksCompressorBuilder, session};
use vortex_encodings::{BitPacked, Chunked, Masked, Widen};

use crate::common::{columns, decimal, seeded, short_extreme_columns};

fn conforms(array: &Array, rows: &Plain) {
    check_array(&session(), array, rows);
}

fn column(dtype: &DType, shape: Shape, bits: u32, null_percent: usize, seed: u64) -> Plain {
    let mut column = Column::random(&dtype.with_nullability((null_percent > 0).into()), seed);
    (column.shape, column.bits, column.null_percent) = (shape, bits, null_percent);
    column.len = 4100;
    column.rows()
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
    for (seed, shape) in (0..).zip(Shape::ALL) {
        for (dtype, bits, null_percent) in &types {
            let rows = column(dtype, *shape, *bits, *null_percent, seed);
            let array = compress(&rows, &edition::VXC_2027_01_0.permitted());
            encodings(&array, &mut found);
            conforms(&array, &rows);
        }
    }
    insta::assert_snapshot!(found.iter().map(|id| id.as_str()).collect::<Vec<_>>().join("\n"));
}

#[test]
fn the_encodings_that_no_scheme_chooses() {
    let column = |dtype, bits| column(&dtype, Shape::Clustered, bits, 9, 1);
    let compress = |rows: &Plain| compress(rows, &edition::PREVIEW_2026_11_0.permitted());

    let rows = column(decimal(38, 2), 120);
    let chunks = [0..7, 7..7, 7..rows.len()].map(|range| compress(&rows.slice(range).unwrap()));
    conforms(&Chunked::array(rows.dtype().clone(), chunks.to_vec()).unwrap(), &rows);

    let values = rows.retyped(decimal(38, 2), Default::default()).unwrap();
    let valid = Plain::bools(rows.validity().to_bitmap(rows.len()));
    conforms(&Masked::array(values.into_array().unwrap(), Some(compress(&valid))).unwrap(), &rows);

    let narrow = column(PType::U16.into(), 16);
    let dtype = DType::Primitive(PType::U64, true.into());
    let wide = Plain::from_scalars(&dtype, &narrow.scalars().collect::<Vec<_>>()).unwrap();
    conforms(&Widen::array(dtype, compress(&narrow)).unwrap(), &wide);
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
    let array = BitPacked::encode_with(&rows, 0.into(), 0, &mut |_, child| child.into_array());
    conforms(&array.unwrap(), &rows);
}

#[test]
fn the_other_dtypes_and_damaged_arrays() {
    let (text, integer) = (DType::Utf8(true.into()), DType::from(PType::I32));
    let timestamp = ExtensionType::timestamp(TimeUnit::Microseconds, None, false.into()).unwrap();
    let fields = [Field::new("a", text.clone()), Field::new("b", integer.clone())];
    let dtypes = [
        DType::Bool(false.into()),
        PType::F64.into(),
        decimal(38, 2),
        text.clone(),
        timestamp.into(),
        DType::List(integer.clone().into(), false.into()),
        DType::Struct(fields.into(), false.into()),
    ];
    let compressor = BtrBlocksCompressorBuilder::default().compact().build().unwrap();
    check_encoding(&session(), &dtypes, |rows| compressor.compress(rows).map(Some));
}

#[test]
#[cfg(all(feature = "pco", feature = "zstd"))]
fn the_encodings_that_store_only_valid_rows() {
    use vortex_encodings::{Pco, Zstd};
    let dtypes = [PType::I32.into(), DType::Utf8(false.into())];
    check_encoding(&session(), &dtypes[..1], |rows| {
        Pco::encode(rows, &mut |_, valid| valid.into_array()).map(Some)
    });
    check_encoding(&session(), &dtypes, |rows| {
        Zstd::encode(rows, 1, &mut |_, valid| valid.into_array()).map(Some)
    });
}

/// The editions that differ in what they do to numbers.
fn editions() -> impl Strategy<Value = Permitted> {
    prop::sample::select(&Edition::all()[7..]).prop_map(Edition::permitted)
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_column_under_any_edition(column in columns(), permitted in editions()) {
        let rows = column.rows();
        conforms(&compress(&rows, &permitted), &rows);
    }

    #[test]
    fn the_ends_of_the_widest_numbers(column in short_extreme_columns(), permitted in editions()) {
        let rows = column.rows();
        conforms(&compress(&rows, &permitted), &rows);
    }
}
