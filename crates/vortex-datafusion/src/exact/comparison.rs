//! Comparisons. One with a constant means what it does in a [`Predicate`](vortex_file::Predicate).

use datafusion::arrow::datatypes::DataType;
use datafusion::common::DFSchema;
use datafusion::error::Result;
use datafusion::functions::string::lower;
use datafusion::logical_expr::{Expr, Operator, binary_expr, lit};
use vortex_array_core::compute::Comparison;
use vortex_arrow::fields::{exact_scale, is_number, without_dictionary};
use vortex_file::{Hex, Literal};

use super::operand::{Constant, Operand};
use super::unify::Common;
use crate::functions::{Matches, Spelled, Test, call};

pub(crate) fn comparison_of(operator: Operator) -> Option<Comparison> {
    Some(match operator {
        Operator::Eq => Comparison::Equal,
        Operator::NotEq => Comparison::NotEqual,
        Operator::Lt => Comparison::Less,
        Operator::LtEq => Comparison::LessOrEqual,
        Operator::Gt => Comparison::Greater,
        Operator::GtEq => Comparison::GreaterOrEqual,
        _ => return None,
    })
}

pub(super) fn is_comparison(operator: Operator) -> bool {
    comparison_of(operator).is_some()
        || matches!(operator, Operator::IsDistinctFrom | Operator::IsNotDistinctFrom)
}

/// `left operator right`, exactly.
pub(super) fn compare(
    mut left: Expr,
    operator: Operator,
    mut right: Expr,
    schema: &DFSchema,
) -> Result<Expr> {
    let orders = [(&left, Some(operator), &right), (&right, operator.swap(), &left)];
    for (value, operator, constant) in orders {
        let (Some(operator), Some(subject)) = (operator, Subject::new(value, schema)) else {
            continue;
        };
        if let Some(literal) = subject.literal(constant) {
            return subject.compare(operator, constant, literal);
        }
    }
    make_comparable(vec![&mut left, &mut right], schema);
    Ok(binary_expr(left, operator, right))
}

/// `value IN (list)`, exactly.
pub(super) fn is_in(mut value: Expr, mut list: Vec<Expr>, schema: &DFSchema) -> Result<Expr> {
    if let Some(subject) = Subject::new(&value, schema) {
        let is_null = |item: &Expr| item.as_literal().is_some_and(|it| it.is_null());
        let literal =
            |item| if is_null(item) { Some(Literal::Null) } else { subject.literal(item) };
        let literals: Vec<_> = list.iter().map(literal).collect();
        if literals.iter().flatten().any(|it| *it != Literal::Null) {
            let (mut constants, mut others) = (Vec::new(), Vec::new());
            for (item, literal) in list.into_iter().zip(literals) {
                match literal {
                    Some(literal) => constants.push((item, literal)),
                    None => others.push(item),
                }
            }
            let among_constants = subject.is_in(constants)?;
            return Ok(match others.is_empty() {
                true => among_constants,
                false => among_constants.or(is_in(value, others, schema)?),
            });
        }
    }
    make_comparable([&mut value].into_iter().chain(&mut list).collect(), schema);
    Ok(value.in_list(list, false))
}

/// Makes expressions that are compared with each other do so by their values.
pub(super) fn make_comparable(exprs: Vec<&mut Expr>, schema: &DFSchema) {
    let operands = exprs.iter().map(|expr| Operand::new(expr, schema));
    let Some(operands) = operands.collect::<Option<Vec<_>>>() else { return };
    let Some(common) = Common::of(&operands) else { return };
    for (expr, operand) in exprs.into_iter().zip(&operands) {
        *expr = common.comparable(std::mem::take(expr), operand);
    }
}

/// What is compared with constants.
struct Subject<'a> {
    expr: &'a Expr,
    operand: Operand,
}

impl<'a> Subject<'a> {
    /// Text or bytes that are spelled out are no subject, as they take the type of the other side.
    fn new(expr: &'a Expr, schema: &DFSchema) -> Option<Self> {
        let operand = Operand::new(expr, schema)?;
        let data_type = operand.data_type();
        let is_constant = operand.constant.is_some() || Spelled::text(expr).is_some();
        let is_spelled = is_constant && operand.is_string();
        let has_predicates = !data_type.is_nested()
            && !data_type.is_null()
            && vortex_arrow::dtype_of(&operand.field).is_ok();
        (has_predicates && !is_spelled).then_some(Self { expr, operand })
    }

    /// The other side, if it is a constant that DataFusion might read otherwise than a predicate.
    fn literal(&self, other: &Expr) -> Option<Literal> {
        if let Some(number) = Spelled::text(other).filter(|text| !text.starts_with("0x")) {
            return number.parse().ok().map(Literal::Number);
        }
        let own = self.operand.data_type();
        let constant = Constant::compared(other)?;
        if let Some(digits) = constant.hex_digits() {
            return Hex::new(&digits).ok().map(Literal::Hex);
        }
        let is_ours = match constant.field.data_type() {
            text if text.is_string() => !own.is_string() || matches!(other, Expr::Cast(_)),
            // An exact number and a float that the query asked for compare as two columns do.
            float if float.is_floating() => own == float,
            DataType::Date32 | DataType::Timestamp(..) => true,
            _ => is_number(&constant.field),
        };
        is_ours.then(|| Literal::from_arrow(&constant.value, &constant.field, 0).ok())?
    }

    fn compare(&self, operator: Operator, constant: &Expr, literal: Literal) -> Result<Expr> {
        let comparison = comparison_of(operator).unwrap_or(Comparison::Equal);
        let native = self.native(constant, &literal);
        let matches = Matches::new(Test::Compare(comparison, literal), &self.operand.field)?;
        if let Some(native) = native {
            return Ok(binary_expr(self.expr.clone(), operator, native));
        }
        let passes = call(matches, [self.expr.clone()]);
        Ok(match (operator, self.in_any_case([constant])) {
            (Operator::IsDistinctFrom, _) => passes.is_not_true(),
            (Operator::IsNotDistinctFrom, _) => passes.is_true(),
            (Operator::Eq, Some(spelled)) => passes.or(spelled),
            (Operator::NotEq, Some(spelled)) => passes.and(!spelled),
            _ => passes,
        })
    }

    fn is_in(&self, constants: Vec<(Expr, Literal)>) -> Result<Expr> {
        let native = constants.iter().map(|(constant, literal)| self.native(constant, literal));
        let native: Option<Vec<_>> = native.collect();
        let (constants, literals): (Vec<_>, Vec<_>) = constants.into_iter().unzip();
        let matches = Matches::new(Test::In(literals), &self.operand.field)?;
        Ok(match native {
            Some(list) => self.expr.clone().in_list(list, false),
            None => {
                let passes = call(matches, [self.expr.clone()]);
                self.in_any_case(&constants).into_iter().fold(passes, Expr::or)
            }
        })
    }

    /// The constant in the subject's own type, where DataFusion then compares as a predicate does.
    /// Its optimizer and other kinds of tables understand that form.
    fn native(&self, constant: &Expr, literal: &Literal) -> Option<Expr> {
        let field = without_dictionary(&self.operand.field);
        let constant = match literal {
            Literal::Null => return Some(constant.clone()),
            Literal::Text(text) => Constant::of(&lit(text))?,
            _ => Constant::of(constant)?,
        };
        let is_plain = exact_scale(&field).is_some() || field.data_type().is_temporal();
        is_plain.then(|| constant.converted(&field)?.into_literal())?
    }

    /// Whether text spells a constant such as `0xAb`, whose letters DataFusion's parser has folded.
    fn in_any_case<'e>(&self, constants: impl IntoIterator<Item = &'e Expr>) -> Option<Expr> {
        let folded =
            constants.into_iter().filter_map(Constant::of).filter(|it| it.spelling.is_none());
        let texts: Vec<_> =
            folded.filter_map(|it| Some(lit(format!("0x{}", it.hex_digits()?)))).collect();
        let applies = self.operand.data_type().is_string() && !texts.is_empty();
        applies.then(|| lower().call(vec![self.expr.clone()]).in_list(texts, false))
    }
}
