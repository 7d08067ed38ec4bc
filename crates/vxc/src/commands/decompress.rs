//! `vxc decompress`

use std::io::{self, IsTerminal};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::Args;
use itertools::Itertools;
use vortex_convert::{
    Converter, FileType, Format, OutputOptions, Source, VortexOptions, column_names, is_lone_file,
    is_standard_stream, without_foreign_schemas,
};
use vortex_dataset::{Dataset, Location};

use super::{WrongUsage, overwrite};
use crate::flags::{CsvOutputFlags, Selection, Threads, TypeFlags, Version, VortexFlags, location};
use crate::terminal;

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
    /// A Vortex file, a folder, a quoted glob or a table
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
    /// Replace all files of that format in the folder OUT
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    types: TypeFlags,
    #[command(flatten)]
    version: Version,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    vortex: VortexFlags,
    #[command(flatten)]
    csv: CsvOutputFlags,
}

impl Decompress {
    pub(super) fn run(self) -> Result<()> {
        let file_type = self.file_type().map_err(WrongUsage::new)?;
        self.guard_output()?;
        let converter = self.threads.converter(true).with_as_of(self.version.as_of);
        let whole = converter.open_vortex(&self.input)?;
        let dataset = self.selection.narrow(&whole)?;

        let is_shown = is_standard_stream(&self.output) && io::stdout().is_terminal();
        let is_subset = !self.selection.is_everything();
        let options = OutputOptions {
            format: Some(file_type),
            csv: self.csv.options(is_shown),
            vortex: VortexOptions { is_subset, ..self.vortex.options() },
            sources: vec![self.input.clone()],
            overwrite: self.overwrite,
        };
        if self.output.ends_with_slash() {
            return self.write_tree(&converter, &dataset, &options);
        }
        let columns = self.columns(&dataset)?;
        let source = self.read(&dataset, columns.as_deref(), is_lone_file(&whole, &self.input))?;
        match terminal::room().filter(|_| is_shown && self.format.is_none()) {
            Some(room) => terminal::print_aligned(source, room),
            None => Ok(converter.write(source, &self.output, &options).map(drop)?),
        }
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
        if self.overwrite || !overwrite::may_be_by_accident(input, output) {
            return Ok(());
        }
        let is_copy = self.selection.is_everything()
            && self.columns.is_none()
            && self.types.types().is_empty();
        if is_copy && !overwrite::can_ask() {
            let advice = "`vxc compress` replaces one Vortex file with all of another";
            return Err(WrongUsage::new(format_args!("{output} exists; {advice}")).into());
        }
        overwrite::ask(input, output)
    }

    fn columns(&self, dataset: &Dataset) -> Result<Option<Vec<String>>> {
        let known = dataset.column_names()?;
        Ok(self.columns.as_ref().map(|lists| column_names(lists, known)))
    }

    /// All files get the same schema. The partition columns stay in the names of their folders.
    fn write_tree(
        &self,
        converter: &Converter,
        dataset: &Dataset,
        options: &OutputOptions,
    ) -> Result<()> {
        let mut columns = self.columns(dataset)?.unwrap_or(dataset.column_names()?.to_vec());
        columns.retain(|name| !dataset.partition_columns().contains(name.as_str()));
        ensure!(!columns.is_empty(), "no column would be left for the files");
        let read = |file: &Dataset| self.read(file, Some(&columns), false);
        Ok(converter.write_tree((&self.input, dataset), &self.output, options, read)?)
    }

    /// The chosen rows of some columns, in the declared types.
    fn read(
        &self,
        dataset: &Dataset,
        columns: Option<&[String]>,
        is_lone_file: bool,
    ) -> vortex_array_core::Result<Source> {
        let scan = self.selection.scan(dataset)?;
        let batches =
            columns.into_iter().fold(scan, |scan, names| scan.with_columns(names)).batches()?;
        let schema = match columns.is_none() && is_lone_file {
            true => batches.schema(),
            false => Arc::new(without_foreign_schemas(batches.schema().as_ref().clone())),
        };
        let rows = self.selection.is_everything().then(|| dataset.rows()).transpose()?;
        self.types.types().apply(Source::new(schema, rows, batches))
    }
}
