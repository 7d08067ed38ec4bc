use std::thread;
use std::time::Duration;

use vortex_array_core::ErrorKind;
use vortex_dataset::Storage;

use super::*;

/// Appends rows, while `other` commits between the writing of their files and their commit.
fn overtaken(
    table: &Table,
    rows: RecordBatch,
    options: &AppendOptions,
    other: impl FnOnce(),
) -> Result<Commit> {
    let append = table.begin(rows.schema(), options)?;
    let staged = append.writer().write([Ok(rows)])?;
    other();
    append.commit([staged])
}

#[test]
fn writers_that_do_not_conflict_all_succeed() {
    let lake = Lake::new();
    let table = Table::new(lake.at("t"));
    thread::scope(|scope| {
        for writer in 0..6 {
            let table = &table;
            scope.spawn(move || {
                for turn in 0..3 {
                    let rows = ledger(&[(writer, writer * 10 + turn % 2, "x", 1)]);
                    append(table, rows, &upserting()).unwrap();
                }
            });
        }
    });
    let newest = table.dataset(None).unwrap();
    assert_eq!((newest.version(), newest.rows().unwrap()), (Some(17), 12));
}

#[test]
fn a_replacement_conflicts_only_if_its_own_rows_changed() {
    let new = || ledger(&[(2, 2, "bob", 1)]);
    let (_lake, table) = sample();
    overtaken(&table, new(), &upserting(), || {
        append(&table, ledger(&[(2, 9, "dee", 9)]), &by_day()).unwrap();
        table.optimize(&Storage::default()).unwrap();
        delete(&table, "customer = 'cy'");
    })
    .unwrap();
    assert_eq!(rows(&table), "1,1,ann,1.00 1,3,bob,-0.30 2,2,bob,0.01 2,9,dee,0.09");

    let others: [fn(&Table); 3] = [
        |table| drop(append(table, ledger(&[(2, 2, "bob", 8)]), &upserting()).unwrap()),
        |table| drop(append(table, ledger(&[(2, 2, "bob", 250)]), &by_day()).unwrap()),
        |table| drop(delete(table, "customer = 'bob'")),
    ];
    for (options, other) in [upserting(), replacing("day = 2")].iter().cartesian_product(others) {
        let ((_lake, table), mut after_other) = (sample(), BTreeMap::new());
        let refused = overtaken(&table, new(), options, || {
            other(&table);
            after_other = contents(&table);
        });
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::Conflict);
        assert!(contents(&table).keys().all(|file| after_other.contains_key(file)));
        assert_eq!(table.dataset(None).unwrap().version(), Some(1));
    }
}

#[test]
fn the_second_creator_writes_in_the_types_of_the_first() {
    let lake = Lake::new();
    let target = Table::new(lake.at("t"));
    let plain = AppendOptions::default();
    overtaken(&target, table([("x", ints([2]))]), &plain, || {
        append(&target, table([("x", decimals(vec![150], 9, 2))]), &plain).unwrap();
    })
    .unwrap();
    assert_eq!(rows(&target), "1.50 2.00");
    assert_eq!(target.vacuum(vortex_dataset::DEFAULT_KEEP).unwrap().files, 0);
}

#[test]
fn two_runs_of_one_job_at_once_commit_once() {
    let (_lake, table) = sample();
    let (job, row) = (AppendOptions { id: Some("j".into()), ..by_day() }, (3, 5, "a", 1));
    let other = || drop(append(&table, ledger(&[row]), &job).unwrap());
    assert!(!overtaken(&table, ledger(&[row]), &job, other).unwrap().committed);
    assert_eq!(rows(&table), format!("{SAMPLE} 3,5,a,0.01"));
}

#[test]
fn a_vacuum_leaves_a_write_in_progress_its_files_and_its_place_in_the_log() {
    let (_lake, table) = sample();
    let commit = overtaken(&table, ledger(&[(3, 5, "a", 1)]), &by_day(), || {
        delete(&table, "day = 1");
        delete(&table, "day = 2");
        let vacuumed = table.vacuum(Duration::ZERO).unwrap();
        assert_eq!((vacuumed.files, vacuumed.pending_writes), (2, 1));
    });
    assert_eq!(commit.unwrap().version, 3);
    assert_eq!(rows(&table), "3,5,a,0.01");
    assert_eq!(table.history().unwrap().iter().map(|commit| commit.version).collect_vec(), [2, 3]);
}

#[test]
fn an_open_dataset_stays_at_its_version() {
    let (_lake, table) = sample();
    let open = table.dataset(None).unwrap();
    delete(&table, "customer = 'bob'");
    assert_eq!(lines(open.scan().batches().unwrap()).len(), 5);
}
