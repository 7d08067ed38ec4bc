//! Rows in any order and with repeats: each window of them is read in one pass, and then arranged.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use vortex_array_core::{Array, Plain, Result, Validity, Values};

use super::loader::Loader;
use super::pass::{Finish, Pass, Query, Selected};
use crate::pipeline::{CHUNK_ROWS, rows_that_fit};

/// The most rows of a window. The larger it is, the fewer times a segment is read.
const WINDOW_ROWS: usize = 1 << 20;

pub(super) fn reordered<T: Send + 'static>(
    query: Arc<Query>,
    ranges: Vec<Range<u64>>,
    finish: Finish<T>,
) -> impl Iterator<Item = Result<T>> + Send {
    let window_rows = rows_that_fit(&query.dtype, WINDOW_ROWS);
    let windows = ranges.into_iter().flatten().batching(move |rows| {
        Some(rows.take(window_rows).collect::<Vec<_>>()).filter(|window| !window.is_empty())
    });
    windows.map(move |window| read_window(&query, &window, &finish)).flatten_ok()
}

fn read_window<T: Send + 'static>(
    query: &Arc<Query>,
    window: &[u64],
    finish: &Finish<T>,
) -> Result<Vec<T>> {
    let loader = Loader::new(query.file.clone());
    let (found, table) = read_ascending(query, &loader, window)?;
    let order: Vec<_> = window.iter().filter_map(|row| found.binary_search(row).ok()).collect();
    let rows = found.first().map_or(0, |first| *first)..found.last().map_or(0, |last| last + 1);
    let mut bytes = 0;
    let batches = order.chunks(CHUNK_ROWS).map(|order| {
        let batch = table.take(order)?;
        bytes += batch.nbytes();
        loader.check_decoded(bytes)?;
        let Values::Struct(columns) = batch.values() else { unreachable!("a table is a struct") };
        let columns =
            columns.iter().cloned().map(Plain::into_array).collect::<Result<Vec<Array>>>()?;
        finish(&Selected::in_memory(&loader, query, rows.clone(), columns, order.len()))
    });
    batches.collect()
}

/// The distinct rows of a window that pass the filter: their numbers, ascending, and their values.
fn read_ascending(
    query: &Arc<Query>,
    loader: &Loader,
    window: &[u64],
) -> Result<(Vec<u64>, Plain)> {
    let ranges = window.iter().copied().sorted_unstable().dedup().map(|row| row..row + 1);
    let decode: Finish<(Vec<u64>, Plain)> = Arc::new(|selected| {
        let rows: Vec<_> = match &selected.mask {
            Some(mask) => mask.ones().map(|row| selected.rows.start + row as u64).collect(),
            None => selected.rows.clone().collect(),
        };
        let values = Values::Struct(selected.map_columns(|_, array| selected.decode(&array))?);
        let table =
            Plain::new(selected.query.dtype.clone(), rows.len(), values, Validity::ALL_VALID)?;
        Ok((rows, table))
    });
    let (mut found, mut parts, mut bytes) = (Vec::new(), Vec::new(), 0);
    for part in Pass::new(query.clone(), ranges.collect(), decode) {
        let (rows, table) = part?;
        bytes += table.nbytes();
        loader.check_decoded(bytes)?;
        found.extend(rows);
        parts.push(table);
    }
    Ok((found, Plain::concat(&query.dtype, &parts)?))
}
