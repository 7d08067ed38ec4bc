//! The second pass, which gathers the cells of each column and casts them to its type.

use std::iter;
use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::{ArrayRef, RecordBatch, StringArray};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use itertools::Itertools;
use vortex_array_core::Error;
use vortex_arrow::cast::{self, CastError};
use vortex_arrow::fields::value_type;
use vortex_arrow::in_column;

use super::infer::Reading;
use super::layout::Layout;
use super::options::CsvInput;
use super::records::{Cell, Record, Records};
use super::survey::{Profiles, Survey, typed_text};
use super::text::{looks_typed, unguarded};
use super::totals::TotalRows;
use crate::error::{Result, ensure, foreign};
use crate::formats::batching::{BATCH_BYTES, batch_rows};
use crate::formats::inference::Example;
use crate::formats::input::TextFile;
use crate::formats::source::{Source, Warnings};
use crate::formats::types::ColumnTypes;

pub(in crate::formats) fn open(
    file: TextFile,
    separator: u8,
    options: &CsvInput,
    types: &ColumnTypes,
) -> Result<Source> {
    let warnings = Warnings::default();
    let Some(layout) = Layout::detect(&file, separator, options, &warnings)? else {
        return types.table_without_columns();
    };
    let survey = Profiles::take(&file, &layout, options, types)?
        .infer(&layout, options, types, &warnings)?;
    let fields = survey.columns.iter().map(|reading| reading.field.clone());
    let (schema, rows) = (Arc::new(Schema::new(fields.collect_vec())), survey.rows);
    let mut reader = Reader {
        cells: survey.columns.iter().map(|_| StringBuilder::with_capacity(0, 0)).collect(),
        totals: (!options.keep_totals).then(|| TotalRows::new(survey.columns.len())),
        records: layout.records(&file, options)?,
        schema: schema.clone(),
        remaining_rows: rows,
        options: options.clone(),
        layout,
        survey,
    };
    let batches = iter::from_fn(move || (reader.remaining_rows > 0).then(|| reader.next_batch()));
    Ok(Source { warnings, ..Source::new(schema, Some(rows), batches) })
}

struct Reader {
    cells: Vec<StringBuilder>,
    totals: Option<TotalRows>,
    records: Records,
    schema: SchemaRef,
    remaining_rows: u64,
    options: CsvInput,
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
                self.append(&record);
                lines.push(record.line);
                bytes += row_bytes + record.text.len();
            }
        }
        let cells = self.cells.iter_mut().map(StringBuilder::finish).collect_vec();
        let columns = self.survey.columns.iter().zip(&cells).map(|(reading, cells)| {
            self.cast(reading, cells, &lines).map_err(in_column(reading.field.name()))
        });
        let columns: Vec<_> = columns.try_collect()?;
        if let Some(totals) = &mut self.totals {
            totals.add(&self.survey.columns, &cells, &columns, &lines);
            if self.remaining_rows == 0 {
                totals.check(&self.options, record.line)?;
            }
        }
        RecordBatch::try_new(self.schema.clone(), columns).map_err(foreign)
    }

    fn append(&mut self, record: &Record) {
        let cells = record.cells().chain(iter::repeat(Cell::default()));
        let columns = self.schema.fields().iter().zip(&mut self.cells);
        for ((field, column), mut cell) in columns.zip(cells) {
            if !value_type(field).is_string() {
                column.append_option(typed_text(cell, &self.options));
                continue;
            }
            if (self.options.trim || self.layout.padded) && !cell.quoted {
                cell.text = cell.text.trim();
            }
            let is_null = if cell.text.is_empty() {
                !cell.quoted || self.survey.quotes_everything
            } else {
                self.options.nulls.iter().any(|null| null == cell.text.trim())
            };
            let text = cell.unescaped();
            let text = if self.survey.guards_formulas { unguarded(&text) } else { &text };
            column.append_option((!is_null).then_some(text));
        }
    }

    fn cast(&self, reading: &Reading, cells: &StringArray, lines: &[u64]) -> Result<ArrayRef> {
        let (array, text) = (Arc::new(cells.clone()) as _, Field::new("", DataType::Utf8, true));
        cast::with_notation(&array, &text, &reading.field, &reading.notation).map_err(|error| {
            let CastError::Value { index, type_name, .. } = error else { return error.into() };
            let is_last = self.remaining_rows == 0 && index + 1 == lines.len();
            let may_be_footer = is_last && !looks_typed(cells.value(index));
            Error::invalid(format_args!(
                "{} does not fit {type_name} exactly; choose another --type{} or, if it marks a \
                 missing value, pass it to --null",
                Example::new(lines[index], cells.value(index)),
                if may_be_footer { ", leave the row out with --skip-footer 1," } else { "" }
            ))
        })
    }
}
