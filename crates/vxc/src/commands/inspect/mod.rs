//! `vxc inspect`

mod cascade;
mod json;
mod summary;
mod text;

use anyhow::Result;
use clap::Args;
use vortex_convert::is_lone_file;
use vortex_dataset::Location;

use self::summary::Summary;
use crate::flags::{Threads, Version, location};
use crate::terminal;

#[derive(Args)]
#[command(after_help = "\
Examples:
  vxc inspect ledger.vortex
  vxc inspect lake/ --cascades
  vxc inspect ledger.vortex --json | jq -r .oldest_reader.release")]
pub(crate) struct Inspect {
    /// A Vortex file from any writer, a folder, a quoted glob or a table
    #[arg(value_name = "IN", value_parser = location())]
    input: Location,
    /// Also draw the largest cascade of encodings in each column
    #[arg(long)]
    cascades: bool,
    /// Print JSON, with every cascade
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    version: Version,
}

impl Inspect {
    pub(super) fn run(self) -> Result<()> {
        let converter = Threads::default().converter(false).with_as_of(self.version.as_of);
        let dataset = converter.open_vortex(&self.input)?;
        let summary = Summary::of(&dataset, is_lone_file(&dataset, &self.input))?;
        if self.json {
            terminal::print_json(&json::report(&summary))
        } else {
            terminal::print(text::report(&summary, self.cascades, terminal::room()))
        }
    }
}
