//! Reading some columns of some rows.

mod loader;
mod pass;
mod reorder;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::SchemaRef;
use vortex_array_core::arrays::Struct;
use vortex_array_core::{Array, DType, Error, Result, Slots, Sum, compute, ensure};

use self::pass::{Pass, Query, Selected};
use crate::format::schema::table_dtype;
use crate::predicate::Filter;
use crate::{Predicate, VortexFile};

/// A choice of columns and rows of a file. Nothing is read until it is run, with
/// [`batches`](Self::batches), [`arrays`](Self::arrays) or [`sum`](Self::sum).
#[derive(Clone, Debug)]
#[must_use]
pub struct Scan {
    file: VortexFile,
    columns: Option<Vec<String>>,
    predicate: Option<Predicate>,
    rows: Option<Vec<Range<u64>>>,
}

impl Scan {
    pub(crate) fn new(file: VortexFile) -> Self {
        Self { file, columns: None, predicate: None, rows: None }
    }

    /// Yields only these columns, in this order.
    pub fn with_columns(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { columns: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Keeps only the rows for which a predicate is true. It may test any column of the file.
    pub fn with_predicate(self, predicate: Predicate) -> Self {
        Self { predicate: Some(predicate), ..self }
    }

    /// Looks only at these rows of the file, counted from zero, in this order and with repeats.
    pub fn with_ranges(self, ranges: impl IntoIterator<Item = Range<u64>>) -> Self {
        Self { rows: Some(ranges.into_iter().collect()), ..self }
    }

    /// [`with_ranges`](Self::with_ranges) for single rows.
    pub fn with_indices(self, indices: impl IntoIterator<Item = u64>) -> Self {
        self.with_ranges(indices.into_iter().map(|row| row..row.saturating_add(1)))
    }

    /// The rows as Arrow batches.
    ///
    /// # Errors
    ///
    /// If a column or a row does not exist, a constant does not suit its column, or a column has
    /// no Arrow type.
    pub fn batches(&self) -> Result<Batches> {
        let query = self.query()?;
        let schema = Arc::new(self.file.schema()?.project(&query.columns).map_err(Error::invalid)?);
        let target = schema.clone();
        let results = self.run(query, move |selected| {
            let columns = selected.map_columns(|index, array| {
                vortex_arrow::to_arrow(&selected.decode(&array)?, target.field(index).data_type())
            })?;
            let options = RecordBatchOptions::new().with_row_count(Some(selected.count));
            RecordBatch::try_new_with_options(target.clone(), columns, &options)
                .map_err(Error::invalid)
        })?;
        Ok(Batches { schema, results })
    }

    /// The rows as struct arrays with a field for each column. The fields are still compressed
    /// wherever a run of neighbouring rows is kept whole.
    ///
    /// # Errors
    ///
    /// If a column or a row does not exist, or a constant does not suit its column.
    pub fn arrays(&self) -> Result<Arrays> {
        let query = self.query()?;
        let dtype = query.dtype.clone();
        let results = self.run(query, |selected| {
            let fields = selected.map_columns(|_, array| match selected.mask {
                Some(_) => selected.decode(&array)?.into_array(),
                None => Ok(array),
            })?;
            let slots = Slots::new().with_all(Struct::FIELD, fields);
            Array::new::<Struct>(selected.query.dtype.clone(), selected.count, (), slots)
        })?;
        Ok(Arrays { dtype, results })
    }

    /// The exact sum of a column of integers or unscaled decimals over the chosen rows, computed on
    /// the compressed form. Like SQL's, it is `None` if there is no value to add.
    ///
    /// # Errors
    ///
    /// As [`arrays`](Self::arrays), if the column has another type, or if reading fails.
    pub fn sum(&self, column: &str) -> Result<Option<Sum>> {
        let query = self.clone().with_columns([column]).query()?;
        let dtype = &self.file.columns()[query.columns[0]].dtype;
        let exact = matches!(dtype, DType::Decimal(..))
            || matches!(dtype, DType::Primitive(..)) && dtype.is_integer();
        ensure!(
            exact,
            "column {column:?} is {}, and only integers and decimals have an exact sum",
            dtype.non_nullable()
        );
        let sums = self.run(query, |selected| {
            selected.map_columns(|_, array| compute::sum(&array, selected.mask.as_ref()))
        })?;
        itertools::process_results(sums, |sums| sums.flatten().flatten().reduce(|a, b| a + b))
    }

    /// Decodes the chosen rows, only to see whether they can be.
    pub(crate) fn decode_all(&self) -> Result<()> {
        let decode =
            |selected: &Selected<'_>| selected.map_columns(|_, array| array.decode().map(drop));
        self.run(self.query()?, decode)?.try_for_each(|result| result.map(drop))
    }

    fn query(&self) -> Result<Query> {
        let file = self.file.0.clone();
        let columns: Vec<_> = match &self.columns {
            Some(names) => {
                names.iter().map(|name| file.column_named(name)).collect::<Result<_>>()?
            }
            None => (0..file.columns.len()).collect(),
        };
        let dtype = table_dtype(columns.iter().map(|&column| file.columns[column].clone()));
        let filter = self.predicate.as_ref().map(|predicate| Filter::new(predicate, &file));
        Ok(Query { filter: filter.transpose()?, file, columns, dtype })
    }

    fn ranges(&self) -> Result<Vec<Range<u64>>> {
        let total = self.file.rows();
        let mut ranges = self.rows.clone().unwrap_or_else(|| std::iter::once(0..total).collect());
        for range in &ranges {
            ensure!(range.start <= range.end, "rows {range:?} end before they start");
            let missing = range.start.max(total);
            ensure!(range.end <= total, "there is no row {missing}, as the file has {total} rows");
        }
        ranges.retain(|range| !range.is_empty());
        Ok(ranges)
    }

    fn run<T: Send + 'static>(
        &self,
        query: Query,
        finish: impl Fn(&Selected<'_>) -> Result<T> + Send + Sync + 'static,
    ) -> Result<Results<T>> {
        let (ranges, query, finish) = (self.ranges()?, Arc::new(query), Arc::new(finish));
        Ok(Results(Some(if ranges.is_sorted_by(|earlier, later| earlier.end <= later.start) {
            Box::new(Pass::new(query, ranges, finish))
        } else {
            Box::new(reorder::reordered(query, ranges, finish))
        })))
    }
}

/// Results that end after the first error, so that no later row can pass for the next one.
struct Results<T>(Option<Box<dyn Iterator<Item = Result<T>> + Send>>);

impl<T> Iterator for Results<T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.as_mut()?.next().inspect(|result| drop(self.0.take_if(|_| result.is_err())))
    }
}

/// The Arrow batches of a [`Scan`], none of them empty. They end after an error.
pub struct Batches {
    schema: SchemaRef,
    results: Results<RecordBatch>,
}

impl Batches {
    /// The schema of each batch.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}

impl Iterator for Batches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.results.next()
    }
}

/// The struct arrays of a [`Scan`], none of them empty. They end after an error.
pub struct Arrays {
    dtype: DType,
    results: Results<Array>,
}

impl Arrays {
    /// The dtype of each array.
    pub fn dtype(&self) -> &DType {
        &self.dtype
    }
}

impl Iterator for Arrays {
    type Item = Result<Array>;

    fn next(&mut self) -> Option<Self::Item> {
        self.results.next()
    }
}
