//! `vxc verify`

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::{Threads, cannot_read, open_vortex};
use crate::terminal::figures::counted;
use crate::terminal::{self, GOOD, escaped};

#[derive(Args)]
#[command(after_help = "\
Each fault is reported with its column and its rows, and makes the exit code 1.

Example:
  vxc verify ledger.vortex")]
pub(crate) struct Verify {
    /// A Vortex file
    file: PathBuf,
    #[command(flatten)]
    threads: Threads,
}

impl Verify {
    pub(super) fn run(self) -> Result<()> {
        let file = open_vortex(&self.file, self.threads)?;
        let found = file.verify().with_context(|| cannot_read(&self.file))?;
        found.faults.iter().for_each(|fault| terminal::error(&fault.error));
        let (name, faults) = (escaped(self.file.display()), found.faults.len() as u64);
        ensure!(faults == 0, "{name} has {}", counted(faults, "fault"));

        let (rows, segments) =
            (counted(file.rows(), "row"), counted(found.segments as u64, "segment"));
        let checksums = match found.has_checksums {
            true => "and every checksum matches",
            false => "but the file has no checksums, so changed values would go unseen",
        };
        terminal::print(format_args!(
            "{GOOD}ok:{GOOD:#} {name}: decoded {rows} in {segments}, {checksums}"
        ))
    }
}
