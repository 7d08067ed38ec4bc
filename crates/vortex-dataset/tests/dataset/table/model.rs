//! Random operations beside a model in memory, with a failure at each call to the store in turn.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use vortex_dataset::{DatasetOptions, Storage};

use super::*;

const CUSTOMERS: [&str; 3] = ["ann", "bob", "cy"];

#[derive(Clone, Debug)]
enum Operation {
    Append(Vec<Row>),
    ReplaceDay(i64, Vec<Row>),
    Upsert(Vec<Row>),
    Delete(&'static str),
    Optimize,
    Vacuum(Duration),
}

impl Operation {
    fn run(&self, table: &Table, id: &str) -> Result<()> {
        let once = |options| AppendOptions { id: Some(id.into()), ..options };
        match self {
            Self::Append(rows) => append(table, ledger(rows), &once(by_day())).map(drop),
            Self::ReplaceDay(day, rows) => {
                append(table, ledger(rows), &once(replacing(&format!("day = {day}")))).map(drop)
            }
            Self::Upsert(rows) => append(table, ledger(rows), &once(upserting())).map(drop),
            Self::Delete(name) => table.delete(&format!("customer = '{name}'").parse()?).map(drop),
            Self::Optimize => table.optimize(&Storage::default()).map(drop),
            Self::Vacuum(keep) => table.vacuum(*keep).map(drop),
        }
    }

    fn applied_to(&self, rows: &[Row]) -> Vec<Row> {
        let new = match self {
            Self::Append(new) | Self::ReplaceDay(_, new) | Self::Upsert(new) => &new[..],
            _ => &[],
        };
        let goes = |row: &Row| match self {
            Self::ReplaceDay(day, _) => row.0 == *day,
            Self::Upsert(new) => new.iter().any(|own| own.1 == row.1),
            Self::Delete(name) => row.2 == *name,
            _ => false,
        };
        rows.iter().filter(|row| !goes(row)).chain(new).copied().collect()
    }
}

fn operations() -> impl Strategy<Value = Operation> {
    let customer = || prop::sample::select(&CUSTOMERS[..]);
    let rows = || prop::collection::vec((0..2_i64, 0..8_i64, customer(), 100..999_i128), 0..4);
    let on_day = |(day, rows): (i64, Vec<Row>)| {
        Operation::ReplaceDay(day, rows.iter().map(|row| (day, row.1, row.2, row.3)).collect())
    };
    let distinct = |rows: Vec<Row>| rows.into_iter().unique_by(|row| row.1).collect();
    prop_oneof![
        3 => rows().prop_map(Operation::Append),
        2 => (0..2_i64, rows()).prop_map(on_day),
        2 => rows().prop_map(distinct).prop_map(Operation::Upsert),
        2 => customer().prop_map(Operation::Delete),
        1 => Just(Operation::Optimize),
        2 => prop::sample::select(vec![Duration::ZERO, vortex_dataset::DEFAULT_KEEP])
            .prop_map(Operation::Vacuum),
    ]
}

fn spelt(rows: &[Row]) -> String {
    let line = |(day, id, name, cents): &Row| {
        format!("{day},{id},{name},{}.{:02}", cents / 100, cents % 100)
    };
    rows.iter().map(line).sorted().join(" ")
}

fn copy(table: &Table, to: Location) -> Table {
    for (file, bytes) in contents(table) {
        let file = to.as_path().unwrap().join(file);
        fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, bytes)).unwrap();
    }
    Table::new(to)
}

/// The table with one call failing, before or after it takes effect. If the writer is killed, all
/// later calls fail too. The counter tells whether that call was reached.
fn failing(
    table: &Table,
    call: usize,
    takes_effect: bool,
    is_killed: bool,
) -> (Table, Arc<AtomicUsize>) {
    let calls = Arc::new(AtomicUsize::new(0));
    let counted = calls.clone();
    let location = table.location().clone().with_interceptor(move |_, _, proceed| {
        let number = counted.fetch_add(1, Ordering::Relaxed);
        if number < call || number > call && !is_killed {
            return proceed();
        }
        if number == call && takes_effect {
            let _ = proceed();
        }
        Err(io::Error::other("injected"))
    });
    (Table::new(location).with_options(DatasetOptions::new().with_threads(1)), calls)
}

/// Each kept version has the model's rows, and the log has their total.
fn check(table: &Table, versions: &[Vec<Row>], newest: usize) {
    for commit in table.history().unwrap().iter().rev().take(newest) {
        let expected = &versions[commit.version as usize];
        assert_eq!(try_rows(table, Some(commit.version)).unwrap(), spelt(expected));
        let sum = table.dataset(Some(AsOf::Version(commit.version))).unwrap().scan().sum("amount");
        let cents: i128 = expected.iter().map(|row| row.3).sum();
        assert_eq!(sum.unwrap().unwrap_or_default().to_string(), cents.to_string());
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1,
        max_shrink_iters: 0,
        rng_seed: RngSeed::Fixed(22),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_kept_version_reads_as_it_did(
        operations in prop::collection::vec(operations(), 18),
        phase in 0..4_usize,
    ) {
        let lake = Lake::new();
        let table = Table::new(lake.at("t"));
        let mut versions: Vec<Vec<Row>> = Vec::new();
        let first = Operation::Append(vec![(0, 0, "ann", 100)]);
        for (step, operation) in [first].iter().chain(&operations).enumerate() {
            let (id, before) = (step.to_string(), versions.len() as u64);
            versions.push(operation.applied_to(versions.last().map_or(&[], Vec::as_slice)));
            for call in 0.. {
                let (scratch, kind) = (Lake::new(), call + step + phase);
                let copy = copy(&table, scratch.at("t"));
                let (faulty, calls) = failing(&copy, call, kind & 1 == 0, kind & 2 == 0);
                if operation.run(&faulty, &id).is_err() {
                    if before > 0 {
                        check(&copy, &versions, 2);
                    } else if let Ok(opened) = scratch.open(&["t"]) {
                        prop_assert_eq!(opened.version(), Some(0));
                    }
                    operation.run(&copy, &id).unwrap();
                }
                prop_assert_eq!(rows(&copy), spelt(&versions[versions.len() - 1]));
                prop_assert!(copy.dataset(None).unwrap().version() <= Some(before));
                if calls.load(Ordering::Relaxed) <= call {
                    break;
                }
            }
            operation.run(&table, &id).unwrap();
            versions.truncate(table.dataset(None).unwrap().version().unwrap() as usize + 1);
            check(&table, &versions, usize::MAX);
        }
        table.verify(None).unwrap();
    }
}
