//! `sum` and `avg` that never wrap.

mod accumulators;

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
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
use vortex_totals::{Measure, ResultType};

use self::accumulators::{Distinct, Grouped, STATE, Single};

/// Takes the name of a built-in aggregate, and leaves it the types that have no exact total.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct ExactAggregate {
    measure: Measure,
    built_in: Arc<AggregateUDF>,
    signature: Signature,
}

impl ExactAggregate {
    pub(crate) fn sum() -> Self {
        Self::new(Measure::Sum, sum_udaf())
    }

    pub(crate) fn avg() -> Self {
        Self::new(Measure::Mean, avg_udaf())
    }

    fn new(measure: Measure, built_in: Arc<AggregateUDF>) -> Self {
        let Signature { type_signature, volatility, .. } = built_in.signature().clone();
        let mut choices = match type_signature {
            TypeSignature::OneOf(choices) => choices,
            only => vec![only],
        };
        // The built-in signature would make floats of the integers of a mean.
        let signed = [DataType::Int8, DataType::Int16, DataType::Int32, DataType::Int64];
        let unsigned = [DataType::UInt8, DataType::UInt16, DataType::UInt32, DataType::UInt64];
        let exact = signed.into_iter().chain(unsigned).chain([UInt256::STORAGE]);
        choices.splice(..0, exact.map(|data_type| TypeSignature::Exact(vec![data_type])));
        Self { measure, built_in, signature: Signature::one_of(choices, volatility) }
    }

    fn result_type(&self, arguments: &[FieldRef]) -> Option<ResultType> {
        ResultType::declared(self.measure, arguments.first()?.data_type())
    }

    fn exact_accumulator(&self, arguments: &AccumulatorArgs) -> Option<Box<dyn Accumulator>> {
        let result = self.result_type(arguments.expr_fields)?;
        Some(if arguments.is_distinct {
            Box::new(Distinct::new(result, arguments.expr_fields[0].data_type().clone()))
        } else {
            Box::new(Single::new(result))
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
        match ResultType::declared(self.measure, &arguments[0]) {
            Some(result) => Ok(result.field("").data_type().clone()),
            None => self.built_in.return_type(arguments),
        }
    }

    fn return_field(&self, arguments: &[FieldRef]) -> Result<FieldRef> {
        match self.result_type(arguments) {
            Some(result) => Ok(result.field(self.name()).into()),
            None => self.built_in.return_field(arguments),
        }
    }

    fn state_fields(&self, arguments: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        if self.result_type(arguments.input_fields).is_none() {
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
        match self.result_type(arguments.expr_fields) {
            Some(_) => !arguments.is_distinct,
            None => self.built_in.groups_accumulator_supported(arguments),
        }
    }

    fn create_groups_accumulator(
        &self,
        arguments: AccumulatorArgs,
    ) -> Result<Box<dyn GroupsAccumulator>> {
        match self.result_type(arguments.expr_fields) {
            Some(result) => Ok(Box::new(Grouped::new(result))),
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
