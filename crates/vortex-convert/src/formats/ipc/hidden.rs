//! Arrow IPC stores whole buffers, which may hold more than the rows do: what lies under a null, the
//! bytes that no view points to, and the values of a dictionary that no row has.

use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Schema};
use arrow_select::dictionary::garbage_collect_any_dictionary;
use vortex_arrow::{dtype_of, without_hidden_values};

use super::dictionary::{has_order, map_dictionaries};
use crate::error::{Result, foreign};
use crate::formats::leaves::{map_columns, map_leaves};

/// The batch without any of that, but for the unused values of ordered dictionaries.
pub(super) fn only_rows(batch: &RecordBatch) -> Result<RecordBatch> {
    let batch = map_dictionaries(batch, |_, is_ordered, array| {
        (!is_ordered).then(|| garbage_collect_any_dictionary(array)).transpose().map_err(foreign)
    })?;
    map_columns(&batch, |column| map_leaves(column, &mut rebuilt))
}

/// `None` for an array whose children are to be rebuilt one by one.
fn rebuilt(array: &ArrayRef) -> Result<Option<ArrayRef>> {
    let field = Field::new("", array.data_type().clone(), true);
    let is_view = matches!(array.data_type(), DataType::Utf8View | DataType::BinaryView);
    let may_hide = array.null_count() > 0 || is_view || array.data_type().is_nested();
    let can_be_rebuilt =
        || dtype_of(&field).is_ok() && has_order(&Schema::new(vec![field.clone()])).is_empty();
    (may_hide && can_be_rebuilt()).then(|| without_hidden_values(array)).transpose()
}
