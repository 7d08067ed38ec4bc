//! The scalar functions that queries call, and those that take the place of DataFusion's operators.

mod conversion;
mod kernel;
mod matches;
mod operation;
mod sort_key;
mod spelled;

use datafusion::logical_expr::{Expr, ScalarUDF, ScalarUDFImpl, Signature, Volatility};

pub(crate) use self::conversion::Conversion;
pub(crate) use self::matches::{Matches, Test};
pub(crate) use self::operation::{Operation, Operator};
pub(crate) use self::sort_key::SortKey;
pub(crate) use self::spelled::Spelled;

/// Those that a query can name.
pub(crate) fn named() -> [ScalarUDF; 4] {
    [
        Conversion::to_uint256().into(),
        Conversion::to_decimal().into(),
        Operation::units().into(),
        Spelled::new().into(),
    ]
}

pub(crate) fn call(function: impl ScalarUDFImpl, arguments: impl Into<Vec<Expr>>) -> Expr {
    ScalarUDF::from(function).call(arguments.into())
}

/// The function and its arguments, if an expression calls one of this type.
pub(crate) fn as_call<F: ScalarUDFImpl>(expr: &Expr) -> Option<(&F, &[Expr])> {
    let Expr::ScalarFunction(call) = expr else { return None };
    Some((call.func.inner().downcast_ref()?, &call.args))
}

/// So many arguments, which DataFusion leaves as they are.
fn uncoerced(arguments: usize) -> Signature {
    Signature::any(arguments, Volatility::Immutable)
}
