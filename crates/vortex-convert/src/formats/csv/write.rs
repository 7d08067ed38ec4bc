//! Writes CSV and TSV that read back the same.

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Schema};
use itertools::Itertools;
use vortex_arrow::fields::value_type;
use vortex_arrow::in_column;
use vortex_arrow::text::ValueFormatter;

use super::options::CsvOutput;
use super::text::{SEPARATORS, labels_totals, looks_like_value, looks_typed, needs_guard};
use crate::error::{Result, ensure};
use crate::formats::json::{Encoder, encoder, is_literal};
use crate::formats::sink::{FLUSH_BYTES, Output, Sink};
use crate::formats::steers_terminal;

pub(in crate::formats) struct CsvSink<'a> {
    out: Output<'a>,
    pending: String,
    separator: char,
    options: CsvOutput,
}

impl<'a> CsvSink<'a> {
    pub(in crate::formats) fn new(
        out: Output<'a>,
        schema: &Schema,
        separator: u8,
        options: &CsvOutput,
    ) -> Result<Self> {
        ensure!(!schema.fields().is_empty(), "CSV cannot hold a table without columns");
        let mut sink =
            Self { out, pending: String::new(), separator: separator.into(), options: *options };
        for field in schema.fields() {
            sink.push_text(field.name(), looks_like_value(field.name()));
            sink.pending.push(sink.separator);
        }
        sink.end_row()?;
        Ok(sink)
    }

    fn push_text(&mut self, text: &str, is_quoted: bool) {
        let quote = if is_quoted || needs_quotes(text) { "\"" } else { "" };
        self.pending.push_str(quote);
        if !self.options.raw && needs_guard(text) {
            self.pending.push('\'');
        }
        if quote.is_empty() && !self.options.escape_controls {
            return self.pending.push_str(text);
        }
        for character in text.chars() {
            match character {
                '"' => self.pending.push_str("\"\""),
                _ if self.options.escape_controls && steers_terminal(character) => {
                    self.pending.extend(character.escape_default());
                }
                _ => self.pending.push(character),
            }
        }
        self.pending.push_str(quote);
    }

    /// Turns the separator after the last cell into a line end.
    fn end_row(&mut self) -> Result<()> {
        self.pending.pop();
        self.pending.push('\n');
        if self.pending.len() >= FLUSH_BYTES {
            self.out.write_all(self.pending.as_bytes())?;
            self.pending.clear();
        }
        Ok(())
    }
}

impl Sink for CsvSink<'_> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let (columns, fields) = (batch.columns(), batch.schema_ref().fields());
        let encoders =
            columns.iter().zip(fields).map(|(column, field)| cell_encoder(column, field));
        let encoders: Vec<_> = encoders.try_collect()?;
        let nulls = columns.iter().map(|column| column.logical_nulls()).collect_vec();
        let is_text = fields.iter().map(|field| reads_back_as_text(field)).collect_vec();
        // Readers skip blank rows, so a row of nulls gets a `""` where that cannot be empty text.
        let anchor = is_text.iter().position(|is_text| !is_text);

        let mut text = String::new();
        for row in 0..batch.num_rows() {
            let is_null = |index: usize| nulls[index].as_ref().is_some_and(|n| n.is_null(row));
            for (index, encode) in encoders.iter().enumerate() {
                let named = in_column(fields[index].name());
                if is_null(index) {
                    if anchor == Some(index) && (0..columns.len()).all(is_null) {
                        self.pending.push_str("\"\"");
                    }
                } else if is_text[index] {
                    text.clear();
                    encode(row, &mut text).map_err(named)?;
                    self.push_text(&text, false);
                } else {
                    encode(row, &mut self.pending).map_err(named)?;
                }
                self.pending.push(self.separator);
            }
            self.end_row()?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.out.write_all(self.pending.as_bytes())?;
        Ok(self.out.flush()?)
    }
}

/// Prints the values of a column as its cells have them, before any quotes.
pub(in crate::formats) fn cell_encoder<'a>(
    column: &'a ArrayRef,
    field: &Field,
) -> Result<Encoder<'a>> {
    if value_type(field).is_nested() {
        return encoder(column, field);
    }
    let formatter = ValueFormatter::new(column, field)?;
    Ok(Box::new(move |row, out| formatter.push(row, out)))
}

fn reads_back_as_text(field: &Field) -> bool {
    use DataType::{Date32, Date64, Timestamp};
    !is_literal(field) && !matches!(value_type(field), Date32 | Date64 | Timestamp(..))
}

/// Whether `text` without quotes would be split, trimmed, or taken for something else.
fn needs_quotes(text: &str) -> bool {
    text.is_empty()
        || text.bytes().any(|byte| SEPARATORS.contains(&byte) || b"\"\r\n".contains(&byte))
        || text.trim().len() < text.len()
        || text.starts_with('\u{feff}')
        || looks_typed(text)
        || labels_totals(text)
}
