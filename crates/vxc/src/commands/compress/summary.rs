//! What `vxc compress` says at the end.

use std::time::Duration;

use indicatif::HumanCount;
use itertools::Itertools;
use vortex_array_core::Edition;
use vortex_file::WriteSummary;

use super::storage::DEFAULT_EDITION;
use crate::commands::readers::{oldest_reader, strictest};
use crate::terminal::figures::counted;
use crate::terminal::{self, Table};

pub(in crate::commands) fn warn(written: &WriteSummary) {
    written.warnings().iter().for_each(terminal::warning);
}

/// Prints warnings that may come from each of thousands of files.
pub(super) fn warn_of_many(warnings: &[String]) {
    const SHOWN: usize = 10;
    warnings.iter().take(SHOWN).for_each(terminal::warning);
    if let more @ 1.. = warnings.len().saturating_sub(SHOWN) {
        terminal::warning(format_args!("left out {}", counted(more as u64, "more warning")));
    }
}

/// What a job has written.
pub(super) struct Outcome {
    pub(super) written: Vec<WriteSummary>,
    /// The size of the input for those files.
    pub(super) bytes_before: Option<u64>,
    /// The files that an earlier run had written.
    pub(super) done_before: usize,
}

impl Outcome {
    pub(super) fn new(bytes_before: Option<u64>) -> Self {
        Self { written: Vec::new(), bytes_before, done_before: 0 }
    }

    /// Says once what holds for several files.
    pub(super) fn warn(&self) {
        self.written.iter().flat_map(WriteSummary::warnings).unique().for_each(terminal::warning);
    }

    pub(super) fn report(&self, is_folder: bool, edition: &Edition, time: Duration) {
        let mut facts = Table::of_facts();
        let files = self.written.iter();
        if is_folder {
            let kept = (self.done_before > 0).then_some(HumanCount(self.done_before as u64));
            let kept = kept.map(|kept| format!(", {kept} up to date")).unwrap_or_default();
            facts.push([
                &"files",
                &format_args!("{} written{kept}", HumanCount(files.len() as u64)),
            ]);
        }
        if let Some(requirement) = strictest(files.clone().map(|file| &file.requirement)) {
            let after = files.clone().map(|file| file.bytes).sum();
            let bytes = match self.bytes_before {
                Some(before) => {
                    format!(
                        "{} -> {} ({})",
                        HumanCount(before),
                        HumanCount(after),
                        change(before, after)
                    )
                }
                None => HumanCount(after).to_string(),
            };
            facts.push([&"rows", &HumanCount(files.clone().map(|file| file.rows).sum())]);
            facts.push([&"bytes", &bytes]);
            facts.push([&"time", &format_args!("{:.3} s", time.as_secs_f64())]);
            facts.push([&"edition", &edition.name()]);
            facts.push([&"oldest reader", &oldest_reader(requirement)]);
        }
        terminal::report(facts);
        let plain =
            files.flat_map(|file| &file.plain_wide_decimals).unique().cloned().collect_vec();
        if let Some(columns) = listed(&plain) {
            terminal::hint(format_args!(
                "the wide decimals in {columns} stayed plain under {}; --edition {} would compress them",
                edition.name(),
                DEFAULT_EDITION.name()
            ));
        }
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
