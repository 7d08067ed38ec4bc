//! The second pass, which turns rows into batches.

use std::iter;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, Schema, SchemaRef};

use super::builder::{ColumnBuilder, column_builder};
use super::layout::Layout;
use super::options::CsvInput;
use super::profile::Example;
use super::records::{Cell, Record, Records};
use super::survey::{Survey, typed_text};
use super::text::unguarded;
use crate::formats::{BATCH_BYTES, Source, batch_rows, in_column};

pub(in crate::formats) fn open(path: &Path, separator: u8, options: &CsvInput) -> Result<Source> {
    let mut warnings = Vec::new();
    let layout = Layout::detect(path, separator, options, &mut warnings)?;
    let survey = Survey::take(path, &layout, options, &mut warnings)?;

    let columns = survey.columns.iter();
    let fields = columns.clone().map(|(name, how)| Field::new(name, how.data_type.clone(), true));
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    let rows = survey.rows;
    let mut reader = Reader {
        builders: columns.map(|(_, reading)| column_builder(reading)).collect(),
        records: layout.records(path)?,
        schema: schema.clone(),
        remaining_rows: rows,
        options: options.clone(),
        layout,
        survey,
    };
    let batches = iter::from_fn(move || (reader.remaining_rows > 0).then(|| reader.next_batch()));
    Ok(Source { schema, rows: Some(rows), warnings, batches: Box::new(batches) })
}

struct Reader {
    builders: Vec<Box<dyn ColumnBuilder>>,
    records: Records,
    schema: SchemaRef,
    remaining_rows: u64,
    options: CsvInput,
    layout: Layout,
    survey: Survey,
}

impl Reader {
    fn next_batch(&mut self) -> Result<RecordBatch> {
        let limit = self.remaining_rows.min(batch_rows(&self.schema) as u64);
        let mut record = Record::default();
        let (mut rows, mut bytes) = (0, 0);
        while rows < limit && bytes < BATCH_BYTES {
            ensure!(self.records.read(&mut record)?, "the file changed while it was being read");
            let is_full_width = record.width() == self.layout.width();
            if !record.is_blank() || self.survey.keeps_blank_rows && is_full_width {
                self.append(&record)?;
                rows += 1;
                bytes += record.text.len();
            }
        }
        self.remaining_rows -= rows;
        let columns = self.builders.iter_mut().map(|builder| builder.take()).collect();
        Ok(RecordBatch::try_new(self.schema.clone(), columns)?)
    }

    fn append(&mut self, record: &Record) -> Result<()> {
        let cells = record.cells().chain(iter::repeat(Cell::default()));
        let columns = self.schema.fields().iter().zip(&mut self.builders);
        for ((field, builder), mut cell) in columns.zip(cells) {
            let appended = if *field.data_type() == DataType::Utf8 {
                if (self.options.trim || self.layout.padded) && !cell.quoted {
                    cell.text = cell.text.trim();
                }
                let is_null = if cell.text.is_empty() {
                    !cell.quoted || self.survey.quotes_everything
                } else {
                    self.options.nulls.iter().any(|null| null == cell.text.trim())
                };
                let text = cell.unescaped();
                let text = if self.options.raw { &text } else { unguarded(&text) };
                builder.append((!is_null).then_some(text))
            } else {
                builder.append(typed_text(cell, &self.options))
            };
            appended.with_context(|| misfit(field, Example::new(record.line, cell.text)))?;
        }
        Ok(())
    }
}

fn misfit(field: &Field, cell: Example) -> String {
    let type_name = match field.data_type() {
        DataType::Decimal128(precision, scale) | DataType::Decimal256(precision, scale) => {
            format!("decimal({precision},{scale})")
        }
        other => other.to_string(),
    };
    format!(
        "{}: {cell} does not fit {type_name} exactly; choose another --type or, if it marks a \
         missing value, pass it to --null",
        in_column(field.name())
    )
}
