//! The results as Markdown and as a chart.

mod chart;
mod markdown;
mod means;
mod tables;

use std::fs;
use std::iter::once;
use std::path::Path;
use std::thread::available_parallelism;

use anyhow::{Context, Result};
use itertools::Itertools;

use crate::contestants::{DEFAULT, NEWEST, NEWEST_COMPACT};
use crate::files::{Growth, Lookup, Threads};
use crate::race::Standings;
use crate::tables::Shape;

const START: &str = "<!-- results: start -->";
const END: &str = "<!-- results: end -->";

const PRESETS: [&str; 3] = [DEFAULT, NEWEST, NEWEST_COMPACT];

/// All that one run measured.
#[derive(Default)]
pub struct Report {
    /// The rows of a synthetic table.
    pub rows: usize,
    /// The passes of which the best counts.
    pub repeats: usize,
    /// The contestants' names, in order.
    pub contestants: Vec<&'static str>,
    /// The figures of each table.
    pub standings: Vec<Standings>,
    /// How many of those, at their end, are real tables from files.
    pub file_count: usize,
    /// Random rows from each synthetic table.
    pub lookups: Vec<Lookup>,
    /// Two threads against one, on lineitem.
    pub threads: Option<Threads>,
    /// Ten times the rows.
    pub growth: Option<Growth>,
}

impl Report {
    /// The hardware, the means, the figures and the losses.
    pub fn to_markdown(&self) -> String {
        self.page(&[self.means(), self.figures(), self.whole_files(), self.losses()])
    }

    fn page(&self, sections: &[String]) -> String {
        let Self { rows, repeats, .. } = self;
        let run = format!("{}. {rows} rows a synthetic table, best of {repeats}.", hardware());
        let parts = once(&run).chain(sections);
        parts.map(|part| part.trim_end()).filter(|part| !part.is_empty()).join("\n\n")
    }

    /// Replaces a folder's `chart.svg`, and the results in its `README.md` with all but the figures
    /// of each table.
    ///
    /// # Errors
    ///
    /// If the README lacks its markers, or a file fails.
    pub fn write_into(&self, folder: &Path) -> Result<()> {
        let path = folder.join("README.md");
        let page = fs::read_to_string(&path).with_context(|| format!("cannot read {path:?}"))?;
        let (before, after) = (page.split_once(START))
            .and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)))
            .with_context(|| format!("{path:?} needs the lines {START} and {END}"))?;
        let results = self.page(&[self.means(), self.whole_files(), self.losses()]);
        fs::write(&path, format!("{before}{START}\n\n{results}\n\n{END}{after}"))?;
        Ok(fs::write(folder.join("chart.svg"), self.chart())?)
    }

    fn synthetic(&self) -> impl Iterator<Item = &Standings> {
        let generated = self.standings.iter().dropping_back(self.file_count);
        generated.filter(|table| Shape::named(&table.table).is_some())
    }

    fn real(&self) -> impl Iterator<Item = &Standings> {
        self.standings.iter().tail(self.file_count)
    }
}

fn hardware() -> String {
    let cpuinfo = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let entry = |key| {
        let line = cpuinfo.lines().find(|line| line.starts_with(key))?;
        Some(line.split_once(':')?.1.trim())
    };
    let has = |flag| entry("flags").is_some_and(|flags| flags.split(' ').any(|has| has == flag));
    let vectors = [("avx512f", " with AVX-512"), ("avx2", " with AVX2")];
    let vectors = vectors.into_iter().find(|(flag, _)| has(*flag)).map_or("", |(_, name)| name);
    let model = entry("model name").unwrap_or(std::env::consts::ARCH);
    let cores = available_parallelism().map_or(1, usize::from);
    format!("{model}{vectors}, {cores} cores, {}", std::env::consts::OS)
}
