//! Rows that a scan keeps, before they are decoded.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use arrow_array::ArrayRef;
use arrow_schema::FieldRef;
use vortex_array_core::{Array, Bitmap, DType, Plain, Result, VTable, bail};
use vortex_encodings::{Constant, Dict, RunEnd};

use super::loader::slice;
use super::query::Query;
use super::run::Run;
use crate::format::orders;
use crate::pipeline::CHUNK_BYTES;

/// To pick at most so many rows from a longer run is a look-up, whose segments are cached.
const LOOK_UP_ROWS: usize = 256;

/// At least one row that a scan keeps, among neighbours that it may not.
/// [`Scan::splits_with`](crate::Scan::splits_with) hands these to its function.
pub struct Selected {
    query: Arc<Query>,
    origin: Origin,
    rows: Range<u64>,
    mask: Option<Bitmap>,
    count: usize,
    /// The positions of the mask's ones, which all columns share.
    indices: OnceLock<Vec<usize>>,
    decoded_bytes: AtomicUsize,
}

enum Origin {
    /// The rows are some of this run.
    Stored(Run),
    /// The rows are these of some decoded columns.
    Arranged { columns: Arc<[Plain]>, order: Vec<usize> },
}

impl Selected {
    pub(super) fn stored(run: Run) -> Self {
        let (query, rows, mask, count) =
            (run.query.clone(), run.rows.clone(), run.mask.clone(), run.count());
        Self::new(query, Origin::Stored(run), rows, mask, count)
    }

    /// Rows in any order, which were picked from among `rows`.
    pub(super) fn arranged(
        query: Arc<Query>,
        rows: Range<u64>,
        columns: Arc<[Plain]>,
        order: Vec<usize>,
    ) -> Self {
        let count = order.len();
        Self::new(query, Origin::Arranged { columns, order }, rows, None, count)
    }

    fn new(
        query: Arc<Query>,
        origin: Origin,
        rows: Range<u64>,
        mask: Option<Bitmap>,
        count: usize,
    ) -> Self {
        let (indices, decoded_bytes) = Default::default();
        Self { query, origin, rows, mask, count, indices, decoded_bytes }
    }

    /// The rows of the file that the kept ones lie among. Unless the scan asked for rows out of
    /// order, they are the rows of each [`column`](Self::column).
    pub fn rows(&self) -> Range<u64> {
        self.rows.clone()
    }

    /// Which rows of a [`column`](Self::column) are kept, unless all are.
    pub fn mask(&self) -> Option<&Bitmap> {
        self.mask.as_ref()
    }

    /// The number of rows that are kept.
    pub fn count(&self) -> usize {
        self.count
    }

    /// One of the scan's columns, still compressed and before the [`mask`](Self::mask).
    ///
    /// # Errors
    ///
    /// If the scan has fewer columns, or a segment is damaged, malformed or unsupported.
    pub fn column(&self, index: usize) -> Result<Array> {
        let Some(&column) = self.query.columns.get(index) else {
            bail!("the scan has no column {index}, as it has {}", self.query.columns.len());
        };
        let array = match &self.origin {
            Origin::Stored(run) => {
                let whole = run.loader.column(column, run.rows.clone())?;
                let within = |row: u64| (row - run.rows.start) as usize;
                slice(&whole, within(self.rows.start)..within(self.rows.end))
            }
            Origin::Arranged { columns, order } => {
                columns[index].take(order).and_then(Plain::into_array)
            }
        };
        array.map_err(|error| self.query.locate(error, column, &self.rows))
    }

    /// The kept rows of one of the scan's columns.
    ///
    /// # Errors
    ///
    /// As [`column`](Self::column), or if all that was decoded of these rows is past the limit.
    pub fn decode(&self, index: usize) -> Result<Plain> {
        self.with_column(index, |array| self.kept(&array))
    }

    pub(super) fn dtype(&self) -> &DType {
        &self.query.dtype
    }

    /// Calls `job` with a column, and names the column and the rows in front of its error.
    pub(super) fn with_column<T>(
        &self,
        index: usize,
        job: impl FnOnce(Array) -> Result<T>,
    ) -> Result<T> {
        let outcome = job(self.column(index)?);
        outcome.map_err(|error| self.query.locate(error, self.query.columns[index], &self.rows))
    }

    /// Calls `job` with the position and the array of each column, in parallel.
    pub(super) fn map_columns<T: Send>(
        &self,
        job: impl Fn(usize, Array) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let one = |index| self.with_column(index, |array| job(index, array));
        self.query.workers.map(self.query.columns.len(), one)
    }

    /// The kept rows of a column. All columns together are held to the limit on decoded bytes.
    pub(super) fn kept(&self, array: &Array) -> Result<Plain> {
        self.query.file.check_decoded(self.decoded_bytes.load(Ordering::Relaxed))?;
        let rows = self.indices().map_or_else(|| array.decode(), |indices| array.take(indices))?;
        self.decoded_bytes.fetch_add(rows.nbytes(), Ordering::Relaxed);
        Ok(rows)
    }

    /// Like [`kept`](Self::kept), for the scan's column at `index` as an array of an Arrow field.
    pub(super) fn kept_as_arrow(
        &self,
        index: usize,
        array: &Array,
        field: &FieldRef,
    ) -> Result<ArrayRef> {
        let file = &self.query.file;
        file.check_decoded(self.decoded_bytes.load(Ordering::Relaxed))?;
        let rows = vortex_arrow::decode_to_arrow(array, self.indices(), field.data_type())?;
        self.decoded_bytes.fetch_add(rows.get_buffer_memory_size(), Ordering::Relaxed);
        orders::restore(rows, field, &mut file.orders(self.query.columns[index])?.iter())
    }

    /// The positions of the kept rows, unless all are kept.
    pub(super) fn indices(&self) -> Option<&[usize]> {
        let mask = self.mask.as_ref()?;
        Some(self.indices.get_or_init(|| mask.ones().collect()))
    }

    /// Leaves the segments in the file's cache, if they were read for just a few of their rows.
    pub(super) fn cache_if_look_up(&self) {
        if let Origin::Stored(run) = &self.origin
            && run.count() <= LOOK_UP_ROWS
            && run.is_partial()
        {
            run.loader.cache();
        }
    }

    /// Whether the rows would decode to much more than a usual batch. Only repeated strings and
    /// lists take far more than they do in the file, so only they are sampled.
    pub(super) fn looks_too_large(&self) -> bool {
        let row_bytes: usize = match &self.origin {
            Origin::Arranged { columns, .. } => {
                columns.iter().map(|column| column.nbytes() / column.len()).sum()
            }
            Origin::Stored(_) if self.count <= LOOK_UP_ROWS => 0,
            Origin::Stored(_) => {
                let fields = self.dtype().fields().unwrap_or_default().iter().enumerate();
                let varying = fields.filter(|(_, field)| varies_in_size(&field.dtype));
                // An error is reported when the rows are decoded.
                varying.filter_map(|(index, _)| repeated_row_bytes(&self.column(index).ok()?)).sum()
            }
        };
        // Twice the writer's aim, so that its chunks are not cut again.
        row_bytes.saturating_mul(self.count) > 2 * CHUNK_BYTES
    }

    /// The first half of the kept rows, of which there are at least two, and the rest.
    pub(super) fn halves(&self) -> [Self; 2] {
        let part = |kept: Range<usize>| match &self.origin {
            Origin::Arranged { columns, order } => {
                let order = order[kept].to_vec();
                Self::arranged(self.query.clone(), self.rows(), columns.clone(), order)
            }
            Origin::Stored(run) => {
                let spanned = |indices: &[usize]| indices[kept.start]..indices[kept.end - 1] + 1;
                let span = self.indices().map_or(kept.clone(), spanned);
                let rows = self.rows.start + span.start as u64..self.rows.start + span.end as u64;
                let mask = self.mask.as_ref().filter(|_| kept.len() < span.len());
                let mask = mask.map(|mask| mask.slice(span));
                Self::new(self.query.clone(), Origin::Stored(run.clone()), rows, mask, kept.len())
            }
        };
        [part(0..self.count / 2), part(self.count / 2..self.count)]
    }
}

fn varies_in_size(dtype: &DType) -> bool {
    !dtype.is_number() && !matches!(dtype.storage(), DType::Null | DType::Bool(_))
}

/// The mean size of a few rows of an array, if its encoding repeats values.
fn repeated_row_bytes(array: &Array) -> Option<usize> {
    if ![Dict::ID, Constant::ID, RunEnd::ID].contains(&array.id()) {
        return None;
    }
    let middle = array.len() / 2;
    let sample = array.slice(middle..array.len().min(middle + 16)).ok()?.decode().ok()?;
    sample.nbytes().checked_div(sample.len())
}
