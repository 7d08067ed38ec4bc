//! Rewrites a plan so that no arithmetic wraps, and no conversion drops a digit unasked.
//!
//! [`Exactness`] makes three passes.
//!
//! 1. Wherever two types meet, it chooses one that holds both, and it replaces arithmetic.
//! 2. DataFusion coerces what is left.
//! 3. The audit finds every cast in the finished plan that the query did not write. One that can
//!    lose a digit becomes a conversion that fails instead.
//!
//! So the first pass decides which queries succeed, and the last that none is wrong.

mod arithmetic;
mod audit;
mod casts;
mod comparison;
mod expressions;
mod operand;
mod planner;
mod plans;
mod spelling;
mod unify;

use datafusion::common::DFSchema;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::optimizer::AnalyzerRule;
use datafusion::optimizer::analyzer::type_coercion::TypeCoercion;

pub(crate) use self::casts::keeps_values;
pub(crate) use self::comparison::comparison_of;
pub(crate) use self::planner::{CastTypes, ExactOperators};
pub use self::spelling::keep_constants;

#[derive(Debug)]
pub(crate) struct Exactness;

impl AnalyzerRule for Exactness {
    fn name(&self) -> &str {
        "exactness"
    }

    fn analyze(&self, plan: LogicalPlan, config: &ConfigOptions) -> Result<LogicalPlan> {
        audit::audit(TypeCoercion::new().analyze(plans::rewrite(plan)?, config)?)
    }
}

/// Rewrites each part of each expression of one node, from the leaves up, and keeps their names.
fn map_expressions(
    node: LogicalPlan,
    rewrite: impl Fn(Expr, &DFSchema) -> Result<Expr>,
) -> Result<LogicalPlan> {
    let mut schema = merge_schema(&node.inputs());
    if let LogicalPlan::TableScan(scan) = &node {
        let name = scan.table_name.clone();
        schema.merge(&DFSchema::try_from_qualified_schema(name, &scan.source.schema())?);
    }
    let names = NamePreserver::new(&node);
    let named = |expr: Expr| {
        let name = names.save(&expr);
        let expr = expr.transform_up(|part| rewrite(part, &schema).map(Transformed::yes))?;
        Ok(expr.update_data(|expr| name.restore(expr)))
    };
    let node = node.map_expressions(|expr| match expr {
        Expr::GroupingSet(_) => expr.map_children(named),
        _ => named(expr),
    })?;
    Ok(node.data)
}
