//! Tables: what every command makes of them, and writers that race or are killed.

use std::process::Stdio;
use std::thread::sleep;
use std::time::Duration;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::folder::Folder;
use crate::minio::Minio;

/// The table `t/`, with totals of 3.50 in version 0 and 13.50 in version 1.
fn two_versions() -> Folder {
    let folder = Folder::new();
    folder.write("first.csv", "day,code,x\n1,007,1.25\n2,010,2.25\n");
    folder.write("second.csv", "x,code,day\n10,12,2\n");
    folder.output("append first.csv t/ --partition-by day");
    folder.output("append second.csv t/ --id second");
    folder
}

fn history(folder: &Folder, table: &str) -> Vec<Value> {
    serde_json::from_str(&folder.output(&format!("history {table} --json"))).unwrap()
}

#[test]
fn every_command_reads_a_table_in_any_version() {
    let folder = two_versions();
    let time = history(&folder, "t/")[0]["time"].to_string();
    for (as_of, rows, total) in
        [("", 3, "13.50"), ("--as-of 0", 2, "3.50"), (&format!("--as-of {time}"), 2, "3.50")]
    {
        let run = |command: &str| folder.output(&format!("{command} {as_of}"));
        assert_eq!(run("sum t x"), format!("{total}\n"));
        assert_eq!(run("totals t/ --sum x"), format!("rows,sum_x\n{rows},{total}\n"));
        assert_eq!(run("decompress t/ -").lines().count(), rows + 1);
        assert_eq!(run("inspect t/ --json").parse::<Value>().unwrap()["rows"], rows);
        assert_eq!(run("verify t/ --json").parse::<Value>().unwrap()["rows"], rows);
        for (copy, name) in [
            ("compress t/ all.vortex", "all.vortex"),
            ("compress t/ out/", "out/"),
            ("decompress t/ files/ --format vortex", "files/"),
            ("append t/ other/ --replace-where 'day > 0'", "other/"),
        ] {
            run(copy);
            assert_eq!(folder.sum(name), total, "{copy} {as_of}");
            run(&format!("verify t/ --against {name} --unordered"));
        }
        run("verify all.vortex --against t/");
    }
    folder.refuses("sum all.vortex x --as-of 0", "table");
    folder.refuses("compress first.csv out.vortex --as-of 0", "table");
    folder.refuses("sum t/ x --as-of 2", "version");
}

#[test]
fn text_is_read_in_the_types_of_the_table() {
    let folder = two_versions();
    folder.write(
        "large.jsonl",
        r#"{"day": 3, "code": "1e3", "x": 123456789012345678901234567890.5}"#,
    );
    folder.write("blank.csv", "day,code,x\n3,1.50,\n");
    folder.output("append large.jsonl t/");
    folder.output("append blank.csv t/");
    let rows = folder.output("decompress t/ - --columns code,x --format jsonl");
    let rows = rows.lines().sorted().collect_vec();
    let want = [
        r#"{"code":"007","x":1.25}"#,
        r#"{"code":"010","x":2.25}"#,
        r#"{"code":"1.50","x":null}"#,
        r#"{"code":"12","x":10.00}"#,
        r#"{"code":"1e3","x":123456789012345678901234567890.50}"#,
    ];
    assert_eq!(rows, want);
    folder.refuses("append blank.csv t/ --type cod=text", "cod");

    folder.write("wider.csv", "day,code,x,fee\n4,a,1,0.5\n");
    folder.refuses("append wider.csv t/", "--add-columns");
    folder.output("append wider.csv t/ --add-columns");
    folder.write("wider.csv", "day,code,x,fee\n4,a,1,1000000\n");
    folder.output("append wider.csv t/");
    assert_eq!(folder.output("sum t/ fee"), "1000000.5\n");
}

#[test]
fn a_column_that_starts_empty_takes_later_values() {
    let folder = Folder::new();
    folder.write("first.csv", "x,memo\n1,\n");
    folder.write("second.csv", "x,memo\n2,rent\n");
    assert!(folder.transcript(&["append first.csv t/"]).contains("warning: column \"memo\""));
    folder.output("append second.csv t/");
    assert_eq!(folder.sum("t/ --where \"memo = 'rent'\""), "2");
}

#[test]
fn history_has_json() {
    let mut commit = history(&two_versions(), "t/").remove(1);
    assert!(commit["time"].take().as_str().unwrap().parse::<jiff::Timestamp>().is_ok());
    assert_eq!(commit["totals"].take()["x"], "10.00");
    let want = json!({
        "version": 1, "time": null, "operation": "append", "id": "second", "rows_added": 1,
        "rows_removed": 0, "files_added": 1, "files_removed": 0, "totals": null,
    });
    assert_eq!(commit, want);
}

#[test]
fn a_table_remembers_how_it_is_stored() {
    let folder = two_versions();
    let settings = || folder.output("inspect t/ --json").parse::<Value>().unwrap()["table"].take();
    folder.output("optimize t/ --sort-by code,x --index code --compact");
    folder.output("append second.csv t/");
    let want = json!({
        "version": 3, "edition": "vxc2027.01.0", "compact": true, "partition_by": ["day"],
        "sort_by": ["code", "x"], "index": ["code"],
    });
    assert_eq!(settings(), want);
    folder.output("optimize t/ --index '' --edition preview2026.11.0");
    assert_eq!(
        (&settings()["index"], &settings()["edition"]),
        (&json!([]), &json!("preview2026.11.0"))
    );
}

#[test]
fn a_table_without_rows_keeps_its_columns() {
    let folder = two_versions();
    folder.output("delete t/ --where 'x > 0'");
    assert_eq!(folder.output("decompress t/ -"), "day,code,x\n");
    assert_eq!(folder.sum("t/"), "null");
    for command in ["inspect t/", "verify t/", "compress t/ all.vortex", "optimize t/"] {
        folder.output(command);
    }
}

#[test]
fn a_write_that_is_meant_for_a_folder_refuses_a_table() {
    let folder = two_versions();
    folder.write_as("lake/day=1/a.vortex", "code,x\na,1\n");
    let before = folder.files("t");
    for command in [
        "compress first.csv t/",
        "compress first.csv t/ --partition-by day --overwrite",
        "compress first.csv t/day=1/more.vortex",
        "compress lake/ t/",
        "decompress lake/ t/ --format parquet",
        "decompress lake/ t/more.vortex",
    ] {
        folder.refuses(command, "append");
    }
    assert_eq!(folder.files("t"), before);
    for command in
        ["delete lake/ --where 'x = 1'", "optimize lake/", "vacuum lake/", "history lake/"]
    {
        folder.refuses(command, "table");
    }
    folder.refuses("append first.csv lake/", "not a table");
    assert_eq!(folder.files("lake"), ["day=1/a.vortex"]);
}

#[test]
fn verify_finds_a_lost_file() {
    let folder = two_versions();
    let file = folder.files("t").into_iter().find(|file| file.ends_with(".vortex")).unwrap();
    std::fs::remove_file(folder.path(&format!("t/{file}"))).unwrap();
    folder.refuses("verify t/", &file);
}

/// Eight processes create a table at once, and each is there twice.
fn race(folder: &Folder, table: &str) {
    for job in 0..8 {
        folder.write(&format!("{job}.csv"), format!("day,x\n{},{}.01\n", job % 2, 10_u64.pow(job)));
    }
    for _ in 0..2 {
        let start = |job| {
            let append = format!("append {job}.csv {table} --partition-by day --id {job} -q");
            folder.command(&append).stderr(Stdio::piped()).spawn().unwrap()
        };
        for child in (0..8).map(start).collect_vec() {
            let done = child.wait_with_output().unwrap();
            assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
        }
        assert_eq!(folder.sum(table), "11111111.08");
        assert_eq!(history(folder, table).len(), 8);
    }
    folder.output(&format!("verify {table}"));
}

/// A job is killed ever later, until it gets through. All that time it counts once or not at all.
fn kill(folder: &Folder, table: &str) {
    let rows = (0..2000).map(|row| format!("{},1\n", row % 20)).join("");
    folder.write("rows.csv", format!("day,x\n{rows}"));
    folder.output(&format!("append rows.csv {table} --partition-by day"));
    let job = format!("append rows.csv {table} --id job -q");
    for step in 0.. {
        let mut child = folder.command(&job).spawn().unwrap();
        sleep(Duration::from_millis(5).mul_f64(1.5_f64.powi(step)));
        child.kill().unwrap();
        let is_done = child.wait().unwrap().success();
        match &*folder.sum(table) {
            "2000" => assert!(!is_done),
            "4000" => break,
            other => panic!("the total is {other}"),
        }
    }
    folder.output(&job);
    folder.output(&format!("vacuum {table} --keep 0s"));
    folder.output(&format!("verify {table}"));
    assert_eq!(folder.sum(table), "4000");
}

#[test]
fn eight_processes_append_at_once() {
    race(&Folder::new(), "t/");
}

#[test]
fn a_killed_append_changes_nothing() {
    kill(&Folder::new(), "t/");
}

#[test]
#[ignore = "needs MinIO"]
fn processes_race_and_are_killed_in_a_store() {
    let server = Minio::start();
    race(&Folder::with_store(&server), "s3://bucket/race/");
    kill(&Folder::with_store(&server), "s3://bucket/kill/");
}
