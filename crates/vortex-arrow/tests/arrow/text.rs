//! A spelling has one value, and what is printed reads back.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, StringArray, make_array};
use arrow_buffer::Buffer;
use arrow_data::ArrayData;
use arrow_schema::{DataType, Field};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use vortex_arrow::text::{DateOrder, DecimalMark, Notation, Number, format_value, parse_value};
use vortex_arrow::{cast, parse_type};

/// What a spelling prints as, once it is read as a type.
fn read(text: &str, type_name: &str, notation: &Notation) -> Option<String> {
    let (from, to) = (Field::new("x", DataType::Utf8, true), parse_type("x", type_name).unwrap());
    let texts: ArrayRef = Arc::new(StringArray::from(vec![text]));
    let value = cast::with_notation(&texts, &from, &to, notation).ok()?;
    Some(format_value(&value, &to, 0).unwrap())
}

#[test]
fn spellings_with_one_meaning_are_read_and_others_refused() {
    let paris = "timestamp(s,Europe/Paris)";
    for (text, type_name, expected) in [
        ("1,234.50", "decimal(9,2)", Some("1234.50")),
        ("(1 234)", "int32", Some("-1234")),
        ("1.234", "float64", Some("1.234")),
        ("0x10", "float16", Some("16")),
        ("-inf", "float32", Some("-inf")),
        ("1,234", "int64", None),
        ("1.234,5", "decimal(9,2)", None),
        ("$5", "int64", None),
        (r"\x1F2e", "bytes", Some("0x1f2e")),
        ("1f2e", "bytes(2)", Some("0x1f2e")),
        ("1f2e", "bytes", None),
        ("0x1f2e", "bytes(3)", None),
        ("31.01.2024", "date", Some("2024-01-31")),
        ("1/31/24", "date", Some("2024-01-31")),
        ("20240131", "date", Some("2024-01-31")),
        ("-0001-02-28", "date", Some("-0001-02-28")),
        ("infinity", "date", Some("+5881580-07-11")),
        ("01/02/2024", "date", None),
        ("24-01-15", "date", None),
        ("2026-02-30", "date", None),
        ("2024-01-31t0930z", "timestamp(s,UTC)", Some("2024-01-31T09:30:00Z")),
        ("1883-01-01 00:53:28+00:53:28", "timestamp(s,UTC)", Some("1883-01-01T00:00:00Z")),
        ("2026-07-01 02:00:00", paris, Some("2026-07-01T00:00:00Z")),
        ("2026-07-01T02:00+02:00[Europe/Paris]", paris, Some("2026-07-01T00:00:00Z")),
        ("1706659200000", paris, Some("2024-01-31T00:00:00Z")),
        ("2026-03-29 02:30:00", paris, None),
        ("2026-10-25 02:30:00", paris, None),
        ("2026-01-31 09:30[Asia/Tokyo]", paris, None),
        ("2016-12-31 23:59:60", paris, None),
        ("1970-01-01 01:00+01:00", "timestamp(s,Nowhere/Known)", Some("1970-01-01T00:00:00Z")),
        ("1970-01-01 01:00", "timestamp(s,Nowhere/Known)", None),
        ("9:30 PM", "time(s)", Some("21:30:00")),
        ("24:00:00", "time(us)", Some("24:00:00")),
        ("25:00", "time(s)", None),
        ("930", "time(s)", None),
        ("09:30+01:00", "time(s)", None),
        ("-P1DT2M0.5S", "duration(ms)", Some("-PT86520.5S")),
        ("P1M", "duration(s)", None),
    ] {
        let found = read(text, type_name, &Notation::default());
        assert_eq!(found.as_deref(), expected, "{text} as {type_name}");
    }
}

#[test]
fn a_notation_settles_what_a_value_leaves_open() {
    let notation = &Notation {
        decimal_mark: Some(DecimalMark::Comma),
        date_order: Some(DateOrder::Ymd),
        currency: Some("€".into()),
    };
    assert_eq!(read("-1.234 €", "int64", notation).unwrap(), "-1234");
    assert_eq!(read("24-01-15", "date", notation).unwrap(), "2024-01-15");
    assert_eq!(read("$5", "int64", notation), None);
}

#[test]
fn numbers_have_any_size() {
    for (text, printed) in [("-1.250", "-1.25"), ("-0", "0"), ("12e3", "12000"), ("1e99", "1e99")] {
        assert_eq!(text.parse::<Number>().unwrap().to_string(), printed);
    }
    let truncated = |text: &str| text.parse::<Number>().unwrap().truncated(1);
    assert_eq!(truncated("-1.25"), Some((12_u8.into(), false)));
    assert_eq!(truncated("1e-2000000000"), Some((0_u8.into(), false)));
    assert_eq!(truncated("1e2000000000"), None);
    for text in ["", "-", ".", "1.2.3", "1e", "--1", "0x10", "1,5", "1 000", "5-", "NaN"] {
        assert!(text.parse::<Number>().is_err(), "{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_bits_read_back_from_their_text(bytes: [u8; 32], kept in 0..=32_usize, fill: bool) {
        let mut bytes = bytes;
        bytes[kept..].fill(if fill { 0xff } else { 0 });
        for name in [
            "int8", "uint64", "uint256", "float16", "float32", "float64", "bytes(5)", "uuid",
            "date", "date64", "timestamp(s)", "timestamp(ns,Asia/Tokyo)", "duration(s)",
            "duration(ns)",
        ] {
            let field = parse_type("x", name).unwrap();
            let data = ArrayData::builder(field.data_type().clone()).len(1).align_buffers(true);
            let array = make_array(data.add_buffer(Buffer::from(&bytes)).build().unwrap());
            let text = format_value(&array, &field, 0).unwrap();
            let back = parse_value(&text, &field).unwrap();
            prop_assert!(text == "NaN" || back.to_data() == array.to_data(), "{} as {}", text, name);
        }
    }
}
