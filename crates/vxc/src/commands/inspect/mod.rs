//! `vxc inspect`

mod cascade;
mod json;
mod summary;
mod text;

use anyhow::Result;
use clap::Args;
use vortex_dataset::Location;

use self::summary::Summary;
use super::tables::Tables;
use super::{Threads, location};
use crate::terminal;

#[derive(Args)]
#[command(after_help = "\
Examples:
  vxc inspect ledger.vortex
  vxc inspect lake/ --cascades
  vxc inspect ledger.vortex --json | jq -r .oldest_reader.release")]
pub(crate) struct Inspect {
    /// A Vortex file from any writer, a folder or a quoted glob
    #[arg(value_name = "IN", value_parser = location())]
    input: Location,
    /// Also draw the largest cascade of encodings in each column
    #[arg(long)]
    cascades: bool,
    /// Print JSON, with every cascade
    #[arg(long)]
    json: bool,
}

impl Inspect {
    pub(super) fn run(self) -> Result<()> {
        let summary = Summary::of(&Tables::open(&self.input, Threads::default())?)?;
        if self.json {
            terminal::print_json(&json::report(&summary))
        } else {
            terminal::print(text::report(&summary, self.cascades, terminal::room()))
        }
    }
}
