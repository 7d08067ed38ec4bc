//! Casts to numbers. Each value passes through a sign and 256 bits at the target's scale.

use std::fmt::{Display, LowerExp};
use std::str::FromStr;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, BooleanArray, FixedSizeBinaryArray, PrimitiveArray};
use arrow_array::{ArrowPrimitiveType, downcast_integer};
use arrow_buffer::{Buffer, i256};
use arrow_schema::{DataType, Field};
use ethnum::u256;

use crate::UInt256;
use crate::fields::exact_scale;
use crate::text::{Notation, Numeral};

/// An array of the target type, or the index of a value that it cannot hold.
pub(super) type Fitted = Result<ArrayRef, usize>;

/// A whole number of either sign.
#[derive(Clone, Copy, PartialEq)]
struct Unscaled {
    negative: bool,
    magnitude: u256,
}

impl Unscaled {
    fn new(negative: bool, magnitude: u256) -> Self {
        Self { negative: negative && magnitude != 0, magnitude }
    }

    fn of(value: impl Into<i256>) -> Self {
        let (low, high) = value.into().to_parts();
        Self::new(high < 0, ethnum::i256::from_words(high, low as i128).unsigned_abs())
    }

    fn parse(text: &str, scale: i8, notation: &Notation) -> Option<Self> {
        match notation.numeral(text) {
            Some(numeral) => Some(Self::new(numeral.is_negative(), numeral.magnitude(scale)?)),
            None => Rescale::new(0, scale).apply(Self::new(false, Numeral::parse_hex(text)?)),
        }
    }

    /// Wraps around from 2^255 on.
    fn to_i256(self) -> i256 {
        let value = i256::from_parts(*self.magnitude.low(), *self.magnitude.high() as i128);
        if self.negative { value.wrapping_neg() } else { value }
    }

    fn to_integer<T: TryFrom<i128>>(self) -> Option<T> {
        (self.magnitude <= u256::from(u64::MAX))
            .then(|| self.to_i256().as_i128().try_into().ok())?
    }
}

/// Moves values from one scale to another.
#[derive(Clone, Copy)]
struct Rescale {
    grows: bool,
    /// `None` if it is past 256 bits, so that only zero gets through.
    factor: Option<u256>,
}

impl Rescale {
    fn new(from: i8, to: i8) -> Self {
        Self { grows: to > from, factor: u256::new(10).checked_pow(to.abs_diff(from).into()) }
    }

    fn apply(self, value: Unscaled) -> Option<Unscaled> {
        if self.factor == Some(u256::ONE) || value.magnitude == 0 {
            return Some(value);
        }
        let magnitude = if self.grows {
            value.magnitude.checked_mul(self.factor?)?
        } else {
            Some(value.magnitude.div_rem(self.factor?)).filter(|(_, rest)| *rest == 0)?.0
        };
        Some(Unscaled { magnitude, ..value })
    }
}

/// The value at an index, if it is a whole number at the scale that was asked for.
type Values<'a> = Box<dyn Fn(usize) -> Option<Unscaled> + 'a>;

/// Casts to an integer, a decimal, uint256 or a boolean. `None` if either type is of another kind.
pub(super) fn to_exact(
    array: &ArrayRef,
    from: &Field,
    to: &Field,
    notation: &Notation,
) -> Option<Fitted> {
    use DataType::*;
    let is_bytes = array.data_type() == &BinaryView;
    if is_bytes && !UInt256::marks(from) && !UInt256::marks(to) {
        return None;
    }
    let values = values(array, from, exact_scale(to).unwrap_or(0), notation)?;
    macro_rules! integers {
        ($t:ty) => {
            primitives::<$t>(array, to, |index| values(index)?.to_integer())
        };
    }
    let data_type = to.data_type();
    Some(downcast_integer! {
        data_type => (integers),
        Decimal32(p, _) => decimals::<Decimal32Type>(array, to, &values, *p, |v| v.as_i128() as i32),
        Decimal64(p, _) => decimals::<Decimal64Type>(array, to, &values, *p, |v| v.as_i128() as i64),
        Decimal128(p, _) => decimals::<Decimal128Type>(array, to, &values, *p, i256::as_i128),
        Decimal256(p, _) => decimals::<Decimal256Type>(array, to, &values, *p, |v| v),
        Boolean => booleans(array, |index| match values(index)?.to_integer()? {
            0_u8 => Some(false),
            other => (other == 1).then_some(true),
        }),
        _ if UInt256::marks(to) => uint256s(array, &values),
        _ => return None,
    })
}

/// Casts to a float. `None` if either type is of another kind.
pub(super) fn to_float(
    array: &ArrayRef,
    from: &Field,
    to: &Field,
    notation: &Notation,
) -> Option<Fitted> {
    match to.data_type() {
        DataType::Float16 => floats::<Float16Type>(array, from, to, notation, half::f16::from_f64),
        DataType::Float32 => floats::<Float32Type>(array, from, to, notation, |value| value as f32),
        DataType::Float64 => floats::<Float64Type>(array, from, to, notation, |value| value),
        _ => None,
    }
}

fn floats<T>(
    array: &ArrayRef,
    from: &Field,
    to: &Field,
    notation: &Notation,
    nearest: fn(f64) -> T::Native,
) -> Option<Fitted>
where
    T: ArrowPrimitiveType<Native: FromStr + Into<f64> + Display + LowerExp>,
{
    if let Some(texts) = array.as_string_view_opt() {
        return Some(primitives::<T>(array, to, |index| notation.float(texts.value(index).trim())));
    }
    if array.data_type().is_floating() {
        let doubles = arrow_cast::cast(array, &DataType::Float64).ok()?;
        let doubles = doubles.as_primitive::<Float64Type>().values();
        return Some(primitives::<T>(array, to, |index| {
            let value = nearest(doubles[index]);
            (value.into() == doubles[index] || doubles[index].is_nan()).then_some(value)
        }));
    }
    let scale = exact_scale(from).unwrap_or(0);
    let is_number = array.data_type() != &DataType::BinaryView || UInt256::marks(from);
    let values = values(array, from, scale, notation).filter(|_| is_number)?;
    Some(primitives::<T>(array, to, |index| {
        let exact = values(index)?;
        let sign = if exact.negative { "-" } else { "" };
        let value = format!("{sign}{}e{}", exact.magnitude, -i16::from(scale)).parse().ok()?;
        (of_float(value, scale) == Some(exact)).then_some(value)
    }))
}

fn of_float<F: Copy + Into<f64> + Display + LowerExp>(value: F, scale: i8) -> Option<Unscaled> {
    let is_whole = value.into().fract() == 0.0;
    let text = if is_whole { format!("{value:.0}") } else { format!("{value:e}") };
    Unscaled::parse(&text, scale, &Notation::default())
}

fn values<'a>(
    array: &'a ArrayRef,
    from: &Field,
    scale: i8,
    notation: &'a Notation,
) -> Option<Values<'a>> {
    use DataType::*;
    let rescale = Rescale::new(exact_scale(from).unwrap_or(0), scale);
    macro_rules! narrow {
        ($t:ty) => {{
            let values = array.as_primitive::<$t>().values();
            Box::new(move |index: usize| {
                rescale.apply(Unscaled::of(i256::from_i128(values[index].into())))
            }) as Values
        }};
    }
    let data_type = array.data_type();
    Some(downcast_integer! {
        data_type => (narrow),
        Decimal32(..) => narrow!(Decimal32Type),
        Decimal64(..) => narrow!(Decimal64Type),
        Decimal128(..) => narrow!(Decimal128Type),
        Decimal256(..) => {
            let values = array.as_primitive::<Decimal256Type>().values();
            Box::new(move |index| rescale.apply(Unscaled::of(values[index])))
        }
        Float32 => {
            let values = array.as_primitive::<Float32Type>().values();
            Box::new(move |index| of_float(values[index], scale))
        }
        Float64 => {
            let values = array.as_primitive::<Float64Type>().values();
            Box::new(move |index| of_float(values[index], scale))
        }
        Boolean => {
            let values = array.as_boolean();
            Box::new(move |index| rescale.apply(Unscaled::of(i32::from(values.value(index)))))
        }
        Utf8View => {
            let texts = array.as_string_view();
            Box::new(move |index| Unscaled::parse(texts.value(index).trim(), scale, notation))
        }
        BinaryView => {
            let words = array.as_binary_view();
            Box::new(move |index| {
                let magnitude = u256::from_be_bytes(words.value(index).try_into().ok()?);
                rescale.apply(Unscaled::new(false, magnitude))
            })
        }
        _ => return None,
    })
}

fn decimals<T: DecimalType>(
    array: &ArrayRef,
    to: &Field,
    values: &Values,
    precision: u8,
    narrow: impl Fn(i256) -> T::Native,
) -> Fitted {
    let bound = u256::new(10).pow(precision.min(T::MAX_PRECISION).into());
    primitives::<T>(array, to, |index| {
        values(index).filter(|value| value.magnitude < bound).map(|value| narrow(value.to_i256()))
    })
}

fn uint256s(array: &ArrayRef, values: &Values) -> Fitted {
    let words = each(array, |index| {
        values(index).filter(|value| !value.negative).map(|value| value.magnitude.to_be_bytes())
    })?;
    let bytes = Buffer::from_vec(words.into_flattened());
    Ok(Arc::new(FixedSizeBinaryArray::new(32, bytes, array.nulls().cloned())))
}

pub(super) fn booleans(array: &ArrayRef, value: impl Fn(usize) -> Option<bool>) -> Fitted {
    Ok(Arc::new(BooleanArray::new(each(array, value)?.into(), array.nulls().cloned())))
}

pub(super) fn primitives<T: ArrowPrimitiveType>(
    array: &ArrayRef,
    to: &Field,
    value: impl Fn(usize) -> Option<T::Native>,
) -> Fitted {
    let values = PrimitiveArray::<T>::new(each(array, value)?.into(), array.nulls().cloned());
    Ok(Arc::new(values.with_data_type(to.data_type().clone())))
}

/// What `value` gives for each index. What lies under a null is not looked at.
fn each<T: Default>(array: &ArrayRef, value: impl Fn(usize) -> Option<T>) -> Result<Vec<T>, usize> {
    let nulls = array.nulls();
    let mut values = Vec::with_capacity(array.len());
    for index in 0..array.len() {
        let is_null = nulls.is_some_and(|nulls| nulls.is_null(index));
        values.push(if is_null { T::default() } else { value(index).ok_or(index)? });
    }
    Ok(values)
}
