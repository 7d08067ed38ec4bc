//! Casts that keep every value, or fail.

use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::datatypes::{DECIMAL256_MAX_PRECISION, DataType, Field, FieldRef};
use datafusion::common::exec_datafusion_err;
use datafusion::error::{DataFusionError, Result};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDFImpl, Signature,
};
use vortex_arrow::text::format_value;
use vortex_arrow::{UInt256, cast, type_name};

use super::uncoerced;

const IMPLICIT: &str = "exact_cast";

/// A function that gives its argument another type, or fails if that would change the value.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Conversion {
    /// Its name is the function's.
    target: FieldRef,
    /// Whether it goes by the name of its argument, as a cast does.
    is_transparent: bool,
    signature: Signature,
}

impl Conversion {
    /// `uint256(x)`, for a whole number, its digits, `0x` text or 32 big-endian bytes.
    pub(crate) fn to_uint256() -> Self {
        Self::new(UInt256::field("uint256", true))
    }

    /// `to_decimal(x)`, which makes a decimal of a uint256 of up to 76 digits.
    pub(crate) fn to_decimal() -> Self {
        Self::new(Field::new("to_decimal", DataType::Decimal256(DECIMAL256_MAX_PRECISION, 0), true))
    }

    /// One that the query did not ask for, and that leaves a column its name.
    pub(crate) fn implicit(target: &Field) -> Self {
        Self { is_transparent: true, ..Self::audited(target) }
    }

    /// An implicit one in a finished plan, where a join may hold a key beside its conversion.
    pub(crate) fn audited(target: &Field) -> Self {
        Self::new(cast::retyped(&Field::new(IMPLICIT, DataType::Null, true), target))
    }

    fn new(target: Field) -> Self {
        Self { target: target.into(), is_transparent: false, signature: uncoerced(1) }
    }

    pub(crate) fn is_implicit(&self) -> bool {
        self.name() == IMPLICIT
    }

    pub(crate) fn target(&self) -> &Field {
        &self.target
    }

    /// The error for the first value that does not fit. Its row in a batch would mean nothing.
    fn misfit(&self, values: &ArrayRef, field: &Field) -> DataFusionError {
        let fails = |rows: ArrayRef| cast::column(&rows, field, &self.target, 0).is_err();
        let row = (0..values.len()).find(|&row| fails(values.slice(row, 1)));
        let value = row.and_then(|row| format_value(values, field, row).ok());
        let value =
            value.map(|it| if field.data_type().is_string() { format!("{it:?}") } else { it });
        let value = value.unwrap_or_else(|| format!("a value of {}", type_name(field)));
        let advice = if self.is_implicit() { "; to round it, write a CAST" } else { "" };
        exec_datafusion_err!("{value} does not fit {} exactly{advice}", type_name(&self.target))
    }
}

impl ScalarUDFImpl for Conversion {
    fn name(&self) -> &str {
        self.target.name()
    }

    fn schema_name(&self, arguments: &[Expr]) -> Result<String> {
        let argument = arguments.first().map(|it| it.schema_name().to_string()).unwrap_or_default();
        Ok(match (self.is_transparent, self.is_implicit()) {
            (true, _) => argument,
            (_, true) => format!("{IMPLICIT}({argument} AS {})", type_name(&self.target)),
            _ => format!("{}({argument})", self.name()),
        })
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn is_strict(&self) -> bool {
        true
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.target.data_type().clone())
    }

    fn return_field_from_args(&self, arguments: ReturnFieldArgs) -> Result<FieldRef> {
        let nullable = arguments.arg_fields[0].is_nullable();
        Ok(Arc::new(self.target().clone().with_nullable(nullable)))
    }

    fn invoke_with_args(&self, arguments: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let values = arguments.args[0].to_array(arguments.number_rows)?;
        if values.data_type() == self.target.data_type() {
            return Ok(ColumnarValue::Array(values));
        }
        let field = arguments.arg_fields[0].as_ref().clone().with_nullable(true);
        let converted = cast::column(&values, &field, &self.target, 0);
        converted.map(ColumnarValue::Array).map_err(|_| self.misfit(&values, &field))
    }
}
