//! Values of any type as byte strings that are equal and ordered as the values are.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float16Type, Float32Type, Float64Type};
use arrow_array::{ArrayRef, ArrowPrimitiveType, new_null_array};
use arrow_row::{RowConverter, SortField};
use arrow_schema::{DataType, Field};
use half::f16;
use vortex_array_core::{DType, Error, Plain, Result, Strings, Values};
use vortex_arrow::fields::without_dictionary;

use crate::values::nullable_dtype;

/// Text and bytes stand for themselves. Any other type goes through Arrow's row format.
pub(crate) struct Sortable {
    dtype: DType,
    rows: Option<(RowConverter, DataType)>,
}

impl Sortable {
    pub(crate) fn new(field: &Field) -> Result<Self> {
        let dtype = nullable_dtype(field)?;
        if matches!(dtype, DType::Utf8(_) | DType::Binary(_)) {
            return Ok(Self { dtype, rows: None });
        }
        let data_type = without_dictionary(field).data_type().clone();
        let converter = RowConverter::new(vec![SortField::new(data_type.clone())]);
        let converter =
            converter.map_err(|_| Error::unsupported(format_args!("{data_type} has no order")))?;
        Ok(Self { dtype, rows: Some((converter, data_type)) })
    }

    /// What it gives for a null row is arbitrary.
    pub(crate) fn encode(&self, values: &Plain) -> Result<Strings> {
        let Some((converter, data_type)) = &self.rows else { return values.strings().cloned() };
        let values = canonical(vortex_arrow::to_arrow(values, data_type)?);
        let rows = converter.convert_columns(&[values]).map_err(Error::invalid)?;
        Strings::from_rows((0..rows.num_rows()).map(|row| rows.row(row).data()))
    }

    /// The values that [`encode`](Self::encode) gave these bytes for, and a null for each `None`.
    pub(crate) fn decode(&self, encoded: &[Option<&[u8]>]) -> Result<Plain> {
        let Some((converter, data_type)) = &self.rows else {
            let strings = Strings::from_rows(encoded.iter().map(|bytes| bytes.unwrap_or(&[])))?;
            let validity = encoded.iter().map(Option::is_some).collect();
            return Plain::new(
                self.dtype.clone(),
                encoded.len(),
                Values::Strings(strings),
                validity,
            );
        };
        let null = converter.convert_columns(&[new_null_array(data_type, 1)]);
        let (null, parser) = (null.map_err(Error::invalid)?, converter.parser());
        let rows = encoded.iter().map(|bytes| bytes.map_or(null.row(0), |row| parser.parse(row)));
        let columns = converter.convert_rows(rows).map_err(Error::invalid)?;
        vortex_arrow::from_arrow(&columns[0], &self.dtype)
    }
}

/// Floats as predicates see them: there is one zero, and one NaN above every number.
fn canonical(values: ArrayRef) -> ArrayRef {
    fn floats<T: ArrowPrimitiveType>(values: &ArrayRef, nan: T::Native) -> ArrayRef {
        let zero = T::Native::default();
        Arc::new(values.as_primitive::<T>().unary::<_, T>(|value| match value.partial_cmp(&zero) {
            None => nan,
            Some(order) if order.is_eq() => zero,
            Some(_) => value,
        }))
    }

    match values.data_type() {
        DataType::Float16 => floats::<Float16Type>(&values, f16::NAN),
        DataType::Float32 => floats::<Float32Type>(&values, f32::NAN),
        DataType::Float64 => floats::<Float64Type>(&values, f64::NAN),
        _ => values,
    }
}
