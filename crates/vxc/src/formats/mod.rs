//! The table formats other than Vortex, as streams of Arrow record batches.

mod csv;
mod ipc;
mod leaves;
mod panics;
mod parquet;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use arrow_array::RecordBatch;
use arrow_schema::{Schema, SchemaRef};

pub(crate) use self::csv::{CsvInput, CsvOutput};

/// A table format, as named by a file's extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Parquet,
    Arrow,
    Csv,
    Tsv,
    Vortex,
}

impl Format {
    /// The format that the extension of `path` names, in any letter case.
    pub(crate) fn of(path: &Path) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        Ok(match extension.to_str() {
            Some("parquet") => Self::Parquet,
            Some("arrow" | "arrow_file" | "feather" | "ipc") => Self::Arrow,
            Some("csv") => Self::Csv,
            Some("tsv") => Self::Tsv,
            Some("vortex") => Self::Vortex,
            _ => bail!(
                "cannot tell the format of {}: the name must end in .parquet, .arrow, \
                 .arrow_file, .feather, .ipc, .csv, .tsv or .vortex",
                path.display()
            ),
        })
    }
}

/// The rows of a table, a batch at a time.
pub(crate) type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// A table that is open for reading.
pub(crate) struct Source {
    pub(crate) schema: SchemaRef,
    /// The number of rows, where it is known in advance.
    pub(crate) rows: Option<u64>,
    /// What the user should know about how the file was understood.
    pub(crate) warnings: Vec<String>,
    pub(crate) batches: Batches,
}

impl Source {
    /// Opens a Parquet, Arrow, CSV or TSV file. Errors, those of the batches too, name the file.
    pub(crate) fn open(path: &Path, options: &CsvInput) -> Result<Self> {
        let format = Format::of(path)?;
        let context = format!("cannot read {}", path.display());
        let source = panics::catch(|| Self::open_as(format, path, options));
        let source = source.with_context(|| context.clone())?;

        let mut remaining = Some(source.batches);
        let batches = std::iter::from_fn(move || {
            let batches = remaining.as_mut()?;
            let batch = panics::catch(|| batches.next().transpose());
            if batch.is_err() {
                remaining = None;
            }
            batch.with_context(|| context.clone()).transpose()
        });
        Ok(Self { batches: Box::new(batches), ..source })
    }

    fn open_as(format: Format, path: &Path, options: &CsvInput) -> Result<Self> {
        let metadata = path.metadata()?;
        ensure!(metadata.is_file(), "it is not a regular file");
        ensure!(metadata.len() > 0, "the file is empty");
        match format {
            Format::Csv => csv::open(path, b',', options),
            Format::Tsv => csv::open(path, b'\t', options),
            _ if options.declares_types() => bail!("--type applies only to CSV and TSV input"),
            Format::Parquet => parquet::open(File::open(path)?),
            Format::Arrow => ipc::open(File::open(path)?),
            Format::Vortex => bail!("expected a Parquet, Arrow, CSV or TSV file"),
        }
    }
}

/// A table that is open for writing.
pub(crate) trait Sink: Send {
    /// Appends rows, which must have the schema that the sink was created with.
    fn write(&mut self, batch: &RecordBatch) -> Result<()>;

    /// Completes the file and flushes it.
    fn finish(self: Box<Self>) -> Result<()>;
}

/// Starts a table in `out`, which needs no buffer of its own.
///
/// A column whose type the format cannot hold is refused before anything is written.
pub(crate) fn create_sink<'a>(
    format: Format,
    out: impl Write + Send + 'a,
    schema: &SchemaRef,
    options: &CsvOutput,
) -> Result<Box<dyn Sink + 'a>> {
    let out: Output<'a> = Box::new(out);
    Ok(match format {
        Format::Parquet => Box::new(parquet::ParquetSink::new(out, schema)?),
        Format::Arrow => Box::new(ipc::IpcSink::new(out, schema)?),
        Format::Csv => Box::new(csv::CsvSink::new(out, schema, b',', options)?),
        Format::Tsv => Box::new(csv::CsvSink::new(out, schema, b'\t', options)?),
        Format::Vortex => bail!("the output must be a Parquet, Arrow, CSV or TSV file"),
    })
}

type Output<'a> = Box<dyn Write + Send + 'a>;

/// The size past which a batch of long values ends early.
const BATCH_BYTES: usize = 64 << 20;

/// The rows in a batch: a power of two, smaller for very wide tables.
fn batch_rows(schema: &Schema) -> usize {
    const BATCH_VALUES: usize = 1 << 22;
    let columns = schema.flattened_fields().len().max(1);
    (BATCH_VALUES / columns.next_power_of_two()).clamp(1 << 10, 1 << 16)
}

fn in_column(name: &str) -> String {
    format!("column {name:?}")
}
