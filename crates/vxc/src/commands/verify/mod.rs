//! `vxc verify`

mod against;
mod mismatch;
mod soundness;

use anyhow::{Result, bail, ensure};
use clap::Args;
use serde_json::json;
use vortex_dataset::Location;

use self::mismatch::Mismatch;
use self::soundness::Soundness;
use super::tables::Tables;
use super::{Threads, location};
use crate::flags::InputFlags;
use crate::terminal::figures::counted;
use crate::terminal::{self, GOOD, escaped};

#[derive(Args)]
#[command(after_help = "\
Each fault is reported with its column and its rows. With --against, so is the first value that \
differs. Either makes the exit code 1. The input flags describe SOURCE.

Examples:
  vxc verify ledger.vortex
  vxc verify ledger.vortex --against ledger.csv
  vxc verify out/ --against lake/ --json")]
pub(crate) struct Verify {
    /// A Vortex file, a folder or a quoted glob
    #[arg(value_name = "IN", value_parser = location())]
    input: Location,
    /// Also compare every value with a file, a folder or a glob of any format
    #[arg(long, value_name = "SOURCE", value_parser = location())]
    against: Option<Location>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    options: InputFlags,
}

impl Verify {
    pub(super) fn run(self) -> Result<()> {
        let found = self.examine();
        let verdict = self.verdict(&found);
        let printed = match &found {
            _ if self.json => terminal::print_json(&report(&found, &verdict)),
            Ok((soundness, _)) if verdict.is_ok() => terminal::print(self.praise(soundness)),
            Ok((soundness, _)) => {
                soundness.report_faults();
                Ok(())
            }
            Err(_) => Ok(()),
        };
        // A closed pipe must not hide a failure.
        found.and(verdict).and(printed)
    }

    fn examine(&self) -> Result<(Soundness, Option<Mismatch>)> {
        let tables = Tables::open(&self.input, self.threads)?;
        let soundness = Soundness::of(&tables, self.threads)?;
        let mismatch = match &self.against {
            _ if !soundness.faults.is_empty() => None,
            Some(source) => {
                against::compare(&tables, source, &self.options.options(), self.threads)?
            }
            None if tables.is_lone_file => None,
            None => tables.dataset.statistics().map(|_| None).map_err(tables.cannot("read"))?,
        };
        Ok((soundness, mismatch))
    }

    fn verdict(&self, found: &Result<(Soundness, Option<Mismatch>)>) -> Result<()> {
        match found {
            Err(error) => bail!("{error:#}"),
            Ok((_, Some(mismatch))) => bail!("{mismatch}"),
            Ok((soundness, None)) => {
                let faults = soundness.faults.len() as u64;
                ensure!(faults == 0, "{} has {}", self.input, counted(faults, "fault"));
                Ok(())
            }
        }
    }

    fn praise(&self, soundness: &Soundness) -> String {
        let equal =
            self.against.as_ref().map(|source| format!("; every value equals that in {source}"));
        let said = format!("{}: {soundness}{}", self.input, equal.unwrap_or_default());
        format!("{GOOD}ok:{GOOD:#} {}", escaped(said))
    }
}

/// For scripts. Keys may be added, but none is removed or changes its meaning.
fn report(
    found: &Result<(Soundness, Option<Mismatch>)>,
    verdict: &Result<()>,
) -> serde_json::Value {
    let (soundness, mismatch) = found.as_ref().ok().map(|(a, b)| (a, b.as_ref())).unzip();
    json!({
        "ok": verdict.is_ok(),
        "error": verdict.as_ref().err().map(ToString::to_string),
        "files": soundness.map(|found| found.files),
        "rows": soundness.map(|found| found.rows),
        "checksums": soundness.map(|found| found.without_checksums == 0),
        "faults": soundness.map_or_else(Vec::new, Soundness::faults_as_json),
        "difference": mismatch.flatten().map(Mismatch::json),
    })
}
