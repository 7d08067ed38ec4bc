//! The first pass, over one expression whose operands have had it.

use std::mem;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::common::{DFSchema, plan_err};
use datafusion::error::Result;
use datafusion::logical_expr::expr::{Case, InList, InSubquery, SetComparison};
use datafusion::logical_expr::type_coercion::functions::fields_with_udf;
use datafusion::logical_expr::{
    self, Between, BinaryExpr, Cast, Expr, ScalarUDF, Subquery, TryCast, WindowFunctionDefinition,
    lit,
};
use itertools::izip;
use vortex_arrow::UInt256;
use vortex_arrow::fields::{exact_scale, is_number};

use super::arithmetic::{arithmetic, is_arithmetic};
use super::casts::{can_lose, convert, hex_as_text, marked};
use super::comparison::{compare, is_comparison, is_in, make_comparable};
use super::operand::{Digits, Operand, field_of};
use super::plans;
use super::unify::Common;
use crate::functions::{Conversion, Operation, Operator, as_call, call};

pub(super) fn rewrite(mut expr: Expr, schema: &DFSchema) -> Result<Expr> {
    // The SQL planner chose these by types that may have changed since.
    if let Some((operation, [left, right])) = as_call::<Operation>(&expr) {
        return operation_on(left.clone(), operation.operator(), right.clone(), schema);
    }
    if let Some((conversion, [operand])) = as_call::<Conversion>(&expr)
        && *conversion == Conversion::to_uint256()
    {
        return Ok(to_uint256(operand.clone(), schema));
    }
    match &mut expr {
        Expr::ScalarSubquery(subquery) => plans::rewrite_subquery(subquery, schema)?,
        Expr::Exists(exists) => plans::rewrite_subquery(&mut exists.subquery, schema)?,
        Expr::InSubquery(InSubquery { expr, subquery, .. })
        | Expr::SetComparison(SetComparison { expr, subquery, .. }) => {
            plans::rewrite_subquery(subquery, schema)?;
            compare_with_rows(expr, subquery, schema)?;
        }
        Expr::AggregateFunction(call) => {
            aggregate(call.func.name(), &mut call.params.args, schema)?
        }
        Expr::WindowFunction(call) => match (&call.fun, &mut call.params.args[..]) {
            (WindowFunctionDefinition::WindowUDF(function), [value, _, default])
                if matches!(function.name(), "lag" | "lead") =>
            {
                // DataFusion would round the default to the type of the value.
                unify(vec![value, default], schema, Common::reading_text);
            }
            (function, arguments) => aggregate(function.name(), arguments, schema)?,
        },
        _ => {}
    }
    Ok(match expr {
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
            operation_on(*left, Operator::Sql(op), *right, schema)?
        }
        Expr::Negative(operand) => negative(*operand, schema),
        Expr::Between(between) => is_between(between, schema)?,
        Expr::InList(InList { expr, list, negated }) => match is_in(*expr, list, schema)? {
            Expr::InList(list) => Expr::InList(InList { negated, ..list }),
            is_in if negated => !is_in,
            is_in => is_in,
        },
        Expr::Case(case) => self::case(case, schema),
        Expr::ScalarFunction(mut call) => {
            let common = unify_choices(call.func.name(), &mut call.args, schema);
            convert_numbers(&call.func, &mut call.args, schema);
            with_type(Expr::ScalarFunction(call), common)
        }
        Expr::Cast(cast) => explicit_cast(cast, schema),
        Expr::TryCast(TryCast { expr, field }) => {
            Expr::TryCast(TryCast::new_from_field(castable(*expr, &field, schema).into(), field))
        }
        other => other,
    })
}

fn operation_on(left: Expr, operator: Operator, right: Expr, schema: &DFSchema) -> Result<Expr> {
    let exact = || arithmetic(operator, [&left, &right], schema);
    match operator {
        Operator::Sql(operator) if is_comparison(operator) => {
            compare(left, operator, right, schema)
        }
        Operator::Sql(operator) => {
            let exact = is_arithmetic(operator).then(exact).flatten();
            Ok(exact.unwrap_or_else(|| logical_expr::binary_expr(left, operator, right)))
        }
        Operator::Units => exact().map_or_else(
            || {
                plan_err!(
                    "units takes integers, decimals or uint256; cast {left} or {right} to one"
                )
            },
            Ok,
        ),
    }
}

/// `uint256(operand)`. A difference goes there directly, as it may be too long for a decimal.
fn to_uint256(operand: Expr, schema: &DFSchema) -> Expr {
    let is_whole =
        Operand::new(&operand, schema).is_some_and(|it| exact_scale(&it.field) == Some(0));
    let operand = match as_call::<Operation>(&operand) {
        Some((inner, sides)) if is_whole => {
            call(Operation::new(inner.operator(), UInt256::field("", true)), sides)
        }
        _ => hex_as_text(operand),
    };
    call(Conversion::to_uint256(), [operand])
}

/// DataFusion's negative of the least integer is that integer.
fn negative(expr: Expr, schema: &DFSchema) -> Expr {
    match Operand::new(&expr, schema).filter(|it| it.data_type().is_signed_integer()) {
        Some(operand) => {
            let minus = Operator::Sql(logical_expr::Operator::Minus);
            call(Operation::new(minus, field_of(operand.data_type().clone())), [lit(0), expr])
        }
        None => Expr::Negative(expr.into()),
    }
}

fn is_between(mut between: Between, schema: &DFSchema) -> Result<Expr> {
    use logical_expr::Operator::{GtEq, LtEq};
    if between.expr.is_volatile() {
        make_comparable(vec![&mut between.expr, &mut between.low, &mut between.high], schema);
        return Ok(Expr::Between(between));
    }
    let Between { expr, negated, low, high } = between;
    let within =
        compare(*expr.clone(), GtEq, *low, schema)?.and(compare(*expr, LtEq, *high, schema)?);
    Ok(if negated { !within } else { within })
}

fn case(mut case: Case, schema: &DFSchema) -> Expr {
    let pairs = case.when_then_expr.iter_mut();
    let (mut tests, mut results): (Vec<_>, Vec<_>) =
        pairs.map(|(when, then)| (&mut **when, &mut **then)).unzip();
    if let Some(subject) = case.expr.as_deref_mut() {
        tests.push(subject);
        make_comparable(tests, schema);
    }
    results.extend(case.else_expr.as_deref_mut());
    let common = unify(results, schema, Common::of);
    with_type(Expr::Case(case), common)
}

/// Gives one type to the arguments of a function whose result is one of them.
pub(super) fn unify_choices(
    name: &str,
    arguments: &mut [Expr],
    schema: &DFSchema,
) -> Option<Field> {
    let choices = match name {
        "coalesce" | "nvl" | "nullif" | "greatest" | "least" => arguments,
        "nvl2" => arguments.get_mut(1..)?,
        _ => return None,
    };
    for choice in &mut *choices {
        // The SQL planner may have converted it, by types that have changed since.
        if let Some((conversion, [inner])) = as_call::<Conversion>(choice)
            && conversion.is_implicit()
        {
            *choice = inner.clone();
        }
    }
    unify(choices.iter_mut().collect(), schema, Common::reading_text)
}

/// Converts the numbers that a function would have DataFusion round, out of the audit's sight.
fn convert_numbers(function: &ScalarUDF, arguments: &mut [Expr], schema: &DFSchema) -> Option<()> {
    let operands = arguments.iter().map(|argument| Operand::new(argument, schema));
    let fields: Vec<_> = operands.map(|it| Some(it?.field)).collect::<Option<_>>()?;
    let wanted = fields_with_udf(&fields, function).ok()?;
    for (argument, own, wanted) in izip!(arguments, &fields, &wanted) {
        let Some(digits) = Digits::of(own).filter(|_| can_lose(own, wanted)) else { continue };
        // These take decimals, and would make floats of integers.
        if matches!(function.name(), "ceil" | "floor" | "trunc") {
            *argument = convert(mem::take(argument), own, &digits.decimal());
        } else if argument.as_literal().is_some() {
            *argument = convert(mem::take(argument), own, wanted);
        }
    }
    Some(())
}

fn unify(
    exprs: Vec<&mut Expr>,
    schema: &DFSchema,
    common: fn(&[Operand]) -> Option<Common>,
) -> Option<Field> {
    let operands: Vec<_> =
        exprs.iter().map(|it| Operand::new(it, schema)).collect::<Option<_>>()?;
    let common = common(&operands)?;
    for (expr, operand) in exprs.into_iter().zip(&operands) {
        *expr = common.value(mem::take(expr), operand);
    }
    Some(common.field)
}

/// DataFusion's choice among uint256 values is plain bytes.
fn with_type(choice: Expr, common: Option<Field>) -> Expr {
    match common.filter(UInt256::marks) {
        Some(_) => call(Conversion::to_uint256(), [choice]),
        None => choice,
    }
}

fn explicit_cast(Cast { expr, field }: Cast, schema: &DFSchema) -> Expr {
    if UInt256::marks(&field) {
        return to_uint256(*expr, schema);
    }
    Expr::Cast(Cast::new_from_field(castable(*expr, &field, schema).into(), marked(&field)))
}

/// Arrow would cast a uint256 as bytes, so it is given the digits.
fn castable(expr: Expr, target: &Field, schema: &DFSchema) -> Expr {
    let wants_digits = is_number(target) || target.data_type().is_string();
    match Operand::new(&expr, schema).filter(|it| it.is_uint256() && wants_digits) {
        Some(operand) => convert(expr, &operand.field, &field_of(DataType::Utf8)),
        None => expr,
    }
}

fn compare_with_rows(value: &mut Expr, subquery: &mut Subquery, schema: &DFSchema) -> Result<()> {
    let (Some(operand), [column]) =
        (Operand::new(value, schema), &plans::columns_of(&subquery.subquery)[..])
    else {
        return Ok(());
    };
    if let Some(common) = Common::of(&[operand.clone(), column.clone()]) {
        *value = common.comparable(mem::take(value), &operand);
        let rows = Arc::clone(&subquery.subquery);
        subquery.subquery = plans::map_columns(rows, |_, expr| common.comparable(expr, column))?;
    }
    Ok(())
}

fn aggregate(function: &str, arguments: &mut [Expr], schema: &DFSchema) -> Result<()> {
    let [argument, ..] = arguments else { return Ok(()) };
    let Some(operand) = Operand::new(argument, schema) else { return Ok(()) };
    match (function, Digits::of(&operand.field)) {
        // Any 32 bytes have the type that these take for a uint256.
        ("sum" | "avg", None) if *operand.data_type() == UInt256::STORAGE => {
            return plan_err!(
                "{function} takes numbers, not bytes; if they are one, write {function}(uint256(...))"
            );
        }
        // These lie between two values: halfway, or at a fraction that DataFusion gives six places.
        ("median" | "percentile_cont", Some(digits)) => {
            let places = digits.scale + if function == "median" { 1 } else { 6 };
            let between = Digits::signed(digits.whole, places).decimal();
            *argument = convert(mem::take(argument), &operand.field, &between);
        }
        _ => {}
    }
    Ok(())
}
