//! `inspect`, `verify` and `editions`.

use std::sync::Arc;

use arrow_array::{Int32Array, RecordBatch, StringArray};
use serde_json::{Value, json};
use vortex_btrblocks::BtrBlocksCompressorBuilder;
use vortex_file::WriteOptions;

use crate::folder::{Folder, assert_transcript, decimals, table, wide_table};

/// A file without schemes or checksums, whose sizes do not follow the compressor's tuning.
fn plain_file(table: &RecordBatch) -> Folder {
    let folder = Folder::new();
    let options = WriteOptions::new().with_checksums(false).with_chunk_rows(2);
    let options = options.with_compressor(BtrBlocksCompressorBuilder::empty());
    let mut writer = options.create(folder.path("plain.vortex"), table.schema()).unwrap();
    writer.write_batch(table).unwrap();
    writer.finish().unwrap();
    folder
}

#[test]
fn inspect_shows_sizes_and_cascades() {
    let folder = plain_file(&table([
        ("amount", decimals(vec![1 << 100, 2, 3], 38, 18)),
        ("摘要", Arc::new(StringArray::from(vec![Some("rent"), None, Some("fees")]))),
    ]));
    assert_transcript!(folder.transcript(&["inspect plain.vortex --cascades"]));
}

#[test]
fn inspect_has_json_even_without_rows() {
    let folder = plain_file(&table([("n", Arc::new(Int32Array::from(Vec::<i32>::new())))]));
    assert_transcript!(folder.transcript(&["inspect plain.vortex --json", "inspect plain.vortex"]));
}

#[test]
fn inspect_names_the_column_that_sets_the_oldest_reader() {
    let folder = Folder::with_table(&wide_table(5000));
    let report: Value = folder.output("inspect in.vortex --json").parse().unwrap();
    let id = "vortex.decimal_byte_parts.v2";
    let reader =
        json!({ "release": "0.87.0", "edition": "preview2026.11.0", "id": id, "column": "x" });
    assert_eq!(report["oldest_reader"], reader);
    assert_eq!(report["columns"][0]["cascades"][0]["encoding"]["id"], id);
    assert_eq!(report["bytes"], folder.read("in.vortex").len());
}

#[test]
fn verify_says_whether_there_were_checksums() {
    let table = wide_table(3);
    let with = Folder::with_table(&table).transcript(&["verify in.vortex"]);
    assert_transcript!(with + "\n" + &plain_file(&table).transcript(&["verify plain.vortex"]));
}

#[test]
fn editions_show_what_each_adds() {
    let transcript = Folder::new().transcript(&["editions"]);
    assert!(transcript.contains("\n  schemes     decimal.wide"));
    assert_transcript!(transcript);
}

#[test]
fn editions_as_json_tell_which_schemes_run() {
    let editions: Vec<Value> =
        serde_json::from_str(&Folder::new().output("editions --json")).unwrap();
    let default = editions.iter().find(|edition| edition["default"] == true).unwrap();
    assert_eq!(default["name"], "preview2026.11.0");
    assert_eq!(default["oldest_reader"], "0.87.0");
    assert_eq!(default["adds"]["arrays"][0], "vortex.decimal_byte_parts.v2");
    assert_eq!(editions.last().unwrap()["oldest_reader"], Value::Null);

    let replacement = &default["replaced_schemes"][0];
    let runs =
        |edition: &Value, key| edition["schemes"].as_array().unwrap().contains(&replacement[key]);
    assert!(runs(&editions[0], "scheme") && !runs(&editions[0], "by"));
    assert!(runs(default, "by") && !runs(default, "scheme"));
}
