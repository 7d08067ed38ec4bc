//! Writing partitions.

use std::sync::Arc;

use arrow_array::types::Int8Type;
use arrow_array::{
    ArrayRef, BinaryArray, DictionaryArray, Float64Array, Int8Array, RecordBatch,
    TimestampMillisecondArray,
};
use arrow_schema::Schema;
use itertools::Itertools;
use vortex_array_core::Result;
use vortex_dataset::DatasetWriter;
use vortex_file::WriteOptions;

use crate::support::{Lake, all_rows, decimals, ints, lines, rows_where, table, text, types};

fn writer(lake: &Lake, rows: &RecordBatch, keys: &[&str]) -> Result<DatasetWriter> {
    let keys = keys.iter().map(|&key| key.to_owned()).collect_vec();
    DatasetWriter::new(lake.at("out"), rows.schema(), &keys, WriteOptions::new)
}

fn write(lake: &Lake, rows: &RecordBatch, keys: &[&str], name: &str) -> Result<()> {
    let mut writer = writer(lake, rows, keys)?.with_file_name(name);
    writer.write_batch(rows)?;
    writer.finish().map(drop)
}

fn paths(lake: &Lake) -> Vec<String> {
    let entries = lake.at("").list(|_| true).unwrap();
    let paths = entries.iter().map(|entry| entry.relative_path().to_owned());
    paths.filter(|path| !path.ends_with("_vxc_sources.json")).collect()
}

#[test]
fn each_partition_is_one_file_with_its_rows_in_order_however_small_the_buffer() {
    let rows = table([("k", ints((0..3000).map(|row| row * 7 % 40))), ("row", ints(0..3000))]);
    let lake = Lake::new();
    let mut writer = writer(&lake, &rows, &["k"]).unwrap().with_buffer_bytes(10_000);
    (0..12).for_each(|batch| writer.write_batch(&rows.slice(250 * batch, 250)).unwrap());
    assert_eq!(paths(&lake), [""; 0]);
    assert_eq!(writer.finish().unwrap().len(), 40);
    assert_eq!(paths(&lake).len(), 40);

    let want = (0..3000).sorted_by_key(|row| format!("{}/", row * 7 % 40));
    let want = want.map(|row| format!("{row},{}", row * 7 % 40)).collect_vec();
    assert_eq!(lines(lake.dataset().scan().batches().unwrap())[1..], want);
}

#[test]
fn no_value_leads_outside_the_folder_and_each_comes_back() {
    let values =
        ["", "..", "../../x", "/etc", "NULL", "__HIVE_DEFAULT_PARTITION__", "a\\b", "é%2F"];
    let keys = text(values.map(Some).into_iter().chain([None]));
    let lake = Lake::new();
    write(&lake, &table([("x", ints(0..9)), ("../k", keys)]), &["../k"], "a.vortex").unwrap();
    for path in paths(&lake) {
        assert!(path.starts_with("out/%2E.%2Fk=") && path.matches('/').count() == 2, "{path}");
    }
    let found = lines(lake.dataset().scan().batches().unwrap());
    let want = values.iter().chain(&["null"]).enumerate().map(|(x, key)| format!("{x},{key}"));
    assert_eq!(found[1..].iter().sorted().cloned().collect_vec(), want.collect_vec());
    assert!(write(&lake, &table([("x", ints([1]))]), &[], "../a.vortex").is_err());
}

#[test]
fn partition_columns_keep_their_types() {
    let moments = TimestampMillisecondArray::from(vec![1_500, 0]).with_timezone("Europe/Paris");
    let rows = table([
        ("x", ints([1, 2])),
        ("code", text([Some("10"), Some("9")])),
        ("tiny", Arc::new(Int8Array::from(vec![Some(-1), None]))),
        ("rate", decimals(vec![50, 100], 4, 2)),
        ("at", Arc::new(moments)),
    ]);
    let lake = Lake::new();
    write(&lake, &rows, &["code", "tiny", "rate", "at"], "a.vortex").unwrap();
    let whole = Lake::new();
    whole.write("a.vortex", &rows);
    assert_eq!(types(&lake.dataset()), types(&whole.dataset()));
    for filter in ["x > 0", "code < '9'", "code = 'other'", "at > '1970-01-01 01:00:01'"] {
        assert_eq!(rows_where(&lake.dataset(), filter), rows_where(&whole.dataset(), filter));
    }
    assert!(lake.dataset().schema().unwrap().metadata().is_empty());
}

#[test]
fn a_task_that_runs_again_adds_no_rows() {
    let lake = Lake::new();
    let rows = |x| table([("x", ints([x])), ("k", ints([7]))]);
    for (x, task) in [(1, "a.vortex"), (2, "b.vortex"), (1, "a.vortex")] {
        write(&lake, &rows(x), &["k"], task).unwrap();
    }
    assert_eq!(all_rows(&lake.dataset()), "x,k 1,7 2,7");
}

#[test]
fn a_failure_leaves_no_new_file() {
    let lake = Lake::new();
    lake.put("out/k=3", "a file where a folder belongs");
    let rows = table([("x", ints(0..4)), ("k", ints(0..4))]);
    assert!(
        lake.message(write(&lake, &rows, &["k"], "a.vortex")).starts_with("out/k=3/a.vortex: ")
    );
    assert_eq!(paths(&lake), ["out/k=3"]);

    let rows = table([("x", ints(0..2)), ("k", text([Some("a".into()), Some("/".repeat(90))]))]);
    let mut writer = writer(&lake, &rows, &["k"]).unwrap();
    assert!(lake.message(writer.write_batch(&rows)).contains("more than 255 bytes"));
    assert!(writer.finish().is_err());
}

#[test]
fn keys_that_cannot_name_folders_are_refused_at_once() {
    let bytes: ArrayRef = Arc::new(BinaryArray::from_vec(vec![b"a"]));
    let (lake, rows) = (Lake::new(), table([("x", ints([1])), ("k", bytes)]));
    assert!(lake.message(writer(&lake, &rows, &["k"])).ends_with("which cannot name folders"));
    assert!(lake.message(writer(&lake, &rows, &["x", "k"])).starts_with("no column would be left"));
}

#[test]
fn keys_that_would_come_back_otherwise_are_refused() {
    let lake = Lake::new();
    let zeros = table([("x", ints([1, 2])), ("k", Arc::new(Float64Array::from(vec![0.0, -0.0])))]);
    assert!(lake.message(write(&lake, &zeros, &["k"], "a.vortex")).contains("-0.0"));

    let sizes = Arc::new(DictionaryArray::<Int8Type>::from_iter(["small", "large"]));
    let schema = table([("x", ints([1, 2])), ("k", sizes)]).schema();
    let ordered = vec![schema.field(0).clone(), schema.field(1).clone().with_dict_is_ordered(true)];
    let rows = RecordBatch::new_empty(Arc::new(Schema::new(ordered)));
    assert!(lake.message(writer(&lake, &rows, &["k"])).contains("ordered categories"));
}

#[test]
fn no_rows_give_the_schema() {
    let rows = table([("x", ints([])), ("k", text([""; 0].map(Some)))]);
    for keys in [&[][..], &["k"]] {
        let lake = Lake::new();
        write(&lake, &rows, keys, "a.vortex").unwrap();
        assert_eq!(
            (all_rows(&lake.dataset()), types(&lake.dataset())),
            ("x,k".into(), "int64 text".into())
        );
    }
}
