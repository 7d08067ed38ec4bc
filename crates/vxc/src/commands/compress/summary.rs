//! What `vxc compress` says at the end.

use std::time::Duration;

use indicatif::HumanCount;
use itertools::Itertools;
use vortex_convert::{Conversion, DEFAULT_EDITION};
use vortex_file::Requirement;

use crate::commands::readers::oldest_reader;
use crate::terminal::{self, Table};

pub(super) fn report(conversion: &Conversion, is_folder: bool, time: Duration) {
    let (mut facts, files, edition) = (Table::of_facts(), &conversion.written, conversion.edition);
    if is_folder {
        let kept = match conversion.up_to_date as u64 {
            0 => String::new(),
            kept => format!(", {} up to date", HumanCount(kept)),
        };
        facts.push([&"files", &format_args!("{} written{kept}", HumanCount(files.len() as u64))]);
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
}

pub(super) fn change(before: u64, after: u64) -> String {
    let percent = before.abs_diff(after) as f64 * 100.0 / before as f64;
    if after <= before { format!("saved {percent:.1}%") } else { format!("{percent:.1}% larger") }
}
