//! Reading some columns of some rows of a dataset.

mod aggregate;
mod file;
mod from_log;
mod ordered;
mod take;

use std::ops::Range;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use itertools::Itertools;
use vortex_array_core::{Error, Result, ensure};
use vortex_arrow::{ColumnIndex, pandas};
use vortex_file::Predicate;

pub use self::file::FileScan;
use self::file::Request;
use self::ordered::InOrder;
use crate::dataset::Inventory;
use crate::{Batches, Dataset};

/// A choice of columns and rows of a [`Dataset`]. Nothing is read until it is run.
///
/// A file that its partition or a table's log rules out is not read. For a folder to open fewer
/// files for its schema too, scan the [`narrowed`](Dataset::narrowed) dataset.
#[derive(Clone, Debug)]
#[must_use]
pub struct DatasetScan {
    dataset: Dataset,
    columns: Option<Vec<String>>,
    predicate: Predicate,
    rows: Option<Vec<Range<u64>>>,
    limit: Option<u64>,
}

/// Some rows of the file at an index.
type FileRange = (usize, Range<u64>);

impl Dataset {
    /// A scan of all rows and columns, which can then be narrowed.
    pub fn scan(&self) -> DatasetScan {
        let predicate = Predicate::constant(true);
        DatasetScan { dataset: self.clone(), columns: None, predicate, rows: None, limit: None }
    }
}

impl DatasetScan {
    /// Yields only these columns, in this order.
    pub fn with_columns(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { columns: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Keeps only the rows for which a predicate is true. It may test any column of the dataset.
    pub fn with_predicate(self, predicate: Predicate) -> Self {
        Self { predicate, ..self }
    }

    /// Looks only at these rows of the dataset, counted from zero, in this order and with repeats.
    pub fn with_ranges(self, ranges: impl IntoIterator<Item = Range<u64>>) -> Self {
        Self { rows: Some(ranges.into_iter().collect()), ..self }
    }

    /// [`with_ranges`](Self::with_ranges) for single rows.
    pub fn with_indices(self, indices: impl IntoIterator<Item = u64>) -> Self {
        self.with_ranges(indices.into_iter().map(|row| row..row.saturating_add(1)))
    }

    /// Yields only the first so many of the rows that pass.
    pub fn with_limit(self, rows: u64) -> Self {
        Self { limit: Some(rows), ..self }
    }

    /// The schema of the batches.
    ///
    /// # Errors
    ///
    /// As [`Dataset::schema`], or if a column does not exist or a constant does not suit its column.
    pub fn schema(&self) -> Result<SchemaRef> {
        Ok(self.request()?.schema.clone())
    }

    /// The rows as Arrow batches. An error names its file.
    ///
    /// # Errors
    ///
    /// As [`schema`](Self::schema), or if a row does not exist.
    pub fn batches(&self) -> Result<Batches> {
        let request = self.request()?;
        let (schema, ranges) = (request.schema.clone(), self.ranges(&request.inventory)?);
        if self.predicate.as_constant() == Some(true) && take::jumps_between_files(&ranges) {
            return Ok(Batches::new(schema, take::batches(request, ranges)));
        }
        let files = FileScan::all(&request, ranges, &self.predicate, self.limit)?;
        Ok(Batches::new(schema, InOrder::new(files, self.limit)))
    }

    /// What is to be read of each file that its partition allows, for a driver of your own. The
    /// limit holds for each of them, so the driver applies it to their rows together.
    ///
    /// # Errors
    ///
    /// As [`batches`](Self::batches).
    pub fn plan(&self) -> Result<Vec<FileScan>> {
        let request = self.request()?;
        FileScan::all(&request, self.ranges(&request.inventory)?, &self.predicate, self.limit)
    }

    fn request(&self) -> Result<Arc<Request>> {
        let inventory = self.dataset.inventory()?.clone();
        let named = Arc::new(inventory.common.by_names());
        let columns = match &self.columns {
            Some(names) => {
                let index =
                    ColumnIndex::new(inventory.common.shape.names.iter().map(String::as_str));
                names.iter().map(|name| index.position(name)).try_collect()?
            }
            None => (0..named.fields().len()).collect_vec(),
        };
        if self.predicate.as_constant().is_none() {
            self.predicate.evaluate(&RecordBatch::new_empty(named.clone()))?;
        }
        let mut schema = inventory.common.schema().project(&columns).map_err(Error::invalid)?;
        if self.rows.is_some() || self.predicate.as_constant() != Some(true) {
            schema = pandas::without_row_labels(schema);
        }
        let schema = schema.into();
        Ok(Request { dataset: self.dataset.clone(), inventory, named, columns, schema }.into())
    }

    /// The chosen rows in order, up to the limit if no predicate stands between.
    fn ranges(&self, inventory: &Inventory) -> Result<Vec<FileRange>> {
        let ends = inventory.slices.iter().scan(0, |end, slice| {
            *end += slice.len();
            Some(*end)
        });
        let (ends, total) = (ends.collect_vec(), inventory.rows());
        let holder = if inventory.slices.len() == 1 { "file" } else { "dataset" };
        let limit = self.limit.filter(|_| self.predicate.as_constant() == Some(true));
        let (mut ranges, mut left) = (Vec::new(), limit.unwrap_or(u64::MAX));
        for range in self.rows.as_deref().unwrap_or(std::slice::from_ref(&(0..total))) {
            ensure!(range.start <= range.end, "rows {range:?} end before they start");
            let missing = range.start.max(total);
            ensure!(
                range.end <= total,
                "there is no row {missing}, as the {holder} has {total} rows"
            );
            let mut start = range.start;
            while start < range.end && left > 0 {
                let index = ends.partition_point(|&end| end <= start);
                let first = inventory.slices[index].rows.end - (ends[index] - start);
                let len = left.min(ends[index].min(range.end) - start);
                ranges.push((index, first..first + len));
                (start, left) = (start + len, left - len);
            }
        }
        Ok(ranges)
    }
}
