//! The filters that DataFusion makes while it runs: for joins, top-N and subqueries.

use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, new_null_array};
use datafusion::arrow::datatypes::{DataType, Schema, SchemaRef};
use datafusion::common::ScalarValue;
use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::{Expr, Operator, binary_expr, cast, ident, lit};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::{
    BinaryExpr, CaseExpr, CastExpr, Column, DynamicFilterPhysicalExpr, InListExpr, IsNotNullExpr,
    IsNullExpr,
};
use datafusion::physical_expr::scalar_subquery::ScalarSubqueryExpr;
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr_common::physical_expr::is_volatile;
use vortex_file::Predicate;

use crate::filter::Pushed;

/// Whether a filter has a part that was not known when the query was planned.
pub(super) fn is_dynamic(filter: &Arc<dyn PhysicalExpr>) -> bool {
    let is_late = |part: &Arc<dyn PhysicalExpr>| {
        Ok(part.is::<DynamicFilterPhysicalExpr>() || part.is::<ScalarSubqueryExpr>())
    };
    filter.exists(is_late).unwrap_or(false)
}

/// A predicate that keeps every row that passes a filter as it is now, and perhaps others.
pub(super) fn current(filter: &Arc<dyn PhysicalExpr>, schema: &SchemaRef) -> Predicate {
    let (everything, current) = (|| Predicate::constant(true), |part| current(part, schema));
    if let Some(dynamic) = filter.downcast_ref::<DynamicFilterPhysicalExpr>() {
        return dynamic.current().map_or_else(|_| everything(), |now| self::current(&now, schema));
    }
    // A join that is partitioned has a branch for each partition.
    if let Some(case) = filter.downcast_ref::<CaseExpr>() {
        let branches = case.when_then_expr().iter().map(|(_, then)| then).chain(case.else_expr());
        return Predicate::any(branches.map(current));
    }
    match filter.downcast_ref::<BinaryExpr>() {
        Some(it) if *it.op() == Operator::And => current(it.left()).and(current(it.right())),
        Some(it) if *it.op() == Operator::Or => current(it.left()).or(current(it.right())),
        _ => logical(filter, schema)
            .and_then(|filter| Pushed::new(&filter, schema))
            .map_or_else(everything, Pushed::into_predicate),
    }
}

/// The expression as one that can be pushed down, with the values of its subqueries.
fn logical(expr: &Arc<dyn PhysicalExpr>, schema: &Schema) -> Option<Expr> {
    let logical = |part| logical(part, schema);
    if collect_columns(expr).is_empty() && !is_volatile(expr) {
        let row = RecordBatch::try_from_iter([("", new_null_array(&DataType::Null, 1))]).ok()?;
        let value = expr.evaluate(&row).ok()?.into_array(1).ok()?;
        return ScalarValue::try_from_array(&value, 0).ok().map(lit);
    }
    Some(if let Some(column) = expr.downcast_ref::<Column>() {
        ident(schema.fields().get(column.index())?.name())
    } else if let Some(binary) = expr.downcast_ref::<BinaryExpr>() {
        binary_expr(logical(binary.left())?, *binary.op(), logical(binary.right())?)
    } else if let Some(list) = expr.downcast_ref::<InListExpr>() {
        let values = list.list().iter().map(logical).collect::<Option<_>>()?;
        logical(list.expr())?.in_list(values, list.negated())
    } else if let Some(conversion) = expr.downcast_ref::<CastExpr>() {
        cast(logical(conversion.expr())?, conversion.cast_type().clone())
    } else if let Some(test) = expr.downcast_ref::<IsNullExpr>() {
        logical(test.arg())?.is_null()
    } else {
        logical(expr.downcast_ref::<IsNotNullExpr>()?.arg())?.is_not_null()
    })
}
