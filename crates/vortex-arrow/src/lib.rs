#![doc = include_str!("../README.md")]

mod dictionary;
mod export;
mod import;
mod schema;
mod uint256;
mod views;

use arrow_schema::DataType;
use vortex_array_core::{DType, Error};

pub use crate::export::{to_arrow, to_record_batch};
pub use crate::import::{from_arrow, from_record_batch};
pub use crate::schema::{dtype_from_schema, schema_from_dtype};
pub use crate::uint256::UInt256;

fn mismatch(data_type: &DataType, dtype: &DType) -> Error {
    Error::invalid(format_args!("the Arrow type {data_type} does not match {dtype}"))
}

/// Puts the name of a column, or of a field within one, in front of an error.
fn in_column(name: &str) -> impl Fn(Error) -> Error {
    move |error| error.context(format_args!("column {name:?}"))
}

/// Whether both sides name the same fields in the same order.
fn same_names(fields: &arrow_schema::Fields, dtype: &DType) -> bool {
    let names = fields.iter().map(|field| field.name().as_str());
    dtype.fields().is_some_and(|ours| names.eq(ours.iter().map(|field| &*field.name)))
}
