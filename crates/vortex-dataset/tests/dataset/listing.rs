//! Which files a dataset has, and what their folders say.

use vortex_dataset::{Dataset, Listing};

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
    let lake = lake_of(&["delta/a.vortex"]);
    lake.put("delta/_delta_log/0.json", "").put("old/a.parquet", "").put("empty/_SUCCESS", "");
    for (source, message) in [
        ("absent", "absent: there is no such file or folder"),
        ("empty", "empty: it has no files"),
        ("old/*.vortex", "old/*.vortex: it has no files"),
        ("old", "old: it has only files of other kinds, such as a.parquet"),
        ("delta", "delta: it has a _delta_log folder"),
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
    assert!(lake.message(lake.dataset().narrowed(&undecided, &[])).starts_with("k=1/a.vortex: "));
}

#[test]
fn a_column_that_only_other_partitions_have_is_null() {
    let lake = lake_of(&["k=1/a.vortex"]);
    lake.write("k=2/a.vortex", &table([("x", ints([5])), ("fee", ints([1]))]));
    assert_eq!(rows_where(&lake.dataset(), "k = 1"), "x,k 0,1");
    assert_eq!(rows_where(&lake.dataset(), "k = 1 and fee is null"), "x,fee,k 0,null,1");
    let narrowed = lake.dataset().narrowed(&"k = 1".parse().unwrap(), &["fee".into()]).unwrap();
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
