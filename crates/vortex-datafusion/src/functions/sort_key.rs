//! Numbers of any types as bytes that are equal and ordered as the numbers are.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, LargeBinaryArray};
use datafusion::arrow::compute;
use datafusion::arrow::datatypes::{DataType, Field, Float64Type};
use datafusion::error::Result;
use datafusion::logical_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDFImpl, Signature};
use vortex_arrow::cast;
use vortex_arrow::fields::value_type;

use super::uncoerced;
use crate::blocking::external;

/// It lets two types be compared and joined although no third type holds all their values.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct SortKey(Signature);

impl SortKey {
    pub(crate) fn new() -> Self {
        Self(uncoerced(1))
    }
}

impl ScalarUDFImpl for SortKey {
    fn name(&self) -> &str {
        "sort_key"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn is_strict(&self) -> bool {
        true
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::LargeBinary)
    }

    fn invoke_with_args(&self, arguments: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let values = arguments.args[0].to_array(arguments.number_rows)?;
        Ok(ColumnarValue::Array(Arc::new(keys(&values, &arguments.arg_fields[0])?)))
    }
}

fn keys(values: &ArrayRef, field: &Field) -> Result<LargeBinaryArray> {
    if value_type(field).is_floating() {
        let floats = compute::cast(values, &DataType::Float64)?;
        return Ok(floats
            .as_primitive::<Float64Type>()
            .iter()
            .map(|it| it.map(float_key))
            .collect());
    }
    let text = Field::new("", DataType::LargeUtf8, true);
    let digits = cast::column(values, field, &text, 0).map_err(external)?;
    Ok(digits.as_string::<i64>().iter().map(|digits| digits.map(key)).collect())
}

/// The first byte of a key.
#[repr(u8)]
enum Class {
    NegativeInfinity,
    Negative,
    NotNegative,
    Infinity,
    NaN,
}

/// As in a cast, a float is itself if it is whole, and else the shortest decimal that reads as it.
fn float_key(value: f64) -> Vec<u8> {
    match value {
        f64::NEG_INFINITY => vec![Class::NegativeInfinity as u8],
        f64::INFINITY => vec![Class::Infinity as u8],
        _ if value.is_nan() => vec![Class::NaN as u8],
        0.0 => key("0"),
        _ if value.fract() == 0.0 => key(&format!("{value:.0}")),
        _ => key(&value.to_string()),
    }
}

/// The class, the number of whole digits, the digits and a zero byte, inverted if negative.
fn key(plain: &str) -> Vec<u8> {
    let magnitude = plain.trim_start_matches(['-', '0']);
    let (whole, fraction) = magnitude.split_once('.').unwrap_or((magnitude, ""));
    let digits = whole.bytes().chain(fraction.trim_end_matches('0').bytes());
    let bytes = (whole.len() as u16).to_be_bytes().into_iter().chain(digits).chain([0]);
    let (class, flip) =
        if plain.starts_with('-') { (Class::Negative, u8::MAX) } else { (Class::NotNegative, 0) };
    [class as u8].into_iter().chain(bytes.map(|byte| byte ^ flip)).collect()
}
