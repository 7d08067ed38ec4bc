//! Casts that keep every value, or fail and say which one they cannot keep.
//!
//! Nothing is rounded, cut, wrapped or made null. Types are given as fields, since that is where
//! Arrow marks a [`UInt256`].
//!
//! | From | To |
//! |---|---|
//! | Integers, decimals, uint256, floats, booleans | Any of those that holds the value. A float stands for the shortest decimal that reads back as it, or for itself if it is whole. |
//! | Text | Any type that is not nested, in the spellings of [`text`](crate::text). A float is the nearest one. |
//! | 32 big-endian bytes | uint256, and back |
//! | Dates, timestamps, times, durations | Another unit. A date is its midnight, and a timestamp without a zone may be given UTC. |
//! | Integers | Timestamps and durations, as a count of their unit |
//! | Bytes that are UTF-8, and whatever a [`ValueFormatter`](crate::text::ValueFormatter) prints | Text |
//! | Lists, maps and structs | The same, item by item. Fields go by name, and an added one is null. |
//! | Nulls | Anything |
//!
//! ```
//! use std::sync::Arc;
//!
//! use arrow_array::{ArrayRef, StringArray};
//! use arrow_schema::{DataType, Field};
//! use vortex_arrow::cast;
//!
//! let amounts: ArrayRef = Arc::new(StringArray::from(vec!["12.50", "0.125"]));
//! let text = Field::new("amount", DataType::Utf8, true);
//! let decimal = |scale| Field::new("amount", DataType::Decimal128(10, scale), true);
//!
//! assert!(cast::column(&amounts, &text, &decimal(3), 0).is_ok());
//! assert_eq!(
//!     cast::column(&amounts, &text, &decimal(2), 0).unwrap_err().to_string(),
//!     r#"column "amount": "0.125" in row 1 does not fit decimal(10,2) exactly"#
//! );
//! ```

mod leaf;
mod nested;
mod numbers;
mod temporal;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_schema::extension::{EXTENSION_TYPE_METADATA_KEY, EXTENSION_TYPE_NAME_KEY};
use arrow_schema::{ArrowError, DECIMAL128_MAX_PRECISION, DataType, Field, Schema, SchemaRef};
use vortex_array_core::{Error, ErrorKind, Result, ensure};

use crate::fields::{NEEDED_UNIT_KEY, map_leaf_fields, needed_type, value_type};
use crate::text::Notation;
use crate::{UInt256, in_column, type_name};

/// Why a cast failed.
#[derive(Debug, thiserror::Error)]
pub enum CastError {
    /// The target type cannot hold a value.
    #[error("{text} does not fit {type_name} exactly")]
    Value {
        /// The row of the array that has the value.
        index: usize,
        /// The value, as a message shows it.
        text: String,
        /// The type that it does not fit, which may lie within the target.
        type_name: String,
    },
    /// The types do not go together, or Arrow cannot build the result.
    #[error(transparent)]
    Other(#[from] Error),
}

impl CastError {
    fn types(from: &Field, to: &Field) -> Self {
        let (from, to) = (type_name(from), type_name(to));
        Error::unsupported(format_args!("there is no exact cast from {from} to {to}")).into()
    }
}

impl From<ArrowError> for CastError {
    fn from(error: ArrowError) -> Self {
        // Fewer rows at a time may have few enough values for the keys.
        let is_limit = matches!(error, ArrowError::DictionaryKeyOverflowError);
        Error::new(if is_limit { ErrorKind::Limit } else { ErrorKind::Invalid }, error).into()
    }
}

impl From<CastError> for Error {
    fn from(error: CastError) -> Self {
        if let CastError::Other(error) = error { error } else { Self::invalid(error) }
    }
}

/// Casts an array of the type of `from` to the type of `to`. `first_row` is the number that an
/// error gives to the array's first row.
///
/// # Errors
///
/// If a value does not fit, with its column and row. If no value of the one type can have the
/// other: an empty array shows that in advance.
pub fn column(array: &ArrayRef, from: &Field, to: &Field, first_row: u64) -> Result<ArrayRef> {
    let located = |error| match error {
        CastError::Value { index, text, type_name } => Error::invalid(format_args!(
            "{text} in row {} does not fit {type_name} exactly",
            first_row + index as u64
        )),
        CastError::Other(error) => error,
    };
    with_notation(array, from, to, &Notation::default())
        .map_err(located)
        .map_err(in_column(from.name()))
}

/// Casts an array whose text is written in a notation.
///
/// # Errors
///
/// As [`column()`], but with the place of a value left to the caller.
pub fn with_notation(
    array: &ArrayRef,
    from: &Field,
    to: &Field,
    notation: &Notation,
) -> Result<ArrayRef, CastError> {
    nested::cast(array, from, to, notation)
}

/// Casts each column of a batch to the field of `to` in the same position.
///
/// # Errors
///
/// As [`column()`], or if the numbers of columns differ.
pub fn batch(batch: &RecordBatch, to: &SchemaRef, first_row: u64) -> Result<RecordBatch> {
    let (have, want) = (batch.num_columns(), to.fields().len());
    ensure!(have == want, "{have} columns cannot be cast to {want}");
    let fields = batch.schema_ref().fields().iter().zip(to.fields());
    let columns = batch.columns().iter().zip(fields);
    let columns = columns.map(|(array, (from, to))| column(array, from, to, first_row));
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    RecordBatch::try_new_with_options(to.clone(), columns.collect::<Result<_>>()?, &options)
        .map_err(Error::invalid)
}

/// `field` with the type of `like`, extension included. Its name, nullability and other metadata stay.
pub fn retyped(field: &Field, like: &Field) -> Field {
    let field = field.clone().with_data_type(like.data_type().clone());
    let mut field = field.with_dict_is_ordered(like.dict_is_ordered() == Some(true));
    for key in [EXTENSION_TYPE_NAME_KEY, EXTENSION_TYPE_METADATA_KEY] {
        match like.metadata().get(key) {
            Some(value) => field.metadata_mut().insert(key.to_owned(), value.clone()),
            None => field.metadata_mut().remove(key),
        };
    }
    if needed_type(like).is_none() {
        field.metadata_mut().remove(NEEDED_UNIT_KEY);
    }
    field
}

/// The schema for engines that stop at 128 bits. At any depth, uint256 and decimals of more than
/// 38 digits are text, and other 256-bit decimals have 128 bits.
pub fn wide_as_text(schema: &Schema) -> Schema {
    map_leaf_fields(schema, |_, field| match *value_type(field) {
        _ if UInt256::marks(field) => retyped(field, &Field::new("", DataType::Utf8, true)),
        DataType::Decimal256(precision, scale) if precision <= DECIMAL128_MAX_PRECISION => {
            field.clone().with_data_type(DataType::Decimal128(precision, scale))
        }
        DataType::Decimal256(..) => field.clone().with_data_type(DataType::Utf8),
        _ => field.clone(),
    })
}

/// The schema for engines that cannot work on views. At any depth, those of text and of bytes
/// become the plain types.
pub fn without_views(schema: &Schema) -> Schema {
    fn plain(data_type: &DataType) -> DataType {
        match data_type {
            DataType::Utf8View => DataType::Utf8,
            DataType::BinaryView => DataType::Binary,
            DataType::Dictionary(keys, values) => {
                DataType::Dictionary(keys.clone(), plain(values).into())
            }
            other => other.clone(),
        }
    }
    map_leaf_fields(schema, |_, field| field.clone().with_data_type(plain(field.data_type())))
}
