//! The types in which users get columns, where Arrow's other libraries lack the stored ones.

use std::sync::Arc;
use std::{iter, mem};

use arrow_array::builder::BinaryBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::Decimal256Type;
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchOptions, make_array};
use arrow_schema::extension::{EXTENSION_TYPE_METADATA_KEY, EXTENSION_TYPE_NAME_KEY};
use arrow_schema::{DECIMAL128_MAX_PRECISION, DataType, Field, Schema, SchemaRef};
use itertools::Itertools;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rayon::prelude::*;
use vortex_array_core::{Error, Result};
use vortex_arrow::fields::{child_fields, map_leaf_fields, value_type, without_dictionary};
use vortex_arrow::{UInt256, cast, pandas};

use crate::batches::Batches;
use crate::work::{detached, pool};

/// What becomes of uint256 and of decimals of more than 38 digits.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wide {
    Keep,
    Text,
    /// Whole numbers are DuckDB's `BIGNUM`. That has no decimal places, so others have 38 digits.
    Bignum,
}

impl FromPyObject<'_, '_> for Wide {
    type Error = PyErr;

    fn extract(name: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        match name.extract() {
            Ok("keep") => Ok(Self::Keep),
            Ok("text") => Ok(Self::Text),
            Ok("bignum") => Ok(Self::Bignum),
            _ => Err(PyValueError::new_err(format!(
                r#"wide must be "keep", "bignum" or "text", not {}"#,
                name.repr()?
            ))),
        }
    }
}

/// The rows as `wide` asks, and without views of strings, which pyarrow can neither filter nor take.
/// Errors count rows from `first_row`.
#[pyfunction]
pub(crate) fn present(
    stored: &Bound<'_, Batches>,
    wide: Wide,
    first_row: u64,
) -> PyResult<Batches> {
    let Batches { schema, batches } = stored.get();
    let pool = (batches.len() > 1).then(|| pool(stored.py())).transpose()?;
    detached(stored.py(), || {
        let plain = cast::without_views(schema);
        let cast_to = match wide {
            Wide::Keep => plain,
            Wide::Text => cast::wide_as_text(&plain),
            Wide::Bignum => map_leaf_fields(&plain, |_, leaf| beside_bignum(leaf)),
        };
        let cast_to = Arc::new(pandas::after_cast(schema, cast_to));
        let shown = match wide {
            Wide::Bignum => Arc::new(bignum_schema(&cast_to)),
            _ => cast_to.clone(),
        };
        if *schema == shown {
            return Ok(Batches { schema: shown, batches: batches.clone() });
        }
        let convert = |(batch, first_row): (&RecordBatch, u64)| {
            let batch = match *schema == cast_to {
                true => batch.clone(),
                false => cast::batch(batch, &cast_to, first_row)?,
            };
            if wide == Wide::Bignum { bignum_batch(&batch, &shown) } else { Ok(batch) }
        };
        let numbered = batches.iter().scan(first_row, |row, batch| {
            Some((batch, mem::replace(row, *row + batch.num_rows() as u64)))
        });
        let numbered = numbered.collect_vec();
        let converted: Vec<_> = match pool {
            Some(pool) => pool.install(|| numbered.into_par_iter().map(convert).collect()),
            None => numbered.into_iter().map(convert).collect(),
        };
        Ok(Batches { batches: converted.into_iter().try_collect()?, schema: shown })
    })
}

fn is_wide_integer(field: &Field) -> bool {
    matches!(value_type(field), DataType::Decimal256(39.., 0)) || UInt256::marks(field)
}

/// The type that a leaf is cast to before wide integers are encoded.
fn beside_bignum(leaf: &Field) -> Field {
    match *value_type(leaf) {
        _ if is_wide_integer(leaf) => without_dictionary(leaf),
        DataType::Decimal256(precision, scale @ 0..=38) => {
            let precision = precision.min(DECIMAL128_MAX_PRECISION);
            leaf.clone().with_data_type(DataType::Decimal128(precision, scale))
        }
        _ => leaf.clone(),
    }
}

fn bignum_schema(schema: &Schema) -> Schema {
    let extension = [
        (EXTENSION_TYPE_NAME_KEY, "arrow.opaque"),
        (EXTENSION_TYPE_METADATA_KEY, r#"{"type_name":"bignum","vendor_name":"DuckDB"}"#),
    ];
    let mut bignum = Field::new("", DataType::Binary, true);
    for (key, value) in extension {
        bignum.metadata_mut().insert(key.to_owned(), value.to_owned());
    }
    map_leaf_fields(schema, |_, leaf| match is_wide_integer(leaf) {
        true => cast::retyped(leaf, &bignum),
        false => leaf.clone(),
    })
}

fn bignum_batch(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let columns = batch.columns().iter().zip(schema.fields());
    let columns = columns.map(|(array, field)| bignum_array(array, field)).try_collect()?;
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    RecordBatch::try_new_with_options(schema.clone(), columns, &options).map_err(Error::invalid)
}

fn bignum_array(array: &ArrayRef, to: &Field) -> Result<ArrayRef> {
    Ok(match array.data_type() {
        same if same == to.data_type() => array.clone(),
        DataType::FixedSizeBinary(_) => {
            let values = UInt256::values(array.as_fixed_size_binary());
            bignums(values.map(|value| value.map(|value| (false, value.to_be_bytes()))))
        }
        DataType::Decimal256(..) => {
            bignums(array.as_primitive::<Decimal256Type>().iter().map(|value| {
                value.map(|value| (value.is_negative(), value.wrapping_abs().to_be_bytes()))
            }))
        }
        _ => {
            let data = array.to_data();
            let children = iter::zip(data.child_data(), child_fields(to.data_type()))
                .map(|(child, to)| Ok(bignum_array(&make_array(child.clone()), to)?.to_data()))
                .collect::<Result<_>>()?;
            let builder = data.into_builder().data_type(to.data_type().clone());
            make_array(builder.child_data(children).build().map_err(Error::invalid)?)
        }
    })
}

/// Encodes signs and big-endian magnitudes. A `BIGNUM` is three bytes of `0x800000 | length` and
/// then the magnitude without leading zeros, all inverted if it is negative.
fn bignums(values: impl Iterator<Item = Option<(bool, [u8; 32])>>) -> ArrayRef {
    let (mut builder, mut bytes) = (BinaryBuilder::new(), Vec::new());
    for value in values {
        let Some((is_negative, magnitude)) = value else {
            builder.append_null();
            continue;
        };
        let zeros = magnitude[..31].iter().take_while(|&&byte| byte == 0).count();
        let header = [0x80, 0, (magnitude.len() - zeros) as u8];
        let mask = if is_negative { u8::MAX } else { 0 };
        bytes.clear();
        bytes.extend(header.iter().chain(&magnitude[zeros..]).map(|byte| byte ^ mask));
        builder.append_value(&bytes);
    }
    Arc::new(builder.finish())
}
