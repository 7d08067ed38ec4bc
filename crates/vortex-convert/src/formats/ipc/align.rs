//! Aligns wide decimals a slice at a time.
//!
//! Files align buffers to 8 bytes, and 128-bit integers need 16. Arrow's decoder would copy a
//! whole column to mend that, however long. So these columns are decoded as fixed-size bytes, and
//! get their type back once they are sliced, when a copy is small and stays in the cache.

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions, make_array};
use arrow_schema::{DataType, FieldRef, Schema, SchemaRef};

use crate::error::{Result, foreign};

/// `schema`, with bytes in place of each column of wide decimals.
pub(super) fn decimals_as_bytes(schema: &Schema) -> Schema {
    let as_bytes = |field: &FieldRef| {
        let data_type = match field.data_type() {
            DataType::Decimal128(..) => DataType::FixedSizeBinary(16),
            DataType::Decimal256(..) => DataType::FixedSizeBinary(32),
            other => other.clone(),
        };
        field.as_ref().clone().with_data_type(data_type)
    };
    Schema::new(schema.fields().iter().map(as_bytes).collect::<Vec<_>>())
}

/// Undoes [`decimals_as_bytes`], and copies only the values that are misaligned.
pub(super) fn restore_decimals(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let restore = |(column, field): (&ArrayRef, &FieldRef)| {
        if column.data_type() == field.data_type() {
            return Ok(column.clone());
        }
        let decimals = column.to_data().into_builder().data_type(field.data_type().clone());
        Ok(make_array(decimals.align_buffers(true).build().map_err(foreign)?))
    };
    let columns =
        batch.columns().iter().zip(schema.fields()).map(restore).collect::<Result<_>>()?;
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    RecordBatch::try_new_with_options(schema.clone(), columns, &options).map_err(foreign)
}
