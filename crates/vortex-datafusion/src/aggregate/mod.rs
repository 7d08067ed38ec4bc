//! `sum` and `avg` that never wrap.

mod accumulators;
mod outcome;

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::plan_err;
use datafusion::error::Result;
use datafusion::functions_aggregate::average::avg_udaf;
use datafusion::functions_aggregate::sum::sum_udaf;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::utils::{AggregateOrderSensitivity, format_state_name};
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, Documentation, GroupsAccumulator, ReversedUDAF,
    Signature, TypeSignature,
};
use vortex_arrow::UInt256;

use self::accumulators::{Distinct, Grouped, STATE, Single};
use self::outcome::{Kind, Outcome};

/// Takes the name of a built-in aggregate, and leaves it the types that have no exact total.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct ExactAggregate {
    kind: Kind,
    built_in: Arc<AggregateUDF>,
    signature: Signature,
}

impl ExactAggregate {
    pub(crate) fn sum() -> Self {
        Self::new(Kind::Sum, sum_udaf())
    }

    pub(crate) fn avg() -> Self {
        Self::new(Kind::Mean, avg_udaf())
    }

    fn new(kind: Kind, built_in: Arc<AggregateUDF>) -> Self {
        let Signature { type_signature, volatility, .. } = built_in.signature().clone();
        let mut choices = match type_signature {
            TypeSignature::OneOf(choices) => choices,
            only => vec![only],
        };
        choices.push(TypeSignature::Exact(vec![UInt256::STORAGE]));
        Self { kind, built_in, signature: Signature::one_of(choices, volatility) }
    }

    fn outcome(&self, arguments: &[FieldRef]) -> Option<Outcome> {
        Outcome::new(self.kind, arguments.first()?.data_type())
    }

    fn exact_accumulator(&self, arguments: &AccumulatorArgs) -> Option<Box<dyn Accumulator>> {
        let outcome = self.outcome(arguments.expr_fields)?;
        Some(if arguments.is_distinct {
            Box::new(Distinct::new(outcome, arguments.expr_fields[0].data_type().clone()))
        } else {
            Box::new(Single::new(outcome))
        })
    }
}

impl AggregateUDFImpl for ExactAggregate {
    fn name(&self) -> &str {
        self.built_in.name()
    }

    fn aliases(&self) -> &[String] {
        self.built_in.aliases()
    }

    fn documentation(&self) -> Option<&Documentation> {
        self.built_in.documentation()
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        match Outcome::new(self.kind, &arguments[0]) {
            Some(outcome) => Ok(outcome.data_type),
            None => self.built_in.return_type(arguments),
        }
    }

    fn return_field(&self, arguments: &[FieldRef]) -> Result<FieldRef> {
        let Some(outcome) = self.outcome(arguments) else {
            return self.built_in.return_field(arguments);
        };
        if *arguments[0].data_type() == UInt256::STORAGE && !UInt256::marks(&arguments[0]) {
            let name = self.name();
            return plan_err!(
                "{name} takes numbers, not bytes; if they are one, write {name}(uint256(...))"
            );
        }
        Ok(Arc::new(match outcome.data_type {
            UInt256::STORAGE => UInt256::field(self.name(), true),
            other => Field::new(self.name(), other, true),
        }))
    }

    fn state_fields(&self, arguments: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        if self.outcome(arguments.input_fields).is_none() {
            return self.built_in.state_fields(arguments);
        }
        let input = arguments.input_fields[0].data_type().clone();
        let state = if arguments.is_distinct { DataType::new_list(input, true) } else { STATE };
        Ok(vec![Field::new(format_state_name(arguments.name, "total"), state, true).into()])
    }

    fn accumulator(&self, arguments: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        self.exact_accumulator(&arguments).map_or_else(|| self.built_in.accumulator(arguments), Ok)
    }

    fn create_sliding_accumulator(
        &self,
        arguments: AccumulatorArgs,
    ) -> Result<Box<dyn Accumulator>> {
        let exact = self.exact_accumulator(&arguments);
        exact.map_or_else(|| self.built_in.create_sliding_accumulator(arguments), Ok)
    }

    fn groups_accumulator_supported(&self, arguments: AccumulatorArgs) -> bool {
        match self.outcome(arguments.expr_fields) {
            Some(_) => !arguments.is_distinct,
            None => self.built_in.groups_accumulator_supported(arguments),
        }
    }

    fn create_groups_accumulator(
        &self,
        arguments: AccumulatorArgs,
    ) -> Result<Box<dyn GroupsAccumulator>> {
        match self.outcome(arguments.expr_fields) {
            Some(outcome) => Ok(Box::new(Grouped::new(outcome))),
            None => self.built_in.create_groups_accumulator(arguments),
        }
    }

    fn reverse_expr(&self) -> ReversedUDAF {
        ReversedUDAF::Identical
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }
}
