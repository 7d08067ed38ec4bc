//! Tables of every format, as streams of Arrow record batches.
//!
//! [`Source::open`] reads any input, and [`create_sink`] writes the formats of other tools.

mod batching;
mod csv;
mod escape;
mod format;
mod inference;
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
mod tree;
mod types;

use std::io::Write;

use arrow_array::{Array, ArrayRef};
use arrow_schema::{Field, SchemaRef};
pub use vortex_arrow::text::{DateOrder, DecimalMark};

pub use self::csv::{CsvInput, CsvOutput};
pub use self::escape::{escaped, escaped_json, steers_terminal};
pub use self::format::{Compression, FileType, Format, is_standard_stream};
pub use self::json::is_literal;
pub use self::open::{InputOptions, Opened, TextEncoding};
use self::sink::Output;
pub use self::sink::Sink;
pub use self::source::{Batches, Source, Warnings};
pub use self::tree::RowCounts;
pub use self::types::{ColumnTypes, without_foreign_schemas};
use crate::error::{Result, bail};

/// Starts a table in `out`, which needs no buffer of its own.
///
/// A column whose type the format cannot hold is refused before anything is written.
pub fn create_sink<'a>(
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

/// The exact text of each value as CSV has it before any quotes, and `None` for a null.
pub fn cells(values: &ArrayRef, field: &Field) -> Result<Vec<Option<String>>> {
    let (encode, nulls) = (csv::cell_encoder(values, field)?, values.logical_nulls());
    let cell = |row| {
        let mut text = String::new();
        let is_valid = nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
        is_valid.then(|| encode(row, &mut text).map(|()| text)).transpose()
    };
    (0..values.len()).map(cell).collect()
}
