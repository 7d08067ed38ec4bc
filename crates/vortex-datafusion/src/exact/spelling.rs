//! The constants that DataFusion's planner would refuse, or respell.

use std::convert::Infallible;
use std::ops::ControlFlow;

use datafusion::arrow::datatypes::DECIMAL256_MAX_PRECISION;
use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, Function, FunctionArg, FunctionArgumentList, FunctionArguments, Ident,
    UnaryOperator, Value, VisitMut, VisitorMut,
};
use vortex_arrow::text::Numeral;

use crate::functions::Spelled;

/// Rewrites a parsed statement so that a prepared session sees its constants as they were written.
///
/// A number of any length can be compared, and a whole one of more than 76 digits is a uint256,
/// where DataFusion refuses both. A constant such as `0xAb` keeps the case of its letters, for a
/// comparison with text.
pub fn keep_constants(statement: &mut impl VisitMut) {
    let ControlFlow::Continue(()) = statement.visit(&mut Constants);
}

struct Constants;

impl VisitorMut for Constants {
    type Break = Infallible;

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Infallible> {
        use BinaryOperator::{Eq, Gt, GtEq, Lt, LtEq, NotEq};
        match expr {
            Expr::BinaryOp { left: a, op: Eq | NotEq | Lt | LtEq | Gt | GtEq, right: b }
            | Expr::IsDistinctFrom(a, b)
            | Expr::IsNotDistinctFrom(a, b)
            | Expr::Between { low: a, high: b, .. } => [a, b].into_iter().for_each(|it| keep(it)),
            Expr::InList { list, .. } => list.iter_mut().for_each(keep),
            _ => match long_number(expr) {
                Some(digits) if digits.bytes().all(|digit| digit.is_ascii_digit()) => {
                    *expr = call("uint256", &digits);
                }
                _ => {}
            },
        }
        ControlFlow::Continue(())
    }
}

/// Keeps one side of a comparison.
fn keep(operand: &mut Expr) {
    if let Some(number) = long_number(operand) {
        *operand = call(Spelled::NAME, &number);
    } else if let Expr::Value(constant) = operand
        && let Value::HexStringLiteral(digits) = &constant.value
    {
        *operand = call(Spelled::NAME, &format!("0x{digits}"));
    }
}

/// The text of a number that no decimal holds.
fn long_number(expr: &Expr) -> Option<String> {
    match expr {
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } => {
            Some(format!("-{}", long_number(expr)?))
        }
        Expr::Value(constant) => {
            let Value::Number(text, _) = &constant.value else { return None };
            let numeral = Numeral::parse_plain(text)?;
            let digits = numeral.whole_digits().max(0).saturating_add(numeral.scale().max(0));
            (digits > DECIMAL256_MAX_PRECISION.into()).then(|| text.clone())
        }
        _ => None,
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
