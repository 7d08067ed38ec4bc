//! Brings operands to a common type where DataFusion would refuse them, or change a value.

use std::mem;

use datafusion::arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, FieldRef};
use datafusion::common::tree_node::Transformed;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::logical_expr::expr_rewriter::FunctionRewrite;
use datafusion::logical_expr::planner::{ExprPlanner, PlannerResult, RawBinaryExpr};
use datafusion::logical_expr::{Expr, ExprSchemable, Operator, ScalarUDF, cast, lit};
use datafusion::sql::sqlparser::ast::BinaryOperator;
use itertools::Itertools;
use vortex_arrow::UInt256;

use crate::uint256::Conversion;

const COMPARISONS: [Operator; 8] = {
    use Operator::*;
    [Eq, NotEq, Lt, LtEq, Gt, GtEq, IsDistinctFrom, IsNotDistinctFrom]
};
/// The functions whose arguments all take one type.
const CHOICES: [&str; 5] = ["coalesce", "nvl", "nullif", "greatest", "least"];

/// It acts twice. The SQL planner checks an operator's types as soon as it meets it, but shows a
/// plugin nothing else; the analyzer shows every expression, those of data frames too.
#[derive(Debug)]
pub(crate) struct Coercion;

impl ExprPlanner for Coercion {
    fn plan_binary_op(
        &self,
        mut expr: RawBinaryExpr,
        schema: &DFSchema,
    ) -> Result<PlannerResult<RawBinaryExpr>> {
        use BinaryOperator::*;
        let operands = vec![&mut expr.left, &mut expr.right];
        match expr.op {
            Eq | NotEq | Lt | LtEq | Gt | GtEq | Spaceship => coerce(operands, schema, true),
            Plus | Minus | Multiply | Divide | Modulo => coerce(operands, schema, false),
            _ => false,
        };
        Ok(PlannerResult::Original(expr))
    }
}

impl FunctionRewrite for Coercion {
    fn name(&self) -> &str {
        "exact_coercion"
    }

    fn rewrite(
        &self,
        mut expr: Expr,
        schema: &DFSchema,
        _: &ConfigOptions,
    ) -> Result<Transformed<Expr>> {
        let compare = |operands| coerce(operands, schema, true);
        let changed = match &mut expr {
            Expr::BinaryExpr(it) if it.op.is_numerical_operators() => {
                coerce(vec![&mut *it.left, &mut *it.right], schema, false)
            }
            Expr::BinaryExpr(it) if COMPARISONS.contains(&it.op) => {
                compare(vec![&mut *it.left, &mut *it.right])
            }
            Expr::Between(it) => compare(vec![&mut *it.expr, &mut *it.low, &mut *it.high]),
            Expr::InList(it) => compare([&mut *it.expr].into_iter().chain(&mut it.list).collect()),
            Expr::ScalarFunction(call) if CHOICES.contains(&call.name()) => {
                compare(call.args.iter_mut().collect())
            }
            Expr::Case(case) => {
                let pairs = case.when_then_expr.iter_mut();
                let (mut tests, mut results): (Vec<_>, Vec<_>) =
                    pairs.map(|(when, then)| (&mut **when, &mut **then)).unzip();
                tests.extend(case.expr.as_deref_mut());
                results.extend(case.else_expr.as_deref_mut());
                compare(tests) | compare(results)
            }
            _ => false,
        };
        Ok(Transformed::new_transformed(expr, changed))
    }
}

/// Converts each operand that needs it, and tells whether any did. Operands whose types are not
/// known are left for DataFusion to judge.
fn coerce(operands: Vec<&mut Expr>, schema: &DFSchema, compares: bool) -> bool {
    let fields = operands.iter().map(|operand| operand.to_field(schema).map(|(_, field)| field));
    let Ok(fields) = fields.collect::<Result<Vec<FieldRef>>>() else { return false };
    let has_uint256 = compares && fields.iter().any(|field| UInt256::marks(field));
    let types = fields.iter().map(|field| field.data_type()).unique().collect_vec();
    let needs_256_bits = types.iter().any(|it| matches!(it, DataType::Decimal256(..)))
        || (compares && common_precision(&types) > DECIMAL128_MAX_PRECISION.into());
    let mut changed = false;
    for (operand, field) in operands.into_iter().zip(&fields) {
        let own = field.data_type();
        if has_uint256 && ![UInt256::STORAGE, DataType::Null].contains(own) {
            *operand = to_uint256(mem::take(operand));
            changed = true;
        } else if let Some(wider) = wider_type(operand, own, &types, needs_256_bits) {
            *operand = cast(mem::take(operand), wider);
            changed = true;
        }
    }
    changed
}

fn to_uint256(operand: Expr) -> Expr {
    let operand = match operand {
        // SQL reads `0x1f` as bytes, of any length.
        Expr::Literal(ScalarValue::Binary(Some(bytes)), _) => {
            lit(format!("0x{:02x}", bytes.iter().format("")))
        }
        other => other,
    };
    ScalarUDF::from(Conversion::to_uint256()).call(vec![operand])
}

fn precision_and_scale(data_type: &DataType) -> Option<(u8, i8)> {
    use DataType::{Decimal32, Decimal64, Decimal128, Decimal256};
    match *data_type {
        Decimal32(p, s) | Decimal64(p, s) | Decimal128(p, s) | Decimal256(p, s) => Some((p, s)),
        _ => None,
    }
}

/// The digits that hold every value of the decimals among these types.
fn common_precision(types: &[&DataType]) -> i16 {
    let decimals = types.iter().copied().filter_map(precision_and_scale);
    let digits = decimals.map(|(p, s)| (i16::from(p) - i16::from(s), i16::from(s)));
    digits.reduce(|a, b| (a.0.max(b.0), a.1.max(b.1))).map_or(0, |(whole, scale)| whole + scale)
}

/// The type that a decimal must take to meet operands of these types.
fn wider_type(
    operand: &Expr,
    own: &DataType,
    types: &[&DataType],
    needs_256_bits: bool,
) -> Option<DataType> {
    use DataType::{Decimal32, Decimal64, Decimal128, Decimal256};
    let (p, s) = precision_and_scale(own)?;
    let mut others =
        types.iter().filter(|other| mem::discriminant(**other) != mem::discriminant(own));
    if types.iter().any(|other| other.is_floating()) && !operand.any_column_refs() {
        // `0.1` is read as a decimal, to which DataFusion would round the float.
        Some(DataType::Float64)
    } else if needs_256_bits && !matches!(own, Decimal256(..)) {
        // It refuses some decimals of two widths, and overflows rather than go past 38 digits.
        Some(Decimal256(p, s))
    } else if matches!(own, Decimal32(..) | Decimal64(..)) && others.any(|other| other.is_numeric())
    {
        // It would cut the fraction off a narrow decimal that meets a wide integer.
        Some(Decimal128(p, s))
    } else {
        None
    }
}
