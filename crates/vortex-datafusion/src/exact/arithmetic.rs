//! The types of the results of arithmetic.

use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::common::DFSchema;
use datafusion::logical_expr::Operator::{
    BitwiseShiftLeft, BitwiseShiftRight, Divide, Minus, Modulo, Multiply, Plus,
};
use datafusion::logical_expr::{self, Expr, binary_expr};
use vortex_arrow::UInt256;

use super::casts::{approximate, convert};
use super::operand::{Constant, Digits, MAX_DIGITS, Operand, field_of};
use crate::functions::{Operation, Operator, call};

/// The places that a quotient has beyond those of its dividend.
const QUOTIENT_PLACES: i16 = 18;
/// The places that `units` adds when each row has its own number of them.
const UNIT_PLACES: i16 = 38;
/// Added places never leave a result fewer whole digits than this.
const RESERVED_DIGITS: i16 = 38;

pub(super) fn is_arithmetic(operator: logical_expr::Operator) -> bool {
    operator.is_numerical_operators() || matches!(operator, BitwiseShiftLeft | BitwiseShiftRight)
}

/// The exact form of an operation, unless DataFusion's is exact or the operands are not numbers.
pub(super) fn arithmetic(operator: Operator, sides: [&Expr; 2], schema: &DFSchema) -> Option<Expr> {
    let operands = [Operand::new(sides[0], schema)?, Operand::new(sides[1], schema)?];
    let [left, right] = sides.map(Expr::clone);
    if let Some(text) = operands.iter().position(Operand::is_string) {
        let mut sides = [left, right];
        sides[text] =
            convert(sides[text].clone(), &operands[text].field, &UInt256::field("", true));
        return operands[1 - text]
            .is_uint256()
            .then(|| arithmetic(operator, sides.each_ref(), schema))?;
    }
    if let (Some(date), Operator::Sql(operator)) = (operands.iter().position(is_date), operator) {
        // DataFusion makes seconds of days, and would let them wrap.
        let days = Some(&operands[1 - date]).filter(|it| it.data_type().is_integer())?;
        let mut sides = [left, right];
        sides[1 - date] = convert(sides[1 - date].clone(), &days.field, &field_of(DataType::Int32));
        let [left, right] = sides;
        return Some(binary_expr(left, operator, right));
    }
    if operands.iter().any(|it| it.data_type().is_floating()) {
        let Operator::Sql(operator) = operator else { return None };
        let exact = operands.iter().position(|it| it.digits().is_some())?;
        let is_constant = operands[exact].constant.is_some();
        let float = if is_constant { operands[1 - exact].data_type() } else { &DataType::Float64 };
        let mut sides = [left, right];
        sides[exact] = approximate(sides[exact].clone(), &operands[exact], float);
        let [left, right] = sides;
        return Some(binary_expr(left, operator, right));
    }
    let power_of_ten = operands[1].constant.as_ref().and_then(Constant::power_of_ten);
    let power_of_ten = power_of_ten.filter(|_| operator == Operator::Sql(Divide));
    let result = result_type(operator, &operands, power_of_ten)?;
    Some(call(Operation::new(operator, result).with_power_of_ten(power_of_ten), [left, right]))
}

fn is_date(operand: &Operand) -> bool {
    matches!(operand.data_type(), DataType::Date32 | DataType::Date64)
}

fn result_type(
    operator: Operator,
    operands: &[Operand; 2],
    power_of_ten: Option<i16>,
) -> Option<Field> {
    let null = Digits { is_unsigned: true, ..Digits::default() };
    let digits = |it: &Operand| it.digits().or(it.data_type().is_null().then_some(null));
    let (left, right) = (digits(&operands[0])?, digits(&operands[1])?);
    let both = left.union(right);
    let shifted = |places: i16| Digits::signed(left.whole - places, (left.scale + places).max(0));

    let Operator::Sql(operator) = operator else {
        let places = operands[1].constant.as_ref().and_then(|it| it.text()?.parse::<i8>().ok());
        let any_places = with_more_places(left.whole, left.scale, UNIT_PLACES);
        return Some(places.map_or(any_places, |places| shifted(places.into())).decimal());
    };
    if let Some(integer) = integer_type(operator, operands.each_ref().map(Operand::data_type)) {
        // DataFusion's quotients and remainders of integers do not wrap.
        return (!matches!(operator, Divide | Modulo)).then(|| field_of(integer));
    }
    let is_uint256 = both.is_unsigned && operands.iter().any(Operand::is_uint256);
    let digits = match operator {
        Plus | Multiply | Modulo if is_uint256 => return Some(UInt256::field("", true)),
        Plus | Minus => Digits::signed(both.whole + 1, both.scale),
        Multiply if left.scale + right.scale < MAX_DIGITS => {
            Digits::signed(left.whole + right.whole, left.scale + right.scale)
        }
        // All places would leave no whole digit. A product that needs them fails.
        Multiply => Digits::signed(left.whole + right.whole, both.scale),
        Divide => match power_of_ten {
            Some(places) => shifted(places),
            None => with_more_places(left.whole + right.scale, left.scale, QUOTIENT_PLACES),
        },
        Modulo => Digits::signed(left.whole.min(right.whole), both.scale),
        _ => return None,
    };
    Some(digits.decimal())
}

fn with_more_places(whole: i16, scale: i16, more: i16) -> Digits {
    let room = MAX_DIGITS - whole.min(RESERVED_DIGITS);
    Digits::signed(whole, (scale + more).min(room).max(scale))
}

/// The integer of 64 bits for an operation on integers. There is none where a `uint64` can give a
/// negative result, which is a decimal.
fn integer_type(operator: logical_expr::Operator, types: [&DataType; 2]) -> Option<DataType> {
    if !types.iter().all(|it| it.is_integer() || it.is_null()) {
        return None;
    }
    let is_unsigned = match operator {
        BitwiseShiftLeft | BitwiseShiftRight => types[0].is_unsigned_integer(),
        _ => operator != Minus && types.iter().all(|it| it.is_unsigned_integer()),
    };
    let is_shift = !operator.is_numerical_operators();
    match is_unsigned {
        true => Some(DataType::UInt64),
        false => (is_shift || !types.contains(&&DataType::UInt64)).then_some(DataType::Int64),
    }
}
