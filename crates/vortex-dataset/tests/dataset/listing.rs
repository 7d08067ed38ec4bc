//! Which files a dataset has, and what their folders say.

use itertools::Itertools;
use vortex_dataset::{CommonSchema, Dataset, ListedFile, Listing};

use crate::support::{Lake, all_rows, ints, rows_where, table, text, types};

fn lake_of(paths: &[&str]) -> Lake {
    let lake = Lake::new();
    for (path, x) in paths.iter().zip(0..) {
        lake.write(path, &table([("x", ints([x]))]));
    }
    lake
}

#[test]
fn partitions_become_typed_columns() {
    let lake = lake_of(&[
        "day=2024-01-31/desk=a%2Fb %C3%A9/n=1/0.vortex",
        "day=2024-02-01/desk=__HIVE_DEFAULT_PARTITION__/n=-20/0.vortex",
        "day=__HIVE_DEFAULT_PARTITION__/0.vortex",
    ]);
    assert_eq!(types(&lake.dataset()), "int64 date text int64");
    let rows = "x,day,desk,n 0,2024-01-31,a/b é,1 1,2024-02-01,null,-20 2,null,null,null";
    assert_eq!(all_rows(&lake.dataset()), rows);
    assert_eq!(rows_where(&lake.dataset(), "n is null"), "x,day,desk,n 2,null,null,null");
}

#[test]
fn markers_and_hidden_files_are_left_out_and_others_are_reported() {
    let lake = lake_of(&["_k=1/a.VORTEX", "_temporary/0/b.vortex", ".c.vortex", "_d.vortex"]);
    lake.put("_SUCCESS", "").put("_k=1/.a.VORTEX.crc", "").put("notes.txt", "");
    assert_eq!(all_rows(&lake.dataset()), "x,_k 0,1");
    let skipped = Listing::new([lake.at("")], Dataset::is_vortex).unwrap().skipped;
    assert_eq!(
        skipped.iter().map(|entry| entry.relative_path()).collect::<Vec<_>>(),
        ["notes.txt"]
    );
}

#[test]
fn globs_and_lists_keep_their_partitions() {
    let lake = lake_of(&["[t]/y=1/m=1/a.vortex", "[t]/y=1/m=2/a.vortex", "[t]/y=2/m=1/b.vortex"]);
    let rows = |sources: &[&str]| all_rows(&lake.open(sources).unwrap());
    assert_eq!(rows(&["[t]/y=1/*/*.vortex"]), "x,y,m 0,1,1 1,1,2");
    assert_eq!(rows(&["[t]/**/b.vortex"]), "x,y,m 2,2,1");
    assert_eq!(rows(&["[t]/y=?/m=[1]"]), "x,y,m 0,1,1 2,2,1");
    assert_eq!(rows(&["[t]/y=2", "[t]/y=1/m=1/a.vortex", "[t]/*/m=1"]), "x,y,m 2,2,1 0,1,1");
    assert_eq!(rows(&["[t]/y=1"]), "x,m 0,1 1,2");
    assert_eq!(rows(&["[t]/y=1/m=1/a.vortex"]), "x 0");
}

#[test]
fn sources_without_a_table_are_refused() {
    let lake = Lake::new();
    lake.put("old/a.parquet", "").put("empty/_SUCCESS", "");
    for (source, message) in [
        ("absent", "absent: there is no such file or folder"),
        ("empty", "empty: it has no files"),
        ("old/*.vortex", "old/*.vortex: it has no files"),
        ("old", "old: it has only files of other kinds, such as a.parquet"),
    ] {
        let found = lake.message(lake.open(&[source]));
        assert!(found.starts_with(message), "{found}");
    }
}

#[test]
fn a_damaged_file_is_named_unless_its_partition_rules_it_out() {
    let lake = lake_of(&["k=2/a.vortex"]);
    lake.put("k=1/a.vortex", "cut short").put("k=3/a.vortex", "");
    assert!(lake.message(lake.dataset().scan().count()).starts_with("k=1/a.vortex: "));
    assert_eq!(rows_where(&lake.dataset(), "k = 2 and x >= 0"), "x,k 0,2");
    assert_eq!(rows_where(&lake.dataset(), "k = 9"), "x,k");
    let undecided = "k = 2 or x = 7".parse().unwrap();
    assert!(lake.message(lake.dataset().narrowed(&undecided)).starts_with("k=1/a.vortex: "));
}

#[test]
fn a_column_that_only_other_partitions_have_is_null() {
    let lake = lake_of(&["k=1/a.vortex"]);
    lake.write("k=2/a.vortex", &table([("x", ints([5])), ("fee", ints([1]))]));
    assert_eq!(rows_where(&lake.dataset(), "k = 1"), "x,fee,k 0,null,1");
    assert_eq!(rows_where(&lake.dataset(), "k = 1 and fee is null"), "x,fee,k 0,null,1");
    let narrowed = lake.dataset().narrowed(&"k = 1".parse().unwrap()).unwrap();
    assert_eq!(narrowed.scan().sum("fee").unwrap(), None);
}

#[test]
fn a_file_may_hold_its_partition_column_if_they_agree() {
    let lake = Lake::new();
    let rows = |key| table([("k", text([Some(key)])), ("x", ints([1]))]);
    lake.write("k=10/a.vortex", &rows("10")).write("k=9/a.vortex", &rows("9"));
    lake.write("loose.vortex", &rows("0"));
    assert_eq!(types(&lake.dataset()), "text int64");
    assert_eq!(rows_where(&lake.dataset(), "k < '9'"), "k,x 10,1 0,1");

    lake.write("k=8/a.vortex", &table([("k", text([Some("7")])), ("x", ints([1]))]));
    let message = lake.message(lake.dataset().scan().sum("x"));
    assert_eq!(
        message,
        r#"k=8/a.vortex: column "k" has other values than the folder of that name"#
    );
}

/// The paths of the files that are Parquet or CSV.
fn foreign_paths(lake: &Lake, sources: &[&str]) -> vortex_array_core::Result<String> {
    let is_table = |name: &str| name.ends_with(".parquet") || name.ends_with(".csv");
    let listing = Listing::new(sources.iter().map(|source| lake.at(source)), is_table)?;
    Ok(listing.files.iter().map(ListedFile::path).join(" "))
}

#[test]
fn a_table_of_another_system_is_refused_from_above_and_from_within() {
    let uuid = "0198c1a2-7b3c-7d4e-8f50-123456789abc";
    let logs = [
        ("_delta_log/00000000000000000000.json", "DeltaTable"),
        ("metadata/00001-a.metadata.json", "StaticTable"),
        ("metadata/v2.gz.metadata.json", "StaticTable"),
        ("_versions/1.manifest", "lance.dataset"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("snapshot/snapshot-1", "Paimon"),
        ("_spark_metadata/0", "Spark"),
        (&format!("data/day=1/ducklake-{uuid}.parquet"), "ducklake:"),
        ("data/day=1/delete_delta_0000002_0000002_0000/bucket_00000", "Hive"),
    ];
    for (log, words) in logs {
        let lake = Lake::new();
        lake.put(&format!("t/{log}"), "{}")
            .put("t/data/day=1/a.parquet", "x")
            .put("b.parquet", "x");
        for source in [
            "",
            "t",
            "t/data",
            "t/data/day=1",
            "t/data/*/*.parquet",
            "t/*/*/a.parquet",
            "**/*.parquet",
        ] {
            let message = lake.message(foreign_paths(&lake, &[source]));
            assert!(message.contains(words) && message.contains("vxc.write_dataset("), "{message}");
        }
        assert_eq!(foreign_paths(&lake, &["*.parquet"]).unwrap(), "b.parquet");
        assert_eq!(foreign_paths(&lake, &["t/data/day=1/a.parquet"]).unwrap(), "a.parquet");
    }
}

#[test]
fn folders_that_are_only_named_like_logs_are_read() {
    let lake = Lake::new();
    lake.put("metadata/a.csv", "x")
        .put("snapshot/b.csv", "x")
        .put("delta_20240101_20240131/c.csv", "x");
    assert_eq!(foreign_paths(&lake, &[""]).unwrap().split(' ').count(), 3);
}

#[test]
fn a_file_that_may_hold_rows_is_never_skipped() {
    for name in ["000000_0", "mar.csv.bz2", "a.orc", "k=1/b.vortex", "export.txt"] {
        let lake = Lake::new();
        lake.put("jan.parquet", "x").put("README", "x").put("empty.csv", "").put("done.flag", "");
        assert_eq!(foreign_paths(&lake, &[""]).unwrap(), "jan.parquet");
        lake.put(name, "x");
        assert!(lake.message(foreign_paths(&lake, &[""])).contains(name));
        assert_eq!(foreign_paths(&lake, &["*.parquet"]).unwrap(), "jan.parquet");
    }
}

#[test]
fn a_glob_takes_the_folders_that_it_matches() {
    let lake = Lake::new();
    lake.put("a.parquet", "x").put("b.parquet/day=1/part-0.parquet", "x").put("c/d.parquet", "x");
    assert_eq!(
        foreign_paths(&lake, &["*.parquet"]).unwrap(),
        "a.parquet b.parquet/day=1/part-0.parquet"
    );
    lake.put("b.parquet/day=1/000000_0", "x");
    assert!(foreign_paths(&lake, &["*.parquet"]).is_err());
}

#[cfg(unix)]
#[test]
fn a_file_counts_once_however_it_is_reached() {
    let lake = lake_of(&["t/k=1/a.vortex", ".store/blob"]);
    let link = |target: &str, path: &str| {
        std::os::unix::fs::symlink(target, lake.at(path).as_path().unwrap()).unwrap();
    };
    link("k=1", "t/current");
    link("k=1/a.vortex", "t/a.vortex");
    link("t", "u");
    assert_eq!(all_rows(&lake.open(&["t"]).unwrap()), "x,k 0,1");
    assert_eq!(all_rows(&lake.open(&["u", "./t", "t/../t/k=1"]).unwrap()), "x,k 0,1");

    link("../../.store/blob", "t/k=1/b.vortex");
    link("../../.store/blob", "t/k=1/c.vortex");
    assert_eq!(all_rows(&lake.open(&["t"]).unwrap()), "x,k 0,1 1,1 1,1");
}

#[test]
fn a_list_of_one_has_the_columns_of_a_list_of_two() {
    let lake = lake_of(&["k=1/a.vortex"]);
    for source in ["k=1/a.vortex", "k=1"] {
        let listing = Listing::of_list([lake.at(source)], Dataset::is_vortex).unwrap();
        assert_eq!(listing.files[0].path(), "k=1/a.vortex");
    }
}

#[test]
fn a_caller_can_declare_the_type_of_a_key() {
    let lake = lake_of(&["branch=01/a.vortex", "branch=12/a.vortex"]);
    let files = Listing::new([lake.at("")], Dataset::is_vortex).unwrap().files;
    let (rows, branch) = (table([("x", ints([1]))]), table([("branch", text([Some("01")]))]));
    let types = [branch.schema().field(0).clone()];
    let common =
        CommonSchema::with_key_types(&files, &[rows.schema(), rows.schema()], &types).unwrap();
    assert_eq!(common.conform(0, &rows, 0).unwrap().column(1), branch.column(0));
}

#[test]
fn an_open_dataset_never_mixes_two_states_of_its_files() {
    let (lake, paths) = (Lake::new(), (0..20).map(|file| format!("{file}.vortex")).collect_vec());
    let write_all = |x| {
        for path in &paths {
            lake.write(".new", &table([("x", ints([x]))]));
            std::fs::rename(lake.at(".new").as_path().unwrap(), lake.at(path).as_path().unwrap())
                .unwrap();
        }
    };
    write_all(1);
    let dataset = lake.dataset();
    assert_eq!(dataset.rows().unwrap(), 20);
    write_all(2);
    assert!(lake.message(dataset.scan().sum("x")).contains("has changed"));
}
