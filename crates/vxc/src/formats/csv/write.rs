//! Writes CSV and TSV that read back the same.

use anyhow::{Context, Result, ensure};
use arrow_array::RecordBatch;
use arrow_schema::Schema;
use itertools::Itertools;

use super::options::CsvOutput;
use super::spell::{Kind, plain, speller};
use super::text::{SEPARATORS, labels_totals, looks_typed, needs_guard};
use crate::formats::leaves::map_columns;
use crate::formats::{Output, Sink, in_column};
use crate::terminal::steers_terminal;

const FLUSH_BYTES: usize = 1 << 16;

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
            sink.push_text(field.name());
            sink.pending.push(sink.separator);
        }
        sink.end_row()?;
        Ok(sink)
    }

    fn push_text(&mut self, text: &str) {
        let quote = if needs_quotes(text) { "\"" } else { "" };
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
        let batch = map_columns(batch, plain)?;
        let columns = batch.columns();
        let spellers: Vec<_> = columns.iter().map(speller).try_collect()?;
        let nulls = columns.iter().map(|column| column.logical_nulls()).collect_vec();
        let kinds = columns.iter().map(|column| Kind::of(column.data_type())).collect_vec();
        // Readers skip blank rows, so a row of nulls gets a `""` where that cannot be empty text.
        let anchor = kinds.iter().position(|&kind| kind != Kind::Text);

        let mut text = String::new();
        for row in 0..batch.num_rows() {
            let is_null = |index: usize| nulls[index].as_ref().is_some_and(|n| n.is_null(row));
            for (index, spell) in spellers.iter().enumerate() {
                let context = || in_column(batch.schema_ref().field(index).name());
                if is_null(index) {
                    if anchor == Some(index) && (0..columns.len()).all(is_null) {
                        self.pending.push_str("\"\"");
                    }
                } else if kinds[index] == Kind::Text {
                    text.clear();
                    spell(row, &mut text).with_context(context)?;
                    self.push_text(&text);
                } else {
                    spell(row, &mut self.pending).with_context(context)?;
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

/// Whether `text` without quotes would be split, trimmed, or taken for something else.
fn needs_quotes(text: &str) -> bool {
    text.is_empty()
        || text.bytes().any(|byte| SEPARATORS.contains(&byte) || b"\"\r\n".contains(&byte))
        || text.trim().len() < text.len()
        || text.starts_with('\u{feff}')
        || looks_typed(text)
        || labels_totals(text)
}
