#![doc = include_str!("../README.md")]

mod batches;
mod buffers;
pub mod cast;
mod columns;
mod decode;
mod dictionary;
mod export;
pub mod fields;
mod import;
mod nulls;
pub mod pandas;
mod schema;
mod size;
pub mod text;
mod type_names;
mod uint256;
mod views;

use arrow_schema::DataType;
use vortex_array_core::{DType, Error};

pub use crate::batches::Batches;
pub use crate::columns::{ColumnIndex, distinct_names};
pub use crate::decode::decode_to_arrow;
pub use crate::export::{to_arrow, to_record_batch};
pub use crate::import::{from_arrow, from_record_batch};
pub use crate::nulls::{clear_under_null_parents, without_hidden_values};
pub use crate::schema::{dtype_from_schema, dtype_of, field_of, schema_from_dtype};
pub use crate::size::decoded_size;
pub use crate::type_names::{TYPE_NAMES, decimal_type, exact_type_name, parse_type, type_name};
pub use crate::uint256::UInt256;

fn mismatch(data_type: &DataType, dtype: &DType) -> Error {
    Error::invalid(format_args!("the Arrow type {data_type} does not match {dtype}"))
}

/// Puts the name of a column, or of a field within one, in front of an error.
pub fn in_column(name: &str) -> impl Fn(Error) -> Error {
    move |error| error.context(format_args!("column {name:?}"))
}

/// Whether both sides name the same fields in the same order. Where Arrow repeats a name, ours may
/// have a suffix that tells them apart.
fn same_names(fields: &arrow_schema::Fields, dtype: &DType) -> bool {
    let Some(ours) = dtype.fields().filter(|ours| ours.len() == fields.len()) else { return false };
    let mut pairs = fields.iter().map(|field| field.name()).zip(ours);
    let mut seen = foldhash::HashSet::default();
    pairs.clone().all(|(name, ours)| *name == *ours.name)
        || pairs.all(|(name, ours)| match seen.insert(name) {
            true => *name == *ours.name,
            false => ours.name.starts_with(name),
        })
}
