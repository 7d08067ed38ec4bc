//! Rows for people, on a terminal.

use std::mem;

use anyhow::Result;
use itertools::Itertools;
use vortex_convert::{Source, cells, is_literal};

use super::{Align, Rows, escaped, write_out};

/// The rows whose widths are measured together.
const PAGE_ROWS: usize = 1000;

/// Writes to standard output, which has so many columns.
pub(crate) fn print_aligned(source: Source, room: usize) -> Result<()> {
    let fields = source.schema.fields();
    let align = |field| if is_literal(field) { Align::Right } else { Align::Left };
    let mut rows =
        Rows::new(fields.iter().map(|field| (field.name().as_str(), align(field))), room);
    let mut pending = Vec::new();
    for batch in source.batches {
        let batch = batch?;
        for start in (0..batch.num_rows()).step_by(PAGE_ROWS) {
            let page = batch.slice(start, PAGE_ROWS.min(batch.num_rows() - start));
            let columns = page.columns().iter().zip(fields);
            let columns: Vec<_> =
                columns.map(|(values, field)| cells(values, field)).try_collect()?;
            let row =
                |row: usize| columns.iter().map(|cells| shown(cells[row].as_deref())).collect();
            pending.extend((0..page.num_rows()).map(row));
            if pending.len() >= PAGE_ROWS {
                write_out(&rows.page(&mem::take(&mut pending)))?;
            }
        }
    }
    write_out(&rows.page(&pending))
}

fn shown(cell: Option<&str>) -> String {
    match cell {
        Some("") => "\"\"".to_owned(),
        cell => escaped(cell.unwrap_or_default()),
    }
}
