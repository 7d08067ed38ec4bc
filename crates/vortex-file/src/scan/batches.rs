//! What a scan yields: Arrow batches, or arrays.

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::SchemaRef;
use vortex_array_core::arrays::Struct;
use vortex_array_core::{Array, DType, Error, Result, Slots};

use super::driver::Results;
use super::selected::Selected;

pub(super) fn to_batch(selected: &Selected, schema: &SchemaRef) -> Result<RecordBatch> {
    let columns =
        selected.map_columns(|index| selected.decode_to_arrow(index, &schema.fields()[index]))?;
    let options = RecordBatchOptions::new().with_row_count(Some(selected.count()));
    RecordBatch::try_new_with_options(schema.clone(), columns, &options).map_err(Error::invalid)
}

/// The struct arrays of a [`Scan`](crate::Scan), none of them empty. They end after an error.
pub struct Arrays {
    pub(super) dtype: DType,
    pub(super) results: Results<Array>,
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

pub(super) fn to_struct(selected: &Selected) -> Result<Array> {
    let fields = selected.map_columns(|index| selected.kept(index))?;
    let slots = Slots::new().with_all(Struct::FIELD, fields);
    Array::new::<Struct>(selected.dtype().clone(), selected.count(), (), slots)
}
