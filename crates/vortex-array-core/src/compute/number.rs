//! Constants with any number of digits.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result, i256};

/// An exact decimal constant of any size, such as `-5726.92` or `1e80`.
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
        Self::normalized(value < 0, &value.unsigned_abs().to_string(), -i64::from(scale))
    }

    fn normalized(negative: bool, digits: &str, exponent: i64) -> Self {
        let padded = digits.trim_start_matches('0');
        let digits = padded.trim_end_matches('0');
        if digits.is_empty() {
            return Self { negative: false, digits: String::new(), exponent: 0 };
        }
        let exponent = exponent + (padded.len() - digits.len()) as i64;
        Self { negative, digits: digits.to_owned(), exponent }
    }

    /// The smallest unscaled value at `scale` that is above this number, or equal to it if that is
    /// allowed. `None` if 256 bits hold no such value.
    pub(super) fn first_above(&self, scale: i8, or_equal: bool) -> Option<i256> {
        const MAX_DIGITS: i64 = 78;
        let shift = self.exponent + i64::from(scale);
        let whole_digits = (self.digits.len() as i64 + shift).clamp(0, MAX_DIGITS + 1) as usize;
        let sign = if self.negative { "-" } else { "" };
        let truncated = format!("{sign}0{:0<whole_digits$.whole_digits$}", self.digits);
        let Ok(truncated) = truncated.parse::<i256>() else {
            return self.negative.then_some(i256::MIN);
        };
        let exact = shift >= 0 || self.digits.is_empty();
        let qualifies = if exact { or_equal } else { self.negative };
        if qualifies { Some(truncated) } else { truncated.checked_add(i256::ONE) }
    }
}

impl fmt::Display for Number {
    /// Writes the digits and an exponent, as in `-572692e-2`, which any float type can parse too.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.negative { "-" } else { "" };
        write!(f, "{sign}{:0>1}e{}", self.digits, self.exponent)
    }
}

impl FromStr for Number {
    type Err = Error;

    /// Reads an optional sign, digits with an optional point, and an optional exponent.
    fn from_str(text: &str) -> Result<Self> {
        let not_a_number = || Error::invalid(format_args!("{text:?} is not a number"));
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let exponent: i32 = exponent.parse().map_err(|_| not_a_number())?;
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = [whole, fraction].concat();
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(not_a_number());
        }
        let exponent = i64::from(exponent) - fraction.len() as i64;
        Ok(Self::normalized(text.starts_with('-'), &digits, exponent))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constants_are_placed_between_unscaled_values() {
        let some = |value: i128| Some(i256::new(value));
        let cases = [
            ("1.5", 0, some(2), some(2)),
            ("-1.5", 0, some(-1), some(-1)),
            ("-0.001", 2, some(0), some(0)),
            ("1.50", 1, some(15), some(16)),
            ("-0", -5, some(0), some(1)),
            ("1e5", -5, some(1), some(2)),
            ("1e-2000000000", 76, some(1), some(1)),
            ("1e2000000000", 0, None, None),
            ("-1e77", 0, Some(i256::MIN), Some(i256::MIN)),
            (&i256::MAX.to_string(), 0, Some(i256::MAX), None),
            (&i256::MIN.to_string(), 0, Some(i256::MIN), Some(i256::MIN + 1)),
        ];
        for (text, scale, at_least, above) in cases {
            let number: Number = text.parse().unwrap();
            assert_eq!(number.first_above(scale, true), at_least, "{text}");
            assert_eq!(number.first_above(scale, false), above, "{text}");
        }
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["", "-", ".", "1.2.3", "1e", "--1", "0x10", "1,5", "NaN"] {
            assert!(text.parse::<Number>().is_err(), "{text}");
        }
    }
}
