//! Filtered scans of our files in the newest release, which trusts our zone maps and evaluates
//! conditions on our encodings.

use std::cmp::Ordering;
use std::fs;

use anyhow::Result;
use itertools::{chain, iproduct};
use vortex_array_core::edition::{CORE_2025_05_0, PREVIEW_2026_11_0};
use vortex_array_core::{Bitmap, PType, Plain, Scalar};
use vortex_file::WriteOptions;

use super::{Case, Trial, shapes};
use crate::release::{Job, NEWEST};
use crate::synthetic::{Column, every_type, ledger, numbers, table, text, with_nulls};
use crate::tables;

/// Three zones, each long enough to be bit-packed.
const LEN: usize = 4000;
const ZONE_ROWS: usize = 1500;

/// A function of `vortex.expr`, and the constants that it takes.
struct Condition {
    function: &'static str,
    constants: Vec<Scalar>,
}

impl Condition {
    /// Conditions on a column's extremes and median, and on the first value of its second zone.
    fn all(rows: &Plain) -> Result<Vec<Self>> {
        let mut sorted: Vec<_> = rows.scalars().filter(|value| *value != Scalar::Null).collect();
        sorted.sort_by(|one, other| order(one, other).expect("the values are of one kind"));
        let [min, low, median, max] = [0, 1, 2, 4].map(|n| &sorted[(sorted.len() - 1) * n / 4]);
        let zone_start = &rows.scalar_at(ZONE_ROWS)?;
        let conditions: [(_, &[&Scalar]); _] = [
            ("lt", &[median]),
            ("lt", &[max]),
            ("gt", &[median]),
            ("gt", &[min]),
            ("eq", &[min]),
            ("eq", &[max]),
            ("eq", &[zone_start]),
            ("between", &[low, median]),
            ("is_null", &[]),
        ];
        let own = |constants: &[&Scalar]| constants.iter().copied().cloned().collect();
        Ok(conditions.map(|(function, given)| Self { function, constants: own(given) }).into())
    }

    fn holds(&self, value: &Scalar) -> bool {
        let is =
            |nth, test: fn(Ordering) -> bool| order(value, &self.constants[nth]).is_some_and(test);
        match self.function {
            "lt" => is(0, Ordering::is_lt),
            "gt" => is(0, Ordering::is_gt),
            "eq" => is(0, Ordering::is_eq),
            "between" => is(0, Ordering::is_ge) && is(1, Ordering::is_le),
            _ => *value == Scalar::Null,
        }
    }
}

fn order(one: &Scalar, other: &Scalar) -> Option<Ordering> {
    match (one, other) {
        (Scalar::Int(one), Scalar::Int(other)) => Some(one.cmp(other)),
        (Scalar::Bytes(one), Scalar::Bytes(other)) => Some(one.cmp(other)),
        _ => None,
    }
}

fn columns() -> impl Iterator<Item = Column> {
    // Zone maps keep only the start of a long string.
    let long = text(LEN, |row| format!("{}{row:04}", "é".repeat(30 + row / ZONE_ROWS)));
    let sorted = with_nulls(&text(LEN, |row| format!("invoice {row:05}")));
    let strings = [("long text".into(), long), ("sorted text".into(), sorted)];
    let typed = every_type(&CORE_2025_05_0, LEN).into_iter();
    let typed = typed.filter(|(name, _)| ["utf8", "date", "timestamp"].contains(&name.as_str()));
    chain!(ledger(LEN), typed, strings, shapes::columns(LEN))
}

pub(super) fn filter_our_files(trial: &mut Trial) -> Result<()> {
    let row_numbers = numbers(PType::U32, LEN, |row| row as u32);
    let mut cases = Vec::new();
    // These two have the two layouts of zone maps.
    let editions = [&CORE_2025_05_0, &PREVIEW_2026_11_0];
    for ((column, rows), edition) in iproduct!(columns(), editions) {
        let whole = table([("row".into(), row_numbers.clone()), (column.clone(), rows.clone())]);
        let source = trial.path(format!("zoned {} {column}.vortex", edition.name()));
        let options = WriteOptions::new().with_edition(edition).with_chunk_rows(ZONE_ROWS);
        fs::write(&source, tables::write_vortex(&whole, options)?)?;

        for condition in Condition::all(&rows)? {
            let Condition { function, constants } = &condition;
            let name = format!("{} {column} {function} {constants:?}", edition.name());
            let [output, given] = ["scan", "constants"]
                .map(|role| trial.path(format!("{role} {}.arrow", cases.len())));
            let constants = Plain::from_scalars(rows.dtype(), constants)?;
            tables::write_arrow(&table([(column.clone(), constants)]), &given)?;
            let kept: Bitmap = rows.scalars().map(|value| condition.holds(&value)).collect();
            let job = Job::scan(&source, &output, function, &column, &given);
            cases.push(Case { name, job, output, expected: whole.filter(&kept)? });
        }
    }
    trial.run(NEWEST, "filters our files", &cases)
}
