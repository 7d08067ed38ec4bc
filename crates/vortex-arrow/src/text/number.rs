//! Constants with any number of digits.

use std::fmt;
use std::str::FromStr;

use ethnum::{i256, u256};
use vortex_array_core::compute::write_decimal;
use vortex_array_core::{Error, Result};

use super::numeral::{Numeral, Sign};

/// An exact decimal constant of any size, such as `-5726.92` or `1e80`.
///
/// ```
/// use vortex_arrow::text::Number;
///
/// let number: Number = "-1.250e2".parse()?;
/// assert_eq!(number, Number::from_unscaled((-125).into(), 0));
/// assert_eq!(number.to_string(), "-125");
/// # Ok::<(), vortex_array_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Number {
    negative: bool,
    /// Without leading or trailing zeros, and so empty for zero.
    digits: String,
    /// The number is `digits * 10^exponent`.
    exponent: i64,
}

impl Number {
    /// The number that an unscaled value stands for at a scale.
    pub fn from_unscaled(value: i256, scale: i8) -> Self {
        Self::new(value < 0, value.unsigned_abs().to_string(), -i64::from(scale))
    }

    /// `digits` have no leading zeros, unless they are one zero.
    fn new(negative: bool, mut digits: String, exponent: i64) -> Self {
        let kept = digits.trim_end_matches('0').len();
        let exponent = if kept == 0 { 0 } else { exponent + (digits.len() - kept) as i64 };
        digits.truncate(kept);
        Self { negative: negative && kept > 0, digits, exponent }
    }

    /// Whether it is below zero.
    pub fn is_negative(&self) -> bool {
        self.negative
    }

    /// The whole part of the absolute value times `10^scale`, if it is below 2^256, and whether
    /// there is no other part.
    pub fn truncated(&self, scale: i8) -> Option<(u256, bool)> {
        let (whole, exponent) = (&*self.digits, self.exponent);
        Numeral { sign: Sign::None, whole, fraction: "", exponent }.truncated(scale)
    }
}

impl From<Numeral<'_>> for Number {
    fn from(numeral: Numeral<'_>) -> Self {
        let digits = numeral.digits().map(|digit| char::from(b'0' + digit as u8)).collect();
        Self::new(numeral.is_negative(), digits, -numeral.scale())
    }
}

impl From<u256> for Number {
    fn from(value: u256) -> Self {
        Self::new(false, value.to_string(), 0)
    }
}

impl FromStr for Number {
    type Err = Error;

    /// Reads an optional sign, digits with an optional point, and an optional exponent.
    fn from_str(text: &str) -> Result<Self> {
        let numeral = Numeral::parse_plain(text);
        numeral
            .map(Self::from)
            .ok_or_else(|| Error::invalid(format_args!("{text:?} is not a number")))
    }
}

impl fmt::Display for Number {
    /// Writes plain digits, or an exponent where those would take more than 80 zeros.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = format_args!("{}{:0>1}", if self.negative { "-" } else { "" }, self.digits);
        if self.exponent.abs() > 80 {
            return write!(f, "{digits}e{}", self.exponent);
        }
        let mut text = String::new();
        write_decimal(&mut text, digits, -self.exponent as i8);
        f.write_str(&text)
    }
}
