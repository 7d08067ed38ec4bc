//! The type that several operands take together.

use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::logical_expr::Expr;
use itertools::Itertools;
use vortex_arrow::UInt256;
use vortex_arrow::fields::is_number;

use super::casts::{DOUBLE_DIGITS, convert};
use super::operand::{Digits, MAX_DIGITS, Operand, field_of};
use crate::functions::{SortKey, call};

/// Where numbers of several types meet.
pub(super) struct Common {
    pub(super) field: Field,
    /// Whether it holds all their values. If not, converting one can fail.
    holds_all: bool,
}

impl Common {
    /// There is none where DataFusion's own choice is right, or the operands are not numbers.
    pub(super) fn of(operands: &[Operand]) -> Option<Self> {
        let operands = operands.iter().filter(|it| !it.data_type().is_null()).collect_vec();
        let has_uint256 = operands.iter().any(|it| it.is_uint256());
        let types = || operands.iter().map(|it| it.data_type());
        let is_left_alone = !has_uint256
            && (types().all_equal()
                || types().all(DataType::is_integer)
                || types().all(DataType::is_floating));
        if is_left_alone {
            return None;
        }
        let mut digits = Digits { is_unsigned: true, ..Digits::default() };
        for operand in operands.iter().filter(|it| !it.data_type().is_floating()) {
            let as_text = (has_uint256 && operand.is_string()).then_some(Digits::UINT256);
            digits = digits.union(operand.digits().or(as_text)?);
        }
        let (field, holds_all) = if types().any(DataType::is_floating) {
            (field_of(DataType::Float64), digits.precision() <= DOUBLE_DIGITS)
        } else if has_uint256 && digits.is_unsigned {
            (UInt256::field("", true), true)
        } else {
            (digits.decimal(), digits.precision() <= MAX_DIGITS)
        };
        Some(Self { field, holds_all })
    }

    /// [`of`](Self::of), where text beside a number is read as one, as in `coalesce(x, '0.5')`.
    pub(super) fn reading_text(operands: &[Operand]) -> Option<Self> {
        let (text, others): (Vec<_>, Vec<_>) =
            operands.iter().cloned().partition(|it| it.data_type().is_string());
        let number = others.iter().find(|it| is_number(&it.field)).filter(|_| !text.is_empty());
        let own = number.map(|it| Self { field: Field::clone(&it.field), holds_all: true });
        let is_alone = others.iter().map(Operand::data_type).filter(|it| !it.is_null()).all_equal();
        Self::of(operands).or_else(|| Self::of(&others)).or(own.filter(|_| is_alone))
    }

    /// An operand as a value of this type.
    pub(super) fn value(&self, expr: Expr, operand: &Operand) -> Expr {
        convert(expr, &operand.field, &self.field)
    }

    /// An operand as something that compares with the others as its value does.
    pub(super) fn comparable(&self, expr: Expr, operand: &Operand) -> Expr {
        match self.holds_all {
            true => self.value(expr, operand),
            false if operand.data_type().is_null() => expr,
            false if operand.is_string() => {
                call(SortKey::new(), [convert(expr, &operand.field, &UInt256::field("", true))])
            }
            false => call(SortKey::new(), [expr]),
        }
    }
}
