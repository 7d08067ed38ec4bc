//! Numbers in text, read without a float.

use std::fmt;
use std::str::FromStr;

use ethnum::u256;
use vortex_array_core::{Error, Result, bail};

use super::split_digits;

/// The character before a fraction. The other of the two may group thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

impl DecimalMark {
    /// Both marks, in the order of their discriminants.
    pub const BOTH: [Self; 2] = [Self::Point, Self::Comma];
}

impl FromStr for DecimalMark {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "point" => Ok(Self::Point),
            "comma" => Ok(Self::Comma),
            _ => bail!("expected point or comma"),
        }
    }
}

/// How the sign of a number is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sign {
    None,
    Plus,
    Minus,
    /// `(1)` or `1-`.
    AccountingMinus,
}

impl Sign {
    /// The sign, and the text without it.
    fn split(text: &str) -> (Self, &str) {
        let bracketed = || text.strip_prefix('(')?.strip_suffix(')');
        if let Some(rest) = text.strip_prefix(['-', '\u{2212}']) {
            (Self::Minus, rest)
        } else if let Some(rest) = text.strip_suffix('-').or_else(bracketed) {
            (Self::AccountingMinus, rest)
        } else {
            text.strip_prefix('+').map_or((Self::None, text), |rest| (Self::Plus, rest))
        }
    }
}

/// The digits of a written number, which can be placed at any scale exactly.
///
/// ```
/// use vortex_arrow::text::{DecimalMark, Numeral};
///
/// let numeral = Numeral::parse("-1,250e2", DecimalMark::Comma).unwrap();
/// assert_eq!((numeral.whole_digits(), numeral.scale()), (3, 1));
/// assert_eq!(numeral.magnitude(0), Some(125_u32.into()));
/// assert_eq!(numeral.magnitude(-1), None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Numeral<'a> {
    pub(super) sign: Sign,
    /// ASCII digits, which other characters may group.
    pub(super) whole: &'a str,
    pub(super) fraction: &'a str,
    pub(super) exponent: i64,
}

impl<'a> Numeral<'a> {
    /// Reads a sign, digits that may be grouped, a fraction after `mark`, and an exponent.
    pub fn parse(text: &'a str, mark: DecimalMark) -> Option<Self> {
        let (sign, unsigned) = Sign::split(text);
        Self::parse_unsigned(sign, unsigned, mark)
    }

    pub(super) fn parse_unsigned(sign: Sign, text: &'a str, mark: DecimalMark) -> Option<Self> {
        let (mark, grouping) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
        let (whole, rest) = split_whole(text, grouping)?;
        let (fraction, rest) = rest.strip_prefix(mark).map_or(("", rest), split_digits);
        let exponent = match rest {
            "" => 0,
            _ => rest.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into(),
        };
        (whole.len() + fraction.len() > 0).then_some(Self { sign, whole, fraction, exponent })
    }

    /// Reads only what programs write: no groups, and a sign in front.
    pub fn parse_plain(text: &'a str) -> Option<Self> {
        Self::parse(text, DecimalMark::Point)
            .filter(|numeral| numeral.sign != Sign::AccountingMinus && !numeral.is_grouped())
    }

    /// Reads `0x` and hexadecimal digits, as chains write amounts.
    pub fn parse_hex(text: &str) -> Option<u256> {
        let digits = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))?;
        u256::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
    }

    /// Whether it has a minus sign.
    pub fn is_negative(&self) -> bool {
        matches!(self.sign, Sign::Minus | Sign::AccountingMinus)
    }

    /// Whether it is written like `007`.
    pub fn has_leading_zero(&self) -> bool {
        self.whole.len() > 1 && self.whole.starts_with('0')
    }

    /// Whether it is written `+1`, `(1)`, `1-` or `1 000`, as are phone numbers and codes.
    pub fn is_decorated(&self) -> bool {
        matches!(self.sign, Sign::Plus | Sign::AccountingMinus) || self.separator() == Some(b' ')
    }

    /// Whether its thousands are set apart.
    pub fn is_grouped(&self) -> bool {
        self.separator().is_some()
    }

    /// The first byte of what follows the first group.
    fn separator(&self) -> Option<u8> {
        self.whole.bytes().take(4).find(|byte| !byte.is_ascii_digit())
    }

    /// The digits after the point, once the exponent is applied. Negative for `1e3`.
    pub fn scale(&self) -> i64 {
        self.fraction.len() as i64 - self.exponent
    }

    /// The digits that the value needs before the point. Negative for `0.01`.
    pub fn whole_digits(&self) -> i64 {
        match self.digits().count() {
            0 => 0,
            digits => digits as i64 - self.scale(),
        }
    }

    /// The absolute value times `10^scale`, if that is a whole number below 2^256.
    pub fn magnitude(&self, scale: i8) -> Option<u256> {
        self.truncated(scale).and_then(|(value, is_exact)| is_exact.then_some(value))
    }

    /// The whole part of the absolute value times `10^scale`, if it is below 2^256, and whether
    /// there is no other part.
    pub(super) fn truncated(&self, scale: i8) -> Option<(u256, bool)> {
        const DIGITS_PER_WORD: i64 = 19;
        let (mut digits, mut value) = (self.digits(), u256::ZERO);
        let mut remaining = self.whole_digits() + i64::from(scale);
        while remaining > 0 {
            let count = remaining.min(DIGITS_PER_WORD);
            let word = (0..count).fold(0, |word, _| word * 10 + digits.next().unwrap_or(0));
            if value != 0 {
                value = value.checked_mul(10_u64.pow(count as u32).into())?;
            }
            value = value.checked_add(word.into())?;
            remaining -= count;
        }
        Some((value, digits.all(|digit| digit == 0)))
    }

    /// The digits from the first that is not zero.
    pub(super) fn digits(&self) -> impl Iterator<Item = u64> {
        let digits = self.whole.bytes().chain(self.fraction.bytes()).filter(u8::is_ascii_digit);
        digits.skip_while(|&digit| digit == b'0').map(|digit| u64::from(digit - b'0'))
    }
}

impl fmt::Display for Numeral<'_> {
    /// Writes the digits and an exponent, as in `-01250e-1`, which any float type can parse.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_negative() { "-0" } else { "0" })?;
        self.digits().try_for_each(|digit| write!(f, "{digit}"))?;
        write!(f, "e{}", -self.scale())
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
