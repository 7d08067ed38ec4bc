use super::*;

/// A table at version 12, which has a checkpoint at 10.
fn with_checkpoint() -> (Lake, Table) {
    let (lake, table) = sample();
    for id in 5..17 {
        append(&table, ledger(&[(3, id, "dee", 1)]), &by_day()).unwrap();
    }
    (lake, table)
}

fn in_log(table: &Table, version: u64, extension: &str) -> PathBuf {
    path(table).join(format!("_delta_log/{version:020}.{extension}"))
}

#[test]
fn a_damaged_or_missing_file_of_the_log_is_an_error() {
    let (_lake, table) = with_checkpoint();
    for (version, extension) in [(10, "checkpoint.parquet"), (11, "json"), (12, "json")] {
        let file = in_log(&table, version, extension);
        let whole = fs::read(&file).unwrap();
        let line_ends = whole.iter().positions(|&byte| byte == b'\n').map(|end| end + 1);
        let cuts = (0..whole.len()).step_by(211).chain(line_ends).filter(|&len| len < whole.len());
        let flips = (0..whole.len()).step_by(97).map(|at| {
            let mut flipped = whole.clone();
            flipped[at] ^= 1;
            flipped
        });
        for damaged in cuts.take(30).map(|len| whole[..len].to_vec()).chain(flips) {
            fs::write(&file, damaged).unwrap();
            // A checkpoint's label can be hit while its rows stay whole.
            let sum = table.dataset(None).map(|rows| rows.scan().sum("id").unwrap().unwrap());
            assert!(sum.is_err() || extension != "json" && sum.unwrap().to_string() == "136");
        }
        fs::remove_file(&file).unwrap();
        assert_eq!(table.dataset(None).is_ok(), extension != "json");
        fs::write(&file, whole).unwrap();
    }
    fs::remove_file(in_log(&table, 0, "json")).unwrap();
    assert!(table.history().is_err() && table.verify(None).is_err());
    assert!(try_rows(&table, Some(3)).is_err());
}

#[test]
fn a_table_opens_without_its_hints() {
    let (lake, table) = with_checkpoint();
    for hint in ["_last_checkpoint", "_vxc_last_commit"] {
        fs::remove_file(path(&table).join("_delta_log").join(hint)).unwrap();
        assert_eq!(lake.open(&["t"]).unwrap().version(), Some(12));
    }
    fs::remove_file(in_log(&table, 11, "json")).unwrap();
    assert!(lake.message(lake.open(&["t"])).contains("commit 11 of the log is missing"));
}

#[test]
fn what_this_release_lacks_is_named() {
    let (lake, table) = sample();
    let file = in_log(&table, 0, "json");
    let whole = fs::read_to_string(&file).unwrap();
    for (ours, theirs, message) in [
        ("vxc2027.01.0", "vxc2099.01.0", r#"edition "vxc2099.01.0""#),
        (
            r#""minReaderVersion":1"#,
            r#""minReaderVersion":3,"readerFeatures":["x"]"#,
            r#"feature "x""#,
        ),
        (r#""path":"day=1"#, r#""path":"../day=1"#, "leads outside the table"),
        (r#"{"add""#, r#"{"cdc""#, "cdc"),
    ] {
        fs::write(&file, whole.replace(ours, theirs)).unwrap();
        let before = contents(&table);
        for found in [
            lake.message(table.dataset(None)),
            lake.message(append(&table, ledger(&[]), &by_day())),
        ] {
            assert!(found.contains(message), "{found}");
        }
        assert_eq!(contents(&table), before);
    }
}

#[test]
fn verify_finds_a_lost_file_and_one_with_other_rows() {
    let lake = Lake::new();
    let table = Table::new(lake.at("t"));
    append(&table, ledger(&[(1, 1, "a", 1), (2, 1, "a", 1)]), &by_day()).unwrap();
    let dataset = table.dataset(None).unwrap();
    let files = dataset.files().map(|file| file.location().as_path().unwrap()).collect_vec();
    fs::copy(files[0], files[1]).unwrap();
    let found = lake.message(table.verify(None));
    assert!(found.starts_with("t/day=2/") && found.contains(r#"column "day""#), "{found}");
    fs::remove_file(files[0]).unwrap();
    assert!(lake.message(table.verify(None)).starts_with("t/day=1/"));
}
