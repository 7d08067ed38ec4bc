//! A comparison with constants that a [`Predicate`] evaluates.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, BooleanArray, RecordBatch, new_empty_array};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::error::Result;
use datafusion::logical_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDFImpl, Signature};
use vortex_array_core::compute::Comparison;
use vortex_file::{Literal, Predicate};

use super::uncoerced;
use crate::blocking::external;

/// What a predicate asks of one column.
#[derive(Debug, PartialEq)]
pub(crate) enum Test {
    Compare(Comparison, Literal),
    In(Vec<Literal>),
}

impl Test {
    pub(crate) fn on(&self, column: &str) -> Predicate {
        match self {
            Self::Compare(order, value) => Predicate::compare(column, *order, value.clone()),
            Self::In(values) => Predicate::is_in(column, values.iter().cloned()),
        }
    }
}

/// Whether its argument passes a test. The constants need not be values of the argument's type.
#[derive(Debug)]
pub(crate) struct Matches {
    test: Test,
    /// The test on the argument, and its opposite.
    predicates: [Predicate; 2],
    /// What the predicates call the argument.
    column: String,
    name: String,
    signature: Signature,
}

impl Matches {
    /// Fails if a constant does not suit the argument.
    pub(crate) fn new(test: Test, argument: &Field) -> Result<Self> {
        let (column, predicate) = (argument.name().clone(), test.on(argument.name()));
        let name = format!("[{predicate}]");
        let predicates = [predicate.clone(), !predicate];
        let matches = Self { test, predicates, column, name, signature: uncoerced(1) };
        matches.evaluate(new_empty_array(argument.data_type()), argument).map(|_| matches)
    }

    pub(crate) fn test(&self) -> &Test {
        &self.test
    }

    fn evaluate(&self, values: ArrayRef, field: &Field) -> Result<BooleanArray> {
        let field = field.clone().with_name(&self.column).with_nullable(true);
        let batch = RecordBatch::try_new(Schema::new(vec![field]).into(), vec![values])?;
        let [passed, failed] = self.predicates.each_ref().map(|it| it.evaluate(&batch));
        let (passed, failed) = (passed.map_err(external)?, failed.map_err(external)?);
        let known = NullBuffer::new(passed.values() | failed.values());
        Ok(BooleanArray::new(passed.values().clone(), Some(known)))
    }
}

impl PartialEq for Matches {
    fn eq(&self, other: &Self) -> bool {
        self.test == other.test && self.name == other.name
    }
}

impl Eq for Matches {}

impl Hash for Matches {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl ScalarUDFImpl for Matches {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn is_strict(&self) -> bool {
        true
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Boolean)
    }

    fn invoke_with_args(&self, arguments: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let values = arguments.args[0].to_array(arguments.number_rows)?;
        Ok(ColumnarValue::Array(Arc::new(self.evaluate(values, &arguments.arg_fields[0])?)))
    }
}
