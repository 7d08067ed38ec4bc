//! Rewrites the innermost arrays of a nested column, and keeps the nesting.

use std::sync::Arc;

use anyhow::Result;
use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions, make_array};
use arrow_cast::CastOptions;
use arrow_data::ArrayData;
use arrow_schema::{DataType, Field, FieldRef, Schema};

/// Replaces each column of `batch` with what `rewrite` makes of it. Errors name the column.
pub(super) fn map_columns(
    batch: &RecordBatch,
    mut rewrite: impl FnMut(&ArrayRef) -> Result<ArrayRef>,
) -> Result<RecordBatch> {
    let (mut fields, mut columns) = (Vec::new(), Vec::new());
    for (field, column) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        let column =
            rewrite(column).map_err(|error| error.context(super::in_column(field.name())))?;
        fields.push(retyped(field, column.data_type()));
        columns.push(column);
    }
    let schema = Schema::new_with_metadata(fields, batch.schema_ref().metadata().clone());
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(Arc::new(schema), columns, &options)?)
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
    Ok(make_array(data.into_builder().data_type(data_type).child_data(children).build()?))
}

/// A cast that fails where a value overflows, rather than make it null.
pub(super) fn cast(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let options = CastOptions { safe: false, ..CastOptions::default() };
    Ok(arrow_cast::cast_with_options(array, to, &options)?)
}

fn with_child_types(parent: &DataType, children: &[ArrayData]) -> DataType {
    use DataType::*;
    let child = |field: &FieldRef, index: usize| retyped(field, children[index].data_type());
    match parent {
        List(item) => List(child(item, 0)),
        LargeList(item) => LargeList(child(item, 0)),
        ListView(item) => ListView(child(item, 0)),
        LargeListView(item) => LargeListView(child(item, 0)),
        FixedSizeList(item, size) => FixedSizeList(child(item, 0), *size),
        Map(entries, sorted) => Map(child(entries, 0), *sorted),
        Struct(fields) => Struct(fields.iter().zip(0..).map(|(f, i)| child(f, i)).collect()),
        Dictionary(key, _) => Dictionary(key.clone(), children[0].data_type().clone().into()),
        RunEndEncoded(ends, values) => RunEndEncoded(ends.clone(), child(values, 1)),
        other => other.clone(),
    }
}

fn retyped(field: &Field, data_type: &DataType) -> FieldRef {
    Arc::new(field.clone().with_data_type(data_type.clone()))
}
