//! Tables, on a synthetic ledger.

mod changes;
mod damage;
mod history;
mod model;
mod races;
mod reading;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use itertools::Itertools;
use parking_lot::Mutex;
use vortex_array_core::Result;
use vortex_dataset::{AppendMode, AppendOptions, AsOf, Commit, Location, Table};
use vortex_store::Call;
use walkdir::WalkDir;

use crate::support::{Lake, decimals, ints, lines, table, text};

/// A day, an ID, a customer, and an amount in cents.
type Row = (i64, i64, &'static str, i128);

fn ledger(rows: &[Row]) -> RecordBatch {
    table([
        ("day", ints(rows.iter().map(|row| row.0))),
        ("id", ints(rows.iter().map(|row| row.1))),
        ("customer", text(rows.iter().map(|row| Some(row.2)))),
        ("amount", decimals(rows.iter().map(|row| row.3).collect(), 38, 2)),
    ])
}

fn by_day() -> AppendOptions {
    AppendOptions { partition_by: Some(vec!["day".into()]), ..AppendOptions::default() }
}

fn replacing(condition: &str) -> AppendOptions {
    AppendOptions { mode: AppendMode::ReplaceWhere(condition.parse().unwrap()), ..by_day() }
}

fn upserting() -> AppendOptions {
    AppendOptions { mode: AppendMode::Upsert(vec!["id".into()]), ..by_day() }
}

fn append(table: &Table, rows: RecordBatch, options: &AppendOptions) -> Result<Commit> {
    table.append(rows.schema(), [Ok(rows)], options)
}

fn delete(table: &Table, condition: &str) -> Commit {
    table.delete(&condition.parse().unwrap()).unwrap()
}

/// A table `t` of two days, at version 0.
fn sample() -> (Lake, Table) {
    let lake = Lake::new();
    let table = Table::new(lake.at("t"));
    let rows = [(1, 1, "ann", 100), (2, 2, "bob", 250), (1, 3, "bob", -30), (2, 4, "cy", 5)];
    append(&table, ledger(&rows), &by_day()).unwrap();
    (lake, table)
}

const SAMPLE: &str = "1,1,ann,1.00 1,3,bob,-0.30 2,2,bob,2.50 2,4,cy,0.05";

fn try_rows(table: &Table, version: Option<u64>) -> Result<String> {
    let batches = table.dataset(version.map(AsOf::Version))?.scan().batches()?;
    Ok(lines(batches).into_iter().skip(1).sorted().join(" "))
}

/// The rows of the newest version, sorted.
fn rows(table: &Table) -> String {
    try_rows(table, None).unwrap()
}

fn path(table: &Table) -> &Path {
    table.location().as_path().unwrap()
}

/// Every file, by its path below the table.
fn contents(table: &Table) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = WalkDir::new(path(table)).into_iter().flatten();
    let files = files.filter(|found| found.file_type().is_file()).map(|found| found.into_path());
    let below = |file: &Path| file.strip_prefix(path(table)).unwrap().to_owned();
    files.map(|file| (below(&file), fs::read(file).unwrap())).collect()
}

type Calls = Arc<Mutex<Vec<(Call, String)>>>;

/// The same folder, and the calls that are made to it.
fn watched(table: &Table) -> (Location, Calls) {
    let calls = Arc::new(Mutex::new(Vec::new()));
    let seen = calls.clone();
    let location = table.location().clone().with_interceptor(move |call, location, proceed| {
        seen.lock().push((call, location.to_string()));
        proceed()
    });
    (location, calls)
}
