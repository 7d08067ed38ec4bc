//! The few ways of writing a file that most users choose among.

use anstyle::Style;
use vortex_array_core::Edition;
use vortex_array_core::edition::VXC_2027_01_0;
use vortex_convert::{DEFAULT_EDITION, VortexOptions};

use super::readers::readers_of;
use crate::terminal::{Align, STRONG, Table};

pub(super) struct Choice {
    pub(super) options: VortexOptions,
    gives: &'static str,
}

impl Choice {
    /// From the largest file to the smallest.
    pub(super) fn all() -> [Self; 3] {
        let choice = |edition, compact, gives| Self {
            options: VortexOptions { edition, compact, ..VortexOptions::default() },
            gives,
        };
        [
            choice(None, false, "fastest"),
            choice(Some(&VXC_2027_01_0), false, "smaller"),
            choice(Some(&VXC_2027_01_0), true, "smallest, slow to write"),
        ]
    }

    /// The next choice after files that were written so.
    pub(super) fn smaller_than(edition: &Edition, compact: bool) -> Option<Self> {
        let [_, smaller, smallest] = Self::all();
        match (smaller.options.edition == Some(edition), compact) {
            (false, false) => Some(smaller),
            (true, true) => None,
            _ => Some(smallest),
        }
    }

    pub(super) fn flags(&self) -> String {
        let compact = if self.options.compact { " --compact" } else { "" };
        let edition = self.options.edition.map(|edition| edition.name());
        edition.map_or("(default)".to_owned(), |edition| format!("--edition {edition}{compact}"))
    }

    pub(super) fn readers(&self) -> String {
        readers_of(self.options.edition.unwrap_or(DEFAULT_EDITION))
    }
}

/// The layout of a help text that leads with the choices.
pub(crate) fn help_with_choices() -> String {
    let usage = "{usage-heading} {usage}\n\n{all-args}{after-help}";
    format!("{{about}}\n\n{}\n\n{usage}", choices_text())
}

pub(super) fn choices_text() -> String {
    let mut table = Table::new([("", Align::Left, Style::new()); 3]);
    for choice in Choice::all() {
        let flags = format!("  {}", choice.flags());
        table.push([&flags, &choice.gives, &choice.readers()]);
    }
    format!("{STRONG}Three ways to write a file, and who reads it:{STRONG:#}\n{table}")
}
