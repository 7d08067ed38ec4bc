//! The casts that a query writes, and the conversions that it does not.

use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::logical_expr::{Cast, Expr, lit};
use vortex_arrow::UInt256;
use vortex_arrow::fields::{child_fields, exact_scale, is_number, value_type};

use super::operand::{Constant, Digits, Operand, field_of, is_bytes};
use crate::functions::{Conversion, call};

/// The name of the target field of a cast that may round, from the first pass until the audit.
const EXPLICIT: &str = "\0explicit";
/// Any decimal of so many digits has a double of its own.
pub(super) const DOUBLE_DIGITS: i16 = f64::DIGITS as i16;

pub(super) fn marked(target: &Field) -> FieldRef {
    target.clone().with_name(EXPLICIT).into()
}

pub(super) fn is_explicit(cast: &Cast) -> bool {
    cast.field.name() == EXPLICIT
}

/// The expression without a cast that the SQL planner has put around it.
pub(super) fn without_implicit_cast(expr: Expr) -> Expr {
    match expr {
        Expr::Alias(mut alias) => {
            *alias.expr = without_implicit_cast(*alias.expr);
            Expr::Alias(alias)
        }
        Expr::Cast(cast) if !is_explicit(&cast) => *cast.expr,
        other => other,
    }
}

/// An expression of the type `from` in the type `to`. A value that would change is an error.
pub(super) fn convert(expr: Expr, from: &Field, to: &Field) -> Expr {
    if from.data_type() == to.data_type() && UInt256::marks(from) == UInt256::marks(to) {
        return expr;
    }
    call(Conversion::implicit(to), [if is_number(to) { hex_as_text(expr) } else { expr }])
}

/// SQL reads `0x1f` as bytes, and a conversion reads that text as a number.
pub(super) fn hex_as_text(expr: Expr) -> Expr {
    let digits = Constant::of(&expr).and_then(|constant| constant.hex_digits());
    digits.map_or(expr, |digits| lit(format!("0x{digits}")))
}

/// A number as a float, for arithmetic that rounds anyway.
pub(super) fn approximate(expr: Expr, operand: &Operand, float: &DataType) -> Expr {
    // Text gives the nearest float, where Arrow's cast of a decimal rounds twice.
    let via_text = operand.is_uint256() || operand.constant.is_some();
    let expr =
        if via_text { convert(expr, &operand.field, &field_of(DataType::Utf8)) } else { expr };
    Expr::Cast(Cast::new_from_field(expr.into(), marked(&field_of(float.clone()))))
}

/// Whether Arrow's cast between these types can give another value, rather than the same or an
/// error.
pub(super) fn can_lose(from: &Field, to: &Field) -> bool {
    use DataType::{Date32, Date64, Duration, Float64, Time32, Time64, Timestamp};
    let (source, target) = (value_type(from), value_type(to));
    match (source, target) {
        _ if source == target || source.is_null() => false,
        _ if UInt256::marks(from) => is_number(to) || target.is_string(),
        _ if UInt256::marks(to) => true,
        _ if source.is_nested() => {
            let sources = child_fields(source);
            child_fields(target).iter().zip(sources).any(|(to, at_position)| {
                can_lose(
                    sources.iter().find(|it| it.name() == to.name()).unwrap_or(at_position),
                    to,
                )
            })
        }
        _ if source.is_string() => {
            target.is_numeric() || matches!(target, Date32 | Time32(_) | Time64(_) | Timestamp(..))
        }
        (Timestamp(from, _), Timestamp(to, _))
        | (Duration(from), Duration(to))
        | (Time32(from) | Time64(from), Time32(to) | Time64(to)) => to < from,
        (Timestamp(..), Date32 | Date64) => true,
        _ if !source.is_numeric() => false,
        _ if source.is_floating() && target.is_floating() => {
            target.primitive_width() < source.primitive_width()
        }
        (_, Float64) => Digits::of(from).is_none_or(|it| it.precision() > DOUBLE_DIGITS),
        (_, DataType::Boolean) => true,
        _ => target.is_numeric() && !keeps_values(source, target),
    }
}

/// Whether a cast leaves numbers, text and bytes comparing as they did. One that overflows fails,
/// so only one that drops decimal places gives another number.
pub(crate) fn keeps_values(from: &DataType, to: &DataType) -> bool {
    let scale = |it: &DataType| exact_scale(&field_of(it.clone()));
    match from {
        DataType::Dictionary(_, values) => **values == *to || keeps_values(values, to),
        _ if from.is_string() => to.is_string(),
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView => is_bytes(to),
        _ => scale(from).zip(scale(to)).is_some_and(|(from, to)| 0 <= from && from <= to),
    }
}
