//! Arithmetic on unscaled values.
//!
//! A batch is tried in 128 bits, then in 256, and then in integers of any size. So only a result
//! can fail to fit, and never a step on the way to it.

use std::cmp::Ordering;
use std::iter::successors;
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, ArrowPrimitiveType, AsArray, FixedSizeBinaryArray, PrimitiveArray,
    downcast_integer, new_null_array,
};
use datafusion::arrow::buffer::{Buffer, NullBuffer};
use datafusion::arrow::datatypes::{
    DataType, Decimal32Type, Decimal64Type, Decimal128Type, Decimal256Type, Field, i256,
};
use datafusion::logical_expr::Operator::{
    BitwiseShiftLeft, BitwiseShiftRight, Divide, Minus, Modulo, Multiply, Plus,
};
use num_bigint::{BigInt, Sign};
use num_traits::{CheckedAdd, CheckedDiv, CheckedMul, CheckedSub, Signed};
use vortex_arrow::fields::exact_scale;

use super::Operator;

/// No two scales are further apart, and no token has more places.
const MAX_EXPONENT: usize = 512;

/// A value for each row, or one for all rows.
pub(super) struct Operand<'a> {
    pub(super) values: ArrayRef,
    pub(super) field: &'a Field,
}

#[derive(Clone, Copy)]
pub(super) enum Failure {
    DivisionByZero,
    Misfit { row: usize },
}

/// The results, in the type of `result`.
pub(super) fn apply(
    operator: Operator,
    operands: [&Operand<'_>; 2],
    rows: usize,
    result: &Field,
) -> Result<ArrayRef, Failure> {
    if operands.iter().any(|it| it.values.null_count() == it.values.len()) {
        return Ok(new_null_array(result.data_type(), rows));
    }
    apply_in::<i128>(operator, operands, rows, result)
        .or_else(|_| apply_in::<i256>(operator, operands, rows, result))
        .or_else(|_| apply_in::<BigInt>(operator, operands, rows, result))
}

fn apply_in<T: Integer>(
    operator: Operator,
    operands: [&Operand<'_>; 2],
    rows: usize,
    result: &Field,
) -> Result<ArrayRef, Failure> {
    let [Some(left), Some(right)] = operands.map(|it| read::<T>(&it.values)) else {
        return Err(Failure::Misfit { row: 0 });
    };
    let nulls = NullBuffer::union(operands[0].values.nulls(), operands[1].values.nulls());
    let pairs = Pairs { left, right, rows, nulls };
    let scale = |field| i64::from(exact_scale(field).unwrap_or(0));
    let (left, right, target) = (scale(operands[0].field), scale(operands[1].field), scale(result));
    let (common, ten) = (left.max(right), PowersOfTen::<T>::new());
    let aligned =
        |a: &T, b: &T| Some((ten.shift(a, common - left)?, ten.shift(b, common - right)?));
    let at_target = |value: T| ten.shift(&value, target - common);

    let values = match operator {
        Operator::Sql(Plus) => pairs.map(|a, b| {
            let (a, b) = aligned(a, b)?;
            at_target(a.checked_add(&b)?)
        }),
        Operator::Sql(Minus) => pairs.map(|a, b| {
            let (a, b) = aligned(a, b)?;
            at_target(a.checked_sub(&b)?)
        }),
        Operator::Sql(Multiply) => {
            pairs.map(|a, b| ten.shift(&a.checked_mul(b)?, target - left - right))
        }
        Operator::Sql(Divide | Modulo) if pairs.has_zero_divisor() => {
            return Err(Failure::DivisionByZero);
        }
        Operator::Sql(Divide) => {
            let exponent = target - left + right;
            pairs.map(|a, b| {
                rounded_quotient(&ten.shift(a, exponent.max(0))?, &ten.shift(b, -exponent.min(0))?)
            })
        }
        Operator::Sql(Modulo) => pairs.map(|a, b| {
            let (a, b) = aligned(a, b)?;
            at_target(div_rem(&a, &b)?.1)
        }),
        Operator::Sql(BitwiseShiftLeft) => pairs.map(|a, b| {
            let factor = 2_i128.checked_pow(b.narrow()?.try_into().ok()?)?;
            a.checked_mul(&factor.into())
        }),
        Operator::Sql(BitwiseShiftRight) => pairs.map(|a, b| {
            let bits = u32::try_from(b.narrow()?).ok()?;
            Some((a.narrow()? >> bits.min(i128::BITS - 1)).into())
        }),
        Operator::Units => pairs.map(|value, places| {
            let places = i32::try_from(ten.shift(places, -right)?.narrow()?).ok()?;
            ten.shift(value, target - left - i64::from(places))
        }),
        Operator::Sql(_) => Err(0),
    };
    let written = values.and_then(|values| write(&values, pairs.nulls, result.data_type(), &ten));
    written.map_err(|row| Failure::Misfit { row })
}

/// A signed integer of some width.
trait Integer:
    Clone + Ord + Signed + From<i128> + CheckedAdd + CheckedSub + CheckedMul + CheckedDiv
{
    fn from_wide(value: i256) -> Option<Self>;

    fn wide(&self) -> Option<i256>;

    fn narrow(&self) -> Option<i128> {
        self.wide()?.to_i128()
    }

    fn from_uint256(bytes: [u8; 32]) -> Option<Self> {
        Some(i256::from_be_bytes(bytes)).filter(|it| !it.is_negative()).and_then(Self::from_wide)
    }

    fn uint256(&self) -> Option<[u8; 32]> {
        self.wide().filter(|it| !it.is_negative()).map(i256::to_be_bytes)
    }
}

impl Integer for i128 {
    fn from_wide(value: i256) -> Option<Self> {
        value.to_i128()
    }

    fn wide(&self) -> Option<i256> {
        Some(i256::from_i128(*self))
    }

    fn narrow(&self) -> Option<i128> {
        Some(*self)
    }
}

impl Integer for i256 {
    fn from_wide(value: i256) -> Option<Self> {
        Some(value)
    }

    fn wide(&self) -> Option<i256> {
        Some(*self)
    }
}

impl Integer for BigInt {
    fn from_wide(value: i256) -> Option<Self> {
        Some(Self::from_signed_bytes_be(&value.to_be_bytes()))
    }

    fn wide(&self) -> Option<i256> {
        let sign = if self.is_negative() { u8::MAX } else { 0 };
        extended(&self.to_signed_bytes_be(), sign).map(i256::from_be_bytes)
    }

    fn from_uint256(bytes: [u8; 32]) -> Option<Self> {
        Some(Self::from_bytes_be(Sign::Plus, &bytes))
    }

    fn uint256(&self) -> Option<[u8; 32]> {
        extended(&self.to_biguint()?.to_bytes_be(), 0)
    }
}

fn extended(big_endian: &[u8], fill: u8) -> Option<[u8; 32]> {
    let mut bytes = [fill; 32];
    bytes[32_usize.checked_sub(big_endian.len())?..].copy_from_slice(big_endian);
    Some(bytes)
}

/// Those that `T` holds.
struct PowersOfTen<T>(Vec<T>);

impl<T: Integer> PowersOfTen<T> {
    fn new() -> Self {
        let powers = successors(Some(T::one()), |power| power.checked_mul(&10.into()));
        Self(powers.take(MAX_EXPONENT).collect())
    }

    /// `value * 10^exponent`, if that is a whole number.
    #[inline]
    fn shift(&self, value: &T, exponent: i64) -> Option<T> {
        if exponent == 0 || value.is_zero() {
            return Some(value.clone());
        }
        let power = self.0.get(usize::try_from(exponent.unsigned_abs()).ok()?)?;
        if exponent > 0 {
            return value.checked_mul(power);
        }
        div_rem(value, power).filter(|(_, rest)| rest.is_zero()).map(|(quotient, _)| quotient)
    }
}

fn div_rem<T: Integer>(dividend: &T, divisor: &T) -> Option<(T, T)> {
    let quotient = dividend.checked_div(divisor)?;
    let rest = dividend.checked_sub(&quotient.checked_mul(divisor)?)?;
    Some((quotient, rest))
}

/// The nearest whole quotient. One that is halfway is rounded away from zero.
fn rounded_quotient<T: Integer>(dividend: &T, divisor: &T) -> Option<T> {
    let (quotient, rest) = div_rem(dividend, divisor)?;
    let twice_rest = rest.abs().checked_mul(&2.into())?;
    match twice_rest.cmp(&divisor.checked_mul(&divisor.signum())?) {
        Ordering::Less => Some(quotient),
        _ => quotient.checked_add(&(dividend.signum() * divisor.signum())),
    }
}

/// The values of both operands.
struct Pairs<T> {
    left: Vec<T>,
    right: Vec<T>,
    rows: usize,
    nulls: Option<NullBuffer>,
}

impl<T: Integer> Pairs<T> {
    /// The operands of a row, unless one is null.
    #[inline]
    fn get(&self, row: usize) -> Option<(&T, &T)> {
        let [left, right] = [&self.left, &self.right].map(|it| &it[row.min(it.len() - 1)]);
        self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then_some((left, right))
    }

    fn has_zero_divisor(&self) -> bool {
        (0..self.rows).filter_map(|row| self.get(row)).any(|(_, divisor)| divisor.is_zero())
    }

    /// The result of each row and zero for a null, or the first row that has none.
    fn map(&self, operation: impl Fn(&T, &T) -> Option<T>) -> Result<Vec<T>, usize> {
        each_row(self.rows, |row| self.get(row).map_or(Some(T::zero()), |(a, b)| operation(a, b)))
    }
}

#[inline]
fn each_row<T>(rows: usize, value: impl Fn(usize) -> Option<T>) -> Result<Vec<T>, usize> {
    let mut values = Vec::with_capacity(rows);
    for row in 0..rows {
        values.push(value(row).ok_or(row)?);
    }
    Ok(values)
}

/// The unscaled values of an array, if `T` holds them.
fn read<T: Integer>(values: &ArrayRef) -> Option<Vec<T>> {
    macro_rules! narrow {
        ($type:ty) => {{
            let values = values.as_primitive::<$type>().values().iter();
            Some(values.map(|&value| i128::from(value).into()).collect())
        }};
    }
    let data_type = values.data_type();
    downcast_integer! {
        data_type => (narrow),
        DataType::Decimal32(..) => narrow!(Decimal32Type),
        DataType::Decimal64(..) => narrow!(Decimal64Type),
        DataType::Decimal128(..) => narrow!(Decimal128Type),
        DataType::Decimal256(..) => {
            let values = values.as_primitive::<Decimal256Type>().values();
            each_row(values.len(), |row| T::from_wide(values[row])).ok()
        }
        _ => {
            let values = values.as_fixed_size_binary_opt()?;
            each_row(values.len(), |row| T::from_uint256(values.value(row).try_into().ok()?)).ok()
        }
    }
}

/// An array of unscaled values, or the first row that its type cannot hold.
fn write<T: Integer>(
    values: &[T],
    nulls: Option<NullBuffer>,
    data_type: &DataType,
    ten: &PowersOfTen<T>,
) -> Result<ArrayRef, usize> {
    fn primitives<P: ArrowPrimitiveType>(
        values: Vec<P::Native>,
        nulls: Option<NullBuffer>,
        data_type: &DataType,
    ) -> ArrayRef {
        Arc::new(PrimitiveArray::<P>::new(values.into(), nulls).with_data_type(data_type.clone()))
    }

    let rows = values.len();
    let within = |precision: u8| {
        let bounds = ten.0.get(usize::from(precision)).map(|bound| (-bound.clone(), bound));
        move |row: usize| {
            let value = &values[row];
            bounds.as_ref().is_none_or(|(low, high)| low < value && value < high).then_some(value)
        }
    };
    macro_rules! integers {
        ($type:ty) => {{
            let values = each_row(rows, |row| values[row].narrow()?.try_into().ok())?;
            primitives::<$type>(values, nulls, data_type)
        }};
    }
    Ok(downcast_integer! {
        data_type => (integers),
        DataType::Decimal128(precision, _) => {
            let value = within(*precision);
            primitives::<Decimal128Type>(each_row(rows, |row| value(row)?.narrow())?, nulls, data_type)
        }
        DataType::Decimal256(precision, _) => {
            let value = within(*precision);
            primitives::<Decimal256Type>(each_row(rows, |row| value(row)?.wide())?, nulls, data_type)
        }
        _ => {
            let bytes = each_row(rows, |row| values[row].uint256())?.into_flattened();
            Arc::new(FixedSizeBinaryArray::new(32, Buffer::from_vec(bytes), nulls))
        }
    })
}
