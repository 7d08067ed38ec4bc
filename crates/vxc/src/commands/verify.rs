//! `vxc verify`

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};
use vortex_convert::{Verification, VerifyOptions};
use vortex_dataset::Location;

use crate::flags::{InputFlags, Threads, Version, location};
use crate::terminal::figures::counted;
use crate::terminal::{self, GOOD, escaped};

#[derive(Args)]
#[command(after_help = "\
Each fault is reported with its column and its rows. With --against, so is the first value that \
differs. Either makes the exit code 1. The input flags describe SOURCE.

Examples:
  vxc verify ledger.vortex
  vxc verify ledger.vortex --against ledger.csv
  vxc verify out/ --against lake/ --json
  vxc verify ledger/ --against export.parquet --unordered")]
pub(crate) struct Verify {
    /// A Vortex file, a folder, a quoted glob or a table
    #[arg(value_name = "IN", value_parser = location())]
    input: Location,
    /// Also compare every value with a file, a folder, a glob or a table of any format
    #[arg(long, value_name = "SOURCE", value_parser = location())]
    against: Option<Location>,
    /// Let the rows of SOURCE be in any order, as after --sort-by or changes to a table
    #[arg(long, requires = "against")]
    unordered: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    version: Version,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    input_flags: InputFlags,
}

impl Verify {
    pub(super) fn run(self) -> Result<()> {
        let (against, input) = (self.against.clone(), self.input_flags.options());
        let options = VerifyOptions { against, input, unordered: self.unordered };
        let found = self
            .threads
            .converter(true)
            .with_as_of(self.version.as_of)
            .verify(&self.input, &options);
        let printed = match &found {
            Ok(found) if self.json => terminal::print_json(&found.to_json()),
            Err(error) if self.json => terminal::print_json(&failure_json(&error.to_string())),
            Ok(found) if found.check().is_ok() => terminal::print(self.success_message(found)),
            Ok(found) => {
                found.faults.iter().for_each(terminal::error);
                Ok(())
            }
            Err(_) => Ok(()),
        };
        // A closed pipe must not hide a failure.
        found?.check()?;
        printed
    }

    fn success_message(&self, found: &Verification) -> String {
        const UNSEEN: &str = "so changed values would go unseen";
        let parts = match found.files {
            1 => counted(found.segments, "segment"),
            files => counted(files, "file"),
        };
        let checksums = match found.without_checksums {
            0 => "and every checksum matches".to_owned(),
            _ if found.files == 1 => format!("but the file has no checksums, {UNSEEN}"),
            some => format!("but found no checksums in {}, {UNSEEN}", counted(some, "file")),
        };
        let (input, rows) = (&self.input, counted(found.rows, "row"));
        let mut message = format!("{input}: decoded {rows} in {parts}, {checksums}");
        message.extend(self.against.iter().map(|at| format!("; every value equals that in {at}")));
        format!("{GOOD}ok:{GOOD:#} {}", escaped(message))
    }
}

/// The keys of [`Verification::to_json`], when nothing could be looked at.
fn failure_json(error: &str) -> Value {
    json!({
        "ok": false,
        "error": error,
        "files": null,
        "rows": null,
        "checksums": null,
        "faults": [],
        "difference": null,
    })
}
