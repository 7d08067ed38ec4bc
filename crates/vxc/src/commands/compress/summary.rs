//! What `vxc compress` says at the end.

use std::time::Duration;

use indicatif::HumanCount;
use itertools::Itertools;
use vortex_convert::{Conversion, DEFAULT_EDITION, VortexOptions};
use vortex_file::Requirement;

use crate::commands::choices::Choice;
use crate::commands::readers::oldest_reader;
use crate::terminal::{self, Table};

pub(super) fn report(conversion: &Conversion, is_folder: bool, time: Duration) {
    let (mut facts, files, edition) = (Table::of_facts(), &conversion.written, conversion.edition);
    if is_folder {
        let others = [(conversion.up_to_date, "up to date"), (conversion.removed, "removed")];
        let others = others.into_iter().filter(|&(count, _)| count > 0);
        let counts = [(files.len(), "written")].into_iter().chain(others);
        let mut counts = counts.map(|(count, how)| format!("{} {how}", HumanCount(count as u64)));
        facts.push([&"files", &counts.join(", ")]);
    }
    if let Some(requirement) = Requirement::strictest(files.iter().map(|file| &file.requirement)) {
        let after = conversion.bytes();
        let bytes = conversion.source_bytes.map_or(HumanCount(after).to_string(), |before| {
            format!("{} -> {} ({})", HumanCount(before), HumanCount(after), change(before, after))
        });
        facts.push([&"rows", &HumanCount(conversion.rows())]);
        facts.push([&"bytes", &bytes]);
        facts.push([&"time", &format_args!("{:.3} s", time.as_secs_f64())]);
        facts.push([&"edition", &edition.name()]);
        facts.push([&"oldest reader", &oldest_reader(requirement)]);
    }
    terminal::report(facts);
}

/// Names what would make the files smaller, where they are larger than they should be.
pub(super) fn advise(conversion: &Conversion, options: &VortexOptions) {
    let (files, edition) = (&conversion.written, conversion.edition);
    let plain = files.iter().flat_map(|file| &file.plain_wide_decimals).unique().collect_vec();
    if !plain.is_empty() {
        terminal::hint(format_args!(
            "the wide decimals in column{} {:?} stayed plain under {}; --edition {} would compress them",
            if plain.len() == 1 { "" } else { "s" },
            plain.iter().format(", "),
            edition.name(),
            DEFAULT_EDITION.name()
        ));
    }
    if conversion.source_bytes.is_none_or(|before| conversion.bytes() <= before) {
        return;
    }
    let advice = match Choice::smaller_than(edition, options.compact) {
        Some(choice) => format!(
            "{} gives smaller files, read by {}; --estimate compares the choices",
            choice.flags(),
            choice.readers()
        ),
        None if options.sort_by.is_empty() => "--sort-by may give smaller files".to_owned(),
        None => return,
    };
    terminal::hint(format_args!("the output is larger than the input; {advice}"));
}

pub(super) fn change(before: u64, after: u64) -> String {
    let percent = before.abs_diff(after) as f64 * 100.0 / before as f64;
    if after <= before { format!("saved {percent:.1}%") } else { format!("{percent:.1}% larger") }
}
