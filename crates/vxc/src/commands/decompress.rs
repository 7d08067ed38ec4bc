//! `vxc decompress`

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use indicatif::ProgressBar;
use vortex_dataset::Location;
use vortex_file::{Batches, VortexFile};

use super::compress::{Input, Storage, summary};
use super::{Threads, WrongUsage, cannot_read, cannot_write, location, open_vortex, overwrite};
use crate::formats::{
    ColumnTypes, CsvOutput, FileType, Format, Source, create_sink, is_standard_stream,
    without_foreign_schemas,
};
use crate::query::Selection;
use crate::whole_file::WholeFile;
use crate::{interrupt, terminal};

#[derive(Args)]
#[command(after_help = "\
Examples:
  vxc decompress ledger.vortex ledger.parquet
  vxc decompress ledger.vortex - --columns account,amount --rows 7,3,3,10..20
  vxc decompress ledger.vortex large.csv --where \"amount > 5726.92 and asset in ('ETH', 'DAI')\"
  vxc decompress ledger.vortex - --format arrow --type amount='decimal(38,18)'
  vxc decompress ledger.vortex january.vortex --where \"day < '2024-02-01'\"")]
pub(crate) struct Decompress {
    /// A Vortex file
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The Parquet, Arrow, CSV, TSV, JSON lines or Vortex file to write, or - for standard output
    #[arg(value_name = "OUT", value_parser = location())]
    output: Location,
    /// Write only these columns, in this order
    #[arg(long, value_name = "A,B")]
    columns: Option<Vec<String>>,
    #[command(flatten)]
    selection: Selection,
    /// The format, where the name does not tell: parquet, arrow, csv, tsv, jsonl or vortex
    ///
    /// Standard output is CSV unless this is given, and Arrow on it is a stream.
    #[arg(long, value_name = "NAME")]
    format: Option<FileType>,
    #[command(flatten)]
    types: ColumnTypes,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten, next_help_heading = "Vortex output")]
    storage: Storage,
    #[command(flatten)]
    csv: CsvOutput,
}

impl Decompress {
    pub(super) fn run(mut self) -> Result<()> {
        let file_type = self.file_type().map_err(WrongUsage)?;
        self.guard_output()?;
        let source = self.source()?;
        let source = self.types.apply(source).with_context(|| cannot_write(&self.output))?;
        if is_standard_stream(&self.output) {
            self.csv.escape_controls = io::stdout().is_terminal();
            return self.copy(source, file_type, &mut io::stdout(), ProgressBar::hidden());
        }
        let context = || cannot_write(&self.output);
        let mut out = WholeFile::start(&self.output, Location::create).with_context(context)?;
        let progress = terminal::progress(source.rows, false)?;
        self.copy(source, file_type, &mut out, progress)?;
        out.commit().with_context(context)
    }

    fn file_type(&self) -> Result<FileType> {
        if !is_standard_stream(&self.output) {
            return FileType::declared_or_of(self.format, &self.output);
        }
        let file_type = self.format.unwrap_or(Format::Csv.into());
        let is_readable = file_type.format.is_text() && file_type == file_type.format.into();
        ensure!(
            is_readable || !io::stdout().is_terminal(),
            "that format is not for a terminal; send it to a file or a pipe"
        );
        Ok(if file_type.format == Format::Arrow { Format::ArrowStream.into() } else { file_type })
    }

    /// Without a flag that chooses anything, two Vortex files are more likely a pattern than meant.
    fn guard_output(&self) -> Result<()> {
        let (input, output) = (&self.input.as_path().into(), &self.output);
        if !overwrite::may_be_a_slip(input, output) {
            return Ok(());
        }
        let is_copy =
            self.selection.is_everything() && self.columns.is_none() && self.types.is_empty();
        if is_copy && !overwrite::can_ask() {
            let advice = "`vxc compress` replaces one Vortex file with all of another";
            return Err(WrongUsage(anyhow!("{output} exists; {advice}")).into());
        }
        overwrite::ask(input, output)
    }

    /// The chosen rows and columns. Their errors name the input.
    fn source(&self) -> Result<Source> {
        let file = open_vortex(&self.input, self.threads)?;
        let context = cannot_read(&self.input);
        let batches = self.batches(&file).with_context(|| context.clone())?;
        let schema = match self.columns {
            Some(_) => Arc::new(without_foreign_schemas(batches.schema().as_ref().clone())),
            None => batches.schema(),
        };
        let rows = self.selection.is_everything().then(|| file.rows());
        Ok(Source::new(
            schema,
            rows,
            batches.map(move |batch| batch.with_context(|| context.clone())),
        ))
    }

    fn batches(&self, file: &VortexFile) -> Result<Batches> {
        let scan = self.selection.scan(file).with_stop(interrupt::is_pending);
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
        source: Source,
        file_type: FileType,
        out: &mut (dyn Write + Send),
        progress: ProgressBar,
    ) -> Result<()> {
        let context = || cannot_write(&self.output);
        if file_type.format == Format::Vortex {
            let input =
                Input::from_source(source, self.storage, context()).with_context(context)?;
            input.warnings.take().iter().for_each(terminal::warning);
            let advance = move |rows| progress.inc(rows);
            summary::warn(&input.write(out, &self.output, self.storage, self.threads, advance)?);
            return Ok(());
        }
        file_type.compression.write(out, |out| {
            let sink = create_sink(file_type.format, out, &source.schema, &self.csv);
            let mut sink = sink.with_context(context)?;
            sink.warnings().iter().for_each(terminal::warning);
            for batch in source.batches {
                let batch = batch?;
                sink.write(&batch).with_context(context)?;
                progress.inc(batch.num_rows() as u64);
                interrupt::check()?;
            }
            sink.finish().with_context(context)
        })
    }
}
