//! `vxc inspect`

mod cascade;
mod json;
mod text;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;

use super::{Threads, cannot_read, open_vortex};
use crate::terminal;

#[derive(Args)]
#[command(after_help = "\
Examples:
  vxc inspect ledger.vortex
  vxc inspect ledger.vortex --json | jq -r .oldest_reader.release")]
pub(crate) struct Inspect {
    /// A Vortex file, from any writer
    file: PathBuf,
    /// Print JSON, with every cascade
    #[arg(long)]
    json: bool,
}

impl Inspect {
    pub(super) fn run(self) -> Result<()> {
        let file = open_vortex(&self.file, Threads::default())?;
        let inspection = file.inspect().with_context(|| cannot_read(&self.file))?;
        if self.json {
            terminal::print_json(&json::report(&file, &inspection))
        } else {
            terminal::print(text::report(&file, &inspection))
        }
    }
}

fn bits_per_value(bytes: u64, rows: u64) -> Option<f64> {
    (rows > 0).then(|| bytes as f64 * 8.0 / rows as f64)
}
