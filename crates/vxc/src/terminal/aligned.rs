//! Rows for people, on a terminal.

use std::io::Write;

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use itertools::Itertools;
use vortex_array_core::Result;
use vortex_convert::{Sink, cells, is_literal};

use super::{Align, Rows, escaped, mark_closed};

/// The rows whose widths are measured together.
const PAGE_ROWS: usize = 1000;

/// Writes to standard output, which has so many columns.
pub(crate) fn aligned_sink(schema: &Schema, room: usize) -> Box<dyn Sink> {
    let align = |field| if is_literal(field) { Align::Right } else { Align::Left };
    let columns = schema.fields().iter().map(|field| (field.name().as_str(), align(field)));
    Box::new(AlignedSink { rows: Rows::new(columns, room), pending: Vec::new() })
}

struct AlignedSink {
    rows: Rows,
    pending: Vec<Vec<String>>,
}

impl AlignedSink {
    fn flush(&mut self) -> Result<()> {
        let page = self.rows.page(&std::mem::take(&mut self.pending));
        Ok(anstream::stdout().write_all(page.as_bytes()).map_err(mark_closed)?)
    }
}

impl Sink for AlignedSink {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let shown = |cell: &Option<String>| match cell.as_deref() {
            Some("") => "\"\"".to_owned(),
            cell => escaped(cell.unwrap_or_default()),
        };
        for start in (0..batch.num_rows()).step_by(PAGE_ROWS) {
            let page = batch.slice(start, PAGE_ROWS.min(batch.num_rows() - start));
            let columns = page.columns().iter().zip(page.schema_ref().fields());
            let columns: Vec<_> =
                columns.map(|(values, field)| cells(values, field)).try_collect()?;
            let row = |row: usize| columns.iter().map(|cells| shown(&cells[row])).collect();
            self.pending.extend((0..page.num_rows()).map(row));
            if self.pending.len() >= PAGE_ROWS {
                self.flush()?;
            }
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.flush()
    }
}
