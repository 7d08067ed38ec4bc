//! The spellings of numbers that only a declared type reads: money and hexadecimal.

use std::borrow::Cow;

use vortex_dataset::cast::Numeral;

/// A cell of a column of numbers, with its currency set apart.
pub(in crate::formats) struct Amount<'a> {
    /// What is left for [`Number::parse`](super::Number::parse).
    pub(in crate::formats) number: Cow<'a, str>,
    pub(in crate::formats) currency: Option<&'a str>,
}

impl<'a> Amount<'a> {
    pub(in crate::formats) fn new(text: &'a str) -> Self {
        if let Some(value) = Numeral::parse_hex(text) {
            return Self { number: value.to_string().into(), currency: None };
        }
        Self::money(text).unwrap_or(Self { number: text.into(), currency: None })
    }

    /// Reads `-$4.50`, `$-4.50`, `($30.00)`, `1.234,50 €`, `CHF 12.50` and `100USDT`.
    fn money(text: &'a str) -> Option<Self> {
        let is_sign = |c: char| matches!(c, '-' | '\u{2212}' | '+' | '(' | ')');
        let first = text.find(|c: char| c.is_ascii_digit())?;
        let end = text.rfind(|c: char| c.is_ascii_digit())? + 1;
        let before = &text[..first];
        // The point of `$.50` is the number's, and that of `kr.50` is not.
        let bare = before.strip_suffix(['.', ',']).filter(|s| !s.ends_with(char::is_alphabetic));
        let (before, after) = (bare.unwrap_or(before), &text[end..]);
        let digits = &text[before.len()..end];

        let unit = |side: &'a str| side.trim_matches(|c: char| is_sign(c) || c.is_whitespace());
        let currency = match (unit(before), unit(after)) {
            (unit, "") if is_currency(unit) || is_qualified_symbol(unit) => unit,
            ("", unit) if is_currency(unit) => unit,
            _ => return None,
        };
        // `ABC123` and `ABC-123` are codes.
        let is_joined = !text.contains(char::is_whitespace) && !digits.contains(['.', ',']);
        if is_joined && before.contains(char::is_alphabetic) && !currency.contains(is_symbol) {
            return None;
        }
        let signs = |side: &'a str| side.matches(is_sign);
        let number = signs(before).chain([digits]).chain(signs(after)).collect();
        Some(Self { number: Cow::Owned(number), currency: Some(currency) })
    }
}

fn is_symbol(character: char) -> bool {
    matches!(character, '$' | '£' | '¥' | '฿' | '￥' | '円' | '元' | '\u{20a0}'..='\u{20c0}')
}

fn is_currency(unit: &str) -> bool {
    const NAMES: [&str; 8] = ["kr", "kr.", "zł", "Kč", "Ft", "Fr.", "Rs", "Rs."];
    const MULTIPLES: [&str; 7] = ["TSD", "MIL", "MIO", "MLN", "MRD", "BIL", "BLN"];
    let is_code = matches!(unit.len(), 3 | 4) && unit.bytes().all(|byte| byte.is_ascii_uppercase());
    unit.strip_prefix(is_symbol) == Some("")
        || NAMES.contains(&unit)
        || is_code && !MULTIPLES.contains(&unit)
}

/// `US$` or `R$`. After a number, such letters could be a multiple, as in `5 M$`.
fn is_qualified_symbol(unit: &str) -> bool {
    let letters = unit.strip_suffix(is_symbol);
    letters.is_some_and(|l| l.len() <= 3 && l.bytes().all(|byte| byte.is_ascii_uppercase()))
}
