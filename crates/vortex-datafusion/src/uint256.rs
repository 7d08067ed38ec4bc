//! The SQL functions that lead to and from uint256.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DECIMAL256_MAX_PRECISION, DataType, Field, FieldRef};
use datafusion::error::Result;
use datafusion::logical_expr::{
    ColumnarValue, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDFImpl, Signature, Volatility,
};
use vortex_arrow::UInt256;
use vortex_dataset::cast;

use crate::blocking::external;

/// A function that gives its argument another type, or fails if that would change the value.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Conversion {
    /// Its name is the function's.
    target: FieldRef,
    signature: Signature,
}

impl Conversion {
    /// `uint256(x)`, for a whole number, its digits, `0x` text or 32 big-endian bytes.
    pub(crate) fn to_uint256() -> Self {
        Self::new(UInt256::field("uint256", true))
    }

    /// `to_decimal(x)`, which gives a uint256 of up to 76 digits the arithmetic of decimals.
    pub(crate) fn to_decimal() -> Self {
        Self::new(Field::new("to_decimal", DataType::Decimal256(DECIMAL256_MAX_PRECISION, 0), true))
    }

    fn new(target: Field) -> Self {
        Self { target: target.into(), signature: Signature::any(1, Volatility::Immutable) }
    }
}

impl ScalarUDFImpl for Conversion {
    fn name(&self) -> &str {
        self.target.name()
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.target.data_type().clone())
    }

    fn return_field_from_args(&self, _: ReturnFieldArgs) -> Result<FieldRef> {
        Ok(Arc::clone(&self.target))
    }

    fn invoke_with_args(&self, arguments: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let values = arguments.args[0].to_array(arguments.number_rows)?;
        let field = arguments.arg_fields[0].as_ref().clone().with_name(self.name());
        let converted = cast::column(&values, &field.with_nullable(true), &self.target, 0);
        converted.map(ColumnarValue::Array).map_err(external)
    }
}
