//! Each way in which a write could lose or double rows.

use std::{fs, io, thread};

use itertools::Itertools;
use vortex_array_core::{ErrorKind, Result, edition};
use vortex_dataset::{
    AppendOptions, DatasetWriter, FolderJob, Found, Location, Table, TreeOptions, check_output,
};
use vortex_file::{ReadOptions, WriteOptions};

use super::{convert, finish, inputs, partition, rows, total, writer};
use crate::support::{Lake, all_rows, ints, table, text, types};

fn tree(lake: &Lake, source: &str, folder: &str) -> Result<usize> {
    convert(&lake.at(source), &lake.at(folder), &TreeOptions::default())
}

fn rename(lake: &Lake, from: &str, to: &str) {
    fs::rename(lake.at(from).as_path().unwrap(), lake.at(to).as_path().unwrap()).unwrap();
}

fn editions(folder: &Location) -> Vec<&'static str> {
    let files = folder.list(|name| !name.starts_with('_')).unwrap();
    let edition = |file: vortex_file::VortexFile| file.edition().unwrap().unwrap().name();
    files.iter().map(|file| edition(file.open(&ReadOptions::new()).unwrap())).dedup().collect()
}

/// Checks that a write fails with these words, and leaves the folder `out` as it was.
#[track_caller]
fn assert_refused<T>(lake: &Lake, words: &str, write: impl FnOnce() -> Result<T>) {
    let state = || {
        let files = lake.at("out").list(|_| true).unwrap();
        files
            .iter()
            .map(|it| (it.relative_path().to_owned(), it.location().read().unwrap()))
            .collect_vec()
    };
    let before = state();
    let message = lake.message(write());
    assert!(message.contains(words), "{message}");
    assert!(state() == before);
}

#[test]
fn sources_of_one_name_add_and_each_replaces_its_own() {
    let lake = Lake::new();
    lake.put("jan/ledger.csv", "1").put("feb/ledger.csv", "11");
    for source in ["jan/ledger.csv", "feb/ledger.csv", "feb/../jan/ledger.csv", "feb/ledger.csv"] {
        partition(&lake.at(source), &lake.at("out"), false).unwrap();
        tree(&lake, source, "flat").unwrap();
    }
    assert_eq!((total(&lake.at("out")).unwrap(), total(&lake.at("flat")).unwrap()), (12, 12));
    lake.put("feb/ledger.csv", "102");
    partition(&lake.at("feb/ledger.csv"), &lake.at("out"), false).unwrap();
    assert_eq!(all_rows(&lake.open(&["out"]).unwrap()), "x,k 1,1 102,2");
}

#[test]
fn a_second_write_without_a_source_is_refused_unless_it_says_what_it_is() {
    let (lake, first, second) = (Lake::new(), rows(&[(1, 10), (2, 20)]), rows(&[(2, 1), (3, 2)]));
    let out = lake.at("out");
    finish(writer(&out, &first, &["k"]), &first).unwrap();
    let again = || writer(&out, &second, &["k"]);
    assert_eq!(again().begin().unwrap_err().kind(), ErrorKind::Io(io::ErrorKind::AlreadyExists));
    assert_refused(&lake, "file_name=", || finish(again(), &second));
    finish(again().with_file_name("b.vortex"), &second).unwrap();
    finish(again().adding(), &second).unwrap();
    assert_eq!(total(&out).unwrap(), 36);

    lake.write("out/k=9/foreign.vortex", &table([("x", ints([100]))])).put("out/README.md", "kept");
    finish(again().with_overwrite(true), &second).unwrap();
    assert_eq!(total(&out).unwrap(), 3);
    assert_eq!(
        out.names().unwrap().iter().sorted().join(" "),
        "README.md _vxc_sources.json k=2 k=3"
    );
}

#[test]
fn a_renamed_input_leaves_no_stale_file_and_a_foreign_file_stays() {
    let lake = Lake::new();
    lake.put("lake/aaa.csv", "1").put("lake/c.csv", "10");
    lake.write("out/foreign.vortex", &table([("x", ints([100]))]));
    assert_eq!(tree(&lake, "lake", "out").unwrap(), 2);
    rename(&lake, "lake/aaa.csv", "lake/bbb.csv");
    assert_eq!(tree(&lake, "lake", "out").unwrap(), 1);
    assert_eq!(total(&lake.at("out")).unwrap(), 111);

    lake.put("lake/foreign.csv", "5");
    assert_refused(&lake, "foreign.vortex is not on record", || tree(&lake, "lake", "out"));
}

#[test]
fn sources_that_overlap_count_once_or_are_refused() {
    let lake = Lake::new();
    lake.put("lake/a.csv", "1").put("lake/b.csv", "10").put("other/a.csv", "100");
    for source in ["lake/a.csv", "lake/*.csv", "lake", "lake/b.csv"] {
        tree(&lake, source, "flat").unwrap();
    }
    assert_eq!(total(&lake.at("flat")).unwrap(), 11);
    assert!(lake.message(tree(&lake, "other", "flat")).contains("a.vortex came from"));

    let out = lake.at("out");
    partition(&lake.at("lake/a.csv"), &out, false).unwrap();
    partition(&lake.at("lake"), &out, false).unwrap();
    assert_eq!(total(&out).unwrap(), 11);
    assert_refused(&lake, "already", || partition(&lake.at("lake/a.csv"), &out, false));
}

#[test]
fn a_folder_is_not_written_into_itself() {
    let lake = Lake::new();
    lake.put("lake/a.csv", "1");
    tree(&lake, "lake", "out").unwrap();
    for overwrite in [false, true] {
        assert_refused(&lake, "holds the input", || {
            partition(&lake.at("out"), &lake.at("out"), overwrite)
        });
    }
    for (source, is_refused) in
        [("out", true), ("out/*.vortex", true), ("out/a.vortex", false), ("lake", false)]
    {
        assert_eq!(
            check_output(&lake.at("out/all.vortex"), &[lake.at(source)]).is_err(),
            is_refused
        );
    }
    check_output(&lake.at("out/a.vortex"), &[lake.at("out/a.vortex")]).unwrap();
}

#[test]
fn a_conversion_in_place_counts_each_row_once_wherever_the_folder_is() {
    let lake = Lake::new();
    lake.put("lake/a.csv", "1").put("lake/b.csv", "10");
    assert_eq!(tree(&lake, "lake", "lake").unwrap(), 2);
    rename(&lake, "lake", "out");
    assert_eq!(total(&lake.at("out")).unwrap(), 11);
    assert_eq!(tree(&lake, "out", "out").unwrap(), 0);

    lake.put("out/a.csv", "200");
    assert!(lake.message(total(&lake.at("out"))).contains("a.csv may hold rows"));
    lake.at("out/b.csv").remove().unwrap();
    tree(&lake, "out", "out").unwrap();
    assert_eq!(total(&lake.at("out")).unwrap(), 210);

    lake.put("out/c.csv", "3").write("out/c.vortex", &table([("x", ints([4]))]));
    assert_eq!(inputs(&lake.at("out")).unwrap().len(), 4);
    assert_refused(&lake, "would become c.vortex", || tree(&lake, "out", "out"));
}

#[test]
fn an_input_that_is_renamed_beside_its_output_does_not_count_twice() {
    let lake = Lake::new();
    lake.put("out/a.csv", "1").put("lake/a.csv", "1");
    tree(&lake, "out", "out").and(tree(&lake, "lake", "lake/vortex")).unwrap();
    rename(&lake, "lake/a.csv", "lake/b.csv");
    assert_eq!(tree(&lake, "lake", "lake/vortex").unwrap(), 1);
    assert_eq!(total(&lake.at("lake")).unwrap(), 1);

    rename(&lake, "out/a.csv", "out/b.csv");
    assert_refused(&lake, "may have moved to b.csv", || tree(&lake, "out", "out"));
    lake.at("out/a.vortex").remove().unwrap();
    tree(&lake, "out", "out").unwrap();
    lake.at("out/b.csv").remove().unwrap();
    lake.put("out/c.csv", "10");
    tree(&lake, "out/c.csv", "out").and(tree(&lake, "out", "out")).unwrap();
    assert_eq!(total(&lake.at("out")).unwrap(), 11);
}

#[test]
fn a_tree_that_fails_keeps_what_it_has_done_but_is_not_read() {
    let lake = Lake::new();
    lake.put("lake/a.csv", "1").put("lake/b.csv", "no number");
    tree(&lake, "lake", "failed").unwrap_err();
    rename(&lake, "failed", "out");
    assert!(lake.message(total(&lake.at("out"))).contains("has not finished"));
    lake.put("lake/b.csv", "10");
    assert_eq!(tree(&lake, "lake", "out").unwrap(), 1);
    assert_eq!(total(&lake.at("out")).unwrap(), 11);
}

#[test]
fn an_output_that_changed_is_never_up_to_date() {
    let lake = Lake::new();
    lake.put("lake/a.csv", "1");
    tree(&lake, "lake", "out").unwrap();
    lake.put("out/a.vortex", "cut short");
    assert_eq!(tree(&lake, "lake", "out").unwrap(), 1);
    lake.write("out/a.vortex", &table([("x", ints([2]))]));
    assert_refused(&lake, "another write has replaced", || tree(&lake, "lake", "out"));
}

#[test]
fn a_lost_file_is_an_error_wherever_it_would_count() {
    let lake = Lake::new();
    lake.put("lake/k=1/a.csv", "1").put("lake/k=1/b.csv", "10").put("lake/k=2/a.csv", "100");
    tree(&lake, "lake", "out").unwrap();
    lake.at("out/k=1/a.vortex").remove().unwrap();
    for source in ["out", "out/k=1", "out/*/a.vortex", "o*"] {
        assert!(lake.message(total(&lake.at(source))).contains("is on record, but missing"));
    }
    assert_eq!(total(&lake.at("out/k=2")).unwrap(), 100);
    assert_eq!(tree(&lake, "lake", "out").unwrap(), 1);

    let batch = table([("x", ints([5]))]);
    finish(writer(&lake.at("out/k=1"), &batch, &[]).with_overwrite(true), &batch).unwrap();
    assert_eq!(total(&lake.at("out")).unwrap(), 105);
}

#[test]
fn what_is_added_fits_the_keys_and_the_types() {
    let (lake, first) = (Lake::new(), table([("k", text([Some("01")])), ("x", ints([1]))]));
    let out = lake.at("out");
    finish(writer(&out, &first, &["k"]), &first).unwrap();
    let words = table([("k", text([Some("02")])), ("x", text([Some("many")]))]);
    let cases = [
        (&first, &[][..], "not partitioned"),
        (&first, &["x"], "partitioned by \"x\""),
        (&rows(&[(1, 1)]), &["k"], "is text, but int64"),
        (&words, &["k"], "no type holds both"),
    ];
    for (batch, keys, words) in cases {
        assert_refused(&lake, words, || finish(writer(&out, batch, keys).adding(), batch));
    }
    let unknown =
        table([("k", text([Some("1")])), ("x", text([None::<&str>])), ("fee", ints([2]))]);
    finish(writer(&out, &unknown, &["k"]).adding(), &unknown).unwrap();
    assert_eq!(all_rows(&lake.open(&["out"]).unwrap()), "x,fee,k 1,null,01 null,2,1");
}

#[test]
fn a_key_without_a_value_does_not_bind_its_type() {
    let (lake, known) = (Lake::new(), rows(&[(7, 10)]));
    let unknown = table([("k", text([None::<&str>])), ("x", ints([1]))]);
    for batch in [&unknown.slice(0, 0), &known, &unknown] {
        finish(writer(&lake.at("out"), batch, &["k"]).adding(), batch).unwrap();
    }
    let dataset = lake.open(&["out"]).unwrap();
    assert_eq!(
        (types(&dataset), all_rows(&dataset)),
        ("int64 int64".into(), "x,k 10,7 1,null".into())
    );
}

#[test]
fn files_that_declare_two_types_for_a_key_are_no_table() {
    let (lake, code) = (Lake::new(), table([("k", text([Some("01")])), ("x", ints([1]))]));
    for (folder, batch) in [("out/a", &code), ("out/b", &rows(&[(2, 1)]))] {
        finish(writer(&lake.at(folder), batch, &["k"]), batch).unwrap();
    }
    assert!(lake.message(total(&lake.at("out"))).contains("is text in some files but int64"));
}

#[test]
fn a_table_of_ours_is_neither_written_nor_read_as_a_folder() {
    let (lake, batch) = (Lake::new(), rows(&[(1, 1)]));
    let options = AppendOptions { partition_by: Some(vec!["k".into()]), ..Default::default() };
    Table::new(lake.at("out")).append(batch.schema(), [Ok(batch.clone())], &options).unwrap();
    for folder in ["out", "out/k=1"] {
        assert_refused(&lake, "`append`", || {
            finish(writer(&lake.at(folder), &batch, &[]).adding(), &batch)
        });
    }
    assert!(lake.message(total(&lake.at("out/k=1"))).contains("says which of its files count"));
}

#[test]
fn a_tree_keeps_the_declared_type_of_a_key() {
    let lake = Lake::new();
    lake.put("lake/k=01/a.csv", "1");
    let key_types = vec![table([("k", text([Some("")]))]).schema().field(0).clone()];
    convert(&lake.at("lake"), &lake.at("out"), &TreeOptions { key_types, ..Default::default() })
        .unwrap();
    assert_eq!(all_rows(&lake.open(&["out"]).unwrap()), "x,k 1,01");
}

#[test]
fn a_folder_keeps_its_edition() {
    let (lake, batch) = (Lake::new(), table([("x", ints([1]))]));
    let (source, out) = (lake.put("lake/a.csv", "1").at("lake"), lake.at("out"));
    let in_edition = |edition| TreeOptions { edition: Some(edition), ..Default::default() };
    convert(&source, &out, &in_edition(&edition::VXC_2026_12_1)).unwrap();
    lake.put("lake/b.csv", "2");
    assert_eq!(tree(&lake, "lake", "out").unwrap(), 1);
    finish(writer(&out, &batch, &[]).adding(), &batch).unwrap();
    assert_eq!(editions(&out), ["vxc2026.12.1"]);

    let newer = in_edition(&edition::VXC_2027_01_0);
    assert_refused(&lake, "in the edition vxc2026.12.1", || convert(&source, &out, &newer));
    assert_eq!(convert(&out, &out, &newer).unwrap(), 3);
    assert_eq!(tree(&lake, "lake", "out").unwrap(), 0);
    out.join("_vxc_sources.json").unwrap().remove().unwrap();
    finish(writer(&out, &batch, &[]).adding(), &batch).unwrap();
    assert_eq!((editions(&out), total(&out).unwrap()), (vec!["vxc2027.01.0"], 5));
}

#[test]
fn the_record_of_the_first_release_still_opens() {
    let lake = Lake::new();
    let note = |name: &str, x: i64| {
        lake.put(&format!("lake/{name}.csv"), x.to_string());
        lake.write(&format!("out/{name}.vortex"), &table([("x", ints([x]))]));
        let Ok(Found::File(input)) = lake.at(&format!("lake/{name}.csv")).find() else { panic!() };
        let time = input.modified().duration_since(std::time::UNIX_EPOCH).unwrap();
        let source =
            format!("{} bytes at {}.{:09}", input.size(), time.as_secs(), time.subsec_nanos());
        format!(r#""{name}.vortex":{{"source":"{source}","settings":"1c291ca3","replaces":null}}"#)
    };
    lake.put("out/_vxc_sources.json", format!("{{{},{}}}", note("a", 1), note("b", 10)));
    assert_eq!(total(&lake.at("out")).unwrap(), 11);
    lake.put("other/a.csv", "100");
    assert_refused(&lake, "not on record", || tree(&lake, "other", "out"));

    rename(&lake, "lake/b.csv", "lake/c.csv");
    assert_refused(&lake, "may be stale", || tree(&lake, "lake", "out"));
    lake.at("out/b.vortex").remove().unwrap();
    assert!(total(&lake.at("out")).is_err());
    tree(&lake, "lake", "out").unwrap();
    assert_eq!(total(&lake.at("out")).unwrap(), 11);
}

#[test]
fn a_rerun_removes_the_temporary_files_of_a_killed_one() {
    let lake = Lake::new();
    lake.put("lake/k=1/a.csv", "1");
    tree(&lake, "lake", "out").unwrap();
    lake.put("out/k=1/.vxc-a1B2c3", "left behind");
    tree(&lake, "lake", "out").unwrap();
    assert_eq!(lake.at("out/k=1").names().unwrap(), ["a.vortex"]);
}

#[test]
fn no_table_is_written_as_a_folder() {
    let (lake, batch) = (Lake::new(), rows(&[(1, 1)]));
    lake.put("out/_delta_log/00000000000000000000.json", "{}");
    for folder in ["out", "out/k=1", ""] {
        let write = || finish(writer(&lake.at(folder), &batch, &[]).with_overwrite(true), &batch);
        assert_refused(&lake, "table", write);
    }
    assert!(check_output(&lake.at("out/k=1/a.vortex"), &[]).is_err());
}

#[test]
fn writers_of_other_sources_run_at_once() {
    let lake = Lake::new();
    thread::scope(|scope| {
        for task in 0..8 {
            let (out, batch) = (lake.at("out"), rows(&[(1, 1 << task), (task, 1000)]));
            let writer = writer(&out, &batch, &["k"]);
            let writer = if task < 4 {
                writer.adding()
            } else {
                writer.with_file_name(format!("{task}.vortex"))
            };
            scope.spawn(move || finish(writer, &batch).unwrap());
        }
    });
    assert_eq!(total(&lake.at("out")).unwrap(), 8255);
}

#[test]
fn of_two_writes_that_began_in_an_empty_folder_one_fails() {
    let (lake, batch) = (Lake::new(), rows(&[(1, 1)]));
    let [mut first, mut second] = [(); 2].map(|()| writer(&lake.at("out"), &batch, &["k"]));
    first.begin().and(second.begin()).unwrap();
    finish(first, &batch).unwrap();
    assert_refused(&lake, "another write", || finish(second, &batch));
}

#[test]
fn a_job_shows_the_files_of_its_last_attempts_at_once() {
    let (lake, keys) = (Lake::new(), ["k".to_owned()]);
    let (out, first) = (lake.at("out"), rows(&[(1, 100)]));
    finish(writer(&out, &first, &["k"]), &first).unwrap();
    let attempt = |job: &FolderJob, task: &str, batch| {
        let writer = DatasetWriter::new(out.clone(), first.schema(), &keys, WriteOptions::new);
        let mut writer = writer.unwrap().with_job(job, task);
        writer.write_batch(&rows(batch)).unwrap();
        writer.finish().unwrap().into_iter().map(|file| file.path).collect_vec()
    };
    let [job, failed] = ["a1", "b2"].map(|id| FolderJob::new(out.clone(), id).unwrap());
    job.begin(&keys, None).and(failed.begin(&keys, None)).unwrap();
    attempt(&job, "0", &[(1, 1), (7, 2)]);
    attempt(&failed, "0", &[(1, 50)]);
    let paths = [attempt(&job, "0", &[(1, 3)]), attempt(&job, "1", &[(2, 4)])].concat();
    assert_eq!(total(&out).unwrap(), 100);

    job.commit(paths).unwrap();
    failed.abort().and(job.abort()).unwrap();
    assert_eq!(out.list(|name| !name.starts_with('_')).unwrap().len(), 3);
    attempt(&failed, "late", &[(1, 50)]);
    assert_eq!(total(&out).unwrap(), 107);
}
