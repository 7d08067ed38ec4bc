//! `vxc decompress`

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use indicatif::ProgressBar;
use vortex_file::{AtomicFile, Batches, VortexFile};

use super::{STANDARD_OUTPUT, Threads, cannot_read, cannot_write, open_vortex, path_where};
use crate::formats::{CsvOutput, Format, create_sink};
use crate::query::Selection;
use crate::{interrupt, terminal};

#[derive(Args)]
#[command(after_help = "\
Examples:
  vxc decompress ledger.vortex ledger.parquet
  vxc decompress ledger.vortex - --columns account,amount --rows 7,3,3,10..20
  vxc decompress ledger.vortex large.csv --where \"amount > 5726.92 and asset in ('ETH', 'DAI')\"")]
pub(crate) struct Decompress {
    /// A Vortex file
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The Parquet, Arrow, CSV or TSV file to write, or - for CSV on standard output
    #[arg(value_name = "OUT", value_parser = path_where(is_other_format))]
    output: PathBuf,
    /// Write only these columns, in this order
    #[arg(long, value_name = "A,B")]
    columns: Option<Vec<String>>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    csv: CsvOutput,
}

fn is_other_format(path: &Path) -> Result<()> {
    let is_vortex = path != STANDARD_OUTPUT && Format::of(path)? == Format::Vortex;
    ensure!(!is_vortex, "it is `vxc compress` that writes Vortex files");
    Ok(())
}

impl Decompress {
    pub(super) fn run(mut self) -> Result<()> {
        let file = open_vortex(&self.input, self.threads)?;
        let batches = self.batches(&file).with_context(|| cannot_read(&self.input))?;
        if self.output == Path::new(STANDARD_OUTPUT) {
            self.csv.escape_controls = io::stdout().is_terminal();
            return self.copy(batches, Format::Csv, io::stdout(), &ProgressBar::hidden());
        }
        interrupt::defer()?;
        let context = || cannot_write(&self.output);
        let mut out = AtomicFile::create(&self.output).with_context(context)?;
        let rows = self.selection.is_everything().then(|| file.rows());
        self.copy(batches, Format::of(&self.output)?, &mut out, &terminal::progress(rows, false)?)?;
        out.commit().with_context(context)
    }

    fn batches(&self, file: &VortexFile) -> Result<Batches> {
        let scan = self.selection.scan(file);
        let Some(lists) = &self.columns else { return Ok(scan.batches()?) };
        let is_one_name = |list: &str| file.columns().iter().any(|column| *column.name == *list);
        let names = lists.iter().flat_map(|list| match is_one_name(list) {
            true => vec![list.as_str()],
            false => list.split(',').collect(),
        });
        Ok(scan.with_columns(names).batches()?)
    }

    fn copy(
        &self,
        batches: Batches,
        format: Format,
        out: impl Write + Send,
        progress: &ProgressBar,
    ) -> Result<()> {
        let context = || cannot_write(&self.output);
        let mut sink =
            create_sink(format, out, &batches.schema(), &self.csv).with_context(context)?;
        for batch in batches {
            let batch = batch.with_context(|| cannot_read(&self.input))?;
            sink.write(&batch).with_context(context)?;
            progress.inc(batch.num_rows() as u64);
            interrupt::check()?;
        }
        sink.finish().with_context(context)
    }
}
