//! Arrow fields, and the dtypes that store them.

use arrow_array::Array as ArrowArray;
use arrow_schema::{DataType, Field, Schema};
use vortex_array_core::{Array, DType, Error, Nullability, Result};

/// The nullable dtype of a field's values.
pub(crate) fn dtype_of(field: &Field) -> Result<DType> {
    let table = vortex_arrow::dtype_from_schema(&Schema::new(vec![field.clone()]))?;
    let column = &table.fields().expect("a schema is a struct")[0];
    Ok(column.dtype.with_nullability(Nullability::Nullable))
}

/// The values of an Arrow array that has the type of a field.
pub(crate) fn import(values: &dyn ArrowArray, field: &Field) -> Result<Array> {
    vortex_arrow::from_arrow(values, &dtype_of(field)?)?.into_array()
}

/// The field with the type of its dictionary's values, if it has a dictionary.
pub(crate) fn without_dictionary(field: &Field) -> Field {
    match field.data_type() {
        DataType::Dictionary(_, values) => field.clone().with_data_type(DataType::clone(values)),
        _ => field.clone(),
    }
}

/// The position of the only column with a name.
pub(crate) fn column_named(schema: &Schema, name: &str) -> Result<usize> {
    let names = schema.fields().iter().map(|field| field.name().as_str());
    let columns: Vec<_> =
        names.map(|name| vortex_array_core::Field::new(name, DType::Null)).collect();
    vortex_file::column_named(&columns, name)
}

/// Puts the name of a column in front of an error.
pub(crate) fn in_column(name: &str) -> impl Fn(Error) -> Error {
    move |error| error.context(format_args!("column {name:?}"))
}

/// Whether a name is that of a column, or of a field within it as in `fee.amount`.
pub(crate) fn names_part_of(name: &str, column: &str) -> bool {
    name.strip_prefix(column).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
