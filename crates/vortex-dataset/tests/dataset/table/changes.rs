use std::sync::Arc;

use arrow_array::{ArrayRef, Int32Array, Int64Array};
use vortex_array_core::edition::{PREVIEW_2026_11_0, VXC_2026_12_1, VXC_2027_01_0};
use vortex_dataset::{AppendOptions, StagedFiles, Storage, Table};

use super::*;
use crate::support::all_rows;

#[test]
fn rows_are_replaced_upserted_and_deleted() {
    let (_lake, table) = sample();
    assert_eq!(rows(&table), SAMPLE);

    let commit = append(&table, ledger(&[(1, 5, "dee", 7)]), &replacing("day = 1")).unwrap();
    assert_eq!((commit.version, commit.rows_added, commit.rows_removed), (1, 1, 2));
    assert_eq!(rows(&table), "1,5,dee,0.07 2,2,bob,2.50 2,4,cy,0.05");

    let commit =
        append(&table, ledger(&[(3, 2, "bob", 1), (3, 9, "eve", 2)]), &upserting()).unwrap();
    assert_eq!((commit.rows_added, commit.rows_removed), (2, 1));
    assert_eq!(rows(&table), "1,5,dee,0.07 2,4,cy,0.05 3,2,bob,0.01 3,9,eve,0.02");

    let commit = delete(&table, "customer = 'bob'");
    assert_eq!((commit.files_added, commit.files_removed, commit.rows_removed), (1, 1, 1));
    assert_eq!(rows(&table), "1,5,dee,0.07 2,4,cy,0.05 3,9,eve,0.02");
    assert!(!delete(&table, "customer = 'bob'").committed);

    delete(&table, "true");
    assert_eq!(all_rows(&table.dataset(None).unwrap()), "day,id,customer,amount");
    assert_eq!(try_rows(&table, Some(0)).unwrap(), SAMPLE);
    table.verify(None).unwrap();
}

#[test]
fn a_delete_keeps_rows_for_which_its_condition_is_unknown() {
    let lake = Lake::new();
    let target = Table::new(lake.at("t"));
    let values = Arc::new(Int64Array::from(vec![Some(1), None, Some(3)])) as ArrayRef;
    append(&target, table([("x", values)]), &AppendOptions::default()).unwrap();
    delete(&target, "x <> 3");
    assert_eq!(rows(&target), "3 null");
}

#[test]
fn a_refused_write_leaves_no_trace() {
    let (lake, target) = sample();
    let before = contents(&target);
    let with = |name, values| {
        let keys = [("day", ints([1])), ("id", ints([7])), ("customer", text([Some("x")]))];
        RecordBatch::try_from_iter(keys.into_iter().chain([(name, values)])).unwrap()
    };
    let adding = AppendOptions { add_columns: true, ..by_day() };
    let by_id = AppendOptions { partition_by: Some(vec!["id".into()]), ..by_day() };
    let row = || ledger(&[(1, 7, "x", 1)]);
    for (rows, options, message) in [
        (with("Amount", ints([1])), by_day(), r#"no column "Amount", but "amount""#),
        (with("Amount", ints([1])), adding, r#"both of the columns "amount" and "Amount""#),
        (with("fee", ints([1])), by_day(), "--add-columns"),
        (row().project(&[0, 1, 2]).unwrap(), by_day(), r#"lack its column "amount""#),
        (with("amount", decimals(vec![1], 9, 3)), by_day(), "does not fit decimal(38,2) exactly"),
        (with("amount", text([None::<&str>])), by_day(), "null"),
        (row(), by_id, "cannot become"),
        (ledger(&[(1, 7, "x", 1), (2, 8, "y", 1)]), replacing("day = 1"), "1 of the 2 new rows"),
        (row(), replacing("dya = 1"), "dya"),
        (ledger(&[(1, 7, "x", 1), (2, 7, "y", 1)]), upserting(), r#"id = "7" occurs twice"#),
    ] {
        let found = lake.message(append(&target, rows, &options));
        assert!(found.contains(message), "{found}");
        assert_eq!(contents(&target), before);
    }
}

#[test]
fn values_that_cast_exactly_are_accepted_and_added_columns_are_null_elsewhere() {
    let (_lake, target) = sample();
    let new = table([
        ("fee", ints([9])),
        ("amount", ints([3])),
        ("customer", text([Some("x")])),
        ("id", Arc::new(Int32Array::from(vec![7]))),
        ("day", ints([3])),
    ]);
    append(&target, new, &AppendOptions { add_columns: true, ..by_day() }).unwrap();
    append(&target, ledger(&[(4, 8, "y", 1)]), &AppendOptions::default()).unwrap();
    delete(&target, "fee is null and day < 3");
    assert_eq!(rows(&target), "3,7,x,3.00,9 4,8,y,0.01,null");
    target.verify(Some(AsOf::Version(1))).unwrap();
}

#[test]
fn a_job_with_an_id_commits_once() {
    let (_lake, table) = sample();
    let job = AppendOptions { id: Some("day 3".into()), ..by_day() };
    assert!(append(&table, ledger(&[(3, 5, "dee", 1)]), &job).unwrap().committed);
    delete(&table, "day = 3");
    table.vacuum(std::time::Duration::ZERO).unwrap();
    let again = append(&table, ledger(&[(3, 5, "dee", 1)]), &job).unwrap();
    assert_eq!((again.committed, again.version), (false, 1));
    assert_eq!(rows(&table), SAMPLE);
}

#[test]
fn only_a_table_or_an_empty_folder_takes_an_append() {
    let (lake, _table) = sample();
    lake.write("folder/a.vortex", &ledger(&[])).put("delta/_delta_log/0.json", "{}");
    for (target, message) in [
        ("folder", "holds files such as a.vortex"),
        ("folder/a.vortex", "it is a file"),
        ("delta", "not a table"),
        ("t/day=1", "table"),
    ] {
        let found = lake.message(append(&Table::new(lake.at(target)), ledger(&[]), &by_day()));
        assert!(found.contains(message), "{found}");
    }
    let folder = Table::new(lake.at("folder"));
    assert!(lake.message(folder.delete(&"true".parse().unwrap())).contains("not a table"));
    assert_eq!(contents(&folder).len(), 1);
}

#[test]
fn optimize_merges_sorts_and_moves_to_another_edition() {
    let lake = Lake::new();
    let table = Table::new(lake.at("t"));
    let edition = |edition| Storage { edition: Some(edition), ..Storage::default() };
    let old = AppendOptions { storage: edition(&PREVIEW_2026_11_0), ..by_day() };
    let newer = AppendOptions { storage: edition(&VXC_2026_12_1), ..by_day() };
    let editions = || {
        let dataset = table.dataset(None).unwrap();
        let files = dataset.map_files(|_, file| Ok(file.edition()?.unwrap().name())).unwrap();
        (dataset.table_metadata().unwrap().edition.name(), files.join(" "))
    };
    append(&table, ledger(&[(1, 1, "cy", 1), (2, 2, "bob", 2)]), &old).unwrap();
    append(&table, ledger(&[(1, 3, "ann", 3)]), &by_day()).unwrap();
    assert_eq!(editions(), ("preview2026.11.0", ["preview2026.11.0"; 3].join(" ")));
    append(&table, ledger(&[(1, 4, "bob", 4)]), &newer).unwrap();
    append(&table, ledger(&[(1, 5, "ann", 5)]), &old).unwrap();
    assert_eq!(editions().0, "vxc2026.12.1");

    let sorted = Storage { sort_by: Some(vec!["customer".into()]), ..edition(&VXC_2027_01_0) };
    let commit = table.optimize(&sorted).unwrap();
    assert_eq!((commit.files_removed, commit.files_added, commit.rows_added), (5, 2, 0));
    assert_eq!(editions(), ("vxc2027.01.0", ["vxc2027.01.0"; 2].join(" ")));
    assert!(!table.optimize(&Storage::default()).unwrap().committed);

    append(&table, ledger(&[(3, 6, "zed", 6), (3, 7, "ann", 7)]), &by_day()).unwrap();
    let ids = table.dataset(None).unwrap().scan().with_columns(["id"]).batches().unwrap();
    assert_eq!(lines(ids).join(" "), "id 3 5 4 1 2 7 6");
}

#[test]
fn many_processes_write_one_commit_without_their_lost_attempts() {
    let (_lake, table) = sample();
    let append = table.begin(ledger(&[]).schema(), &by_day()).unwrap();
    let task = |row| {
        let writer = table.resume(&append.writer().to_bytes()).unwrap();
        writer.write([Ok(ledger(&[row]))]).unwrap().to_bytes()
    };
    let (_lost, kept) = (task((3, 5, "a", 1)), [task((3, 5, "a", 1)), task((3, 6, "b", 2))]);
    assert_eq!(rows(&table), SAMPLE);
    append.commit(kept.map(|bytes| StagedFiles::from_bytes(&bytes).unwrap())).unwrap();
    assert_eq!(rows(&table), format!("{SAMPLE} 3,5,a,0.01 3,6,b,0.02"));
    assert_eq!(table.vacuum(vortex_dataset::DEFAULT_KEEP).unwrap().files, 1);
}
