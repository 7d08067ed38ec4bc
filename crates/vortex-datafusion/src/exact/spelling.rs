//! The constants that DataFusion's planner would refuse, or respell.

use std::ops::ControlFlow;

use datafusion::arrow::datatypes::DECIMAL256_MAX_PRECISION;
use datafusion::sql::sqlparser::ast::{
    Expr, Function, FunctionArg, FunctionArgumentList, FunctionArguments, Ident, Value, VisitMut,
    visit_expressions_mut,
};

use crate::functions::HexConstant;

/// Rewrites a parsed statement so that a prepared session sees its constants as they were written.
///
/// A whole number of more than 76 digits becomes a uint256, where DataFusion refuses it. A constant
/// such as `0xAb` keeps the case of its letters, for a comparison with text.
pub fn keep_constants(statement: &mut impl VisitMut) {
    let _: ControlFlow<()> = visit_expressions_mut(statement, |expr| {
        match expr {
            Expr::Value(constant) => match &constant.value {
                Value::Number(digits, _) if is_long_integer(digits) => {
                    *expr = call("uint256", digits);
                }
                _ => {}
            },
            Expr::BinaryOp { left: a, right: b, .. }
            | Expr::IsDistinctFrom(a, b)
            | Expr::IsNotDistinctFrom(a, b)
            | Expr::Between { low: a, high: b, .. } => {
                [a, b].into_iter().for_each(|it| keep_hex(it))
            }
            Expr::InList { list, .. } => list.iter_mut().for_each(keep_hex),
            _ => {}
        }
        ControlFlow::Continue(())
    });
}

fn is_long_integer(digits: &str) -> bool {
    digits.trim_start_matches('0').len() > DECIMAL256_MAX_PRECISION.into()
        && digits.bytes().all(|digit| digit.is_ascii_digit())
}

fn keep_hex(operand: &mut Expr) {
    if let Expr::Value(constant) = operand
        && let Value::HexStringLiteral(digits) = &constant.value
    {
        *operand = call(HexConstant::NAME, digits);
    }
}

fn call(function: &str, text: &str) -> Expr {
    let argument = Expr::value(Value::SingleQuotedString(text.to_owned()));
    Expr::Function(Function {
        name: vec![Ident::new(function)].into(),
        uses_odbc_syntax: false,
        parameters: FunctionArguments::None,
        args: FunctionArguments::List(FunctionArgumentList {
            duplicate_treatment: None,
            args: vec![FunctionArg::Unnamed(argument.into())],
            clauses: Vec::new(),
        }),
        filter: None,
        null_treatment: None,
        over: None,
        within_group: Vec::new(),
    })
}
