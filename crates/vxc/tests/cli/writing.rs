//! A write to a folder adds files, or replaces its own source's earlier output. All else is refused.

use std::fs::{self, File};

use serde_json::Value;

use crate::folder::Folder;

#[test]
fn inputs_of_one_name_are_two_sources() {
    for flags in ["", "--partition-by desk"] {
        let folder = Folder::new();
        folder.write("jan/ledger.csv", "desk,x\nfx,1\n");
        folder.write("feb/ledger.csv", "desk,x\nfx,10\n");
        for month in ["jan", "feb", "jan", "feb"] {
            folder.output(&format!("compress {month}/ledger.csv out/ {flags}"));
        }
        assert_eq!(folder.sum("out/"), "11");
        folder.output(&format!("compress feb/ledger.csv out/ {flags} --overwrite"));
        assert_eq!(folder.sum("out/"), "10");
    }
}

#[test]
fn two_trees_with_one_path_are_refused() {
    let folder = Folder::new();
    folder.write("jan/part.csv", "x\n1\n");
    folder.write("feb/part.csv", "x\n10\n");
    folder.output("compress jan/ out/");
    folder.refuses("compress feb/ out/", "--overwrite");
    assert_eq!(folder.sum("out/"), "1");
    folder.output("compress feb/ out/ --overwrite");
    assert_eq!(folder.sum("out/"), "10");
}

#[test]
fn a_second_pipe_is_refused() {
    for flags in ["", "--partition-by day"] {
        let folder = Folder::new();
        let pipe = |rows: &str, more: &str| {
            folder.write("rows", rows);
            let mut command =
                folder.command(&format!("compress - out/ --format csv {flags} {more}"));
            command.stdin(File::open(folder.path("rows")).unwrap()).output().unwrap()
        };
        assert!(pipe("day,x\n1,10\n2,20\n", "").status.success());
        let said = String::from_utf8(pipe("day,x\n2,1\n3,2\n", "").stderr).unwrap();
        assert!(said.contains("--overwrite") && said.contains("append"), "{said}");
        assert_eq!(folder.sum("out/"), "30");
        assert!(pipe("day,x\n2,1\n3,2\n", "--overwrite").status.success());
        assert_eq!(folder.sum("out/"), "3");
    }
}

#[test]
fn the_same_input_has_its_rows_once_wherever_they_move() {
    let folder = Folder::new();
    folder.write("in.csv", "desk,n,x\nfx,1,1\nrates,2,10\n");
    folder.output("compress in.csv out/ --partition-by desk");
    folder.write("in.csv", "desk,n,x\nfx,1,1\nfx,2,10\n");
    for flags in ["--partition-by desk", "--partition-by n", "", "--partition-by n,desk"] {
        folder.output(&format!("compress in.csv out/ {flags}"));
        assert_eq!(folder.sum("out/"), "11", "{flags}");
    }
}

#[test]
fn the_output_of_a_renamed_file_is_removed() {
    let folder = Folder::new();
    folder.write_as("lake/part-aaa.parquet", "x\n1\n");
    folder.output("compress lake/ out/");
    fs::rename(folder.path("lake/part-aaa.parquet"), folder.path("lake/part-bbb.parquet")).unwrap();
    assert!(folder.transcript(&["compress lake/ out/"]).contains("1 written, 1 removed"));
    assert_eq!(folder.files("out"), ["_vxc_sources.json", "part-bbb.vortex"]);
}

#[test]
fn an_output_does_not_join_its_own_source() {
    let folder = Folder::new();
    folder.write_as("out/a.vortex", "k,x\n1,1\n");
    for command in [
        "compress out/ out/all.vortex",
        "compress 'out/*.vortex' out/all.vortex",
        "decompress out/ out/all.vortex",
        "decompress out/ out/all.parquet",
        "decompress out/ out/copy/ --format vortex",
        "compress out/ out/ --partition-by k",
    ] {
        folder.refuses(command, "somewhere else");
        assert_eq!(folder.files("out"), ["a.vortex"], "{command}");
    }
    for output in ["out/copy/", "out/by/ --partition-by k"] {
        folder.output(&format!("compress out/ {output}"));
        assert_eq!(folder.sum("out/"), "1");
    }
}

#[test]
fn an_unrelated_file_of_the_same_name_counts_and_stays() {
    let folder = Folder::new();
    folder.write("lake/ledger.csv", "x\n1\n");
    folder.write_as("lake/ledger.vortex", "x\n10\n");
    folder.output("compress lake/ all.vortex");
    assert_eq!(folder.sum("all.vortex"), "11");
    folder.error("compress lake/ lake/");
    folder.error("compress lake/ledger.csv lake/");
    assert_eq!(folder.sum("lake/ledger.vortex"), "10");

    folder.output("compress lake/ledger.csv half.vortex");
    folder.refuses("verify half.vortex --against lake/", "ledger.vortex");
}

#[test]
fn an_output_that_was_replaced_is_not_up_to_date() {
    let folder = Folder::new();
    folder.write("lake/a.csv", "x\n1\n");
    folder.write("other.csv", "x\n2\n");
    folder.output("compress lake/ out/");
    folder.output("compress other.csv out/a.vortex");
    folder.refuses("compress lake/ out/", "--overwrite");
    folder.output("compress lake/ out/ --overwrite");
    assert_eq!(folder.sum("out/"), "1");
}

#[test]
fn the_copy_of_a_failed_run_is_not_up_to_date() {
    let folder = Folder::new();
    folder.write("lake/a.csv", "x\n1\n");
    folder.write("lake/b.csv", "x\n10\n");
    folder.output("compress lake/ out/");
    folder.write("lake/a.csv", "x\n200\n");
    folder.write("lake/b.csv", "x\n1,2\n");
    folder.error("compress lake/ out/");
    for file in folder.files("out") {
        folder.write(&format!("copy/{file}"), folder.read(&format!("out/{file}")));
    }
    folder.refuses("compress lake/ copy/", "b.csv");
    folder.write("lake/b.csv", "x\n3000\n");
    folder.output("compress lake/ copy/");
    assert_eq!(folder.sum("copy/"), "3200");
}

#[test]
fn a_lost_file_is_an_error() {
    let folder = Folder::new();
    folder.write("lake/a.csv", "x\n1\n");
    folder.write("lake/b.csv", "x\n10\n");
    folder.output("compress lake/ out/");
    fs::remove_file(folder.path("out/b.vortex")).unwrap();
    folder.refuses("verify out/", "b.vortex");
    folder.refuses("sum out/ x", "b.vortex");
}

#[test]
fn no_rows_leave_their_schema() {
    let folder = Folder::new();
    folder.write("in.csv", "day,x\n");
    folder.output("compress in.csv out/ --partition-by day --type x=int64 --type day=date");
    assert_eq!(folder.output("decompress out/ - --columns day,x"), "day,x\n");
}

#[test]
fn what_is_rewritten_keeps_its_edition() {
    for edition in ["core2025.05.0", "vxc2026.12.1"] {
        let folder = Folder::new();
        folder.write("lake/a.csv", "k,x\n1,1\n2,10\n");
        let outputs = ["a.vortex", "tree/", "by/ --partition-by k"];
        for output in outputs {
            folder.output(&format!("compress lake/ {output} --edition {edition}"));
        }
        folder.write("lake/a.csv", "k,x\n1,1\n2,100\n");
        folder.output("decompress a.vortex a.vortex --where 'k = 1'");
        for rewrite in [
            "a.vortex a.vortex",
            "lake/ tree/",
            "tree/ tree/ --compact",
            "lake/ by/ --partition-by k",
        ] {
            let said = folder.transcript(&[&format!("compress {rewrite}")]);
            assert!(said.contains(&format!("edition        {edition}")), "{said}");
        }
    }
}

#[test]
fn a_declared_type_reaches_the_keys_of_partitions() {
    let folder = Folder::new();
    for branch in ["01", "07", "12"] {
        folder.write(&format!("lake/branch={branch}/part.csv"), "x\n1\n");
    }
    for output in ["all.vortex", "tree/", "by/ --partition-by branch"] {
        folder.output(&format!("compress lake/ {output} --type branch=text"));
        let output = output.split(' ').next().unwrap();
        let rows = folder.output(&format!("decompress {output} - --columns branch --format jsonl"));
        assert_eq!(
            rows, "{\"branch\":\"01\"}\n{\"branch\":\"07\"}\n{\"branch\":\"12\"}\n",
            "{output}"
        );
        folder.output(&format!("verify {output} --against lake/ --type branch=text"));
    }
    folder.output("compress lake/ small/ --type branch=uint8");
    let report: Value = folder.output("inspect small/ --json").parse().unwrap();
    assert_eq!(report["columns"][1]["type"], "uint8");
}

#[test]
fn keys_keep_their_values_and_their_order() {
    let folder = Folder::new();
    for rate in ["9.5", "10.25", "100"] {
        folder.write(&format!("lake/rate={rate}/part.csv"), "x\n1\n");
    }
    folder.output("compress lake/ rates/");
    assert_eq!(folder.output("totals rates/ --max rate"), "rows,max_rate\n3,100.00\n");

    folder.write("text.csv", "branch,x\n01,1\n");
    folder.write("numbers.csv", "branch,x\n1,10\n");
    folder.output("compress text.csv out/ --partition-by branch");
    folder.refuses("compress numbers.csv out/ --partition-by branch", "branch");
    folder.refuses("compress numbers.csv out/ --partition-by x", "partitioned by");
    assert_eq!(folder.sum("out/"), "1");
}

#[test]
fn a_tree_has_one_reading_of_its_numbers() {
    let folder = Folder::new();
    folder.write("lake/a.csv", "x\n\"1.234,56\"\n");
    folder.write("lake/b.csv", "x\n2.500\n");
    for output in ["out/", "all.vortex"] {
        folder.refuses(&format!("compress lake/ {output}"), "--decimal-mark");
        folder.output(&format!("compress lake/ {output} --decimal-mark comma"));
        assert_eq!(folder.sum(output), "3734.56");
        folder.refuses(&format!("verify {output} --against lake/"), "--decimal-mark");
        folder.output(&format!("verify {output} --against lake/ --decimal-mark comma"));
    }
}

#[test]
fn an_export_leaves_no_stale_file() {
    let folder = Folder::new();
    folder.write_as("out/k=1/a.vortex", "x\n1\n");
    folder.write_as("out/k=2/a.vortex", "x\n10\n");
    for (format, flag) in [("vortex", ""), ("parquet", "--overwrite")] {
        let export = format!("decompress out/ {format}/ --format {format}");
        folder.output(&export);
        folder.output(&format!("{export} --where 'k = 2' {flag}"));
        folder.output(&format!("compress {format}/ all.vortex"));
        assert_eq!(folder.sum("all.vortex"), "10");
    }
    folder.refuses("decompress out/ parquet/ --format parquet", "--overwrite");
}

#[test]
fn rows_are_sorted_and_indexed_on_request() {
    let folder = Folder::new();
    folder.write("in.csv", "k,hash,x\n2,b,1\n1,c,2\n2,a,3\n1,c,4\n");
    folder.refuses("compress in.csv out.vortex --index hash", "vxc2027.01.0");
    let flags = "--sort-by k,hash --index hash --edition vxc2027.01.0";
    for output in ["out.vortex", "out/ --partition-by k"] {
        folder.output(&format!("compress in.csv {output} {flags}"));
        let output = output.split(' ').next().unwrap();
        assert_eq!(folder.output(&format!("decompress {output} - --columns x")), "x\n2\n4\n3\n1\n");
        assert!(folder.output(&format!("inspect {output}")).contains("indexed         hash"));
        folder.error(&format!("verify {output} --against in.csv"));
        folder.output(&format!("verify {output} --against in.csv --unordered"));
    }
}
