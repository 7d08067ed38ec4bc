//! Numbers in text, read without a float.

use std::fmt;

use ethnum::u256;

/// The digits of a written number, which can be placed at any scale exactly.
///
/// ```
/// use vortex_arrow::cast::Numeral;
///
/// let numeral = Numeral::parse("-1.250e2").unwrap();
/// assert_eq!((numeral.whole_digits(), numeral.scale()), (3, 1));
/// assert_eq!(numeral.magnitude(0), Some(125_u32.into()));
/// assert_eq!(numeral.magnitude(-1), None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Numeral<'a> {
    negative: bool,
    whole: &'a str,
    fraction: &'a str,
    exponent: i16,
}

impl<'a> Numeral<'a> {
    /// The number `whole.fraction * 10^exponent`. Both parts are ASCII digits, and those of `whole`
    /// may be grouped by other characters.
    pub fn new(negative: bool, whole: &'a str, fraction: &'a str, exponent: i16) -> Self {
        Self { negative, whole, fraction, exponent }
    }

    /// Reads an optional sign, digits with an optional point, and an optional exponent.
    pub fn parse(text: &'a str) -> Option<Self> {
        let digits =
            |text: &'a str| text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        let (whole, rest) = digits(text.strip_prefix(['-', '+']).unwrap_or(text));
        let (fraction, rest) = rest.strip_prefix('.').map_or(("", rest), digits);
        let exponent = match rest {
            "" => 0,
            _ => rest.strip_prefix(['e', 'E'])?.parse().ok()?,
        };
        let numeral = Self::new(text.starts_with('-'), whole, fraction, exponent);
        (whole.len() + fraction.len() > 0).then_some(numeral)
    }

    /// Reads `0x` and hexadecimal digits, as chains write amounts.
    pub fn parse_hex(text: &str) -> Option<u256> {
        let digits = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))?;
        u256::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
    }

    /// Whether it has a minus sign.
    pub fn is_negative(&self) -> bool {
        self.negative
    }

    /// The digits after the point, once the exponent is applied. Negative for `1e3`.
    pub fn scale(&self) -> i64 {
        self.fraction.len() as i64 - i64::from(self.exponent)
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
        const DIGITS_PER_WORD: u32 = 19;
        let mut digits = self.digits().peekable();
        if digits.peek().is_none() {
            return Some(u256::ZERO);
        }
        let mut remaining = u32::try_from(self.whole_digits() + i64::from(scale)).ok()?;
        let mut value = u256::ZERO;
        while remaining > 0 {
            let count = remaining.min(DIGITS_PER_WORD);
            let word = (0..count).fold(0, |word, _| word * 10 + digits.next().unwrap_or(0));
            if value != 0 {
                value = value.checked_mul(10_u64.pow(count).into())?;
            }
            value = value.checked_add(word.into())?;
            remaining -= count;
        }
        digits.all(|digit| digit == 0).then_some(value)
    }

    /// The digits from the first that is not zero.
    fn digits(&self) -> impl Iterator<Item = u64> {
        let digits = self.whole.bytes().chain(self.fraction.bytes()).filter(u8::is_ascii_digit);
        digits.skip_while(|&digit| digit == b'0').map(|digit| u64::from(digit - b'0'))
    }
}

impl fmt::Display for Numeral<'_> {
    /// Writes the digits and an exponent, as in `-01250e-1`, which any float type can parse.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.negative { "-0" } else { "0" })?;
        self.digits().try_for_each(|digit| write!(f, "{digit}"))?;
        write!(f, "e{}", -self.scale())
    }
}
