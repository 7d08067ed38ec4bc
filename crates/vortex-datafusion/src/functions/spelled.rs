//! Constants that reach a comparison as the text that the query has for them.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{ScalarValue, exec_datafusion_err};
use datafusion::error::Result;
use datafusion::logical_expr::{ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDFImpl, Signature};
use vortex_arrow::text::parse_bytes;

use super::{as_call, uncoerced};

/// `spelled('0xAb')` is the bytes of `0xAb`, but a comparison with text sees its letters.
/// `spelled('1e-90')` is a number that no decimal holds, and can only be compared.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Spelled(Signature);

impl Spelled {
    pub(crate) const NAME: &str = "spelled";

    pub(super) fn new() -> Self {
        Self(uncoerced(1))
    }

    /// The text, if an expression is such a constant.
    pub(crate) fn text(expr: &Expr) -> Option<&str> {
        as_call::<Self>(expr)?.1.first()?.as_literal()?.try_as_str()?
    }

    pub(crate) fn bytes(text: &str) -> Option<ScalarValue> {
        let digits = text.strip_prefix("0x")?;
        let padding = "0".repeat(digits.len() % 2);
        parse_bytes(&format!("0x{padding}{digits}"), None).map(|it| ScalarValue::Binary(Some(it)))
    }
}

impl ScalarUDFImpl for Spelled {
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
        let text = match &arguments.args[0] {
            ColumnarValue::Scalar(text) => text.try_as_str().flatten().unwrap_or_default(),
            ColumnarValue::Array(_) => "",
        };
        let misuse = || exec_datafusion_err!("{text:?} can only be compared with a column");
        Self::bytes(text).map(ColumnarValue::Scalar).ok_or_else(misuse)
    }
}
