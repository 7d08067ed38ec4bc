//! Constants, and their place among the values of a column.

use std::fmt;
use std::ops::Bound;

use vortex_array_core::compute::Number;
use vortex_array_core::{
    DType, Error, ExtensionType, Interval, PType, Result, TimeUnit, bail, i256,
};

use super::moment;
use crate::stats::FloatBits;

/// A constant in a [`Predicate`](crate::Predicate).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Literal {
    /// SQL's `NULL`: a comparison with it is unknown.
    Null,
    /// For a column of booleans.
    Bool(bool),
    /// For a column of numbers. With integers and decimals it compares exactly, whatever its
    /// digits. With floats it is first rounded to the column's type.
    Number(Number),
    /// For a column of text or bytes. For any other it is read as a value of that column: `12.5`,
    /// `NaN`, `true`, `2026-01-31`, `09:30:00` or `2026-01-31 09:30:00.5+01:00`. A timestamp without
    /// an offset is in the column's time zone.
    Text(String),
    /// For a column of bytes or text.
    Bytes(Vec<u8>),
    /// `0x1f2e` in SQL text: bytes, or for a uint256 a number.
    Hex(Hex),
}

/// A constant in hexadecimal digits. It keeps their spelling, as a column of text may hold that.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hex(String);

impl Hex {
    pub(super) fn new(digits: &str) -> Result<Self> {
        let hex = Self(digits.to_owned());
        if digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            Ok(hex)
        } else {
            Err(hex.no_bytes())
        }
    }

    pub(super) fn digits(&self) -> &str {
        &self.0
    }

    pub(super) fn bytes(&self) -> Result<Vec<u8>> {
        hex::decode(&self.0).map_err(|_| self.no_bytes())
    }

    fn no_bytes(&self) -> Error {
        Error::invalid(format_args!("{self} is not two hexadecimal digits for each byte"))
    }
}

impl fmt::Display for Hex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "0x{}", self.0)
    }
}

/// A number as `digits * 10^exponent`, where the digits end in a zero only if they are one.
pub(super) struct Digits {
    pub(super) negative: bool,
    pub(super) digits: String,
    pub(super) exponent: i64,
}

impl Digits {
    pub(super) fn of(number: &Number) -> Self {
        let text = number.to_string();
        let (digits, exponent) = text.split_once('e').expect("a number displays its exponent");
        Self {
            negative: digits.starts_with('-'),
            digits: digits.trim_start_matches('-').to_owned(),
            exponent: exponent.parse().expect("an exponent is an integer"),
        }
    }
}

macro_rules! literal_from {
    ($($type:ty),+ => |$value:ident| $literal:expr) => {$(
        impl From<$type> for Literal {
            fn from($value: $type) -> Self {
                $literal
            }
        }
    )+};
}
literal_from!(bool => |value| Self::Bool(value));
literal_from!(Number => |value| Self::Number(value));
literal_from!(&str, String => |value| Self::Text(value.to_string()));
literal_from!(&[u8] => |value| Self::Bytes(value.to_vec()));
literal_from!(i32, i64, i128, u32, u64 => |value| Self::Number(Number::from_unscaled(value.into(), 0)));

/// Where a constant lies among the integers that stand for a column's values.
pub(super) struct Position {
    pub(super) below: Option<Interval>,
    pub(super) equal: Option<Interval>,
}

impl Position {
    fn of(number: &Number, scale: i8) -> Self {
        Self {
            below: Interval::between(Bound::Unbounded, Bound::Excluded(number), scale),
            equal: Interval::between(Bound::Included(number), Bound::Included(number), scale),
        }
    }

    fn at(value: impl Into<i256>) -> Self {
        Self::of(&Number::from_unscaled(value.into(), 0), 0)
    }
}

impl Literal {
    /// The position of this constant in a column that holds no strings. Floats count by their rank.
    pub(super) fn position(&self, dtype: &DType) -> Result<Position> {
        let scale = dtype.decimal().map_or(0, |decimal| decimal.scale());
        match (self, dtype, FloatBits::of(dtype)) {
            (Self::Text(text), DType::Extension(extension), _) => instant(text, extension),
            (_, DType::Extension(_), _) => Err(self.mismatch(dtype)),
            (Self::Bool(value), DType::Bool(_), _) => Ok(Position::at(*value)),
            (Self::Text(text), DType::Bool(_), _) => {
                let value = text.to_lowercase().parse::<bool>();
                value.map(Position::at).map_err(|_| self.mismatch(dtype))
            }
            (Self::Text(text), _, Some(float)) => {
                Ok(Position::at(float.rank(float_bits(text, dtype)?)))
            }
            (Self::Number(number), _, Some(_)) => Self::Text(number.to_string()).position(dtype),
            (Self::Text(text), ..) if dtype.is_number() => Ok(Position::of(&text.parse()?, scale)),
            (Self::Number(number), ..) if dtype.is_number() => Ok(Position::of(number, scale)),
            _ => Err(self.mismatch(dtype)),
        }
    }

    pub(super) fn mismatch(&self, dtype: &DType) -> Error {
        let constant = match self {
            Self::Null => "null".to_owned(),
            Self::Bool(value) => value.to_string(),
            Self::Number(_) => "a number".to_owned(),
            Self::Text(text) => format!("the text {text:?}"),
            Self::Bytes(_) | Self::Hex(_) => "bytes".to_owned(),
        };
        Error::invalid(format_args!("{} cannot be compared with {constant}", dtype.non_nullable()))
    }
}

fn float_bits(text: &str, dtype: &DType) -> Result<u64> {
    let bits = match dtype.ptype() {
        Some(PType::F16) => text.parse::<half::f16>().map(|value| value.to_bits().into()),
        Some(PType::F32) => text.parse::<f32>().map(|value| value.to_bits().into()),
        _ => text.parse::<f64>().map(f64::to_bits),
    };
    bits.map_err(|_| Error::invalid(format_args!("{text:?} is not a number")))
}

/// The position of a date, a time or a timestamp, which may lie between two ticks of the column.
fn instant(text: &str, extension: &ExtensionType) -> Result<Position> {
    let Some(unit) = extension.time_unit() else { bail!("{extension} cannot be compared") };
    let nanoseconds = if extension.id() == ExtensionType::TIME {
        moment::since_midnight(text)?
    } else {
        moment::since_epoch(text, extension.time_zone())?
    };
    let tick = i128::from(TimeUnit::Nanoseconds.per_day() / unit.per_day());
    // Any point between two ticks compares like the one halfway.
    let tenths = 10 * nanoseconds.div_euclid(tick) + if nanoseconds % tick == 0 { 0 } else { 5 };
    Ok(Position::of(&Number::from_unscaled(tenths.into(), 1), 0))
}
