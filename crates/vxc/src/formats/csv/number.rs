//! Numbers as people write them, read without a float.

use arrow_buffer::i256;
use clap::ValueEnum;

/// The character before the fraction. The other of the two may group thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(super) enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    pub(super) const BOTH: [Self; 2] = [Self::Point, Self::Comma];

    fn mark_and_grouping(self) -> (char, char) {
        match self {
            Self::Point => ('.', ','),
            Self::Comma => (',', '.'),
        }
    }
}

/// The parts of a well-formed number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Number<'a> {
    negative: bool,
    /// The digits before the mark, with whatever groups them.
    whole: &'a str,
    fraction: &'a str,
    exponent: i32,
    /// Written `+1`, `(1)`, `1-` or `1 000`, as are phone numbers and codes.
    pub(super) decorated: bool,
}

impl<'a> Number<'a> {
    pub(super) fn parse(text: &'a str, mark: DecimalMark) -> Option<Self> {
        let (mark, grouping) = mark.mark_and_grouping();
        let (negative, decorated, unsigned) = split_sign(text);
        let (whole, rest) = split_whole(unsigned, grouping)?;
        let (fraction, rest) = rest.strip_prefix(mark).map_or(("", rest), split_digits);
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        let exponent = match rest {
            "" => 0,
            _ => rest.strip_prefix(['e', 'E'])?.parse::<i16>().ok()?.into(),
        };
        let decorated = decorated || whole.as_bytes().iter().take(4).any(|&byte| byte == b' ');
        Some(Self { negative, whole, fraction, exponent, decorated })
    }

    pub(super) fn has_leading_zero(&self) -> bool {
        self.whole.len() > 1 && self.whole.starts_with('0')
    }

    /// The digits after the mark, once the exponent is applied. Negative for `1e3`.
    pub(super) fn scale(&self) -> i64 {
        self.fraction.len() as i64 - i64::from(self.exponent)
    }

    /// The digits that the value needs before the mark.
    pub(super) fn whole_digits(&self) -> i64 {
        match self.significant_digits() {
            0 => 0,
            digits => digits - self.scale(),
        }
    }

    /// The value times `10^scale`, if that is a whole number of at most `precision <= 76` digits.
    pub(super) fn unscaled(&self, precision: u8, scale: i8) -> Option<i256> {
        const DIGITS_PER_WORD: u32 = 18;
        let length = self.whole_digits() + i64::from(scale);
        let mut digits = self.digits().peekable();
        if digits.peek().is_none() {
            return Some(i256::ZERO);
        }
        let mut remaining = u32::try_from(length).ok().filter(|&n| n <= precision.into())?;
        let mut value = i256::ZERO;
        while remaining > 0 {
            let count = remaining.min(DIGITS_PER_WORD);
            let word = (0..count).fold(0, |word, _| word * 10 + digits.next().unwrap_or(0));
            value = value.wrapping_mul(10_i64.pow(count).into()).wrapping_add(word.into());
            remaining -= count;
        }
        let value = if self.negative { value.wrapping_neg() } else { value };
        digits.all(|digit| digit == 0).then_some(value)
    }

    pub(super) fn to_integer<T: TryFrom<i128>>(self) -> Option<T> {
        self.unscaled(38, 0)?.as_i128().try_into().ok()
    }

    /// The spelling that Rust's float parser takes.
    pub(super) fn to_plain(self) -> String {
        let digits: String = self.digits().map(|digit| char::from(b'0' + digit as u8)).collect();
        format!("{}0{digits}e{}", if self.negative { "-" } else { "" }, -self.scale())
    }

    fn significant_digits(&self) -> i64 {
        self.digits().count() as i64
    }

    /// The digits from the first that is not zero.
    fn digits(&self) -> impl Iterator<Item = i64> {
        let digits = self.whole.bytes().filter(u8::is_ascii_digit).chain(self.fraction.bytes());
        digits.skip_while(|&digit| digit == b'0').map(|digit| i64::from(digit - b'0'))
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
