//! A spelling means the same value in CSV, JSON, a cast, a partition's name and a predicate.

use std::fs;

use arrow_array::RecordBatch;
use arrow_schema::{Field, Schema};
use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use vortex_array_core::Result;
use vortex_arrow::text::parse_value;
use vortex_arrow::{exact_type_name, parse_type, type_name};
use vortex_convert::{ColumnTypes, Converter, InputOptions, cells};
use vortex_file::Predicate;

/// The value of `x` in a folder that has one file of one row.
fn read(path: &str, contents: &str, field: &Field) -> Result<Option<String>> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join(path);
    fs::create_dir_all(path.parent().unwrap())?;
    fs::write(path, contents)?;
    let options =
        InputOptions { types: [field.clone()].into_iter().collect(), ..Default::default() };
    let mut source = Converter::new().with_threads(1).open(&folder.path().into(), &options)?;
    let batch = source.batches.next().unwrap()?;
    Ok(cells(batch.column_by_name("x").unwrap(), field)?.remove(0))
}

fn check(text: &str, type_name: &str) {
    let field = &parse_type("x", type_name).unwrap();
    let cast = parse_value(text, field).ok();
    let expected = cast.as_ref().map(|value| cells(value, field).unwrap().remove(0));
    let escaped = text.bytes().map(|byte| format!("%{byte:02X}")).join("");
    for (path, contents) in [
        ("t.tsv", format!("id\tx\n1\t{text}\n")),
        ("t.jsonl", serde_json::json!({ "x": text }).to_string()),
        (&format!("x={escaped}/t.csv"), "id\n1\n".to_owned()),
    ] {
        assert_eq!(read(path, &contents, field).ok(), expected, "{text} as {type_name} in {path}");
    }
    if let Some(value) = cast {
        let batch = RecordBatch::try_new(Schema::new(vec![field.clone()]).into(), vec![value]);
        let equal: Predicate = format!("x = '{text}'").parse().unwrap();
        assert!(equal.evaluate(&batch.unwrap()).unwrap().value(0), "{text} as {type_name}");
    }
}

/// Spellings that are right, nearly right, or right for another type.
fn any_spelling() -> impl Strategy<Value = (String, &'static str)> {
    let of = |pattern: &'static str, types: &'static [&'static str]| (pattern, select(types));
    let numbers = &["int16", "uint64", "uint256", "decimal(12,3)", "decimal(76,20)", "float32"];
    let moments = &["date", "timestamp(s)", "timestamp(us,UTC)", "timestamp(ms,Europe/Paris)"];
    prop_oneof![
        of(r"[-+]?[0-9]{1,5}(\.[0-9]{0,3})?(e[-+]?[0-9])?", numbers),
        of(
            r"[1-9]{1,3}( [0-9]{3}|,[0-9]{3}\.[0-9]{1,2})-?|\([0-9]{1,3}\)|0x[0-9a-f]{0,4}|NaN",
            numbers
        ),
        of(r"(20[0-9]{2}-[01][0-2]-[0-3][0-9]|[0-3][0-9][./]0[1-9][./](20)?24)", moments),
        of(r"2024-0[1-9]-[0-2][1-9][T ][0-2][0-4]:59:(59|60)(\.5)?(Z| UTC|\+01:00)?", moments),
        of(r"1[0-9]{9}(000)?|-?infinity|2024[01][0-9][0-3][0-9]", moments),
        of(r"[0-2]?[0-9]:[0-6]0(:00\.5)?( PM)?|-?PT[0-9](\.5)?[HS]", &["time(ms)", "duration(s)"]),
        of(r"(0x|\\x)[0-9a-fA-F]{2,4}", &["bytes", "bytes(2)", "uint16"]),
        of("(?i)true|f|yes|off|[012]", &["bool"]),
    ]
}

#[test]
fn the_spellings_that_readers_once_disagreed_on() {
    check("1,234.50", "decimal(9,2)");
    check("1,234", "decimal(9,3)");
    check("0x1f2e", "bytes");
    check("2016-12-31 23:59:60", "timestamp(s)");
    check("2024-01-31 09:30:00 UTC", "timestamp(s,UTC)");
}

#[test]
fn a_declaration_takes_any_printed_name() {
    for name in ["large_text", r#"struct("a=b": uint256 not null)"#, "dictionary(int8,text)"] {
        let field = parse_type("k=v", name).unwrap();
        let parsed = |name: String| ColumnTypes::parse_one(&format!("k=v={name}")).unwrap();
        assert_eq!(parsed(exact_type_name(&field)), field);
        assert_eq!(type_name(&parsed(type_name(&field))), type_name(&field));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn every_reader_agrees((text, type_name) in any_spelling()) {
        check(&text, type_name);
    }
}
