//! What makes a session exact.

use std::sync::Arc;

use datafusion::error::Result;
use datafusion::execution::{FunctionRegistry, SessionStateBuilder};
use datafusion::optimizer::AnalyzerRule;
use datafusion::optimizer::analyzer::type_coercion::TypeCoercion;
use datafusion::prelude::SessionContext;

use crate::aggregate::ExactAggregate;
use crate::exact::{CastTypes, ExactOperators, Exactness};
use crate::functions;

/// Makes a session exact, for tables of any kind.
///
/// No arithmetic wraps, no conversion that the query did not ask for drops a digit, and uint256
/// columns are numbers. The crate's introduction has the rules.
///
/// # Errors
///
/// If the session refuses a function.
pub fn prepare(context: &SessionContext) -> Result<()> {
    let state = context.state_ref();
    let mut state = state.write();
    let mut builder = SessionStateBuilder::new_from_existing(state.clone())
        .with_session_id(state.session_id().to_owned())
        .with_type_planner(Arc::new(CastTypes::new(state.clone())));
    let rules = &mut builder.analyzer().get_or_insert_default().rules;
    let coercion = rules.iter().position(|rule| rule.name() == TypeCoercion::new().name());
    rules.insert(coercion.unwrap_or(rules.len()), Arc::new(Exactness));
    *state = builder.build();

    state.config_mut().options_mut().sql_parser.parse_float_as_decimal = true;
    for aggregate in [ExactAggregate::sum(), ExactAggregate::avg()] {
        state.register_udaf(Arc::new(aggregate.into()))?;
    }
    for function in functions::named() {
        state.register_udf(Arc::new(function))?;
    }
    state.register_expr_planner(Arc::new(ExactOperators))
}
