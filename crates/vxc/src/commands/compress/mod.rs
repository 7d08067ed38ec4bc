//! `vxc compress`

mod input;
mod summary;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use vortex_array_core::{Edition, edition};
use vortex_btrblocks::BtrBlocksCompressorBuilder;
use vortex_file::{WriteOptions, WriteSummary};

use self::input::Input;
use super::{Threads, cannot_read, cannot_write, path_where};
use crate::ahead::with_read_ahead;
use crate::formats::{CsvInput, Format};
use crate::{interrupt, terminal};

pub(super) static DEFAULT_EDITION: &Edition = &edition::PREVIEW_2026_11_0;

#[derive(Args)]
#[command(after_help = "\
Examples:
  vxc compress ledger.parquet ledger.vortex
  vxc compress ledger.csv ledger.vortex --type amount='decimal(38,18)'
  vxc compress ledger.parquet ledger.vortex --edition vxc2026.12.0 --compact
  vxc compress ledger.vortex ledger.vortex --edition core2025.05.0")]
pub(crate) struct Compress {
    /// A Parquet, Arrow, CSV, TSV or Vortex file
    #[arg(value_name = "IN", value_parser = path_where(|path| Format::of(path).map(drop)))]
    input: PathBuf,
    /// The .vortex file to write, which may be IN
    #[arg(value_name = "OUT", value_parser = path_where(is_vortex))]
    output: PathBuf,
    /// Write for the readers of an edition that `vxc editions` lists
    #[arg(long, value_name = "NAME", default_value = DEFAULT_EDITION.name(), value_parser = editions())]
    #[arg(hide_possible_values = true)]
    edition: &'static Edition,
    /// Also try Pco and zstd, for a smaller file that is slower to write and to read
    #[arg(long)]
    compact: bool,
    #[command(flatten)]
    threads: Threads,
    /// Print no progress and no summary, but only warnings and errors
    #[arg(long, short)]
    quiet: bool,
    #[command(flatten)]
    csv: CsvInput,
}

fn is_vortex(path: &Path) -> Result<()> {
    ensure!(Format::of(path).ok() == Some(Format::Vortex), "the name must end in .vortex");
    Ok(())
}

fn editions() -> impl TypedValueParser<Value = &'static Edition> {
    let names = Edition::all().iter().map(|edition| edition.name());
    PossibleValuesParser::new(names).try_map(|name| Edition::named(&name))
}

impl Compress {
    pub(super) fn run(self) -> Result<()> {
        let start = Instant::now();
        let input = Input::open(&self.input, &self.csv, self.threads)?;
        let bytes_before = self.input.metadata().with_context(|| cannot_read(&self.input))?.len();
        let written = self.write(input)?;
        summary::warn(&written);
        if !self.quiet {
            summary::report(&written, self.edition, bytes_before, start.elapsed());
        }
        Ok(())
    }

    fn write(&self, input: Input) -> Result<WriteSummary> {
        let compressor = BtrBlocksCompressorBuilder::default();
        let options = WriteOptions::new()
            .with_edition(self.edition)
            .with_compressor(if self.compact { compressor.compact() } else { compressor })
            .with_threads(self.threads.count());
        let context = || cannot_write(&self.output);

        interrupt::defer()?;
        let mut writer = options.create(&self.output, input.table).with_context(context)?;
        let progress = terminal::progress(input.rows, self.quiet)?;
        with_read_ahead(self.threads.count(), input.batches, |batches| {
            for rows in batches {
                let rows = rows?;
                writer.write(&rows).with_context(context)?;
                progress.inc(rows.len() as u64);
                interrupt::check()?;
            }
            writer.finish().with_context(context)
        })
    }
}
