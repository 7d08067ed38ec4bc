//! One pass over ascending rows, a chunk at a time and several chunks ahead.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use vortex_array_core::{Array, Bitmap, DType, Plain, Result};

use super::loader::Loader;
use crate::file::OpenFile;
use crate::pipeline::{CHUNK_ROWS, Pipeline, rows_that_fit};
use crate::predicate::{Condition, Filter};

/// What a scan reads of each row.
pub(super) struct Query {
    pub(super) file: Arc<OpenFile>,
    pub(super) columns: Vec<usize>,
    /// The struct of those columns.
    pub(super) dtype: DType,
    pub(super) filter: Option<Filter>,
}

/// Turns selected rows into what a scan yields. It runs on the workers.
pub(super) type Finish<T> = Arc<dyn Fn(&Selected<'_>) -> Result<T> + Send + Sync>;

/// At least one row that a scan keeps, among neighbours that it may not.
pub(super) struct Selected<'a> {
    loader: &'a Loader,
    pub(super) query: &'a Query,
    pub(super) rows: Range<u64>,
    /// Which of the rows are kept, unless all are.
    pub(super) mask: Option<Bitmap>,
    /// The number of rows that are kept.
    pub(super) count: usize,
    /// The columns, if they are in memory already.
    columns: Option<Vec<Array>>,
    decoded_bytes: AtomicUsize,
}

impl<'a> Selected<'a> {
    /// So many rows that were picked from among `rows`.
    pub(super) fn in_memory(
        loader: &'a Loader,
        query: &'a Query,
        rows: Range<u64>,
        columns: Vec<Array>,
        count: usize,
    ) -> Self {
        let decoded_bytes = AtomicUsize::new(0);
        Self { loader, query, rows, mask: None, count, columns: Some(columns), decoded_bytes }
    }

    /// Calls `job` with the position and the array of each column, before the mask.
    pub(super) fn map_columns<T: Send>(
        &self,
        job: impl Fn(usize, Array) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        self.query.file.workers.map(self.query.columns.len(), |index| {
            let column = self.query.columns[index];
            let array = match &self.columns {
                Some(columns) => columns[index].clone(),
                None => self.loader.column(column, self.rows.clone())?,
            };
            job(index, array).map_err(|error| self.loader.locate(error, column, self.rows.clone()))
        })
    }

    /// The kept rows of a column. All columns together are held to the limit on decoded bytes.
    pub(super) fn decode(&self, array: &Array) -> Result<Plain> {
        self.loader.check_decoded(self.decoded_bytes.load(Ordering::Relaxed))?;
        let rows = self.mask.as_ref().map_or_else(|| array.decode(), |mask| array.filter(mask))?;
        self.decoded_bytes.fetch_add(rows.nbytes(), Ordering::Relaxed);
        Ok(rows)
    }
}

/// Yields a result for each run of rows that lie in the same segments, unless none is kept.
pub(super) struct Pass<T> {
    query: Arc<Query>,
    finish: Finish<T>,
    loader: Arc<Loader>,
    /// The columns that are read, for the filter or for the result.
    touched: Vec<usize>,
    most_rows: u64,
    row_bytes: usize,
    /// The ranges still to start on, which ascend, are apart and are not empty.
    ranges: VecDeque<Range<u64>>,
    pipeline: Pipeline<(u64, Result<Option<T>>)>,
}

impl<T: Send + 'static> Pass<T> {
    pub(super) fn new(query: Arc<Query>, ranges: Vec<Range<u64>>, finish: Finish<T>) -> Self {
        let mut touched = query.filter.as_ref().map(Filter::columns).unwrap_or_default();
        touched.extend(&query.columns);
        touched.sort_unstable();
        touched.dedup();
        Self {
            finish,
            loader: Loader::new(query.file.clone()).into(),
            touched,
            most_rows: rows_that_fit(&query.dtype, CHUNK_ROWS) as u64,
            row_bytes: query.dtype.min_row_bytes(),
            ranges: ranges.into(),
            pipeline: Pipeline::new(query.file.workers.clone()),
            query,
        }
    }

    /// Takes the wanted rows of the next run: the range that spans them, and their mask in it.
    fn next_run(&mut self) -> Option<(Range<u64>, Bitmap)> {
        let start = self.ranges.front()?.start;
        let runs = self.touched.iter().map(|&column| self.loader.run_from(column, start));
        let limit = start.saturating_add(runs.fold(self.most_rows, u64::min));
        let mut taken = Vec::new();
        while let Some(range) = self.ranges.pop_front_if(|range| range.start < limit) {
            if range.end > limit {
                self.ranges.push_front(limit..range.end);
            }
            taken.push((range.start - start) as usize..(range.end.min(limit) - start) as usize);
        }
        let len = taken.last()?.end;
        Some((start..start + len as u64, Bitmap::from_ranges(taken, len)))
    }

    fn start_runs(&mut self) {
        while !self.pipeline.is_full()
            && let Some((rows, wanted)) = self.next_run()
        {
            let (query, loader, finish) =
                (self.query.clone(), self.loader.clone(), self.finish.clone());
            self.pipeline.push(wanted.len().saturating_mul(self.row_bytes), move || {
                let end = rows.end;
                let selected = select(&query, &loader, rows, wanted);
                (end, selected.and_then(|selected| selected.as_ref().map(&*finish).transpose()))
            });
        }
    }
}

impl<T: Send + 'static> Iterator for Pass<T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            self.start_runs();
            let (end, result) = self.pipeline.pop()?;
            self.loader.release_before(end);
            if let Some(result) = result.transpose() {
                return Some(result);
            }
        }
    }
}

/// Applies the filter to the wanted rows of a run.
fn select<'a>(
    query: &'a Query,
    loader: &'a Loader,
    rows: Range<u64>,
    mut kept: Bitmap,
) -> Result<Option<Selected<'a>>> {
    if let Some(filter) = &query.filter {
        if !filter.may_pass(&|condition| loader.may_pass(condition, rows.clone()))? {
            return Ok(None);
        }
        kept = filter.select(kept, &|condition: &Condition| {
            let array = loader.column(condition.column, rows.clone())?;
            condition
                .select(&array)
                .map_err(|error| loader.locate(error, condition.column, rows.clone()))
        })?;
    }
    let count = kept.count_ones();
    let mask = (count < kept.len()).then_some(kept);
    let decoded_bytes = AtomicUsize::new(0);
    Ok((count > 0).then_some(Selected {
        loader,
        query,
        rows,
        mask,
        count,
        columns: None,
        decoded_bytes,
    }))
}
