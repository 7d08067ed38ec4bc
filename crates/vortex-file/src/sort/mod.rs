//! A stable external merge sort.
//!
//! Rows gather until they fill the memory, and are then sorted and spilled as one run. At the end
//! the runs are merged, in several passes if there are more than [`FAN_IN`].

mod keys;
mod merge;
mod rows;
mod spill;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions, StructArray};
use arrow_schema::SchemaRef;
use vortex_array_core::{DType, Error, Plain, Result, Values};
use vortex_arrow::{Batches, pandas};

pub(crate) use self::rows::RowSorter;
use crate::format::orders::{self, Order};
use crate::format::schema::with_distinct_names;
use crate::write::dictionaries::{Dictionaries, Settled};

/// The most runs that are merged at once.
const FAN_IN: usize = 64;

/// Sorts any number of Arrow batches by some of their columns, in bounded memory.
///
/// The order is ascending with nulls last, and rows with equal keys keep their order. Values
/// compare as in a [`Predicate`](crate::Predicate). What does not fit in memory waits, uncompressed,
/// in temporary files that have no name.
///
/// ```
/// use std::sync::Arc;
///
/// use arrow_array::{ArrayRef, Int32Array, RecordBatch};
/// use vortex_file::Sorter;
///
/// let days = |days: Vec<Option<i32>>| {
///     RecordBatch::try_from_iter([("day", Arc::new(Int32Array::from(days)) as ArrayRef)])
/// };
/// let batch = days(vec![Some(3), None, Some(1)])?;
/// let mut sorter = Sorter::new(batch.schema(), ["day"])?;
/// sorter.push(&batch)?;
/// assert_eq!(sorter.finish()?.next().transpose()?, Some(days(vec![Some(1), Some(3), None])?));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub struct Sorter {
    dtype: DType,
    rows: RowSorter,
    dictionaries: Dictionaries,
}

impl Sorter {
    /// A sorter of batches with this schema. The first name is the most significant key.
    ///
    /// # Errors
    ///
    /// If there is no name, a column does not exist, or its type has no order.
    pub fn new(schema: SchemaRef, by: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        let dtype = with_distinct_names(&vortex_arrow::dtype_from_schema(&schema)?);
        let rows = RowSorter::new(dtype.clone(), &Vec::from_iter(by))?;
        Ok(Self { dtype, rows, dictionaries: Dictionaries::new(schema) })
    }

    /// About the most bytes that it holds at once. The default is 256 MiB.
    pub fn with_memory(self, bytes: usize) -> Self {
        Self { rows: self.rows.with_memory(bytes), ..self }
    }

    /// Where the temporary files go, in place of the system's folder for them.
    pub fn with_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { rows: self.rows.with_folder(folder), ..self }
    }

    /// Adds rows.
    ///
    /// # Errors
    ///
    /// If the batch does not match the schema, or a temporary file cannot be written.
    pub fn push(&mut self, batch: &RecordBatch) -> Result<()> {
        self.dictionaries.observe(batch)?;
        self.import(batch)
    }

    /// Imports a batch in parts, as its dictionaries and views may stand for more than fits.
    fn import(&mut self, batch: &RecordBatch) -> Result<()> {
        let rows = batch.num_rows();
        let bytes = vortex_arrow::decoded_size(&StructArray::from(batch.clone()));
        if rows > 1 && bytes > self.rows.largest_part() {
            self.import(&batch.slice(0, rows / 2))?;
            return self.import(&batch.slice(rows / 2, rows - rows / 2));
        }
        self.rows.push(vortex_arrow::from_record_batch(batch, &self.dtype)?)
    }

    /// All rows, in order. Where the dictionaries of the batches disagree, the schema changes as that
    /// of a file does.
    ///
    /// # Errors
    ///
    /// If a temporary file cannot be written or read.
    pub fn finish(self) -> Result<Batches> {
        let Settled { schema, orders, .. } = self.dictionaries.settle();
        let orders = orders::decode(&orders::encode(&schema, orders)?, &schema)?;
        let (schema, rows) = (Arc::new(pandas::without_row_labels(schema)), self.rows.finish()?);
        Ok(Batches::new(schema.clone(), rows.map(move |rows| export(&rows?, &schema, &orders))))
    }
}

impl fmt::Debug for Sorter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Sorter({})", self.dtype)
    }
}

/// Rows as a batch, given the orders of the ordered dictionaries in each column.
fn export(rows: &Plain, schema: &SchemaRef, orders: &[Vec<Order>]) -> Result<RecordBatch> {
    let Values::Struct(columns) = rows.values() else { unreachable!("a batch is a struct") };
    let columns =
        itertools::izip!(columns, schema.fields(), orders).map(|(column, field, orders)| {
            let array = vortex_arrow::to_arrow(column, field.data_type())?;
            orders::restore(array, field, &mut orders.iter())
        });
    let options = RecordBatchOptions::new().with_row_count(Some(rows.len()));
    RecordBatch::try_new_with_options(schema.clone(), columns.collect::<Result<_>>()?, &options)
        .map_err(Error::invalid)
}
