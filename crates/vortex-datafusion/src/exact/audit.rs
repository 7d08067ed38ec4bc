//! The last pass: no cast that the query did not write can change a value.

use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::common::DFSchema;
use datafusion::common::tree_node::Transformed;
use datafusion::error::Result;
use datafusion::logical_expr::{Cast, Expr, ExprSchemable, LogicalPlan, WindowFunctionDefinition};
use vortex_arrow::UInt256;
use vortex_arrow::fields::value_type;

use super::casts::{can_lose, is_explicit};
use super::map_expressions;
use super::operand::field_of;
use crate::functions::{Conversion, as_call, call};

/// How the names of the functions start whose results are rounded floats whatever they are given.
const APPROXIMATE: [&str; 19] = [
    "acos", "approx_", "asin", "atan", "cbrt", "corr", "cos", "cot", "covar", "exp", "ln", "log",
    "pow", "regr_", "sin", "sqrt", "stddev", "tan", "var",
];

pub(super) fn audit(plan: LogicalPlan) -> Result<LogicalPlan> {
    let audited = plan.transform_up_with_subqueries(|node| {
        let node = map_expressions(node, |expr, schema| Ok(checked(expr, schema)))?;
        node.recompute_schema().map(Transformed::yes)
    })?;
    Ok(audited.data)
}

fn checked(mut expr: Expr, schema: &DFSchema) -> Expr {
    let (operand, target) = match (&expr, as_call::<Conversion>(&expr)) {
        (Expr::Cast(cast), _) if is_explicit(cast) => {
            let target = cast.field.as_ref().clone().with_name("");
            return Expr::Cast(Cast::new_from_field(cast.expr.clone(), target.into()));
        }
        (Expr::Cast(cast), _) => (&*cast.expr, cast.field.as_ref()),
        (_, Some((conversion, [operand]))) if conversion.is_implicit() => {
            (operand, conversion.target())
        }
        _ => {
            allow_rounding(&mut expr, schema);
            return expr;
        }
    };
    let Ok((_, source)) = operand.to_field(schema) else { return expr };
    if can_lose(&source, target) || UInt256::marks(target) {
        return without_loss(operand.clone(), &source, target);
    }
    match &expr {
        Expr::Cast(_) => expr,
        // The optimizer and the scans see through DataFusion's own cast.
        _ => Expr::Cast(Cast::new_from_field(
            operand.clone().into(),
            target.clone().with_name("").into(),
        )),
    }
}

fn without_loss(operand: Expr, source: &Field, target: &Field) -> Expr {
    match (value_type(source), target.data_type()) {
        // Time zones are DataFusion's affair, and only the unit is ours.
        (DataType::Timestamp(_, zone), DataType::Timestamp(unit, _)) => {
            let in_zone = field_of(DataType::Timestamp(*unit, zone.clone()));
            let exact = call(Conversion::audited(&in_zone), [operand]);
            Expr::Cast(Cast::new(exact.into(), target.data_type().clone()))
        }
        _ => call(Conversion::audited(target), [operand]),
    }
}

/// Lets a function such as `sqrt` or `stddev` have the nearest floats to its arguments.
fn allow_rounding(expr: &mut Expr, schema: &DFSchema) {
    let (name, arguments) = match expr {
        Expr::ScalarFunction(call) => (call.func.name(), &mut call.args),
        Expr::AggregateFunction(call) => (call.func.name(), &mut call.params.args),
        Expr::WindowFunction(call) => match &call.fun {
            WindowFunctionDefinition::AggregateUDF(it) => (it.name(), &mut call.params.args),
            WindowFunctionDefinition::WindowUDF(_) => return,
        },
        _ => return,
    };
    if !APPROXIMATE.iter().any(|start| name.starts_with(start)) {
        return;
    }
    for argument in arguments {
        if let Some((conversion, [operand])) = as_call::<Conversion>(argument)
            && conversion.target().data_type().is_floating()
            && operand.to_field(schema).is_ok_and(|(_, field)| !UInt256::marks(&field))
        {
            let float = conversion.target().data_type().clone();
            *argument = Expr::Cast(Cast::new(operand.clone().into(), float));
        }
    }
}
