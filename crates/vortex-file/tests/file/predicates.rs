//! What predicates mean for each kind of column.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::*;
use arrow_schema::{DataType, Field, Schema};
use ethnum::u256;
use vortex_array_core::Result;
use vortex_array_core::compute::Comparison::Equal;
use vortex_arrow::{UInt256, cast, parse_type};
use vortex_file::{Bounds, Literal, Predicate};

use crate::support::*;

/// A column `x` beside the number of each row.
fn numbered(field: Field, x: ArrayRef) -> RecordBatch {
    let ids = Arc::new(Int64Array::from_iter_values(0..x.len() as i64));
    let schema = Schema::new(vec![Field::new("id", DataType::Int64, false), field]);
    RecordBatch::try_new(schema.into(), vec![ids, x]).unwrap()
}

fn column(x: impl Array + 'static) -> RecordBatch {
    numbered(Field::new("x", x.data_type().clone(), true), Arc::new(x))
}

/// The rows that pass, which must be the same with zone maps of single rows, without, and in memory.
fn passing(batch: &RecordBatch, text: &str) -> Result<Vec<i64>> {
    let predicate: Predicate = text.parse()?;
    let [by_row, at_once] = [1, 100].map(|rows| {
        let scan = open(write(chunks_of(rows), batch)).scan().with_columns(["id"]);
        let found = read(&scan.with_predicate(predicate.to_string().parse()?))?;
        Result::<_>::Ok(found.column(0).as_primitive::<Int64Type>().values().to_vec())
    });
    let (by_row, in_memory) = (by_row?, predicate.evaluate(batch)?);
    assert_eq!(by_row, at_once?, "{text}");
    assert!(in_memory.values().set_indices().map(|row| row as i64).eq(by_row.clone()), "{text}");
    Ok(by_row)
}

fn check(batch: &RecordBatch, cases: &[(&str, &[i64])], refused: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(passing(batch, text).unwrap(), *expected, "{text}");
    }
    for (text, wanted) in refused {
        let message = passing(batch, text).unwrap_err().to_string();
        assert!(message.contains(wanted), "{text}: {message}");
    }
}

fn fixed<const N: usize>(
    values: impl IntoIterator<Item = Option<[u8; N]>>,
) -> FixedSizeBinaryArray {
    FixedSizeBinaryArray::try_from_sparse_iter_with_size(values.into_iter(), N as i32).unwrap()
}

#[test]
fn hexadecimal_constants_find_their_row_or_show_the_spelling() {
    let texts = column(StringArray::from(vec!["0xab", "0x1234", "cash", "0xAbC"]));
    let cases: [(_, &[_]); 4] = [
        ("x = 0xab", &[0]),
        ("x in (0x1234, 0xAbC)", &[1, 3]),
        ("x <> 0xab", &[1, 2, 3]),
        ("x = 0x63617368", &[2]),
    ];
    check(&texts, &cases, &[("x < 0xab", "--type x=uint256"), ("x >= 0x63", "--type x=uint256")]);
    let error = Predicate::compare("x", Equal, &[0xab_u8][..]).evaluate(&texts).unwrap_err();
    assert!(error.to_string().ends_with("'0xab'"));

    let bytes = column(BinaryArray::from(vec![&[0xab][..], b"0xcd", b"cash"]));
    let cases: [(_, &[_]); 4] =
        [("x = '0xAB'", &[0]), (r"x = '\xab'", &[0]), ("x = '0xcd'", &[1]), ("x = 'cash'", &[2])];
    let refused = [("x > '0xab'", "without quotes: 0xab"), ("x = 0xabc", "two hexadecimal digits")];
    check(&bytes, &cases, &refused);
}

#[test]
fn a_uuid_is_found_by_its_text() {
    let uuid = 0x123e4567_e89b_12d3_a456_426614174000_u128;
    let cases: [(_, &[_]); 3] = [
        ("x = '123E4567-e89b-12d3-a456-426614174000'", &[1]),
        ("x = '123e4567e89b12d3a456426614174000'", &[1]),
        ("x < '123e4567-e89b-12d3-a456-426614174000'", &[0]),
    ];
    let refused = [("x = '123e4567'", "each value has 16 bytes"), ("x = 0x12", "32 hexadecimal")];
    let values = fixed([Some([0; 16]), Some(uuid.to_be_bytes()), None]);
    check(&column(values.clone()), &cases, &refused);
    check(&numbered(parse_type("x", "uuid").unwrap(), Arc::new(values)), &cases, &refused);
}

#[test]
fn uint256_is_a_number() {
    let values = [Some(u256::ZERO), Some(u256::new(256)), None, Some(u256::MAX), Some(u256::MAX)];
    let bytes = fixed(values.map(|value| value.map(u256::to_be_bytes)));
    let batch = numbered(UInt256::field("x", true), Arc::new(bytes));
    let max = format!("x = {}", u256::MAX);
    let cases: [(_, &[_]); 11] = [
        (&*max, &[3, 4]),
        ("x in (0x100, 0)", &[0, 1]),
        ("x = '256' and x = '0x0100'", &[1]),
        ("x > 0xff", &[1, 3, 4]),
        ("x <= 256", &[0, 1]),
        ("x < 256", &[0]),
        ("x < 256.5 and x > 0.001", &[1]),
        ("x = 256.5 or x = -1 or x = 1e78 or x < -0.5", &[]),
        ("x > -1", &[0, 1, 3, 4]),
        ("x < 1.2e77", &[0, 1, 3, 4]),
        ("x >= 1e2000000000", &[]),
    ];
    check(&batch, &cases, &[("x = 'lots'", "not a number"), ("x like '1%'", "LIKE is for text")]);

    let (file, source) = Counting::open(write(chunks_of(1), &batch));
    let total = "231584178474632390847141970017375815706539969331281128078915168015826259280126";
    assert_eq!(file.scan().sum("x").unwrap().unwrap().to_string(), total);
    assert_eq!(file.scan().with_indices([2]).sum("x").unwrap(), None);
    let zone_map = file.inspect().unwrap().columns[1].segments.last().unwrap().bytes.clone();
    source.take();
    assert_eq!(file.scan().with_predicate("x > 255".parse().unwrap()).count().unwrap(), 3);
    assert_eq!(source.take(), zone_map.end - zone_map.start);
}

#[test]
fn is_true_and_is_false_are_never_unknown() {
    let cases: [(_, &[_]); 5] = [
        ("x is true", &[0]),
        ("x is not true", &[1, 2]),
        ("x is false", &[1]),
        ("not x is false", &[0, 2]),
        ("not x", &[1]),
    ];
    let batch = column(BooleanArray::from(vec![Some(true), Some(false), None]));
    check(&batch, &cases, &[("id is true", "cannot be compared with true")]);
}

#[test]
fn like_matches_whole_texts() {
    let texts = [Some("fee"), Some("fée paid"), None, Some("5% fee"), Some("")];
    let cases: [(_, &[_]); 6] = [
        ("x like 'f_e%'", &[0, 1]),
        ("x like '%fee'", &[0, 3]),
        ("x not like 'fe%'", &[1, 3, 4]),
        (r"x like '%\%%'", &[3]),
        ("x like '%'", &[0, 1, 3, 4]),
        ("x like ''", &[4]),
    ];
    check(&column(StringArray::from_iter(texts)), &cases, &[("id like '1'", "not for int64")]);
}

#[test]
fn fields_of_structs_are_tested() {
    let within = |name: &str, field: ArrayRef, valid: [bool; 4]| {
        let fields = vec![Field::new(name, field.data_type().clone(), true)];
        StructArray::new(fields.into(), vec![field], Some(Vec::from(valid).into()))
    };
    let amounts = decimals([Some(150), Some(250), Some(350), None], 9, 2);
    let fee = within("net.amount", amounts, [true, false, true, true]);
    let batch = column(within("fee", Arc::new(fee), [true, true, false, true]));
    let cases: [(_, &[_]); 3] = [
        ("x.fee.net.amount > 1", &[0]),
        (r#"x.fee."net.amount" is null"#, &[1, 2, 3]),
        ("x.fee is not null", &[0, 3]),
    ];
    check(&batch, &cases, &[("x.fees = 1", r#""x.fees"; the nearest is "x.fee""#)]);
}

#[test]
fn a_later_term_is_right_on_the_few_rows_that_are_left() {
    let batch = ledger(3000);
    let file = open(write(chunks_of(3000), &batch));
    let few = [2, 70, 71, 1500, 2999];
    for term in ["note like '%1%'", "note is null", "amount < 0", "not settled", "rate > 60"] {
        let term: Predicate = term.parse().unwrap();
        let passes = term.evaluate(&batch).unwrap();
        let scan = file.scan().with_predicate(Predicate::is_in("id", few).and(term));
        let expected = few.into_iter().filter(|&row| passes.value(row as usize));
        let found = read(&scan).unwrap();
        assert!(expected.eq(found.column(0).as_primitive::<Int64Type>().values().to_vec()));
    }
}

#[test]
fn terms_on_known_columns_are_settled() {
    let row = table([
        ("day", Arc::new(Date32Array::from(vec![1]))),
        ("missing", Arc::new(Int64Array::new_null(1))),
    ]);
    let settled = |text: &str| text.parse::<Predicate>().unwrap().settle(&row);
    for (text, left) in [
        ("day = '1970-01-02' and a > 1", r#""a" > 1"#),
        ("day > '1970-01-02' and a > 1", "false"),
        ("missing is null or a > 1", "true"),
        ("not (missing = 1 and a > 1)", r#""a" <= 1"#),
    ] {
        assert_eq!(settled(text).unwrap().to_string(), left);
    }
    assert!(settled("missing is null or day = 5").is_err());
    assert_eq!("b = 1 and (a = 1 or b = 2)".parse::<Predicate>().unwrap().columns(), ["b", "a"]);
}

/// A column `x` of a type, from the text of its values, in which `-` is a null.
fn typed(type_name: &str, values: &[&str]) -> RecordBatch {
    let texts = values.iter().map(|value| Some(value).filter(|value| **value != "-"));
    let (texts, field) =
        (column(StringArray::from_iter(texts)), parse_type("x", type_name).unwrap());
    let values = cast::column(texts.column(1), texts.schema_ref().field(1), &field, 0).unwrap();
    numbered(field, values)
}

#[test]
fn constants_are_read_as_a_cast_reads_them() {
    for number in ["uint64", "int16", "decimal(9,2)", "float32", "uint256"] {
        let cases: [(_, &[_]); 3] =
            [("x = 0x05", &[0]), ("x > '0X05'", &[1]), ("x = '1,234.0'", &[1])];
        check(&typed(number, &["5", "1234"]), &cases, &[("x = '1,234'", "not a number")]);
    }
    let moments = typed("timestamp(s,Europe/Paris)", &["2016-12-31 23:59:59Z", "infinity"]);
    let cases: [(_, &[_]); 4] = [
        ("x = '2016-12-31 23:59:59 UTC'", &[0]),
        ("x = '2017-01-01 00:59:59'", &[0]),
        ("x < '2016-12-31 23:59:59.001Z' and x > '2016-12-31 23:59:58.999Z'", &[0]),
        ("x = 'infinity'", &[1]),
    ];
    let refused =
        [("x = '2016-12-31 23:59:60Z'", "is no date"), ("x < '2026-03-29 02:30'", "add an offset")];
    check(&moments, &cases, &refused);
    check(
        &typed("duration(ms)", &["PT1S", "PT2S"]),
        &[("x > 'PT1.5S'", &[1]), ("x = 1000", &[0])],
        &[],
    );
    let cases: [(_, &[_]); 4] = [
        ("x < -1.5", &[0]),
        ("x >= -1.5", &[1]),
        ("x = -1.5 or x > 1e15", &[]),
        ("x > -1e77", &[0, 1]),
    ];
    check(&typed("int8", &["-2", "-1"]), &cases, &[]);
}

#[test]
fn an_arrow_value_as_a_constant_finds_its_row() {
    for (type_name, values) in [
        ("decimal(76,3)", ["1e70", "-0.001"]),
        ("uint256", ["0", "1e77"]),
        ("float32", ["0.1", "NaN"]),
        ("bool", ["true", "false"]),
        ("dictionary(int8,text)", ["a", "b"]),
        ("bytes", ["0x", "0x307861"]),
        ("timestamp(ns,Asia/Tokyo)", ["1969-12-31 23:59:59.999999999", "2024-01-31"]),
        ("time(ms)", ["09:30", "24:00"]),
    ] {
        let batch = typed(type_name, &values);
        for row in 0..2 {
            let literal = Literal::from_arrow(batch.column(1), batch.schema_ref().field(1), row);
            let text = Predicate::compare("x", Equal, literal.unwrap()).to_string();
            assert_eq!(passing(&batch, &text).unwrap(), [row as i64], "{text}");
        }
    }
}

#[test]
fn a_repeated_name_answers_to_its_suffix() {
    let x = Arc::new(Int64Array::from(vec![1, 0]));
    let batch = numbered(Field::new("id", DataType::Int64, false), x);
    let passed = "id_2 = 1 and id = 0".parse::<Predicate>().unwrap().evaluate(&batch).unwrap();
    assert_eq!(passed, BooleanArray::from(vec![true, false]));
}

#[test]
fn bounds_decide_for_whole_files() {
    let check = |type_name, [min, max]: [&[&str]; 2], nulls: &[u64], text: &str| {
        let (min, max) = (typed(type_name, min), typed(type_name, max));
        let bounds =
            Bounds { min: min.column(1).clone(), max: max.column(1).clone(), nulls: nulls.into() };
        let predicate: Predicate = text.parse().unwrap();
        predicate
            .check_bounds(min.schema_ref(), &vec![2; nulls.len()], |_| Ok(bounds.clone()))
            .unwrap()
    };
    let (all, none) = (Some(true), Some(false));
    let floats = [&["1", "1", "1", "NaN", "-", "-"][..], &["2", "2", "NaN", "NaN", "-", "-"]];
    let nulls = [0, 1, 0, 0, 0, 2];
    assert_eq!(check("float64", floats, &nulls, "x < 5"), [all, None, None, none, None, none]);
    assert_eq!(
        check("float64", floats, &nulls, "x > 5 or x is null"),
        [none, None, None, all, None, all]
    );
    let texts = [&["ab", "ac", "a"][..], &["ab", "ac", "b"]];
    assert_eq!(
        check("text", texts, &[0; 3], "x like '%b' and x in ('ab', 'ac')"),
        [all, none, None]
    );
}

#[test]
fn a_long_list_is_read_once_for_many_partitions() {
    let count = 20_000;
    let keys = column(Int64Array::from_iter_values(0..count));
    let even = Predicate::is_in("x", (0..count).step_by(2));
    for row in 0..count as usize {
        assert_eq!(even.settle(&keys.slice(row, 1)).unwrap().as_constant(), Some(row % 2 == 0));
    }
}
