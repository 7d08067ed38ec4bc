//! Rows that a scan keeps, before they are decoded.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use arrow_array::ArrayRef;
use arrow_schema::FieldRef;
use vortex_array_core::{Array, Bitmap, DType, Error, Plain, Result, VTable, bail};
use vortex_encodings::{Constant, Dict, RunEnd};

use super::loader::slice;
use super::query::Query;
use super::row_group::{LOOK_UP_ROWS, RowGroup};
use crate::format::orders;
use crate::pipeline::CHUNK_BYTES;

/// So few neighbours are taken, and not decoded as a slice, which could restore all of its chunk.
const FEW_ROWS: usize = 32;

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
    /// The rows are those of a row group, after the first so many that it keeps.
    Stored { group: RowGroup, skipped: usize },
    /// The rows are these of some decoded columns.
    Arranged { columns: Arc<[Plain]>, order: Vec<usize> },
}

impl Selected {
    pub(super) fn stored(group: RowGroup) -> Self {
        let (query, rows, mask, count) =
            (group.query.clone(), group.rows.clone(), group.mask.clone(), group.count());
        Self::new(query, Origin::Stored { group, skipped: 0 }, rows, mask, count)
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
            Origin::Stored { group, .. } => {
                let whole = group.loader.column(column, group.rows.clone())?;
                let within = |row: u64| (row - group.rows.start) as usize;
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
        let decode = |array: &Array, rows: Option<&[usize]>| {
            rows.map_or_else(|| array.decode(), |rows| array.take(rows))
        };
        self.decode_with(index, decode, Plain::nbytes)
    }

    /// Like [`decode`](Self::decode), as an array of an Arrow field.
    pub(super) fn decode_to_arrow(&self, index: usize, field: &FieldRef) -> Result<ArrayRef> {
        let decode = |array: &Array, rows: Option<&[usize]>| {
            let rows = vortex_arrow::decode_to_arrow(array, rows, field.data_type())?;
            let orders = self.query.file.orders(self.query.columns[index])?;
            orders::restore(rows, field, &mut orders.iter())
        };
        self.decode_with(index, decode, |rows| rows.get_buffer_memory_size())
    }

    /// The kept rows of a column, still compressed if they are all of its rows.
    pub(super) fn kept(&self, index: usize) -> Result<Array> {
        match self.mask {
            Some(_) => self.decode(index)?.into_array(),
            None => Ok(self.source(index)?.0),
        }
    }

    /// All columns together are held to the limit on decoded bytes.
    fn decode_with<T>(
        &self,
        index: usize,
        decode: impl FnOnce(&Array, Option<&[usize]>) -> Result<T>,
        size: impl FnOnce(&T) -> usize,
    ) -> Result<T> {
        let (array, rows) = self.source(index)?;
        let room = self.query.file.check_decoded(self.decoded_bytes.load(Ordering::Relaxed));
        let decoded = room.and_then(|()| decode(&array, rows));
        let decoded = decoded.map_err(|error| self.locate(error, index))?;
        self.decoded_bytes.fetch_add(size(&decoded), Ordering::Relaxed);
        Ok(decoded)
    }

    /// An array with the kept rows of a column, and their positions in it unless it has no others.
    fn source(&self, index: usize) -> Result<(Array, Option<&[usize]>)> {
        if let Origin::Stored { group, skipped } = &self.origin
            && let Some((dictionary, codes)) = group.kept_codes(index)
        {
            let codes = codes.clone()?.slice(*skipped..skipped + self.count)?;
            return Ok((dictionary.look_up(&group.loader, &codes)?, None));
        }
        let few = || self.indices.get_or_init(|| (0..self.count).collect()).as_slice();
        Ok((self.column(index)?, self.indices().or_else(|| (self.count <= FEW_ROWS).then(few))))
    }

    pub(super) fn dtype(&self) -> &DType {
        &self.query.dtype
    }

    /// Names one of the scan's columns and these rows in front of an error.
    pub(super) fn locate(&self, error: Error, index: usize) -> Error {
        self.query.locate(error, self.query.columns[index], &self.rows)
    }

    /// Calls `job` with the position of each column, in parallel.
    pub(super) fn map_columns<T: Send>(
        &self,
        job: impl Fn(usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        self.query.workers.map(self.query.columns.len(), job)
    }

    /// The positions of the kept rows, unless all are kept.
    pub(super) fn indices(&self) -> Option<&[usize]> {
        let mask = self.mask.as_ref()?;
        Some(self.indices.get_or_init(|| mask.ones().collect()))
    }

    /// Leaves the segments in the file's cache, if they were read for just a few of their rows.
    pub(super) fn cache_if_look_up(&self) {
        if let Origin::Stored { group, .. } = &self.origin
            && group.is_look_up()
        {
            group.loader.cache();
        }
    }

    /// Whether the rows would decode to much more than a usual batch. Only repeated strings and
    /// lists take far more than they do in the file, so only they are sampled.
    pub(super) fn looks_too_large(&self) -> bool {
        let row_bytes: usize = match &self.origin {
            Origin::Arranged { columns, .. } => {
                columns.iter().map(|column| column.nbytes() / column.len()).sum()
            }
            Origin::Stored { .. } if self.count <= LOOK_UP_ROWS => 0,
            Origin::Stored { .. } => {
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
            Origin::Stored { group, skipped } => {
                let spanned = |indices: &[usize]| indices[kept.start]..indices[kept.end - 1] + 1;
                let span = self.indices().map_or(kept.clone(), spanned);
                let rows = self.rows.start + span.start as u64..self.rows.start + span.end as u64;
                let mask = self.mask.as_ref().filter(|_| kept.len() < span.len());
                let mask = mask.map(|mask| mask.slice(span));
                let origin = Origin::Stored { group: group.clone(), skipped: skipped + kept.start };
                Self::new(self.query.clone(), origin, rows, mask, kept.len())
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
