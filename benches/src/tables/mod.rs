//! The tables that are measured, cut into chunks.

mod synthetic;
pub mod tpch;

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal32Type, Decimal64Type, Decimal128Type, Decimal256Type};
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_buffer::i256;
use arrow_schema::{DataType, FieldRef};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

pub use self::synthetic::{SHAPES, Shape};
use crate::work::Work;

/// The rows in every chunk but the last.
pub const CHUNK_ROWS: usize = 65_536;

/// A named table of at least one row.
pub struct Table {
    /// The name in the report.
    pub name: String,
    /// A batch for each chunk.
    pub batches: Vec<RecordBatch>,
}

impl Table {
    /// Reads the first `rows` rows of a Parquet file.
    ///
    /// # Errors
    ///
    /// If the file is unreadable or has no rows.
    pub fn from_parquet(path: &Path, rows: usize) -> Result<Self> {
        let read = || {
            let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(path)?)?;
            let reader = reader.with_batch_size(CHUNK_ROWS).with_limit(rows).build()?;
            let batches: Vec<_> = reader.collect::<Result<_, _>>()?;
            ensure!(!batches.is_empty(), "it has no rows");
            Ok(batches)
        };
        let name = path.file_name().unwrap_or_default().display().to_string();
        Ok(Self { name, batches: read().with_context(|| format!("cannot read {path:?}"))? })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    /// The columns, in order.
    pub fn columns(&self) -> impl Iterator<Item = Column> {
        let fields = self.batches[0].schema_ref().fields().iter();
        fields.enumerate().map(|(index, field)| {
            let chunks = self.batches.iter().map(|batch| batch.column(index).clone());
            Column::new(field.clone(), chunks.collect())
        })
    }
}

/// One column of a table.
#[derive(Clone)]
pub struct Column {
    /// Its name and type.
    pub field: FieldRef,
    /// Its rows.
    pub chunks: Vec<ArrayRef>,
    /// The unscaled median, if it holds any decimals.
    pub median: Option<i256>,
}

impl Column {
    fn new(field: FieldRef, chunks: Vec<ArrayRef>) -> Self {
        let mut values: Vec<_> = chunks.iter().flat_map(|rows| unscaled(rows)).flatten().collect();
        let middle = values.len() / 2;
        let median = (!values.is_empty()).then(|| *values.select_nth_unstable(middle).1);
        Self { field, chunks, median }
    }

    /// The work that applies: only decimals are filtered and summed.
    pub fn works(&self) -> impl Iterator<Item = Work> {
        let applies =
            |work: &Work| self.median.is_some() || !matches!(work, Work::Filter | Work::Sum);
        Work::ALL.into_iter().filter(applies)
    }
}

/// The unscaled values of decimals. Any other type has none.
pub(crate) fn unscaled(array: &dyn Array) -> Vec<Option<i256>> {
    macro_rules! widened {
        ($type:ty) => {
            array.as_primitive::<$type>().iter().map(|value| value.map(i256::from)).collect()
        };
    }
    match array.data_type() {
        DataType::Decimal32(..) => widened!(Decimal32Type),
        DataType::Decimal64(..) => widened!(Decimal64Type),
        DataType::Decimal128(..) => widened!(Decimal128Type),
        DataType::Decimal256(..) => array.as_primitive::<Decimal256Type>().iter().collect(),
        _ => Vec::new(),
    }
}
