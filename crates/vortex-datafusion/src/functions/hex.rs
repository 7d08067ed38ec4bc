//! A constant such as `0xAb`, with its spelling.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{ScalarValue, exec_datafusion_err};
use datafusion::error::Result;
use datafusion::logical_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDFImpl, Signature};
use vortex_arrow::text::parse_bytes;

use super::uncoerced;

/// `hex_constant('Ab')` is the same bytes as `0xAb`, but a comparison with text sees its digits.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct HexConstant(Signature);

impl HexConstant {
    pub(crate) const NAME: &str = "hex_constant";

    pub(super) fn new() -> Self {
        Self(uncoerced(1))
    }

    pub(crate) fn value(digits: &str) -> Option<ScalarValue> {
        let padding = "0".repeat(digits.len() % 2);
        parse_bytes(&format!("0x{padding}{digits}"), None).map(|it| ScalarValue::Binary(Some(it)))
    }
}

impl ScalarUDFImpl for HexConstant {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Binary)
    }

    fn invoke_with_args(&self, arguments: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let value = match &arguments.args[0] {
            ColumnarValue::Scalar(digits) => digits.try_as_str().flatten().and_then(Self::value),
            ColumnarValue::Array(_) => None,
        };
        let misuse = || exec_datafusion_err!("{} takes hexadecimal digits in quotes", Self::NAME);
        value.map(ColumnarValue::Scalar).ok_or_else(misuse)
    }
}
