//! Tables of every format, as streams of Arrow record batches.
//!
//! [`Source::open`] reads any input, and [`create_sink`] writes the formats of other tools.

mod aligned;
mod batching;
mod csv;
mod format;
mod input;
mod ipc;
mod json;
mod jsonl;
mod leaves;
mod open;
mod panics;
mod parquet;
mod sink;
mod source;
mod spelling;
#[cfg(test)]
mod tests;
mod tree;
mod types;

use std::io::Write;

use anyhow::{Result, bail};
use arrow_schema::SchemaRef;

pub(crate) use self::aligned::{aligned_sink, cells};
pub(crate) use self::csv::CsvOutput;
pub(crate) use self::format::{FileType, Format, is_standard_stream};
pub(crate) use self::leaves::map_leaf_fields;
pub(crate) use self::open::{InputOptions, Opened};
use self::sink::Output;
pub(crate) use self::sink::Sink;
pub(crate) use self::source::{Source, Warnings};
pub(crate) use self::types::{ColumnTypes, without_foreign_schemas};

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
        Format::ArrowStream => Box::new(ipc::StreamSink::new(out, schema)?),
        Format::Csv => Box::new(csv::CsvSink::new(out, schema, b',', options)?),
        Format::Tsv => Box::new(csv::CsvSink::new(out, schema, b'\t', options)?),
        Format::JsonLines => Box::new(jsonl::JsonSink::new(out, schema, options.escape_controls)?),
        Format::Vortex => bail!("Vortex files have a writer of their own"),
    })
}

fn in_column(name: &str) -> String {
    format!("column {name:?}")
}
