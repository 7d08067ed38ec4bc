//! Every type name that is printed parses.

use std::sync::Arc;

use arrow_schema::DataType::{self, *};
use arrow_schema::TimeUnit::*;
use arrow_schema::{Field, IntervalUnit};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use vortex_arrow::{UInt256, dtype_of, exact_type_name, parse_type, type_name};

fn field(data_type: DataType) -> Field {
    Field::new("x", data_type, true)
}

fn leaves() -> Vec<Field> {
    #[rustfmt::skip]
    let types = [
        Null, Boolean, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Float16, Float32,
        Float64, Decimal32(9, 2), Decimal64(18, -3), Decimal128(38, 18), Decimal256(5, 0),
        Decimal256(76, 76), Utf8, LargeUtf8, Utf8View, Binary, LargeBinary, BinaryView,
        FixedSizeBinary(20), Date32, Date64, Time32(Second), Time64(Nanosecond),
        Duration(Millisecond), Timestamp(Microsecond, None), Interval(IntervalUnit::DayTime),
    ];
    let zones = ["UTC", "utc", "-05:30", "America/New_York", "a, b)", ""];
    let zoned = zones.map(|zone| Timestamp(Second, Some(zone.into())));
    let extension = |name: &str, storage| {
        field(storage).with_metadata([("ARROW:extension:name".to_owned(), name.to_owned())])
    };
    let marked = [
        UInt256::field("x", true),
        extension("arrow.uuid", FixedSizeBinary(16)),
        extension("arrow.json", Utf8),
        Field::new_dictionary("x", Int8, Utf8View, true).with_dict_is_ordered(true),
    ];
    types.into_iter().chain(zoned).map(field).chain(marked).collect()
}

fn any_field() -> impl Strategy<Value = Field> {
    let storable = leaves().into_iter().filter(|leaf| dtype_of(leaf).is_ok());
    select(storable.collect::<Vec<_>>()).prop_recursive(3, 12, 3, |inner| {
        let name = select(&["item", "key", "int8", "net amount", "a\":,", "", "é"][..]);
        let child = (inner, name, any::<bool>())
            .prop_map(|(field, name, nullable)| field.with_name(name).with_nullable(nullable));
        let item = child.clone().prop_map(Arc::new);
        prop_oneof![
            item.clone().prop_map(List),
            item.clone().prop_map(LargeListView),
            item.prop_map(|item| FixedSizeList(item, 3)),
            vec(child.clone(), 0..3).prop_map(|fields| Struct(fields.into())),
            (child.clone(), child, any::<bool>()).prop_map(|(key, value, sorted)| {
                let entry = vec![key.with_nullable(false), value];
                Map(Field::new_struct("entries", entry, false).into(), sorted)
            }),
        ]
        .prop_map(field)
    })
}

fn check(field: &Field) {
    let (plain, exact) = (type_name(field), exact_type_name(field));
    assert_eq!(type_name(&parse_type("x", &plain).unwrap()), plain);
    let parsed = parse_type("x", &exact).unwrap();
    assert_eq!((&parsed, exact_type_name(&parsed)), (field, exact));
}

#[test]
fn each_leaf_has_a_name() {
    leaves().iter().for_each(check);
}

#[test]
fn other_names_are_read_and_mistakes_explained() {
    for (name, usual) in [
        ("I64", "int64"),
        ("LargeUtf8", "text"),
        (" Decimal( 40 ) ", "decimal(40,0)"),
        ("timestamp(MS, utc)", "timestamp(ms,UTC)"),
    ] {
        assert_eq!(type_name(&parse_type("x", name).unwrap()), usual);
    }
    for (name, message) in [
        ("money", "expected decimal(P,S)"),
        ("decimal(77,0)", "precision from 1 to 76"),
        ("timestamp(h)", "s, ms, us or ns"),
        ("list(int8", "at the end"),
        (&"list(".repeat(100_000), "nested more than 64 deep"),
    ] {
        let error = parse_type("x", name).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn nested_types_have_names(field in any_field()) {
        check(&field);
    }
}
