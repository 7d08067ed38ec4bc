//! Arithmetic on integers, decimals and uint256 that is exact, or fails.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int64Array};
use datafusion::arrow::compute;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{ScalarValue, exec_datafusion_err, plan_err};
use datafusion::error::{DataFusionError, Result};
use datafusion::logical_expr::{
    self, ColumnarValue, Expr, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDFImpl, Signature,
};
use vortex_arrow::fields::{exact_scale, value_type};
use vortex_arrow::text::format_value;
use vortex_arrow::{UInt256, type_name};

use super::kernel::{self, Failure, Operand};
use super::uncoerced;

/// What an [`Operation`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operator {
    Sql(logical_expr::Operator),
    /// `left / 10^right`, which never rounds.
    Units,
}

/// An operator with the type of its result, which was chosen when the query was planned.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Operation {
    operator: Operator,
    /// Its name is the function's.
    result: Field,
    /// The exponent of a divisor that is a constant power of ten.
    power_of_ten: Option<i16>,
    signature: Signature,
}

impl Operation {
    pub(crate) fn new(operator: Operator, result: Field) -> Self {
        let name = match operator {
            Operator::Sql(operator) => format!("exact{operator}"),
            Operator::Units => "units".to_owned(),
        };
        let result = result.with_name(name);
        Self { operator, result, power_of_ten: None, signature: uncoerced(2) }
    }

    /// `units(value, places)`, as a query names it. Planning gives each call its type.
    pub(super) fn units() -> Self {
        Self::new(Operator::Units, Field::new("", DataType::Decimal256(76, 38), true))
    }

    pub(crate) fn with_power_of_ten(self, power_of_ten: Option<i16>) -> Self {
        Self { power_of_ten, ..self }
    }

    pub(crate) fn operator(&self) -> Operator {
        self.operator
    }

    fn spelled(&self, left: &str, right: &str) -> String {
        match self.operator {
            Operator::Sql(operator) => format!("{left} {operator} {right}"),
            Operator::Units => format!("units({left},{right})"),
        }
    }

    fn explain(&self, failure: Failure, operands: [&Operand<'_>; 2]) -> DataFusionError {
        let Failure::Misfit { row } = failure else {
            return exec_datafusion_err!("division by zero");
        };
        let [left, right] = operands.map(|Operand { values, field }| {
            format_value(values, field, row.min(values.len() - 1)).unwrap_or_default()
        });
        let is_difference = self.operator == Operator::Sql(logical_expr::Operator::Minus);
        let advice = match self.result.data_type() {
            integer if integer.is_integer() => "; cast an operand to decimal(38,0)",
            DataType::Decimal256(_, 0) if is_difference && UInt256::marks(operands[0].field) => {
                "; if it is never negative, write uint256(a - b)"
            }
            _ => "",
        };
        let (spelled, result) = (self.spelled(&left, &right), type_name(&self.result));
        exec_datafusion_err!("{spelled} does not fit {result} exactly{advice}")
    }
}

impl ScalarUDFImpl for Operation {
    fn name(&self) -> &str {
        self.result.name()
    }

    fn schema_name(&self, arguments: &[Expr]) -> Result<String> {
        let [left, right] = arguments else { return plan_err!("{} takes two values", self.name()) };
        Ok(self.spelled(&left.schema_name().to_string(), &right.schema_name().to_string()))
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn is_strict(&self) -> bool {
        true
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.result.data_type().clone())
    }

    fn return_field_from_args(&self, arguments: ReturnFieldArgs) -> Result<FieldRef> {
        let nullable = arguments.arg_fields.iter().any(|field| field.is_nullable());
        Ok(Arc::new(self.result.clone().with_nullable(nullable)))
    }

    fn invoke_with_args(&self, arguments: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let operand = |index: usize| -> Result<_> {
            let field = arguments.arg_fields[index].as_ref();
            let values = match &arguments.args[index] {
                ColumnarValue::Array(values) => values.clone(),
                ColumnarValue::Scalar(value) => value.to_array()?,
            };
            let plain =
                if field.data_type().is_null() { &DataType::Int64 } else { value_type(field) };
            if exact_scale(field).is_none() && !field.data_type().is_null() {
                return plan_err!("{} takes exact numbers, not {}", self.name(), type_name(field));
            }
            Ok(Operand { values: compute::cast(&values, plain)?, field })
        };
        let (left, right) = (operand(0)?, operand(1)?);
        let is_scalar = arguments.args.iter().all(|it| matches!(it, ColumnarValue::Scalar(_)));
        let rows = if is_scalar { 1 } else { arguments.number_rows };
        let values = match self.power_of_ten {
            Some(places) => {
                let values: ArrayRef = Arc::new(Int64Array::from_value(places.into(), 1));
                let places = Operand { values, field: &Field::new("", DataType::Int64, false) };
                kernel::apply(Operator::Units, [&left, &places], rows, &self.result)
            }
            None => kernel::apply(self.operator, [&left, &right], rows, &self.result),
        };
        let values = values.map_err(|failure| self.explain(failure, [&left, &right]))?;
        Ok(match is_scalar {
            true => ColumnarValue::Scalar(ScalarValue::try_from_array(&values, 0)?),
            false => ColumnarValue::Array(values),
        })
    }
}
