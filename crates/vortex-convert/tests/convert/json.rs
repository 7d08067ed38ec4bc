//! JSON lines as programs write them, and as we do.

use std::sync::Arc;

use arrow_array::{BinaryArray, Float64Array, StringArray};
use itertools::Itertools;
use vortex_arrow::type_name;
use vortex_convert::Format;

use crate::support::{assert_fails, decimals, printed, read, table, write};

/// The types of the columns, the table as we print it, and the warnings.
fn reprint(text: &str, flags: &str) -> (String, String, String) {
    let (batch, warnings) = read("t.jsonl", text.as_bytes(), flags).unwrap();
    let types = batch.schema_ref().fields().iter().map(|field| type_name(field)).join(" ");
    (types, printed(Format::JsonLines, batch), warnings.join("\n"))
}

#[test]
fn values_keep_every_digit_and_come_back_the_same() {
    let text = r#"{"id":1,"amount":5726.920000000000000001,"wei":18446744073709551616,"ok":true,"day":"2024-01-31","at":"2024-01-31T09:30:00.500Z","code":"007","note":"a\"\n"}
{"id":null,"amount":-0.000000000000000001,"wei":0,"ok":null,"day":null,"at":null,"code":"","note":null}
"#;
    let types = "int64 decimal(22,18) decimal(20,0) bool date timestamp(ms,UTC) text text";
    assert_eq!(reprint(text, ""), (types.into(), text.into(), String::new()));
}

#[test]
fn nested_values_and_missing_keys_are_read() {
    let text = "\u{feff}{\"a\":[{\"x\":1},null]}\r\n\r\n {\"b\":{},\"a\":[{\"y\":[],\"x\":2.5e-1}]}\n{\"c\":null}";
    let expected = r#"{"a":[{"x":1.00,"y":null},null],"b":null,"c":null}
{"a":[{"x":0.25,"y":[]}],"b":"{}","c":null}
{"a":null,"b":null,"c":null}
"#;
    assert_eq!(reprint(text, "").1, expected);
}

#[test]
fn what_has_no_one_type_stays_text_until_it_is_declared() {
    let text = format!("{{\"x\":1}}\n{{\"x\":2{}}}\n", "0".repeat(76));
    assert!(reprint(&text, "").2.contains("--type x=uint256"));
    assert_eq!(reprint(&text, "--type x=uint256"), ("uint256".into(), text, String::new()));

    let mixed = "{\"x\":1}\n{\"x\":\"0x2\"}\n";
    let (_, table, warnings) = reprint(mixed, "");
    assert_eq!(table, "{\"x\":\"1\"}\n{\"x\":\"0x2\"}\n");
    assert!(warnings.contains("line 2"), "{warnings}");
    assert_eq!(reprint(mixed, "--type x=int8").1, "{\"x\":1}\n{\"x\":2}\n");
}

#[test]
fn malformed_lines_are_located() {
    let deep = format!("{{\"x\":{}{}}}", "[".repeat(10_000), "]".repeat(10_000));
    let keys = format!("{{\"x\":{{{}}}}}", (0..10_001).map(|key| format!("\"{key}\":1")).join(","));
    for (line, cause) in [
        ("{\"x\":1", "EOF"),
        ("[1]", "one JSON object"),
        ("{\"x\":1} {\"x\":2}", "trailing"),
        ("{\"x\":NaN}", "--type x=float64"),
        ("{\"x\":1,\"\\u0078\":2}", "twice"),
        ("{\"x\":1e99999999999}", "exponent"),
        (&deep, "nested"),
        (&keys, "--type COLUMN=text"),
    ] {
        let text = format!("{{\"x\":null}}\n{line}\n");
        assert_fails(read("t.jsonl", text.as_bytes(), ""), &["line 2", cause]);
    }
}

#[test]
fn an_array_of_objects_is_read() {
    let parse = |text: &str| {
        read("t.json", text.as_bytes(), "").map(|(batch, _)| printed(Format::JsonLines, batch))
    };
    let text = "[\n  {\"x\": 5, \"y\": [\"],\\\"\\\\\"]},\n  {\n    \"x\": 6\n  }\n]\n";
    assert_eq!(parse(text).unwrap(), "{\"x\":5,\"y\":[\"],\\\"\\\\\"]}\n{\"x\":6,\"y\":null}\n");
    for length in 1..text.len() - 1 {
        assert_fails(parse(&text[..length]), &["t.json"]);
    }
    assert_fails(parse("[{\"x\":1},\n5]"), &["line 2", "must be an object"]);
    assert_fails(parse("[{\"x\":1}]\n[{\"x\":2}]"), &["line 2", "more follows"]);
}

#[test]
fn the_floats_of_python_are_read_once_a_flag_says_how() {
    let text = "{\"x\":NaN,\"y\":\"a NaN\"}\n{\"x\":1.5}\n";
    assert_fails(read("t.jsonl", text.as_bytes(), ""), &["NaN", "--type x=float64", "--null NaN"]);
    let expected = |x| format!("{{\"x\":{x},\"y\":\"a NaN\"}}\n{{\"x\":1.5,\"y\":null}}\n");
    assert_eq!(reprint(text, "--type x=float64").1, expected("\"NaN\""));
    assert_eq!(reprint(text, "--null NaN").1, expected("null"));
    assert_eq!(reprint("{\"x\":-Infinity}", "--type x=float64").1, "{\"x\":\"-inf\"}\n");
}

#[test]
fn a_declared_type_reads_what_it_does_in_csv() {
    let text = r#"{"x":"$1,234.50","day":"01/02/2024","all":[1,2]}"#;
    let flags = "--type x=decimal(9,2) --type day=date --date-order dmy --type all=list(int8)";
    let (types, table, _) = reprint(text, flags);
    assert_eq!(types, "decimal(9,2) date list(int8)");
    assert_eq!(table, "{\"x\":1234.50,\"day\":\"2024-02-01\",\"all\":[1,2]}\n");
    let mixed = b"{\"x\":\"$1\"}\n{\"x\":\"2 EUR\"}";
    assert_fails(read("t.jsonl", mixed, "--type x=int8"), &["different currencies"]);
}

#[test]
fn output_is_valid_json_for_any_name_and_value() {
    let batch = table([
        ("\"\n", Arc::new(StringArray::from(vec!["=1\x1b"]))),
        ("f", Arc::new(Float64Array::from(vec![f64::NEG_INFINITY]))),
        ("b", Arc::new(BinaryArray::from_vec(vec![b"\x01"]))),
    ]);
    let expected = "{\"\\\"\\n\":\"=1\\u001b\",\"f\":\"-inf\",\"b\":\"0x01\"}\n";
    assert_eq!(printed(Format::JsonLines, batch), expected);

    let twins = table([("x", decimals(&[1], 1, 0)), ("x", decimals(&[2], 1, 0))]);
    let result = write(Format::JsonLines, &[twins], Default::default());
    assert_fails(result, &["\"x\"", "--columns"]);
}
