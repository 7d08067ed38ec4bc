//! The second pass, which turns rows into batches.

use std::iter;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use vortex_dataset::cast::type_name;

use super::builder::{ColumnBuilder, column_builder};
use super::layout::Layout;
use super::options::CsvInput;
use super::records::{Cell, Record, Records};
use super::survey::{Survey, typed_text};
use super::text::{looks_typed, needs_guard, unguarded};
use super::totals::RunningSum;
use crate::error::{Context, Result, ensure, foreign};
use crate::formats::batching::{BATCH_BYTES, batch_rows};
use crate::formats::in_column;
use crate::formats::input::TextFile;
use crate::formats::source::{Source, Warnings};
use crate::formats::spelling::{Example, Tally};
use crate::formats::types::ColumnTypes;

pub(in crate::formats) fn open(
    file: TextFile,
    separator: u8,
    options: &CsvInput,
    types: &ColumnTypes,
) -> Result<Source> {
    let warnings = Warnings::default();
    let layout = Layout::detect(&file, separator, options, &warnings)?;
    let survey = Survey::take(&file, &layout, options, types, &warnings)?;

    let fields = survey.columns.iter().map(|reading| reading.field.clone());
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    let column = |reading| Column {
        builder: column_builder(reading),
        sum: RunningSum::default(),
        formulas: Default::default(),
    };
    let rows = survey.rows;
    let mut reader = Reader {
        columns: survey.columns.iter().map(column).collect(),
        records: layout.records(&file)?,
        schema: schema.clone(),
        remaining_rows: rows,
        options: options.clone(),
        warnings: warnings.clone(),
        layout,
        survey,
    };
    let batches = iter::from_fn(move || (reader.remaining_rows > 0).then(|| reader.next_batch()));
    Ok(Source { warnings, ..Source::new(schema, Some(rows), batches) })
}

struct Column {
    builder: Box<dyn ColumnBuilder>,
    sum: RunningSum,
    /// The cells like `-5 adj`, and those like `'-5 adj`.
    formulas: [Tally; 2],
}

struct Reader {
    columns: Vec<Column>,
    records: Records,
    schema: SchemaRef,
    remaining_rows: u64,
    options: CsvInput,
    warnings: Warnings,
    layout: Layout,
    survey: Survey,
}

impl Reader {
    fn next_batch(&mut self) -> Result<RecordBatch> {
        let limit = self.remaining_rows.min(batch_rows(&self.schema) as u64) as usize;
        let widths = self.schema.fields().iter().map(|field| field.data_type().primitive_width());
        let row_bytes: usize = widths.map(|width| width.unwrap_or(32)).sum();
        let mut record = Record::default();
        let (mut lines, mut bytes) = (Vec::new(), 0);
        while lines.len() < limit && bytes < BATCH_BYTES {
            ensure!(self.records.read(&mut record)?, "the input changed while it was being read");
            let is_full_width = record.width() == self.layout.width();
            if !record.is_blank() || self.survey.keeps_blank_rows && is_full_width {
                self.remaining_rows -= 1;
                self.append(&record)?;
                lines.push(record.line);
                bytes += row_bytes + record.text.len();
            }
        }
        let take = |column: &mut Column| {
            let array = column.builder.take();
            column.sum.add(&array, &lines);
            array
        };
        let arrays = self.columns.iter_mut().map(take).collect();
        if self.remaining_rows == 0 {
            self.warn();
        }
        RecordBatch::try_new(self.schema.clone(), arrays).map_err(foreign)
    }

    fn append(&mut self, record: &Record) -> Result<()> {
        let cells = record.cells().chain(iter::repeat(Cell::default()));
        let columns = self.schema.fields().iter().zip(&mut self.columns);
        for ((field, column), mut cell) in columns.zip(cells) {
            let appended = if *field.data_type() == DataType::Utf8 {
                if (self.options.trim || self.layout.padded) && !cell.quoted {
                    cell.text = cell.text.trim();
                }
                let is_null = if cell.text.is_empty() {
                    !cell.quoted || self.survey.quotes_everything
                } else {
                    self.options.nulls.iter().any(|null| null == cell.text.trim())
                };
                let unescaped = cell.unescaped();
                let mut text = &*unescaped;
                if !self.options.raw && !is_null && needs_guard(text) {
                    column.formulas[usize::from(text.starts_with('\''))].add_if(
                        true,
                        record.line,
                        text,
                    );
                    text = unguarded(text);
                }
                column.builder.append((!is_null).then_some(text))
            } else {
                column.builder.append(typed_text(cell, &self.options))
            };
            let may_be_footer = self.remaining_rows == 0 && !looks_typed(cell.text);
            appended.with_context(|| {
                misfit(field, Example::new(record.line, cell.text), may_be_footer)
            })?;
        }
        Ok(())
    }

    /// Says what only the values have shown.
    fn warn(&self) {
        let mut columns = self.schema.fields().iter().zip(&self.columns);
        for (field, column) in columns.clone() {
            if let [Some(bare), Some(guarded)] =
                column.formulas.each_ref().map(|cells| &cells.first)
            {
                self.warnings.push(format!(
                    "{}: took the apostrophe off {guarded}, although {bare} has none; \
                     if it is part of the text, pass --raw",
                    in_column(field.name())
                ));
            }
        }
        let footer = columns.find_map(|(field, column)| Some((field, column.sum.footer()?)));
        if let (Some((field, (line, rows))), None) = (footer, self.options.skip_footer) {
            self.warnings.push(format!(
                "{}: the value on line {line} is the sum of those above it; if that is a row of \
                 totals, pass --skip-footer {rows}, and if not, --skip-footer 0",
                in_column(field.name())
            ));
        }
    }
}

fn misfit(field: &Field, cell: Example, may_be_footer: bool) -> String {
    format!(
        "{}: {cell} does not fit {} exactly; choose another --type{} or, if it marks a missing \
         value, pass it to --null",
        in_column(field.name()),
        type_name(field),
        if may_be_footer { ", leave the row out with --skip-footer 1," } else { "" }
    )
}
