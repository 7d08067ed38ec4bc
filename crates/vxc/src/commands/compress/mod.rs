//! `vxc compress`

mod input;
mod storage;
pub(super) mod summary;

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Args;
use vortex_dataset::Location;

pub(super) use self::input::Input;
pub(super) use self::storage::{DEFAULT_EDITION, Storage};
use super::{Threads, WrongUsage, cannot_write, location, overwrite};
use crate::formats::{Format, InputOptions};
use crate::terminal;
use crate::whole_file::WholeFile;

#[derive(Args)]
#[command(after_help = "\
Examples:
  vxc compress ledger.parquet ledger.vortex
  vxc compress ledger.csv ledger.vortex --type amount='decimal(38,18)'
  vxc compress - transfers.vortex --format jsonl --type value=uint256
  vxc compress ledger.parquet ledger.vortex --edition vxc2026.12.0 --compact
  vxc compress ledger.vortex ledger.vortex --edition core2025.05.0")]
pub(crate) struct Compress {
    /// A Parquet, Arrow, CSV, TSV, JSON lines or Vortex file, or - for standard input
    #[arg(value_name = "IN", value_parser = location())]
    input: Location,
    /// The .vortex file to write, which may be IN
    #[arg(value_name = "OUT", value_parser = location())]
    output: Location,
    #[command(flatten)]
    storage: Storage,
    #[command(flatten)]
    threads: Threads,
    /// Print no progress and no summary, but only warnings and errors
    #[arg(long, short)]
    quiet: bool,
    #[command(flatten)]
    options: InputOptions,
}

impl Compress {
    pub(super) fn run(self) -> Result<()> {
        self.check_names().map_err(WrongUsage)?;
        if overwrite::may_be_a_slip(&self.input, &self.output) {
            overwrite::ask(&self.input, &self.output)?;
        }
        let start = Instant::now();
        let input = Input::open(&self.input, &self.options, self.storage, self.threads)?;
        let (warnings, bytes_before) = (input.warnings.clone(), input.bytes);
        warnings.take().iter().for_each(terminal::warning);

        let context = || cannot_write(&self.output);
        let mut out = WholeFile::start(&self.output, Location::create).with_context(context)?;
        let progress = terminal::progress(input.rows, self.quiet)?;
        let advance = move |rows| progress.inc(rows);
        let written = input.write(&mut out, &self.output, self.storage, self.threads, advance)?;
        out.commit().with_context(context)?;

        warnings.take().iter().for_each(terminal::warning);
        summary::warn(&written);
        if !self.quiet {
            summary::report(&written, self.storage.edition, bytes_before, start.elapsed());
        }
        Ok(())
    }

    fn check_names(&self) -> Result<()> {
        self.options.file_type(&self.input)?;
        let is_vortex = Format::of(&self.output).ok() == Some(Format::Vortex);
        ensure!(is_vortex, "{}: the name must end in .vortex", cannot_write(&self.output));
        Ok(())
    }
}
