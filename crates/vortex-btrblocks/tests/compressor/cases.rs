//! Small inputs on which decimal implementations often go wrong, under every edition.

use std::ops::RangeInclusive;

use vortex_array_core::compute;
use vortex_array_core::{
    Array, DType, DecimalType, Edition, ErrorKind, Field, Interval, PType, Plain, Scalar, Validity,
    edition, i256,
};
use vortex_btrblocks::{BtrBlocksCompressorBuilder, session};
use vortex_decimal_byte_parts::DecimalBytePartsArray;
use vortex_encodings::Chunked;

fn decimals<W: vortex_array_core::Word>(precision: u8, scale: i8, values: &[Option<W>]) -> Plain {
    let validity: Validity = values.iter().map(Option::is_some).collect();
    let values: Vec<W> = values.iter().map(|value| value.unwrap_or(W::MAX)).collect();
    Plain::decimal(values, DecimalType::new(precision, scale).unwrap(), validity).unwrap()
}

fn compress(rows: &Plain, edition: &Edition) -> Array {
    let builder =
        BtrBlocksCompressorBuilder::default().retain_allowed_encodings(&edition.permitted());
    builder.build().unwrap().compress(rows).unwrap()
}

/// The rows as they are, cut into parts, and at the start of two columns that are long enough for
/// each edition to compress: one repeats them, and the other has distinct values of over 64 bits.
fn forms(rows: &Plain) -> Vec<Array> {
    let repeated = rows.take(&(0..4096).map(|row| row % rows.len()).collect::<Vec<_>>()).unwrap();
    let wide: Vec<_> =
        (0..4096_i128).map(|row| (row % 3) << 64 | (row * row * 7919 % 65_521)).collect();
    let wide = Plain::numbers(rows.dtype().clone(), wide, Validity::ALL_VALID).unwrap();
    let wide = Plain::concat(rows.dtype(), &[rows.clone(), wide]).unwrap();
    let parts = DecimalBytePartsArray::encode(&wide).unwrap();
    assert!(parts.lower_parts().count() > 0);

    let compressed =
        Edition::all().iter().flat_map(|e| [compress(&repeated, e), compress(&wide, e)]);
    let long = compressed.chain([parts.into()]).map(|array| array.slice(0..rows.len()).unwrap());
    long.chain([rows.clone().into_array().unwrap()]).collect()
}

fn assert_selects(rows: &Plain, wanted: RangeInclusive<i128>, expected: &[usize]) {
    let interval = Interval::non_empty((*wanted.start()).into(), (*wanted.end()).into());
    for array in forms(rows) {
        let found = &array.select(interval).unwrap() & &rows.validity().to_bitmap(rows.len());
        assert_eq!(Vec::from_iter(found.ones()), expected, "{wanted:?} in {array:?}");
    }
}

fn assert_sum(rows: &Plain, expected: &str) {
    let scale = rows.dtype().decimal().unwrap().scale();
    for array in forms(rows) {
        assert_eq!(compute::sum(&array, None).unwrap().unwrap().to_decimal_string(scale), expected);
    }
}

#[test]
fn the_storage_width_is_not_the_range_of_constants() {
    let rows = decimals(38, 0, &[None, Some(1_i32), Some(2)]);
    let large = 10_i128.pow(15);
    assert_selects(&rows, -large..=large, &[1, 2]);
    assert_selects(&rows, i128::MIN..=-large, &[]);
    assert_selects(&rows, large..=i128::MAX, &[]);
    assert_selects(&rows, 4_294_967_297..=4_294_967_297, &[]);
    assert_selects(&rows, -4_294_967_295..=-4_294_967_295, &[]);
}

#[test]
fn the_last_digit_and_the_sign_of_a_wide_value_count() {
    let one = 10_i128.pow(18);
    let rows = decimals(38, 18, &[Some(572_692 * one / 100), Some(one), Some(one + 1), Some(-1)]);
    assert_selects(&rows, one + 1..=one + 1, &[2]);
    assert_selects(&rows, i128::MIN..=-1, &[3]);
}

#[test]
fn sums_outgrow_their_storage() {
    assert_sum(&decimals(10, 2, &[Some(i32::MAX), Some(1)]), "21474836.48");
    assert_sum(&decimals(38, 0, &[Some(9 * 10_i128.pow(37)); 2]), &format!("18{}", "0".repeat(37)));
    let largest = DecimalType::WIDEST_INTEGER.range().max();
    assert_sum(&decimals(76, 0, &[Some(largest); 6]), &format!("5{}4", "9".repeat(75)));
}

#[test]
fn chunks_may_differ_in_width() {
    let chunks = [
        decimals(76, 0, &[Some(-1_i8)]),
        decimals(76, 0, &[Some(300_i16)]),
        decimals(76, 0, &[Some(i256::ONE)]),
    ];
    let dtype: DType = chunks[0].dtype().clone();
    let array =
        Chunked::array(dtype, chunks.map(|chunk| chunk.into_array().unwrap()).to_vec()).unwrap();
    assert_eq!(array.decode().unwrap(), decimals(76, 0, &[-1_i64, 300, 1].map(Some)));
    assert_eq!(compute::sum(&array, None).unwrap().unwrap().to_string(), "300");
}

#[test]
fn values_beyond_the_precision_are_kept() {
    let rows = decimals(76, 38, &[Some(i256::MAX), None, Some(i256::MIN)]);
    forms(&rows).iter().for_each(|array| assert_eq!(array.decode().unwrap(), rows));
    assert_sum(&rows, &format!("-0.{}1", "0".repeat(37)));
}

#[test]
fn a_core_edition_never_gets_lower_parts() {
    let values: Vec<_> = (0..4096).map(|row| Some(((row % 2) << 64) + row * row)).collect();
    let permitted = edition::CORE_2026_08_3.permitted();
    let array = compress(&decimals::<i128>(38, 0, &values), &edition::CORE_2026_08_3);
    assert_eq!(&*session().serialize(&array, &permitted).unwrap().id, "vortex.decimal");
}

#[test]
fn distances_between_the_ends_of_256_bits_do_not_wrap() {
    let values = [-i256::ONE, i256::MIN, i256::MAX - 1, -i256::ONE, i256::MIN];
    let rows = decimals(76, 0, &values.map(Some));
    for edition in Edition::all() {
        assert_eq!(compress(&rows, edition).decode().unwrap(), rows, "{}", edition.name());
    }
}

#[test]
fn a_sequence_needs_its_length_and_its_span_to_fit_the_type() {
    let id = |values: Vec<i8>| compress(&Plain::primitive(values), &edition::CORE_2025_06_0).id();
    assert_eq!(id((-100..=27).collect()).as_str(), "vortex.sequence");
    assert_ne!(id((-100..=28).collect()).as_str(), "vortex.sequence");
    assert_ne!(id((-100..=100).step_by(4).collect()).as_str(), "vortex.sequence");
}

#[test]
fn serializing_refuses_a_form_that_the_edition_lacks() {
    let dtype = DType::Struct([Field::new("x", PType::I32.into())].into(), true.into());
    let array = Plain::from_scalars(&dtype, &[Scalar::Null]).unwrap().into_array().unwrap();
    let error = session().serialize(&array, &edition::CORE_2025_05_0.permitted()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotPermitted);
    assert_eq!(
        error.to_string(),
        "edition core2025.05.0 does not permit vortex.struct+validity; the first edition that does \
         is core2025.06.0"
    );
    assert!(session().serialize(&array, &edition::CORE_2025_06_0.permitted()).is_ok());
}
