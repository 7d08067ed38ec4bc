//! What makes a session exact.

use std::sync::Arc;

use datafusion::error::Result;
use datafusion::execution::FunctionRegistry;
use datafusion::prelude::SessionContext;

use crate::aggregate::ExactAggregate;
use crate::coercion::Coercion;
use crate::uint256::Conversion;

/// Makes a session exact, for tables of any kind.
///
/// Constants such as `0.1` are read as decimals, `sum` and `avg` never wrap, and uint256 columns
/// can be compared and summed. The crate's introduction has the rules.
///
/// # Errors
///
/// If the session refuses a function.
pub fn prepare(context: &SessionContext) -> Result<()> {
    let state = context.state_ref();
    let mut state = state.write();
    state.config_mut().options_mut().sql_parser.parse_float_as_decimal = true;
    for aggregate in [ExactAggregate::sum(), ExactAggregate::avg()] {
        state.register_udaf(Arc::new(aggregate.into()))?;
    }
    for conversion in [Conversion::to_uint256(), Conversion::to_decimal()] {
        state.register_udf(Arc::new(conversion.into()))?;
    }
    state.register_expr_planner(Arc::new(Coercion))?;
    state.register_function_rewrite(Arc::new(Coercion))
}
