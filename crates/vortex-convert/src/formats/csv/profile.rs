//! What the cells of one column have in common.

use std::net::Ipv4Addr;

use vortex_arrow::text::{Amount, DecimalMark, Moment, Numeral};

use super::text::{has_unit, is_boolean};
use crate::formats::inference::{Currencies, Digits, Moments, Tally};

/// After this many words, a column that is mostly words needs no closer look.
const ENOUGH_WORDS: u64 = 1000;

/// A column read as numbers, with one of the decimal marks.
#[derive(Default)]
pub(super) struct Numbers {
    pub(super) misfits: Tally,
    pub(super) digits: Digits,
    pub(super) has_leading_zeros: bool,
    pub(super) decorated: Tally,
}

impl Numbers {
    fn observe(&mut self, number: Option<Numeral<'_>>, line: u64, text: &str) {
        self.misfits.add_if(number.is_none(), line, text);
        let Some(number) = number else { return };
        self.digits.observe(number, line, text);
        self.has_leading_zeros |= number.has_leading_zero();
        self.decorated.add_if(number.is_decorated(), line, text);
    }
}

/// What `--type` says that a column holds. More spellings are read of a declared kind.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Declared {
    #[default]
    Nothing,
    Numbers,
    Moments,
}

/// Every reading of a column, kept up side by side until its last cell has been seen.
#[derive(Default)]
pub(super) struct Profile {
    declared: Declared,
    /// The cells that are not null.
    pub(super) values: u64,
    /// The cells that nothing but text can hold.
    words: u64,
    /// Whether a number, date or boolean came without quotes, or could not have.
    pub(super) has_bare_value: bool,
    pub(super) non_booleans: Tally,
    /// By [`DecimalMark`].
    pub(super) numbers: [Numbers; 2],
    /// The cells that are a different number with each mark.
    pub(super) ambiguous_numbers: Tally,
    /// With the day first, and with the month first.
    pub(super) moments: [Moments; 2],
    /// The cells that are a different date in each order.
    pub(super) ambiguous_moments: Tally,
    /// Whether a date such as `24-01-15` leaves the order open, whatever the others show.
    pub(super) may_start_with_year: bool,
    /// The cells like `$5` and `5%`.
    pub(super) units: Tally,
    pub(super) short_years: Tally,
    /// The cells like `12E3`.
    pub(super) codes: Tally,
    /// The cells like `1.234.567`, and those of them like `192.168.100.200`.
    pub(super) dotted: Tally,
    pub(super) addresses: Tally,
    pub(super) currencies: Currencies,
}

impl Profile {
    pub(super) fn new(declared: Declared) -> Self {
        Self { declared, ..Self::default() }
    }

    /// Takes in a cell that is trimmed and not null.
    pub(super) fn observe(&mut self, text: &str, line: u64, needlessly_quoted: bool) {
        if self.is_prose() {
            return;
        }
        self.values += 1;
        let numbers = self.numbers_in(text, line);
        let is_number = numbers.iter().any(Option::is_some);
        let all_moments = if is_number { [None; 2] } else { Moment::parse_both(text) };
        let expects_moments = self.declared == Declared::Moments;
        let moments = all_moments.map(|found| found.filter(|it| expects_moments || !it.is_terse));
        let is_boolean = is_boolean(text);

        self.non_booleans.add_if(!is_boolean, line, text);
        for index in 0..2 {
            self.numbers[index].observe(numbers[index], line, text);
            self.moments[index].observe(moments[index], line, text);
        }
        self.ambiguous_numbers.add_if(matches!(numbers, [Some(a), Some(b)] if a != b), line, text);
        let may_start_with_year = moments.iter().flatten().any(|moment| moment.may_start_with_year);
        let differ = matches!(moments, [Some(a), Some(b)] if a != b);
        self.ambiguous_moments.add_if(differ || may_start_with_year, line, text);
        self.may_start_with_year |= may_start_with_year;
        self.codes.add_if(is_number && is_code(text), line, text);
        let is_dotted = matches!(numbers, [None, Some(_)]) && !text.contains(',');
        self.dotted.add_if(is_dotted, line, text);
        self.addresses.add_if(is_dotted && text.parse::<Ipv4Addr>().is_ok(), line, text);

        if is_number || is_boolean || moments.iter().any(Option::is_some) {
            self.has_bare_value |= !needlessly_quoted;
        } else {
            self.words += 1;
            self.units.add_if(has_unit(text), line, text);
            let has_short_year = all_moments.iter().flatten().any(|moment| moment.has_short_year);
            self.short_years.add_if(has_short_year, line, text);
        }
    }

    /// The cell as a number with each mark.
    fn numbers_in<'a>(&mut self, text: &'a str, line: u64) -> [Option<Numeral<'a>>; 2] {
        let numbers = DecimalMark::BOTH.map(|mark| Numeral::parse(text, mark));
        match (self.declared, numbers) {
            (Declared::Moments, _) => [None; 2],
            (Declared::Numbers, [None, None]) if let Some(amount) = Amount::parse(text) => {
                self.currencies.observe(amount.currency(), line, text);
                DecimalMark::BOTH.map(|mark| amount.numeral(mark))
            }
            _ => numbers,
        }
    }

    fn is_prose(&self) -> bool {
        self.words > ENOUGH_WORDS && self.words * 2 > self.values
    }
}

/// Programs write an exponent with a sign, or after a fraction.
fn is_code(number: &str) -> bool {
    let mut others = number.bytes().filter(|byte| !byte.is_ascii_digit());
    matches!((others.next(), others.next()), (Some(b'e' | b'E'), None))
}
