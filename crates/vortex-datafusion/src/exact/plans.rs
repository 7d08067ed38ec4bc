//! The first pass, over a plan: the places where columns meet rather than expressions.

use std::mem;
use std::sync::Arc;

use datafusion::arrow::datatypes::{Field, Fields};
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, DFSchemaRef, ExprSchema};
use datafusion::error::Result;
use datafusion::logical_expr::binary::type_union_resolution;
use datafusion::logical_expr::logical_plan::MaterializedCtePlan;
use datafusion::logical_expr::{
    DmlStatement, Expr, LogicalPlan, Projection, Subquery, Union, Values, WriteOp,
};
use itertools::Itertools;
use vortex_arrow::cast;

use super::casts::{convert, without_implicit_cast};
use super::operand::{Constant, Operand};
use super::unify::Common;
use super::{expressions, map_expressions};

pub(super) fn rewrite(plan: LogicalPlan) -> Result<LogicalPlan> {
    Ok(plan.transform_down_up(before_inputs, |node| after_inputs(node).map(Transformed::yes))?.data)
}

/// Rewrites a subquery, which may refer to the columns of `outer`.
pub(super) fn rewrite_subquery(subquery: &mut Subquery, outer: &DFSchema) -> Result<()> {
    subquery.outer_ref_columns.iter_mut().for_each(|it| *it = retyped(mem::take(it), outer));
    update(&mut subquery.subquery, |plan| rewrite(with_outer_types(plan, outer)?))
}

fn update(
    plan: &mut Arc<LogicalPlan>,
    change: impl FnOnce(LogicalPlan) -> Result<LogicalPlan>,
) -> Result<()> {
    *plan = change(Arc::unwrap_or_clone(mem::take(plan)))?.into();
    Ok(())
}

/// A reference to an outer column has a copy of its type, which the rewrite may have changed.
fn with_outer_types(plan: LogicalPlan, outer: &DFSchema) -> Result<LogicalPlan> {
    let plan = plan.transform_up_with_subqueries(|node| {
        map_expressions(node, |expr, _| Ok(retyped(expr, outer))).map(Transformed::yes)
    })?;
    Ok(plan.data)
}

fn retyped(expr: Expr, outer: &DFSchema) -> Expr {
    let Expr::OuterReferenceColumn(field, column) = expr else { return expr };
    Expr::OuterReferenceColumn(outer.field_from_column(&column).map_or(field, Arc::clone), column)
}

/// Handles the nodes with one input that takes its types from another.
fn before_inputs(mut node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    match &mut node {
        LogicalPlan::Join(join) if !join.right.all_out_ref_exprs().is_empty() => {
            update(&mut join.left, rewrite)?;
            update(&mut join.right, |plan| rewrite(with_outer_types(plan, join.left.schema())?))?;
        }
        LogicalPlan::MaterializedCte(MaterializedCtePlan::Cte(cte)) => {
            update(&mut cte.cte, rewrite)?;
            update(&mut cte.continuation, |plan| {
                let plan = plan.transform_up_with_subqueries(|mut node| {
                    if let LogicalPlan::MaterializedCte(MaterializedCtePlan::Scan(scan)) = &mut node
                        && scan.id == cte.id
                    {
                        scan.schema = with_types(&scan.schema, cte.cte.schema().fields())?;
                    }
                    Ok(Transformed::yes(node))
                })?;
                rewrite(plan.data)
            })?;
        }
        LogicalPlan::RecursiveQuery(query) => {
            // The table that the recursive term reads has been made with these types.
            let fields = query.schema.fields().clone();
            for term in [&mut query.static_term, &mut query.recursive_term] {
                update(term, rewrite)?;
                *term = with_column_types(mem::take(term), &fields)?;
            }
        }
        LogicalPlan::Dml(DmlStatement { op: WriteOp::Insert(_), input, target, .. }) => {
            update(input, |plan| rewrite(without_casts_to_table(plan)?))?;
            *input = with_column_types(mem::take(input), target.schema().fields())?;
        }
        _ => return Ok(Transformed::no(node)),
    }
    Ok(Transformed::new(node, true, TreeNodeRecursion::Jump))
}

fn without_casts_to_table(plan: LogicalPlan) -> Result<LogicalPlan> {
    let LogicalPlan::Projection(Projection { expr, input, .. }) = plan else { return Ok(plan) };
    let columns = expr.into_iter().map(without_implicit_cast).collect();
    Projection::try_new(columns, input).map(LogicalPlan::Projection)
}

fn after_inputs(node: LogicalPlan) -> Result<LogicalPlan> {
    let mut node = match node {
        LogicalPlan::Values(values) => return rewrite_values(values),
        LogicalPlan::Union(union) => return rewrite_union(union),
        other => map_expressions(other, expressions::rewrite)?,
    };
    let (keys, schemas) = match &mut node {
        LogicalPlan::Join(join) => {
            let keys = join.on.iter_mut().map(|(left, right)| [left, right]);
            (keys.collect_vec(), [join.left.schema(), join.right.schema()])
        }
        LogicalPlan::AsOfJoin(join) => {
            let keys = join.on.iter_mut().map(|(left, right)| [left, right]);
            let closest = &mut *join.match_condition;
            let keys = keys.chain([[&mut closest.left, &mut closest.right]]);
            (keys.collect_vec(), [join.left.schema(), join.right.schema()])
        }
        _ => return node.recompute_schema(),
    };
    for pair in keys {
        let operands = pair.iter().zip(schemas).map(|(key, schema)| Operand::new(key, schema));
        let Some(operands) = operands.collect::<Option<Vec<_>>>() else { continue };
        let Some(common) = Common::of(&operands) else { continue };
        for (key, operand) in pair.into_iter().zip(&operands) {
            *key = common.comparable(mem::take(key), operand);
        }
    }
    node.recompute_schema()
}

fn rewrite_union(union: Union) -> Result<LogicalPlan> {
    let inputs = union.inputs.iter().map(|input| columns_of(input)).collect_vec();
    let common =
        |index: usize| Common::of(&inputs.iter().map(|it| it[index].clone()).collect_vec());
    let common = (0..union.schema.fields().len()).map(common).collect_vec();
    let converted = union.inputs.into_iter().zip(&inputs).map(|(input, columns)| {
        map_columns(input, |index, expr| match &common[index] {
            Some(common) => common.value(expr, &columns[index]),
            None => expr,
        })
    });
    let Union { inputs, schema } = Union::try_new_with_loose_types(converted.try_collect()?)?;
    Ok(LogicalPlan::Union(Union { inputs, schema: with_types(&union.schema, schema.fields())? }))
}

/// The SQL planner has cast each value to a type for its column, which it takes from the table of
/// an `INSERT`, or else infers.
fn rewrite_values(Values { schema, mut values }: Values) -> Result<LogicalPlan> {
    let (no_columns, mut fields) = (DFSchema::empty(), Vec::new());
    for (index, planned) in schema.fields().iter().enumerate() {
        let mut cells = values.iter_mut().map(|row| &mut row[index]).collect_vec();
        cells.iter_mut().for_each(|cell| **cell = without_implicit_cast(mem::take(cell)));
        let types = cells.iter().filter(|cell| cell.as_literal().is_none_or(|it| !it.is_null()));
        let types = types.filter_map(|cell| Some(Operand::new(cell, &no_columns)?.field));
        let inferred = types
            .map(|field| Some(field.data_type().clone()))
            .reduce(|before, next| type_union_resolution(&[before?, next?]));
        let is_inferred = inferred.flatten().as_ref() == Some(planned.data_type());

        let mut operands = Vec::new();
        for cell in &mut cells {
            let rewrite = |part| expressions::rewrite(part, &no_columns).map(Transformed::yes);
            **cell = mem::take(*cell).transform_up(rewrite)?.data;
            operands.push(Operand::new(cell, &no_columns).unwrap_or(Operand::column(planned)));
        }
        let valid = operands.iter().zip(&cells);
        let valid = valid.filter(|(_, cell)| cell.as_literal().is_none_or(|it| !it.is_null()));
        let valid = valid.map(|(operand, _)| operand.clone()).collect_vec();
        let shared = valid.iter().map(|it| it.field.data_type()).all_equal().then(|| valid.first());
        let common = Common::reading_text(&valid).map(|common| common.field);
        let common = common.or_else(|| Some(Field::clone(&shared??.field))).filter(|_| is_inferred);
        let field = common.map_or(planned.clone(), |like| cast::retyped(planned, &like).into());
        for (cell, operand) in cells.into_iter().zip(&operands) {
            *cell = convert(mem::take(cell), &operand.field, &field);
        }
        fields.push(field);
    }
    Ok(LogicalPlan::Values(Values { schema: with_types(&schema, &fields.into())?, values }))
}

/// The columns of a plan, with the values of those that it selects as constants.
pub(super) fn columns_of(plan: &LogicalPlan) -> Vec<Operand> {
    let mut columns = plan.schema().fields().iter().map(Operand::column).collect_vec();
    if let LogicalPlan::Projection(projection) = plan {
        for (column, expr) in columns.iter_mut().zip(&projection.expr) {
            column.constant = Constant::of(match expr {
                Expr::Alias(alias) => &alias.expr,
                other => other,
            });
        }
    }
    columns
}

/// The plan with each column changed, under the same name.
pub(super) fn map_columns(
    plan: Arc<LogicalPlan>,
    change: impl Fn(usize, Expr) -> Expr,
) -> Result<Arc<LogicalPlan>> {
    let columns =
        plan.schema().iter().enumerate().map(|(index, (qualifier, field))| {
            match change(index, Expr::from((qualifier, field))) {
                same @ Expr::Column(_) => same,
                changed => changed.alias_qualified(qualifier.cloned(), field.name()),
            }
        });
    let columns = columns.collect_vec();
    if columns.iter().all(|column| matches!(column, Expr::Column(_))) {
        return Ok(plan);
    }
    Ok(LogicalPlan::Projection(Projection::try_new(columns, plan)?).into())
}

fn with_column_types(plan: Arc<LogicalPlan>, types: &Fields) -> Result<Arc<LogicalPlan>> {
    let own = plan.schema().fields().clone();
    map_columns(plan, |index, expr| match types.get(index) {
        Some(target) => convert(expr, &own[index], target),
        None => expr,
    })
}

/// The names of one schema with the types of other fields.
fn with_types(schema: &DFSchema, types: &Fields) -> Result<DFSchemaRef> {
    let fields = schema.iter().zip(types).map(|((qualifier, field), like)| {
        (qualifier.cloned(), Arc::new(Field::clone(like).with_name(field.name())))
    });
    let retyped = DFSchema::new_with_metadata(fields.collect(), schema.metadata().clone())?;
    Ok(retyped.with_functional_dependencies(schema.functional_dependencies().clone())?.into())
}
