//! Hooks into the SQL planner, which checks the types of an expression as soon as it meets it.
//!
//! They get a query past those checks, with the types that it will have as far as they are known.
//! The analyzer decides again.

use datafusion::arrow::datatypes::{DataType, FieldRef};
use datafusion::common::DFSchema;
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::binary::BinaryTypeCoercer;
use datafusion::logical_expr::planner::{
    ExprPlanner, PlannerResult, RawBinaryExpr, RawScalarExpr, TypePlanner,
};
use datafusion::logical_expr::{self, Expr};
use datafusion::sql::sqlparser::ast::{self, BinaryOperator};
use vortex_arrow::UInt256;

use super::arithmetic::{arithmetic, is_arithmetic};
use super::casts::marked;
use super::expressions::unify_choices;
use super::operand::{Operand, field_of};
use crate::functions::{Operation, Operator, call};

#[derive(Debug)]
pub(crate) struct ExactOperators;

impl ExprPlanner for ExactOperators {
    fn plan_binary_op(
        &self,
        expr: RawBinaryExpr,
        schema: &DFSchema,
    ) -> Result<PlannerResult<RawBinaryExpr>> {
        let planned = plan_operator(&expr, schema);
        Ok(planned.map_or(PlannerResult::Original(expr), PlannerResult::Planned))
    }

    fn plan_scalar(
        &self,
        mut expr: RawScalarExpr,
        schema: &DFSchema,
    ) -> Result<PlannerResult<RawScalarExpr>> {
        if let (true, [value, places]) = (expr.func.inner().is::<Operation>(), &expr.args[..])
            && let Some(units) = arithmetic(Operator::Units, [value, places], schema)
        {
            return Ok(PlannerResult::Planned(units));
        }
        unify_choices(expr.func.name(), &mut expr.args, schema);
        Ok(PlannerResult::Original(expr))
    }
}

fn plan_operator(expr: &RawBinaryExpr, schema: &DFSchema) -> Option<Expr> {
    use logical_expr::Operator as Op;
    let operator = match expr.op {
        BinaryOperator::Plus => Op::Plus,
        BinaryOperator::Minus => Op::Minus,
        BinaryOperator::Multiply => Op::Multiply,
        BinaryOperator::Divide => Op::Divide,
        BinaryOperator::Modulo => Op::Modulo,
        BinaryOperator::Eq => Op::Eq,
        BinaryOperator::NotEq => Op::NotEq,
        BinaryOperator::Lt => Op::Lt,
        BinaryOperator::LtEq => Op::LtEq,
        BinaryOperator::Gt => Op::Gt,
        BinaryOperator::GtEq => Op::GtEq,
        BinaryOperator::Spaceship => Op::IsNotDistinctFrom,
        _ => return None,
    };
    let sides = [&expr.left, &expr.right];
    // DataFusion infers the type of a parameter from its own operators.
    if sides.iter().any(|side| matches!(side, Expr::Placeholder(_))) {
        return None;
    }
    if is_arithmetic(operator)
        && let Some(exact) = arithmetic(Operator::Sql(operator), sides, schema)
    {
        return Some(exact);
    }
    let [left, right] = [Operand::new(sides[0], schema)?, Operand::new(sides[1], schema)?];
    let types = [left.field.data_type(), right.field.data_type()];
    BinaryTypeCoercer::new(types[0], &operator, types[1]).get_result_type().err()?;
    // Until the analyzer has seen a CASE or a UNION of uint256 values, they are plain bytes.
    let result = match is_arithmetic(operator) {
        true => types.contains(&&UInt256::STORAGE).then(|| UInt256::field("", true))?,
        false => field_of(DataType::Boolean),
    };
    Some(call(Operation::new(Operator::Sql(operator), result), sides.map(Expr::clone)))
}

/// Adds the type `uint256`, and marks the casts that a query writes, since the planner adds its own
/// to `VALUES`.
#[derive(Debug)]
pub(crate) struct CastTypes {
    /// The session as it was, which knows the other types.
    unprepared: SessionState,
}

impl CastTypes {
    pub(crate) fn new(unprepared: SessionState) -> Self {
        Self { unprepared }
    }
}

impl TypePlanner for CastTypes {
    fn plan_type_field(&self, sql_type: &ast::DataType) -> Result<Option<FieldRef>> {
        if sql_type.to_string().eq_ignore_ascii_case("uint256") {
            return Ok(Some(marked(&UInt256::field("", true))));
        }
        let cast = format!("cast(null as {sql_type})");
        let Ok(Expr::Cast(cast)) = self.unprepared.create_logical_expr(&cast, &DFSchema::empty())
        else {
            return Ok(None);
        };
        // These follow settings that the session may have changed, or name their fields.
        let is_left_alone = match cast.field.data_type() {
            DataType::Timestamp(..) => sql_type.to_string().contains(['Z', 'z']),
            other => other.is_string() || other.is_nested(),
        };
        Ok((!is_left_alone).then(|| marked(&cast.field)))
    }
}
