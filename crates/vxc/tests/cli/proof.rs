//! `verify --against`.

use std::fs;

use serde_json::{Value, json};

use crate::folder::{Folder, LEDGER, assert_transcript};
use crate::lake::converted_month;

#[test]
fn a_file_equals_its_source_in_every_format() {
    let folder = Folder::with_ledger();
    for extension in ["parquet", "arrow", "tsv", "jsonl", "vortex"] {
        folder.output(&format!("decompress ledger.vortex copy.{extension}"));
        let said = folder.output(&format!("verify ledger.vortex --against copy.{extension}"));
        assert!(
            said.ends_with(&format!("every value equals that in copy.{extension}\n")),
            "{said}"
        );
    }
}

#[test]
fn the_first_difference_is_located() {
    let folder = Folder::with_ledger();
    let (head, last) = LEDGER.trim_end().rsplit_once('\n').unwrap();
    folder.write(
        "wei.csv",
        LEDGER.replace("1.000000000000000001", "1.000000000000000002").replace("it's", "its"),
    );
    folder.write("null.csv", LEDGER.replace("it's", ""));
    folder.write("finer.csv", LEDGER.replace("-0.050000000000000000", "-0.0500000000000000001"));
    folder.write("short.csv", head);
    folder.write("long.csv", format!("{LEDGER}{last}"));
    folder.write("renamed.csv", LEDGER.replace("settled", "paid"));
    let against = ["wei", "null", "finer", "short", "long", "renamed", "absent"]
        .map(|name| format!("verify ledger.vortex --against {name}.csv"));
    let mut commands = Vec::from(against.each_ref().map(String::as_str));
    commands.push("verify ledger.vortex --against wei.csv --json");
    assert_transcript!(folder.transcript(&commands));
}

/// The difference that `--json` gives, which must go with the exit code.
fn difference(folder: &Folder, arguments: &str) -> Value {
    let done = folder.command(&format!("verify {arguments} --json")).output().unwrap();
    let report: Value = serde_json::from_slice(&done.stdout).unwrap();
    assert_eq!(report["ok"], report["difference"].is_null(), "{report}");
    assert_eq!(done.status.code(), Some(i32::from(report["ok"] == false)));
    report["difference"].clone()
}

#[test]
fn trees_merges_and_partitions_are_compared_with_the_files_that_they_came_from() {
    let folder = converted_month();
    folder.output("compress lake/ all.vortex");
    folder.output("compress lake/ by/ --partition-by account");
    let copies = [
        ("out/", "out/day=2024-01-31/part.vortex", 1),
        ("all.vortex", "all.vortex", 3),
        ("by/", "by/account=fees/lake.vortex", 1),
    ];
    for (new, ..) in copies {
        assert_eq!(difference(&folder, &format!("{new} --against lake/")), Value::Null);
    }
    assert_eq!(difference(&folder, "by/ --against all.vortex"), Value::Null);

    let source = "lake/day=2024-01-31/part.csv";
    folder.write(source, String::from_utf8(folder.read(source)).unwrap().replace("-0.10", "-0.11"));
    for (new, file, row) in copies {
        let want = json!({
            "kind": "value", "column": "amount", "file": file, "row": row, "value": "-0.10",
            "source_file": source, "source_row": 1, "source_value": "-0.11",
        });
        assert_eq!(difference(&folder, &format!("{new} --against lake/")), want);
    }
}

#[test]
fn a_file_without_its_counterpart_is_a_difference() {
    let folder = converted_month();
    fs::remove_file(folder.path("out/_vxc_sources.json")).unwrap();
    fs::rename(folder.path("out/day=2024-01-30"), folder.path("aside")).unwrap();
    let missing = difference(&folder, "out/ --against lake/");
    assert_eq!(
        (&missing["kind"], &missing["source_file"]),
        (&json!("missing_file"), &json!("lake/day=2024-01-30/part.csv"))
    );

    fs::rename(folder.path("aside"), folder.path("out/day=2024-01-29")).unwrap();
    assert_eq!(difference(&folder, "out/ --against lake/")["kind"], "missing_row");
    fs::remove_dir_all(folder.path("lake/day=2024-01-30")).unwrap();
    assert_eq!(difference(&folder, "out/ --against lake/")["kind"], "extra_file");
}
