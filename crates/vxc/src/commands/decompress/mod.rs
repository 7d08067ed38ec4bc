//! `vxc decompress`

mod tree;

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use indicatif::ProgressBar;
use vortex_convert::{
    FileType, Format, Source, create_sink, is_standard_stream, without_foreign_schemas,
};
use vortex_dataset::{Batches, Dataset, Location};

use super::compress::{Input, Storage, summary};
use super::tables::Tables;
use super::{Threads, WrongUsage, cannot_write, location, overwrite};
use crate::flags::{CsvOutputFlags, TypeFlags};
use crate::query::{Selection, column_names};
use crate::whole_file::WholeFile;
use crate::{interrupt, terminal};

#[derive(Args)]
#[command(after_help = "\
Examples:
  vxc decompress ledger.vortex ledger.parquet
  vxc decompress ledger.vortex - --columns account,amount --rows 7,3,3,10..20
  vxc decompress ledger.vortex large.csv --where \"amount > 5726.92 and asset in ('ETH', 'DAI')\"
  vxc decompress ledger.vortex - --format arrow --type amount='decimal(38,18)'
  vxc decompress lake/ export/ --format parquet
  vxc decompress ledger.vortex january.vortex --where \"day < '2024-02-01'\"")]
pub(crate) struct Decompress {
    /// A Vortex file, a folder or a quoted glob
    #[arg(value_name = "IN", value_parser = location())]
    input: Location,
    /// The Parquet, Arrow, CSV, TSV, JSON lines or Vortex file to write, or - for standard output
    ///
    /// A folder that ends in / gets a file for each file of IN, in the same partitions.
    #[arg(value_name = "OUT", value_parser = location())]
    output: Location,
    /// Write only these columns, in this order
    #[arg(long, value_name = "A,B")]
    columns: Option<Vec<String>>,
    #[command(flatten)]
    selection: Selection,
    /// The format, where the name does not tell: parquet, arrow, csv, tsv, jsonl or vortex
    ///
    /// Without it, standard output is aligned on a terminal and else CSV. Arrow on it is a stream.
    #[arg(long, value_name = "NAME")]
    format: Option<FileType>,
    #[command(flatten)]
    types: TypeFlags,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten, next_help_heading = "Vortex output")]
    storage: Storage,
    #[command(flatten)]
    csv: CsvOutputFlags,
}

impl Decompress {
    pub(super) fn run(self) -> Result<()> {
        let file_type = self.file_type().map_err(WrongUsage)?;
        if self.output.ends_with_slash() {
            return self.write_tree(file_type);
        }
        self.guard_output()?;
        let source = self.source()?;
        let source =
            self.types.types().apply(source).with_context(|| cannot_write(&self.output))?;
        if is_standard_stream(&self.output) {
            return self.copy(
                source,
                file_type,
                (&mut terminal::RawStdout::open()?, &self.output),
                self.threads,
                ProgressBar::hidden(),
            );
        }
        let context = || cannot_write(&self.output);
        let mut out = WholeFile::start(&self.output, Location::create).with_context(context)?;
        let progress = terminal::progress(source.rows, false)?;
        self.copy(source, file_type, (&mut out, &self.output), self.threads, progress)?;
        out.commit().with_context(context)
    }

    fn file_type(&self) -> Result<FileType> {
        if self.output.ends_with_slash() {
            ensure!(
                !self.selection.has_rows(),
                "--rows gives one table, so OUT cannot be a folder"
            );
            return self.format.context("OUT is a folder, so --format must say what its files are");
        }
        if !is_standard_stream(&self.output) {
            return Ok(FileType::declared_or_of(self.format, &self.output)?);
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
        let (input, output) = (&self.input, &self.output);
        if !overwrite::may_be_a_slip(input, output) {
            return Ok(());
        }
        let is_copy = self.selection.is_everything()
            && self.columns.is_none()
            && self.types.types().is_empty();
        if is_copy && !overwrite::can_ask() {
            let advice = "`vxc compress` replaces one Vortex file with all of another";
            return Err(WrongUsage(anyhow!("{output} exists; {advice}")).into());
        }
        overwrite::ask(input, output)
    }

    /// The chosen rows and columns. Their errors name the input.
    fn source(&self) -> Result<Source> {
        let tables = Tables::open(&self.input, self.threads)?;
        let cannot_read = tables.cannot("read");
        let batches = self.batches(&tables.dataset).map_err(&cannot_read)?;
        let schema = match self.columns.is_none() && tables.is_lone_file {
            true => batches.schema(),
            false => Arc::new(without_foreign_schemas(batches.schema().as_ref().clone())),
        };
        let rows = self.selection.is_everything().then(|| tables.dataset.rows()).transpose()?;
        Ok(Source::new(
            schema,
            rows,
            batches.map(move |batch| batch.map_err(|error| flat(cannot_read(error)))),
        ))
    }

    fn batches(&self, dataset: &Dataset) -> vortex_array_core::Result<Batches> {
        let dataset = self.selection.narrow(dataset, self.columns.iter().flatten())?;
        let scan = self.selection.scan(&dataset)?;
        match &self.columns {
            Some(lists) => {
                scan.with_columns(column_names(lists, dataset.column_names()?)).batches()
            }
            None => scan.batches(),
        }
    }

    fn copy(
        &self,
        source: Source,
        file_type: FileType,
        (out, output): (&mut (dyn Write + Send), &Location),
        threads: Threads,
        progress: ProgressBar,
    ) -> Result<()> {
        let context = || cannot_write(output);
        if file_type.format == Format::Vortex {
            let input =
                Input::from_source(source, self.storage, context()).with_context(context)?;
            input.warnings.take().iter().for_each(terminal::warning);
            let advance = move |rows| progress.inc(rows);
            summary::warn(&input.write(out, output, self.storage, threads, advance)?);
            return Ok(());
        }
        let context = |error: vortex_array_core::Error| error.context(context());
        Ok(file_type.compression.write(out, |out| {
            let is_shown = self.format.is_none() && is_standard_stream(&self.output);
            let sink = match terminal::room().filter(|_| is_shown) {
                Some(room) => Ok(terminal::aligned_sink(&source.schema, room)),
                None => create_sink(
                    file_type.format,
                    out,
                    &source.schema,
                    &self.csv.options(is_standard_stream(output) && io::stdout().is_terminal()),
                ),
            };
            let mut sink = sink.map_err(context)?;
            sink.warnings().iter().for_each(terminal::warning);
            for batch in source.batches {
                let batch = batch?;
                sink.write(&batch).map_err(context)?;
                progress.inc(batch.num_rows() as u64);
                interrupt::check()?;
            }
            sink.finish().map_err(context)
        })?)
    }
}

fn flat(error: anyhow::Error) -> vortex_array_core::Error {
    vortex_array_core::Error::invalid(crate::with_causes(&error))
}
