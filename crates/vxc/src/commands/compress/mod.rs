//! `vxc compress`

mod estimate;
mod summary;

use std::time::Instant;

use anyhow::Result;
use clap::Args;
use vortex_convert::ConvertOptions;
use vortex_dataset::Location;

use super::{WrongUsage, check_format, help_with_choices, overwrite};
use crate::flags::{InputFlags, Threads, Version, VortexFlags, location};

#[derive(Args)]
#[command(help_template = help_with_choices(), after_help = "\
Examples:
  vxc compress ledger.parquet --estimate
  vxc compress ledger.parquet ledger.vortex
  vxc compress ledger.parquet ledger.vortex --edition vxc2027.01.0 --compact
  vxc compress ledger.csv ledger.vortex --type amount='decimal(38,18)'
  vxc compress - transfers.vortex --format jsonl --type value=uint256
  vxc compress lake/ out/
  vxc compress 'lake/day=2024-01-*' january.vortex
  vxc compress ledger.parquet out/ --partition-by day,asset
  vxc compress ledger.vortex ledger.vortex --edition core2025.05.0")]
pub(crate) struct Compress {
    /// A file of any format, a folder, a quoted glob, a table, or -
    #[arg(value_name = "IN", value_parser = location())]
    input: Location,
    /// The .vortex file to write, which may be IN, or a folder that ends in /
    ///
    /// Many files merge into one. Into a folder they are converted one by one, and a second run
    /// converts only what is left or has changed.
    #[arg(value_name = "OUT", value_parser = location(), required_unless_present = "estimate")]
    output: Option<Location>,
    /// Write nothing, but tell from a sample the size of each of the three ways
    #[arg(long, conflicts_with_all = [
        "output", "partition_by", "overwrite", "edition", "compact", "sort_by", "index", "no_predict",
    ])]
    estimate: bool,
    /// Write folders named A=value/B=value in OUT, with one file in each
    #[arg(long, value_name = "A,B")]
    partition_by: Vec<String>,
    /// Replace all Vortex files in the folder OUT, whatever they came from
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    version: Version,
    #[command(flatten)]
    threads: Threads,
    /// Print no progress and no summary, but only warnings and errors
    #[arg(long, short)]
    quiet: bool,
    #[command(flatten)]
    vortex: VortexFlags,
    #[command(flatten)]
    input_flags: InputFlags,
}

impl Compress {
    pub(super) fn run(self) -> Result<()> {
        let start = Instant::now();
        let options = ConvertOptions {
            input: self.input_flags.options(),
            vortex: self.vortex.options(),
            partition_by: self.partition_by,
            overwrite: self.overwrite,
        };
        check_format(&self.input, &options.input)?;
        let converter = self.threads.converter(!self.quiet).with_as_of(self.version.as_of);
        let Some(output) = &self.output else {
            return estimate::run(&converter, &self.input, &options.input);
        };
        let is_folder = options.writes_folder(output).map_err(WrongUsage::new)?;
        if !self.overwrite && overwrite::may_be_by_accident(&self.input, output) {
            overwrite::ask(&self.input, output)?;
        }
        let conversion = converter.convert(&self.input, output, &options)?;
        if !self.quiet {
            summary::report(&conversion, is_folder, start.elapsed());
            summary::advise(&conversion, &options.vortex);
        }
        Ok(())
    }
}
