//! Numbers as people write them, read without a float.

use std::str::FromStr;

use arrow_buffer::i256;
use arrow_schema::{DECIMAL256_MAX_PRECISION, DataType};
use vortex_array_core::Error;
use vortex_dataset::cast::Numeral;

use super::tally::{Example, Verdict};
use crate::formats::types::decimal_type;

/// The character before the fraction. The other of the two may group thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

impl FromStr for DecimalMark {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "point" => Ok(Self::Point),
            "comma" => Ok(Self::Comma),
            _ => Err(Error::invalid("expected point or comma")),
        }
    }
}

impl DecimalMark {
    pub(in crate::formats) const BOTH: [Self; 2] = [Self::Point, Self::Comma];

    fn mark_and_grouping(self) -> (char, char) {
        match self {
            Self::Point => ('.', ','),
            Self::Comma => (',', '.'),
        }
    }
}

/// The parts of a well-formed number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::formats) struct Number<'a> {
    pub(in crate::formats) numeral: Numeral<'a>,
    pub(in crate::formats) has_leading_zero: bool,
    /// Written `+1`, `(1)`, `1-` or `1 000`, as are phone numbers and codes.
    pub(in crate::formats) decorated: bool,
}

impl<'a> Number<'a> {
    pub(in crate::formats) fn parse(text: &'a str, mark: DecimalMark) -> Option<Self> {
        let (mark, grouping) = mark.mark_and_grouping();
        let (negative, decorated, unsigned) = split_sign(text);
        let (whole, rest) = split_whole(unsigned, grouping)?;
        let (fraction, rest) = rest.strip_prefix(mark).map_or(("", rest), split_digits);
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        let exponent = match rest {
            "" => 0,
            _ => rest.strip_prefix(['e', 'E'])?.parse().ok()?,
        };
        let decorated = decorated || whole.as_bytes().iter().take(4).any(|&byte| byte == b' ');
        let has_leading_zero = whole.len() > 1 && whole.starts_with('0');
        let numeral = Numeral::new(negative, whole, fraction, exponent);
        Some(Self { numeral, has_leading_zero, decorated })
    }

    /// The value times `10^scale`, if that is a whole number of at most `precision <= 76` digits.
    pub(in crate::formats) fn unscaled(&self, precision: u8, scale: i8) -> Option<i256> {
        unscaled(self.numeral, precision, scale)
    }

    pub(in crate::formats) fn to_integer<T: TryFrom<i128>>(self) -> Option<T> {
        to_integer(self.numeral)
    }
}

fn unscaled(numeral: Numeral<'_>, precision: u8, scale: i8) -> Option<i256> {
    let magnitude = numeral.magnitude(scale)?;
    let fits = magnitude == 0 || numeral.whole_digits() + i64::from(scale) <= precision.into();
    let value = i256::from_le_bytes(magnitude.to_le_bytes());
    fits.then(|| if numeral.is_negative() { value.wrapping_neg() } else { value })
}

fn to_integer<T: TryFrom<i128>>(numeral: Numeral<'_>) -> Option<T> {
    unscaled(numeral, 38, 0)?.as_i128().try_into().ok()
}

/// The digits that the numbers of a column need.
#[derive(Default)]
pub(in crate::formats) struct Digits {
    whole: i64,
    pub(in crate::formats) scale: i64,
    /// The number that last raised the precision.
    pub(in crate::formats) widest: Option<Example>,
    exceeds_i64: bool,
    has_negative: bool,
}

impl Digits {
    pub(in crate::formats) fn observe(&mut self, numeral: Numeral<'_>, line: u64, text: &str) {
        let (whole, scale) = (numeral.whole_digits(), numeral.scale());
        if whole > self.whole || scale > self.scale {
            self.whole = self.whole.max(whole);
            self.scale = self.scale.max(scale);
            self.widest = Some(Example::new(line, text));
        }
        self.exceeds_i64 = self.exceeds_i64 || whole > 18 && to_integer::<i64>(numeral).is_none();
        self.has_negative |= numeral.is_negative();
    }

    pub(in crate::formats) fn data_type(&self, column: &str) -> Verdict {
        const UINT256_DIGITS: i64 = 78;
        let precision = (self.whole + self.scale).max(1);
        match &self.widest {
            Some(widest) if precision > DECIMAL256_MAX_PRECISION.into() => {
                let advice = if self.scale == 0 && !self.has_negative && precision <= UINT256_DIGITS
                {
                    format!("--type {column}=uint256 holds up to 2^256 - 1")
                } else {
                    format!("--type {column}=float64 would round it")
                };
                Err(format!(
                    "with {widest} it needs {precision} digits, and a decimal holds 76; {advice}"
                ))
            }
            _ if self.scale == 0 && !self.exceeds_i64 => Ok(DataType::Int64),
            _ => Ok(decimal_type(precision as u8, self.scale as i8)),
        }
    }
}

/// Whether the number is negative, whether its sign is unusual, and the rest.
fn split_sign(text: &str) -> (bool, bool, &str) {
    let bracketed = || text.strip_prefix('(')?.strip_suffix(')');
    if let Some(rest) = text.strip_prefix(['-', '\u{2212}']) {
        (true, false, rest)
    } else if let Some(rest) = text.strip_suffix('-').or_else(bracketed) {
        (true, true, rest)
    } else {
        text.strip_prefix('+').map_or((false, false, text), |rest| (false, true, rest))
    }
}

/// Splits after the whole part, which may be grouped in threes or, as in India, `12,34,567`.
fn split_whole(text: &str, grouping: char) -> Option<(&str, &str)> {
    let (first, mut rest) = split_digits(text);
    let groups = |c: &char| *c == grouping || matches!(c, ' ' | '\u{a0}' | '\u{202f}' | '\'' | '’');
    let Some(separator) = rest.chars().next().filter(groups) else { return Some((first, rest)) };
    if !(1..=3).contains(&first.len()) || first.starts_with('0') {
        return None;
    }
    let mut may_be_indian = separator == ',' && first.len() <= 2;
    let (mut has_pairs, mut last_length) = (false, 0);
    while let Some(after) = rest.strip_prefix(separator) {
        let (group, after) = split_digits(after);
        match group.len() {
            2 if may_be_indian => has_pairs = true,
            3 if !(has_pairs && last_length == 3) => may_be_indian = false,
            _ => return None,
        }
        (last_length, rest) = (group.len(), after);
    }
    (last_length == 3).then(|| text.split_at(text.len() - rest.len()))
}

pub(super) fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}
