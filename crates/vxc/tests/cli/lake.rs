//! Folders: converting, merging, partitioning, and reading them as one table.

use std::fs;

use serde_json::{Value, json};

use crate::folder::{Folder, assert_transcript};

/// Three days of CSV. The second gains cents and a column, and the third has no amount at all.
pub(crate) fn month() -> Folder {
    let folder = Folder::new();
    folder.write("lake/day=2024-01-30/part.csv", "account,amount\ncash,100\nfees,-3\n");
    let second = "amount,account,memo\n0.25,cash,rent\n-0.10,fees,\n7.00,,found\n";
    folder.write("lake/day=2024-01-31/part.csv", second);
    folder.write("lake/day=__HIVE_DEFAULT_PARTITION__/late.csv", "account,amount\ncash,\n");
    folder.write("lake/_SUCCESS", "");
    folder
}

pub(crate) fn converted_month() -> Folder {
    let folder = month();
    folder.output("compress lake/ out/");
    folder
}

/// What a conversion says of its files.
fn files_line(folder: &Folder, arguments: &str) -> String {
    let said = folder.transcript(&[arguments]);
    said.lines().find_map(|line| line.strip_prefix("! files")).expect(&said).trim().to_owned()
}

#[test]
fn a_tree_is_converted_and_read_as_one_table() {
    assert_transcript!(month().transcript(&[
        "compress lake/ out/ -q",
        "decompress out/ -",
        "decompress 'out/day=2024-*/*.vortex' - --columns day,amount --rows 3,0",
        "sum out amount --where \"day = '2024-01-31' and account is not null\"",
        "verify out/",
    ]));
}

#[test]
fn a_folder_is_inspected_as_a_whole() {
    let report: Value = converted_month().output("inspect out/ --json").parse().unwrap();
    assert_eq!((&report["files"], &report["rows"]), (&json!(3), &json!(6)));
    let facts = |at: usize| {
        json!(
            ["name", "type", "min", "max", "nulls", "partition"]
                .map(|key| &report["columns"][at][key])
        )
    };
    assert_eq!(facts(1), json!(["amount", "decimal(21,2)", "-3.00", "100.00", 1, false]));
    assert_eq!(facts(3), json!(["day", "date", "2024-01-30", "2024-01-31", 1, true]));
}

#[test]
fn damage_is_named_unless_the_filter_rules_its_partition_out() {
    let folder = converted_month();
    folder.write("out/day=2024-01-30/part.vortex", "cut short");
    folder.write("out/notes.txt", "");
    assert_transcript!(folder.transcript(&[
        "sum out/ amount",
        "sum out/ amount --where \"day > '2024-01-30'\"",
        "verify out/",
        "sum lake/ amount",
        "sum 'out/*/*.vx' amount",
    ]));
}

#[test]
fn a_second_run_converts_only_what_is_missing_or_has_changed() {
    let folder = converted_month();
    let again = |flags: &str| files_line(&folder, &format!("compress lake/ out/ {flags}"));
    assert_eq!(again(""), "0 written, 3 up to date");

    fs::remove_file(folder.path("out/day=2024-01-30/part.vortex")).unwrap();
    assert_eq!(again(""), "1 written, 2 up to date");
    folder.write("out/day=2024-01-31/part.vortex", "cut short");
    folder.write("lake/day=2024-01-30/part.csv", "account,amount\ncash,5\n");
    assert_eq!(again(""), "2 written, 1 up to date");
    assert_eq!(folder.output("sum out/ amount"), "12.15\n");

    assert_eq!(again("--type amount='decimal(9,3)' --type memo=text"), "3 written");
    assert_eq!(folder.output("sum out/ amount"), "12.150\n");
}

#[test]
fn a_run_that_is_killed_keeps_the_files_that_it_finished() {
    let folder = Folder::new();
    for day in 0..60 {
        folder.write(&format!("lake/day={day}/part.csv"), format!("x\n{}", "1\n".repeat(2000)));
    }
    let finished = || {
        (0..60).filter(|day| folder.path(&format!("out/day={day}/part.vortex")).exists()).count()
    };
    let mut child = folder.command("compress lake/ out/ --threads 1 -q").spawn().unwrap();
    while finished() == 0 {
        assert!(child.try_wait().unwrap().is_none_or(|status| status.success()));
    }
    child.kill().unwrap();
    child.wait().unwrap();

    if finished() < 60 {
        folder.refuses("sum out/ x", "has not finished");
    }
    let said = files_line(&folder, "compress lake/ out/");
    assert!(said.ends_with("up to date"), "{said}");
    assert_eq!(folder.files("out").len(), 61, "only the record stands beside the data");
    assert_eq!(folder.output("sum out/ x"), "120000\n");
}

#[test]
fn a_file_that_fails_spares_the_others_and_is_not_taken_for_done() {
    let folder = converted_month();
    folder.write("lake/day=2024-01-30/part.csv", "account,amount\ncash,1,2\n");
    folder.write("lake/day=2024-02-01/part.csv", "account,amount\ncash,n/a\n");
    let said = folder.transcript(&["compress lake/ out/", "compress lake/ out/"]);
    assert_eq!(
        said.matches("! error: cannot read lake/day=2024-01-30/part.csv").count(),
        2,
        "{said}"
    );
    assert_eq!(said.matches("1 of 4 files failed").count(), 2, "{said}");

    fs::remove_dir_all(folder.path("lake/day=2024-01-30")).unwrap();
    assert_transcript!(folder.transcript(&["compress lake/ out/ -q", "sum out/ amount"]));
}

#[test]
fn outputs_within_the_input_are_not_read_again() {
    let folder = month();
    for output in ["lake/vortex/", "lake/"] {
        folder.output(&format!("compress lake/ {output}"));
        assert_eq!(
            files_line(&folder, &format!("compress lake/ {output}")),
            "0 written, 3 up to date"
        );
        assert!(folder.output(&format!("verify {output} --against lake/")).starts_with("ok:"));
        let _ = fs::remove_dir_all(folder.path("lake/vortex"));
    }
    let folder = converted_month();
    assert_eq!(files_line(&folder, "compress out/ out/ --compact"), "3 written");
    assert_eq!(files_line(&folder, "compress out/ out/ --compact"), "0 written, 3 up to date");
}

#[test]
fn a_folder_merges_into_one_file() {
    let folder = converted_month();
    let rows = folder.output("decompress out/ -");
    for input in ["lake/", "out", "'lake/*/*.csv'"] {
        folder.output(&format!("compress {input} all.vortex"));
        assert_eq!(folder.output("decompress all.vortex -"), rows);
    }
    folder.output("compress lake/ all.vortex --type day=text --type memo=text");
    assert_eq!(folder.output("sum all.vortex amount --where \"day like '%-31'\""), "7.15\n");
}

#[test]
fn partitions_are_written_as_a_hive_tree() {
    let folder = Folder::new();
    folder.write("january.csv", "desk,n,amount\n../up,1,1.50\n,1,2.00\nfx,2,3.00\nfx,2,4.00\n");
    folder.write("february.csv", "desk,n,amount\nfx,2,10.00\n");
    for input in ["january.csv", "february.csv", "january.csv"] {
        folder.output(&format!("compress {input} out/ --partition-by desk,n"));
    }
    for path in [
        "desk=..%2Fup/n=1/january",
        "desk=__HIVE_DEFAULT_PARTITION__/n=1/january",
        "desk=fx/n=2/february",
    ] {
        assert!(folder.path(&format!("out/{path}.vortex")).is_file(), "{path}");
    }
    assert_eq!(folder.names(), ["february.csv", "january.csv", "out"]);
    let totals = "desk,rows,sum_amount\n../up,1,1.50\nfx,3,17.00\n,1,2.00\n";
    assert_eq!(folder.output("totals out/ --by desk --sum amount"), totals);

    folder.output("compress out/ by-n/ --partition-by n");
    assert_eq!(folder.output("totals by-n/ --by desk --sum amount"), totals);
}

#[test]
fn a_tree_goes_back_to_another_format_with_one_schema() {
    let folder = converted_month();
    folder.output("decompress out/ back/ --format parquet");
    assert!(folder.path("back/day=2024-01-30/part.parquet").is_file());
    folder.output("compress back/ again/");
    assert_eq!(folder.output("decompress again/ -"), folder.output("decompress out/ -"));

    folder.output(
        "decompress out/ some/ --format csv --columns day,amount --where \"day < '2024-01-31'\"",
    );
    assert_eq!(folder.read("some/day=2024-01-30/part.csv"), b"amount\n100.00\n-3.00\n");
    assert!(!folder.path("some/day=2024-01-31").exists());
}

#[test]
fn jobs_that_would_lose_or_double_rows_are_refused() {
    let folder = converted_month();
    folder.write("twice/a.csv", "x\n1\n");
    folder.write("twice/a.tsv", "x\nmany\n");
    assert_transcript!(folder.transcript(&[
        "compress twice/ once/",
        "compress twice/ once.vortex",
        "compress out/ out/day=2024-01-30/part.vortex",
        "compress out/ out/ --partition-by account",
        "compress lake/ all.vortex --partition-by account",
        "compress lake/ by/ --partition-by acount",
        "compress lake/ out/ -q --type amuont=int64",
    ]));
}
