//! The columns of a file, and the Arrow schema that is kept beside its dtype.

use arrow_ipc::convert::{IpcSchemaEncoder, try_fb_to_schema};
use arrow_ipc::writer::DictionaryTracker;
use arrow_schema::Schema;
use vortex_array_core::{DType, Error, Field, Limits, Nullability, Result, ensure};

use super::verified;

pub(crate) const KEY: &str = "vxc.arrow_schema";
/// The name of the only column of a file whose dtype is no struct.
const ONLY_COLUMN: &str = "value";

/// The columns that a file's dtype stands for. Those of a nullable struct are all nullable.
pub(crate) fn columns_of(dtype: &DType) -> Vec<Field> {
    match dtype {
        DType::Struct(fields, Nullability::NonNullable) => fields.to_vec(),
        DType::Struct(fields, nullable) => {
            let widen = |field: &Field| field.dtype.with_nullability(*nullable);
            fields.iter().map(|field| Field::new(field.name.clone(), widen(field))).collect()
        }
        _ => vec![only_column(dtype)],
    }
}

pub(crate) fn only_column(dtype: &DType) -> Field {
    Field::new(ONLY_COLUMN, dtype.clone())
}

/// The dtype of rows with these columns.
pub(crate) fn table_dtype(columns: impl IntoIterator<Item = Field>) -> DType {
    DType::Struct(columns.into_iter().collect(), Nullability::NonNullable)
}

/// The schema as Arrow's own FlatBuffer.
pub(crate) fn encode(schema: &Schema) -> Vec<u8> {
    let mut dictionaries = DictionaryTracker::new(false);
    let mut encoder = IpcSchemaEncoder::new().with_dictionary_tracker(&mut dictionaries);
    encoder.schema_to_fb(schema).finished_data().to_vec()
}

/// Reads a schema, which has to be one of `dtype`.
pub(crate) fn decode(bytes: &[u8], dtype: &DType, limits: &Limits) -> Result<Schema> {
    let schema = try_fb_to_schema(verified::<arrow_ipc::Schema>(bytes, "Arrow schema", limits)?)
        .map_err(|error| Error::invalid(error).context("the Arrow schema is broken"))?;
    let agrees = vortex_arrow::dtype_from_schema(&schema)? == *dtype;
    ensure!(agrees, "the Arrow schema disagrees with the file's dtype");
    Ok(schema)
}
