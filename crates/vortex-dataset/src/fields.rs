//! Arrow fields, and the dtypes that store them.

use arrow_array::Array as ArrowArray;
use arrow_schema::Field;
use vortex_array_core::{Array, DType, Nullability, Result};
use vortex_arrow::fields::{exact_scale, without_dictionary};

use crate::schema::same_type;

/// The nullable dtype of a field's values.
pub(crate) fn dtype_of(field: &Field) -> Result<DType> {
    Ok(vortex_arrow::dtype_of(field)?.with_nullability(Nullability::Nullable))
}

/// The values of an Arrow array that has the type of a field.
pub(crate) fn import(values: &dyn ArrowArray, field: &Field) -> Result<Array> {
    vortex_arrow::from_arrow(values, &dtype_of(field)?)?.into_array()
}

/// Whether a name is that of a column, or of a field within it as in `fee.amount`.
pub(crate) fn names_part_of(name: &str, column: &str) -> bool {
    name.strip_prefix(column).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// Whether a constant means the same to both types. It does not if it is rounded to a float's
/// width, or read in a time zone.
pub(crate) fn compares_alike(own: &Field, common: &Field) -> bool {
    let both = [own, common].map(without_dictionary);
    same_type(&both[0], &both[1])
        || both.iter().all(|field| exact_scale(field).is_some())
        || both.iter().all(|field| field.data_type().is_string())
}
