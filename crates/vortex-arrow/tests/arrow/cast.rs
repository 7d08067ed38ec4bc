//! Casts keep every value, or name the one that they cannot keep.

use std::sync::Arc;

use arrow_array::builder::{Int32Builder, MapBuilder, StringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::types::{Int8Type, Int64Type};
use arrow_array::*;
use arrow_buffer::{NullBuffer, i256};
use arrow_cast::display::array_value_to_string;
use arrow_schema::DataType::{self, *};
use arrow_schema::TimeUnit::*;
use arrow_schema::{Field, Schema};
use num_bigint::BigInt;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use vortex_array_core::Result;
use vortex_arrow::UInt256;
use vortex_arrow::cast;

const LARGEST: &str =
    "115792089237316195423570985008687907853269984665640564039457584007913129639935";

fn field(data_type: DataType) -> Field {
    Field::new("x", data_type, true)
}

fn to(array: impl Array + 'static, target: DataType) -> Result<ArrayRef> {
    let from = field(array.data_type().clone());
    cast::column(&(Arc::new(array) as ArrayRef), &from, &field(target), 10)
}

/// Takes a value and a null from text through each of the types, and back to text.
fn through(text: &str, types: &[&Field]) -> Option<String> {
    let mut array: ArrayRef = Arc::new(StringArray::from(vec![None, Some(text), None]).slice(1, 2));
    let text = field(Utf8);
    let mut from = &text;
    for &next in types.iter().chain([&&text]) {
        array = cast::column(&array, from, next, 0).ok()?;
        assert_eq!(array.data_type(), next.data_type());
        from = next;
    }
    assert!(array.is_null(1));
    Some(array.as_string::<i32>().value(0).to_owned())
}

#[test]
fn values_are_kept_or_refused() {
    let utc = |unit| Timestamp(unit, Some("UTC".into()));
    for (text, types, expected) in [
        (" -1.50e1 ", vec![Int8], Some("-15")),
        ("0xff", vec![UInt8, Decimal32(5, 2)], Some("255.00")),
        ("128", vec![Int64, Int8], None),
        ("-1", vec![Int8, UInt64], None),
        ("18446744073709551615", vec![UInt64, Decimal128(20, 0)], Some("18446744073709551615")),
        ("1.5", vec![Decimal64(2, 1), Int64], None),
        ("1,5", vec![Decimal128(9, 2)], None),
        ("", vec![Int64], None),
        ("0.1", vec![Float64, Decimal128(9, 2)], Some("0.10")),
        ("0.1", vec![Float32, Decimal128(9, 2), Float64], Some("0.1")),
        ("0.30000000000000004", vec![Float64, Decimal128(9, 2)], None),
        ("9223372036854775808", vec![UInt64, Float64, UInt64], Some("9223372036854775808")),
        ("9007199254740993", vec![Int64, Float64], None),
        ("0.1", vec![Float64, Float32], None),
        ("1e99", vec![Float32], None),
        ("NaN", vec![Float64, Int64], None),
        ("T", vec![Boolean, Int8, Boolean], Some("true")),
        ("2", vec![Int8, Boolean], None),
        ("2024-01-31", vec![Date32, Timestamp(Nanosecond, None), Date32], Some("2024-01-31")),
        ("9999-12-31", vec![Date32, Timestamp(Nanosecond, None)], None),
        ("2024-01-31 01:00:00.5+01:00", vec![utc(Millisecond)], Some("2024-01-31T00:00:00.500Z")),
        ("2024-01-31 00:00:00 UTC", vec![utc(Second)], Some("2024-01-31T00:00:00Z")),
        ("2024-01-31 00:00:00Z", vec![Timestamp(Second, None)], None),
        ("2016-12-31 23:59:60Z", vec![utc(Second)], None),
        ("2024-01-31 00:00:00.5", vec![utc(Millisecond), utc(Second)], None),
        ("2024-01-31 09:00", vec![Timestamp(Second, None), Date32], None),
        ("1706659200", vec![UInt32, utc(Second)], Some("2024-01-31T00:00:00Z")),
        ("a", vec![Dictionary(Int8.into(), Utf8.into()), Utf8View], Some("a")),
    ] {
        let fields: Vec<_> = types.into_iter().map(field).collect();
        let result = through(text, &fields.iter().collect::<Vec<_>>());
        assert_eq!(result.as_deref(), expected, "{text} through {fields:?}");
    }
}

#[test]
fn uint256_comes_from_digits_hex_and_bytes() {
    let (wide, bytes) = (&UInt256::field("x", true), &field(Binary));
    assert_eq!(through(LARGEST, &[wide, bytes, wide]).unwrap(), LARGEST);
    assert_eq!(through(&format!("0x{}", "fF".repeat(32)), &[wide]).unwrap(), LARGEST);
    assert_eq!(through("1e18", &[wide, &field(Int64), wide]).unwrap(), "1000000000000000000");
    let too_large = LARGEST.replace("935", "936");
    for text in [&too_large, &format!("0x1{}", "0".repeat(64)), "-1", "0.5", "0x", "0x+1"] {
        assert_eq!(through(text, &[wide]), None, "{text}");
    }
    assert_eq!(through(LARGEST, &[wide, &field(Decimal256(76, 0))]), None);
    let short: ArrayRef = Arc::new(BinaryArray::from_vec(vec![b"1000"]));
    let error = cast::column(&short, bytes, wide, 0).unwrap_err().to_string();
    assert_eq!(error, "column \"x\": 0x31303030 in row 0 does not fit uint256 exactly");
}

#[test]
fn types_that_do_not_go_together_are_refused_without_rows() {
    let zoned = Timestamp(Second, Some("UTC".into()));
    for (from, target) in [(Date32, Int64), (Binary, Int64), (zoned, Date32), (Int8, Binary)] {
        let result = cast::column(&new_empty_array(&from), &field(from), &field(target), 0);
        assert!(result.unwrap_err().to_string().contains("no exact cast"));
    }
}

#[test]
fn what_no_row_shows_need_not_fit() {
    let nulls = NullBuffer::from(vec![true, false]);
    assert!(to(Int64Array::new(vec![1, 999].into(), Some(nulls.clone())), Int8).is_ok());
    let values = Arc::new(Int64Array::from(vec![1, 999]));
    assert!(to(DictionaryArray::<Int8Type>::new(vec![0].into(), values.clone()), Int8).is_ok());
    let structs = StructArray::new(vec![field(Int64)].into(), vec![values], Some(nulls));
    let grown = Struct(vec![field(Utf8).with_name("added"), field(Int8)].into());
    assert_eq!(array_value_to_string(&to(structs, grown).unwrap(), 0).unwrap(), "{added: , x: 1}");
}

#[test]
fn fields_of_one_name_keep_their_own_values() {
    let columns = [1, 2].map(|value| Arc::new(Int64Array::from(vec![value])) as ArrayRef);
    let twins = StructArray::new(vec![field(Int64); 2].into(), columns.into(), None);
    let narrowed = to(twins, Struct(vec![field(Int8); 2].into())).unwrap();
    assert_eq!(array_value_to_string(&narrowed, 0).unwrap(), "{x: 1, x: 2}");
}

#[test]
fn an_item_that_does_not_fit_is_blamed_on_its_row() {
    let rows = [Some(vec![Some(999)]), Some(vec![Some(1), None]), None, Some(vec![Some(300)])];
    let lists = ListArray::from_iter_primitive::<Int64Type, _, _>(rows);
    let error = to(lists.slice(1, 3), DataType::new_list(Int8, true)).unwrap_err();
    assert_eq!(error.to_string(), "column \"x\": 300 in row 12 does not fit int8 exactly");

    let mut maps = MapBuilder::new(None, StringBuilder::new(), Int32Builder::new());
    maps.keys().append_value("a");
    maps.values().append_value(7);
    maps.append(true).unwrap();
    let key = Field::new("k", Utf8, false);
    let target = Field::new_map("x", "pairs", key, field(Decimal128(5, 1)), false, true);
    let widened = to(maps.finish(), target.data_type().clone()).unwrap();
    assert_eq!(array_value_to_string(&widened, 0).unwrap(), "{a: 7.0}");
}

#[test]
fn wide_numbers_become_text_at_any_depth() {
    let schema = |wide: Field, deep, narrow| {
        Schema::new(vec![wide, field(DataType::new_list(deep, true)), field(narrow)])
    };
    assert_eq!(
        cast::wide_as_text(&schema(UInt256::field("x", true), Decimal256(39, 2), Decimal256(9, 2))),
        schema(field(Utf8), Utf8, Decimal128(9, 2))
    );
}

#[test]
fn the_ends_of_time_have_text() {
    let text = |array: Result<ArrayRef>| array.unwrap().as_string::<i32>().value(0).to_owned();
    assert_eq!(text(to(Date32Array::from(vec![-i32::MAX]), Utf8)), "-5877641-06-24");
    assert_eq!(text(to(Time32SecondArray::from(vec![86_400]), Utf8)), "24:00:00");
    let last = TimestampSecondArray::from(vec![i64::MAX]);
    assert_eq!(text(to(last, Utf8)), "+292277026596-12-04T15:30:07");
    assert_eq!(
        text(to(DurationSecondArray::from(vec![i64::MIN]), Utf8)),
        "-PT9223372036854775808S"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn decimals_agree_with_big_integers(
        high: i128, low: u128, shift: u8, zeros in 0..20_u32,
        from in -5..=76_i8, change in -20..=20_i8, precision in 1..=76_u8,
    ) {
        let value = (i256::from_parts(low, high) >> shift).wrapping_mul(10_i128.pow(zeros).into());
        let scale = (from + change).min(precision as i8);
        let power = |exponent: i8| BigInt::from(10).pow(exponent.max(0) as u32);
        let scaled = value.to_string().parse::<BigInt>().unwrap() * power(scale - from);
        let (quotient, rest) = (&scaled / power(from - scale), &scaled % power(from - scale));
        let fits = rest == BigInt::ZERO && quotient.magnitude() < power(precision as i8).magnitude();

        let array = Decimal256Array::from(vec![value]).with_data_type(Decimal256(76, from));
        let text = to(array.clone(), Utf8).unwrap().as_string::<i32>().clone();
        prop_assume!((precision, scale) != (76, from));
        for result in [to(array, Decimal256(precision, scale)), to(text, Decimal256(precision, scale))] {
            let value = result.ok().map(|a| a.as_primitive::<types::Decimal256Type>().value(0).to_string());
            prop_assert_eq!(value, fits.then(|| quotient.to_string()));
        }
    }

    #[test]
    fn moments_are_spelt_as_arrow_spells_them(ticks: i64, shift in 1..64_u32, zeros in 0..10_u32) {
        let ticks = (ticks >> shift) / 10_i64.pow(zeros) * 10_i64.pow(zeros);
        let arrays: [ArrayRef; 6] = [
            Arc::new(Time64NanosecondArray::from(vec![ticks.rem_euclid(86_400_000_000_000)])),
            Arc::new(TimestampNanosecondArray::from(vec![ticks]).with_timezone("+00:00")),
            Arc::new(TimestampMicrosecondArray::from(vec![ticks])),
            Arc::new(Date64Array::from(vec![ticks >> 10])),
            Arc::new(Date32Array::from(vec![(ticks >> 36) as i32])),
            Arc::new(DurationMicrosecondArray::from(vec![ticks])),
        ];
        for array in arrays {
            let ours = to(array.clone(), Utf8).unwrap();
            prop_assert_eq!(ours.as_string::<i32>().value(0), array_value_to_string(&array, 0).unwrap());
        }
    }
}
