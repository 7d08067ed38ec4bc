//! Rows, splits and totals across files.

use itertools::Itertools;
use proptest::prelude::*;
use vortex_array_core::ErrorKind;
use vortex_dataset::{DatasetOptions, DatasetScan, StoreOptions, TotalsQuery};

use crate::support::{Lake, all_rows, ints, lines, table};
use crate::totals::seeded;

/// Each row holds its number. The files have 0, 250 and 50 rows, in chunks of 10.
fn numbered() -> Lake {
    let lake = Lake::new();
    for (file, rows) in [0..0, 0..250, 250..300].into_iter().enumerate() {
        lake.write_chunks(&format!("k={file}/a.vortex"), &table([("row", ints(rows))]), 10);
    }
    lake
}

fn numbers(scan: &DatasetScan) -> Vec<u64> {
    let rows = lines(scan.clone().with_columns(["row"]).batches().unwrap());
    rows[1..].iter().map(|row| row.parse().unwrap()).collect()
}

#[test]
fn rows_filter_and_limit_combine_in_that_order() {
    let lake = numbered();
    let rows = (0..300_u64, 0..40_u64).prop_map(|(start, len)| start..(start + len).min(300));
    let choices = (prop::collection::vec(rows, 0..5), prop::option::of(0..300_u64));
    proptest!(seeded(64), |((ranges, least) in choices, limit in prop::option::of(0..60_u64))| {
        let mut scan = lake.dataset().scan().with_ranges(ranges.clone());
        if let Some(least) = least {
            scan = scan.with_predicate(format!("row >= {least} or k = 2").parse()?);
        }
        scan = limit.into_iter().fold(scan, DatasetScan::with_limit);
        let passed = ranges.into_iter().flatten().filter(|&row| Some(row) >= least || row >= 250);
        let want = passed.take(limit.unwrap_or(u64::MAX) as usize).collect_vec();

        prop_assert_eq!(&numbers(&scan), &want);
        prop_assert_eq!(scan.count()?, want.len() as u64);
        let sum = want.into_iter().reduce(|a, b| a + b);
        prop_assert_eq!(scan.sum("row")?.map(|sum| sum.to_string()), sum.map(|sum| sum.to_string()));
    });
}

#[test]
fn mistakes_are_explained() {
    let lake = numbered();
    let scan = lake.dataset().scan();
    let misspelt = r#"there is no column "rwo"; the nearest is "row""#;
    assert_eq!(lake.message(scan.sum("rwo")), misspelt);
    assert_eq!(
        lake.message(scan.clone().with_predicate("rwo = 1".parse().unwrap()).count()),
        misspelt
    );
    let missing = "there is no row 300, as the dataset has 300 rows";
    assert_eq!(lake.message(scan.with_indices([300]).batches()), missing);
}

#[test]
fn splits_run_alone_and_hold_each_row_once() {
    let lake = numbered();
    let dataset = lake.dataset();
    for (count, sizes) in [(1, vec![300]), (3, vec![100; 3]), (1000, vec![10; 30])] {
        let splits = dataset.splits(count).unwrap();
        let sent = splits.iter().map(|split| {
            DatasetOptions::new().open_bytes(&split.to_bytes().unwrap(), &StoreOptions::new())
        });
        let sent = sent.map(Result::unwrap).collect_vec();
        assert_eq!(sent.iter().map(|split| split.rows().unwrap()).collect_vec(), sizes);
        assert!(sent.iter().all(|split| split.schema().unwrap() == dataset.schema().unwrap()));
        let rows = sent.iter().map(|split| all_rows(split).replace("row,k ", "")).join(" ");
        assert_eq!(format!("row,k {rows}"), all_rows(&dataset));
    }
    let middle = &dataset.splits(3).unwrap()[1];
    assert_eq!(numbers(&middle.scan().with_indices([99, 0])), [199, 100]);
    assert!(!middle.statistics().unwrap()[0].is_exact);
}

#[test]
fn a_file_that_changes_after_it_was_sent_is_an_error() {
    let lake = numbered();
    let bytes = lake.dataset().to_bytes().unwrap();
    lake.write("k=2/a.vortex", &table([("row", ints(0..3))]));
    let sent = DatasetOptions::new().open_bytes(&bytes, &StoreOptions::new()).unwrap();
    let message = lake.message(sent.scan().sum("row"));
    assert_eq!(message, "k=2/a.vortex: the file has changed since it was listed");
    assert!(
        DatasetOptions::new().open_bytes(&bytes[..bytes.len() - 1], &StoreOptions::new()).is_err()
    );
}

#[test]
fn work_stops_on_request() {
    let lake = numbered();
    let stopped = lake.dataset().with_options(DatasetOptions::new().with_stop(|| true));
    let kind = stopped.scan().sum("row").unwrap_err().kind();
    assert_eq!(kind, ErrorKind::Io(std::io::ErrorKind::Interrupted));
}

#[test]
fn the_limit_on_groups_does_not_depend_on_threads() {
    let lake = Lake::new();
    lake.write_chunks("a.vortex", &table([("k", ints((0..8000).map(|row| row % 1000)))]), 1000);
    for threads in [1, 8] {
        let dataset = lake.dataset().with_options(DatasetOptions::new().with_threads(threads));
        let within =
            |bytes| dataset.scan().totals(&TotalsQuery::new().by(["k"]).with_memory_limit(bytes));
        assert_eq!(lines(within(30_000).unwrap().finish().unwrap()).len(), 1001);
        assert_eq!(within(15_000).unwrap_err().kind(), ErrorKind::Limit);
    }
}

#[test]
fn rows_count_without_any_column() {
    let lake = numbered();
    let scan =
        lake.dataset().scan().with_columns([""; 0]).with_predicate("row < 299".parse().unwrap());
    for indices in [vec![1, 0], vec![260, 1, 299]] {
        let batches = scan.clone().with_indices(indices).batches().unwrap();
        assert_eq!(batches.map(|batch| batch.unwrap().num_rows()).sum::<usize>(), 2);
    }
}
