//! What `vxc compress` says at the end.

use std::time::Duration;

use indicatif::HumanCount;
use itertools::Itertools;
use vortex_array_core::Edition;
use vortex_file::WriteSummary;

use super::storage::DEFAULT_EDITION;
use crate::commands::oldest_reader;
use crate::terminal::{self, Table};

pub(in crate::commands) fn warn(written: &WriteSummary) {
    if let Some(columns) = listed(&written.beyond_precision) {
        terminal::warning(format_args!(
            "values in {columns} have more digits than the type declares; they are kept exactly, \
             but other programs may refuse them"
        ));
    }
    written.caveats.iter().for_each(terminal::warning);
    if let Some(columns) = listed(&written.unordered_dictionaries) {
        terminal::warning(format_args!(
            "the dictionary in {columns} is stored unordered, as its batches disagree on the order \
             or it is too large to keep"
        ));
    }
}

pub(super) fn report(
    written: &WriteSummary,
    edition: &Edition,
    before: Option<u64>,
    time: Duration,
) {
    let after = HumanCount(written.bytes);
    let bytes = match before {
        Some(before) => {
            format!("{} -> {after} ({})", HumanCount(before), change(before, written.bytes))
        }
        None => after.to_string(),
    };
    let mut facts = Table::of_facts();
    facts.push([&"rows", &HumanCount(written.rows)]);
    facts.push([&"bytes", &bytes]);
    facts.push([&"time", &format_args!("{:.3} s", time.as_secs_f64())]);
    facts.push([&"edition", &edition.name()]);
    facts.push([&"oldest reader", &oldest_reader(&written.requirement)]);
    terminal::report(facts);
    if let Some(columns) = listed(&written.plain_wide_decimals) {
        terminal::hint(format_args!(
            "the wide decimals in {columns} stayed plain under {}; --edition {} would compress them",
            edition.name(),
            DEFAULT_EDITION.name()
        ));
    }
}

fn change(before: u64, after: u64) -> String {
    let percent = before.abs_diff(after) as f64 * 100.0 / before as f64;
    if after <= before { format!("saved {percent:.1}%") } else { format!("{percent:.1}% larger") }
}

fn listed(columns: &[String]) -> Option<String> {
    let names = columns.iter().map(|name| format!("{name:?}")).join(", ");
    match columns {
        [] => None,
        [_] => Some(format!("column {names}")),
        _ => Some(format!("columns {names}")),
    }
}
