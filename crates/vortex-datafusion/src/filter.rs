//! DataFusion's filters as predicates.

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{DataType, Field, SchemaRef};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{BinaryExpr, Expr, Like, Operator};
use vortex_array_core::compute::Comparison;
use vortex_arrow::fields::value_type;
use vortex_file::{Literal, Predicate};

use crate::exact::{comparison_of, keeps_values};
use crate::functions::{Matches, as_call};

/// What a scan can do for a filter.
pub(crate) enum Pushed {
    /// It keeps just the filter's rows.
    Exact(Predicate),
    /// It keeps those and perhaps others.
    Superset(Predicate),
}

impl Pushed {
    /// The filter's operands must have been coerced, as they are by the time that it is pushed.
    pub(crate) fn new(filter: &Expr, schema: &SchemaRef) -> Option<Self> {
        let translator = Translator(schema);
        let pushed = translator.exact(filter).map(Self::Exact);
        let pushed = pushed.or_else(|| translator.of_floats(filter).map(Self::Superset))?;
        // A constant that a predicate cannot read, such as a date in the year 100,000, is left out.
        let suits = pushed.predicate().evaluate(&RecordBatch::new_empty(schema.clone())).is_ok();
        suits.then_some(pushed)
    }

    pub(crate) fn into_predicate(self) -> Predicate {
        let (Self::Exact(predicate) | Self::Superset(predicate)) = self;
        predicate
    }

    fn predicate(&self) -> &Predicate {
        let (Self::Exact(predicate) | Self::Superset(predicate)) = self;
        predicate
    }
}

struct Translator<'a>(&'a SchemaRef);

impl Translator<'_> {
    /// The predicate that is true, false and unknown for the same rows.
    fn exact(&self, filter: &Expr) -> Option<Predicate> {
        let name = |operand| self.column(operand).map(Field::name);
        Some(match filter {
            Expr::BinaryExpr(BinaryExpr { left, op: Operator::And, right }) => {
                self.exact(left)?.and(self.exact(right)?)
            }
            Expr::BinaryExpr(BinaryExpr { left, op: Operator::Or, right }) => {
                self.exact(left)?.or(self.exact(right)?)
            }
            Expr::BinaryExpr(BinaryExpr { left, op: Operator::IsDistinctFrom, right }) => {
                !self.is_not_distinct(left, right)?
            }
            Expr::BinaryExpr(BinaryExpr { left, op: Operator::IsNotDistinctFrom, right }) => {
                self.is_not_distinct(left, right)?
            }
            Expr::BinaryExpr(binary) => {
                let (column, comparison, value) = self.comparison(binary)?;
                Predicate::compare(column.name(), comparison, literal(value)?)
            }
            Expr::ScalarFunction(_) => {
                let (matches, [operand]) = as_call::<Matches>(filter)? else { return None };
                matches.test().on(name(operand)?)
            }
            Expr::Literal(ScalarValue::Boolean(Some(value)), _) => Predicate::constant(*value),
            Expr::Not(inner) => !self.exact(inner)?,
            Expr::Column(_) => Predicate::is_in(name(filter)?, [true]),
            Expr::IsNull(operand) => Predicate::is_null(name(operand)?),
            Expr::IsNotNull(operand) => !Predicate::is_null(name(operand)?),
            Expr::IsTrue(operand) => Predicate::is_true(name(operand)?),
            Expr::IsNotTrue(operand) => !Predicate::is_true(name(operand)?),
            Expr::IsFalse(operand) => Predicate::is_false(name(operand)?),
            Expr::IsNotFalse(operand) => !Predicate::is_false(name(operand)?),
            Expr::InList(list) => {
                let values = list.list.iter().map(|value| literal(value.as_literal()?));
                let values: Vec<_> = values.collect::<Option<_>>()?;
                negated_if(list.negated, Predicate::is_in(name(&list.expr)?, values))
            }
            Expr::Like(Like {
                negated,
                expr,
                pattern,
                escape_char: None,
                case_insensitive: false,
            }) => {
                let pattern = pattern.as_literal()?.try_as_str()??;
                negated_if(*negated, Predicate::like(name(expr)?, pattern))
            }
            _ => return None,
        })
    }

    fn is_not_distinct(&self, column: &Expr, value: &Expr) -> Option<Predicate> {
        let (name, value) = (self.column(column)?.name(), literal(value.as_literal()?)?);
        Some(match value {
            Literal::Null => Predicate::is_null(name),
            value => Predicate::is_in(name, [value]).and(!Predicate::is_null(name)),
        })
    }

    /// DataFusion puts a NaN with a sign below all numbers, and a predicate puts every NaN above
    /// them. So all of them are kept, for DataFusion to judge.
    fn of_floats(&self, filter: &Expr) -> Option<Predicate> {
        let Expr::BinaryExpr(binary) = filter else { return None };
        let (column, comparison, value) = self.comparison(binary)?;
        let text = match value {
            ScalarValue::Float32(Some(value)) if !value.is_nan() => value.to_string(),
            ScalarValue::Float64(Some(value)) if !value.is_nan() => value.to_string(),
            _ => return None,
        };
        let is_nan = Predicate::is_in(column.name(), ["NaN"]);
        Some(Predicate::compare(column.name(), comparison, text).or(is_nan))
    }

    fn comparison<'e>(
        &self,
        binary: &'e BinaryExpr,
    ) -> Option<(&Field, Comparison, &'e ScalarValue)> {
        let (column, operator, value) = match binary.right.as_literal() {
            Some(value) => (&binary.left, binary.op, value),
            None => (&binary.right, binary.op.swap()?, binary.left.as_literal()?),
        };
        Some((self.column(column)?, comparison_of(operator)?, value))
    }

    /// The column that an operand is, under any casts that cannot change a value.
    fn column(&self, operand: &Expr) -> Option<&Field> {
        self.typed_column(operand).map(|(column, _)| column)
    }

    fn typed_column(&self, operand: &Expr) -> Option<(&Field, DataType)> {
        match operand {
            Expr::Column(column) => {
                let field = self.0.field_with_name(&column.name).ok()?;
                Some((field, field.data_type().clone()))
            }
            Expr::Cast(cast) => {
                let ((column, from), to) = (self.typed_column(&cast.expr)?, cast.field.data_type());
                keeps_values(&from, to).then(|| (column, to.clone()))
            }
            _ => None,
        }
    }
}

fn negated_if(negated: bool, predicate: Predicate) -> Predicate {
    if negated { !predicate } else { predicate }
}

/// There is none for a float, which DataFusion orders otherwise.
fn literal(value: &ScalarValue) -> Option<Literal> {
    let field = Field::new("", value.data_type(), true);
    if value_type(&field).is_floating() {
        return None;
    }
    Literal::from_arrow(&value.to_array().ok()?, &field, 0).ok()
}
