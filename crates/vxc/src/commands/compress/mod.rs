//! `vxc compress`

mod folder;
mod input;
mod resume;
mod storage;
pub(super) mod summary;
mod tree;

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Args;
use vortex_convert::{Format, is_standard_stream};
use vortex_dataset::{Location, Output};

pub(super) use self::input::Input;
pub(super) use self::storage::{DEFAULT_EDITION, Storage};
use self::summary::Outcome;
use super::sources::Sources;
use super::{Threads, WrongUsage, cannot_write, location, overwrite};
use crate::flags::InputFlags;
use crate::terminal;
use crate::whole_file::WholeFile;

#[derive(Args)]
#[command(after_help = "\
Examples:
  vxc compress ledger.parquet ledger.vortex
  vxc compress ledger.csv ledger.vortex --type amount='decimal(38,18)'
  vxc compress - transfers.vortex --format jsonl --type value=uint256
  vxc compress lake/ out/
  vxc compress 'lake/day=2024-01-*' january.vortex
  vxc compress ledger.parquet out/ --partition-by day,asset
  vxc compress ledger.parquet ledger.vortex --edition vxc2026.12.0 --compact
  vxc compress ledger.vortex ledger.vortex --edition core2025.05.0")]
pub(crate) struct Compress {
    /// A Parquet, Arrow, CSV, TSV, JSON lines or Vortex file, a folder, a quoted glob, or -
    #[arg(value_name = "IN", value_parser = location())]
    input: Location,
    /// The .vortex file to write, which may be IN, or a folder that ends in /
    ///
    /// Many files merge into one. Into a folder they are converted one by one, and a second run
    /// converts only what is left or has changed.
    #[arg(value_name = "OUT", value_parser = location())]
    output: Location,
    /// Write folders named A=value/B=value in OUT, with one file in each
    #[arg(long, value_name = "A,B")]
    partition_by: Vec<String>,
    #[command(flatten)]
    storage: Storage,
    #[command(flatten)]
    threads: Threads,
    /// Print no progress and no summary, but only warnings and errors
    #[arg(long, short)]
    quiet: bool,
    #[command(flatten)]
    options: InputFlags,
}

impl Compress {
    pub(super) fn run(self) -> Result<()> {
        let start = Instant::now();
        let is_folder = self.output_is_folder().map_err(WrongUsage)?;
        let sources = Sources::list(&self.input, &self.options.options())?;
        if sources.is_none() {
            self.options
                .options()
                .file_type(&self.input)
                .map_err(|error| WrongUsage(error.into()))?;
        }
        if overwrite::may_be_a_slip(&self.input, &self.output) {
            overwrite::ask(&self.input, &self.output)?;
        }
        let outcome = match sources {
            _ if is_folder => self.fill_folder(sources)?,
            Some(sources) => {
                self.write_file(self.merged(&sources)?, &self.output, Location::create)?
            }
            None => self.write_file(self.open()?, &self.output, Location::create)?,
        };
        outcome.warn();
        if !self.quiet {
            outcome.report(is_folder, self.storage.edition, start.elapsed());
        }
        Ok(())
    }

    fn output_is_folder(&self) -> Result<bool> {
        let (output, is_partitioned) = (&self.output, !self.partition_by.is_empty());
        if !output.ends_with_slash() && Format::of(output).ok() == Some(Format::Vortex) {
            ensure!(!is_partitioned, "--partition-by writes a folder, so OUT must end in /");
            return Ok(false);
        }
        let exists = output.as_path().is_some_and(Path::is_dir);
        ensure!(
            output.ends_with_slash() || exists || is_partitioned && !is_standard_stream(output),
            "{}: the name must end in .vortex, or in / for a folder",
            cannot_write(output)
        );
        Ok(true)
    }

    fn open(&self) -> Result<Input> {
        Input::open(&self.input, &self.options.options(), self.storage, self.threads)
    }

    fn write_file(
        &self,
        input: Input,
        output: &Location,
        create: fn(&Location) -> vortex_array_core::Result<Output>,
    ) -> Result<Outcome> {
        let (warnings, bytes_before) = (input.warnings.clone(), input.bytes);
        warnings.take().iter().for_each(terminal::warning);

        let context = || cannot_write(output);
        let mut out = WholeFile::start(output, create).with_context(context)?;
        let progress = terminal::progress(input.rows, self.quiet)?;
        let advance = move |rows| progress.inc(rows);
        let written = input.write(&mut out, output, self.storage, self.threads, advance)?;
        out.commit().with_context(context)?;

        summary::warn_of_many(&warnings.take());
        Ok(Outcome { written: vec![written], ..Outcome::new(bytes_before) })
    }
}
