//! Rewrites the innermost arrays of a nested column, and keeps the nesting.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions, make_array};
use arrow_cast::CastOptions;
use arrow_data::ArrayData;
use arrow_schema::{DataType, Field, FieldRef, Schema};
use vortex_arrow::fields::map_child_fields;
use vortex_arrow::in_column;

use crate::error::{Result, foreign};

/// Replaces each column of `batch` with what `rewrite` makes of it. Errors name the column.
pub(super) fn map_columns(
    batch: &RecordBatch,
    mut rewrite: impl FnMut(&ArrayRef) -> Result<ArrayRef>,
) -> Result<RecordBatch> {
    let (mut fields, mut columns) = (Vec::new(), Vec::new());
    for (field, column) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        let column = rewrite(column).map_err(in_column(field.name()))?;
        fields.push(retyped(field, column.data_type()));
        columns.push(column);
    }
    let schema = Schema::new_with_metadata(fields, batch.schema_ref().metadata().clone());
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    RecordBatch::try_new_with_options(Arc::new(schema), columns, &options).map_err(foreign)
}

/// Offers `array` to `rewrite`, and then its descendants, depth first, wherever it returns `None`.
pub(super) fn map_leaves(
    array: &ArrayRef,
    rewrite: &mut impl FnMut(&ArrayRef) -> Result<Option<ArrayRef>>,
) -> Result<ArrayRef> {
    if let Some(rewritten) = rewrite(array)? {
        return Ok(rewritten);
    }
    let data = array.to_data();
    let mut changed = false;
    let mut children = Vec::new();
    for child in data.child_data() {
        let child = make_array(child.clone());
        let rewritten = map_leaves(&child, rewrite)?;
        changed |= !Arc::ptr_eq(&child, &rewritten);
        children.push(rewritten.to_data());
    }
    if !changed {
        return Ok(array.clone());
    }
    let data_type = with_child_types(data.data_type(), &children);
    Ok(make_array(
        data.into_builder().data_type(data_type).child_data(children).build().map_err(foreign)?,
    ))
}

/// A cast that fails where a value overflows, rather than make it null.
pub(super) fn cast(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let options = CastOptions { safe: false, ..CastOptions::default() };
    arrow_cast::cast_with_options(array, to, &options).map_err(foreign)
}

fn with_child_types(parent: &DataType, children: &[ArrayData]) -> DataType {
    if let DataType::Dictionary(key, _) = parent {
        return DataType::Dictionary(key.clone(), children[0].data_type().clone().into());
    }
    let mut types = children.iter().map(ArrayData::data_type);
    if let DataType::RunEndEncoded(..) = parent {
        types.next();
    }
    let child = |field: &FieldRef| retyped(field, types.next().unwrap_or(field.data_type()));
    map_child_fields(parent, child)
}

fn retyped(field: &Field, data_type: &DataType) -> FieldRef {
    Arc::new(field.clone().with_data_type(data_type.clone()))
}
