//! What a column as a whole says about spellings that one value leaves open.

use std::str::FromStr;

use super::{Amount, DateOrder, DecimalMark, Moment, Number, Numeral};

/// The conventions that a column of text is written in. The default knows none, and so reads only
/// what has one ordinary meaning.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Notation {
    /// Without one, a fraction follows a point, and `1,234` is refused.
    pub decimal_mark: Option<DecimalMark>,
    /// Without one, `01/02/2024` and `24-01-15` are refused.
    pub date_order: Option<DateOrder>,
    /// The one currency that numbers may carry.
    pub currency: Option<String>,
}

impl Notation {
    /// Reads a number in decimal digits.
    pub fn numeral<'a>(&self, text: &'a str) -> Option<Numeral<'a>> {
        let with = |mark| {
            Numeral::parse(text, mark).or_else(|| {
                let currency = self.currency.as_deref()?;
                Amount::parse(text).filter(|amount| amount.currency() == currency)?.numeral(mark)
            })
        };
        let numeral = with(self.decimal_mark.unwrap_or(DecimalMark::Point))?;
        let is_ambiguous = self.decimal_mark.is_none()
            && numeral.is_grouped()
            && with(DecimalMark::Comma).is_some_and(|other| other != numeral);
        (!is_ambiguous).then_some(numeral)
    }

    /// Reads a number in decimal or hexadecimal digits.
    pub fn number(&self, text: &str) -> Option<Number> {
        self.numeral(text).map(Number::from).or_else(|| Numeral::parse_hex(text).map(Number::from))
    }

    /// Reads the float that is nearest to a number, `NaN` or an infinity. A number beyond the
    /// largest float is none.
    pub fn float<F: FromStr + Into<f64> + Copy>(&self, text: &str) -> Option<F> {
        let is_finite = |value: &F| (*value).into().is_finite();
        let digits = self.numeral(text).map(|numeral| numeral.to_string());
        match digits.or_else(|| Some(Numeral::parse_hex(text)?.to_string())) {
            Some(digits) => digits.parse().ok().filter(is_finite),
            None if text.contains(|c: char| c.is_ascii_digit()) => None,
            None => text.parse().ok(),
        }
    }

    /// Reads a date, perhaps with a time and an offset.
    pub fn moment(&self, text: &str) -> Option<Moment> {
        Moment::parse(text, self.date_order)
    }
}
