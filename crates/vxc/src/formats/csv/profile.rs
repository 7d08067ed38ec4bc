//! What the cells of one column have in common.

use std::fmt;

use arrow_schema::TimeUnit;

use super::moment::Moment;
use super::number::{DecimalMark, Number};
use super::text::parse_boolean;

/// After this many words, a column that is mostly words needs no closer look.
const ENOUGH_WORDS: u64 = 1000;

/// A cell to show in a message.
#[derive(Clone)]
pub(super) struct Example {
    line: u64,
    text: String,
}

impl Example {
    pub(super) fn new(line: u64, text: &str) -> Self {
        const SHOWN_CHARS: usize = 100;
        let cut = text.char_indices().nth(SHOWN_CHARS);
        let text = cut.map_or_else(|| text.to_owned(), |(end, _)| format!("{}...", &text[..end]));
        Self { line, text }
    }
}

impl fmt::Display for Example {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?} on line {}", self.text, self.line)
    }
}

/// The cells of some kind: how many, and the first.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) count: u64,
    pub(super) first: Option<Example>,
}

impl Tally {
    fn add_if(&mut self, condition: bool, line: u64, text: &str) {
        if condition {
            self.count += 1;
            self.first.get_or_insert_with(|| Example::new(line, text));
        }
    }
}

/// A column read as numbers, with one of the decimal marks.
#[derive(Default)]
pub(super) struct Numbers {
    pub(super) misfits: Tally,
    pub(super) whole_digits: i64,
    pub(super) scale: i64,
    /// The cell that last raised the precision.
    pub(super) widest: Option<Example>,
    pub(super) exceeds_i64: bool,
    pub(super) has_leading_zeros: bool,
    pub(super) decorated: Tally,
}

impl Numbers {
    fn observe(&mut self, number: Option<Number>, line: u64, text: &str) {
        self.misfits.add_if(number.is_none(), line, text);
        let Some(number) = number else { return };
        let (whole_digits, scale) = (number.whole_digits(), number.scale());
        if whole_digits > self.whole_digits || scale > self.scale {
            self.whole_digits = self.whole_digits.max(whole_digits);
            self.scale = self.scale.max(scale);
            self.widest = Some(Example::new(line, text));
        }
        self.exceeds_i64 =
            self.exceeds_i64 || whole_digits > 18 && number.to_integer::<i64>().is_none();
        self.has_leading_zeros |= number.has_leading_zero();
        self.decorated.add_if(number.decorated, line, text);
    }
}

/// A column read as dates and timestamps, in one of the orders.
#[derive(Default)]
pub(super) struct Moments {
    pub(super) misfits: Tally,
    pub(super) has_time: bool,
    pub(super) fraction_digits: usize,
    pub(super) zoned: Tally,
    pub(super) local: Tally,
    pub(super) beyond_nanoseconds: Tally,
}

impl Moments {
    fn observe(&mut self, moment: Option<Moment>, line: u64, text: &str) {
        self.misfits.add_if(moment.is_none(), line, text);
        let Some(moment) = moment else { return };
        self.has_time |= moment.has_time;
        self.fraction_digits = self.fraction_digits.max(moment.fraction_digits);
        self.zoned.add_if(moment.zoned, line, text);
        self.local.add_if(!moment.zoned, line, text);
        self.beyond_nanoseconds.add_if(moment.ticks(TimeUnit::Nanosecond).is_none(), line, text);
    }
}

/// Every reading of a column, kept up side by side until its last cell has been seen.
#[derive(Default)]
pub(super) struct Profile {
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
    /// By [`DateOrder`](super::moment::DateOrder).
    pub(super) moments: [Moments; 2],
    /// The cells that are a different date in each order.
    pub(super) ambiguous_moments: Tally,
    /// The cells like `$5` and `1/2/24`, which lack an exact reading.
    pub(super) near_misses: Tally,
}

impl Profile {
    /// Takes in a cell that is trimmed and not null.
    pub(super) fn observe(&mut self, text: &str, line: u64, needlessly_quoted: bool) {
        if self.is_prose() {
            return;
        }
        self.values += 1;
        let numbers = DecimalMark::BOTH.map(|mark| Number::parse(text, mark));
        let is_number = numbers.iter().any(Option::is_some);
        let moments = if is_number { [None; 2] } else { Moment::parse_both(text) };
        let is_boolean = parse_boolean(text).is_some();

        self.non_booleans.add_if(!is_boolean, line, text);
        for index in 0..2 {
            self.numbers[index].observe(numbers[index], line, text);
            self.moments[index].observe(moments[index], line, text);
        }
        self.ambiguous_numbers.add_if(matches!(numbers, [Some(a), Some(b)] if a != b), line, text);
        self.ambiguous_moments.add_if(matches!(moments, [Some(a), Some(b)] if a != b), line, text);

        if is_number || is_boolean || moments.iter().any(Option::is_some) {
            self.has_bare_value |= !needlessly_quoted;
        } else {
            self.words += 1;
            self.near_misses.add_if(is_near_miss(text), line, text);
        }
    }

    fn is_prose(&self) -> bool {
        self.words > ENOUGH_WORDS && self.words * 2 > self.values
    }
}

fn is_near_miss(text: &str) -> bool {
    let amount = text.trim_matches(['$', '€', '£', '¥', '%', '-', '(', ')', ' ', '\u{a0}']);
    let is_amount = text.contains(['$', '€', '£', '¥', '%'])
        && DecimalMark::BOTH.iter().any(|&mark| Number::parse(amount, mark).is_some());
    let is_two_digits = |part: &str| part.len() <= 2 && part.parse::<u8>().is_ok();
    is_amount || text.split('/').all(is_two_digits) && text.split('/').count() == 3
}
