//! What the reader and the writer agree on, so that text reads back as the same text.

use arrow_schema::Field;
use vortex_arrow::UInt256;

use crate::formats::spelling::{Amount, DecimalMark, Moment, Number};

/// The separators that are recognised without a flag.
pub(super) const SEPARATORS: [u8; 4] = *b",\t;|";

/// Whether `text` is written with an apostrophe in front, which keeps a spreadsheet from running
/// it. Text that only looks guarded is guarded too, so that the reader can always take one off.
pub(super) fn needs_guard(text: &str) -> bool {
    text.trim_start_matches('\'')
        .trim_start_matches(' ')
        .starts_with(['=', '+', '-', '@', '\t', '\r'])
}

pub(super) fn unguarded(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(text)
}

pub(super) fn parse_boolean(text: &str) -> Option<bool> {
    let is_true = text.eq_ignore_ascii_case("true");
    (is_true || text.eq_ignore_ascii_case("false")).then_some(is_true)
}

/// Whether `text` could be read as something other than text.
pub(super) fn looks_typed(text: &str) -> bool {
    let text = text.trim();
    parse_boolean(text).is_some()
        || is_number(text)
        || Moment::parse_both(text).iter().any(Option::is_some)
}

/// Whether `text` is a number with a currency or a percent sign.
pub(super) fn has_unit(text: &str) -> bool {
    let amount = Amount::new(text);
    // Letters and a whole number are more often a code.
    let is_plain = |currency: &str| currency.chars().all(char::is_alphabetic);
    let is_money = amount.currency.is_some_and(|c| !is_plain(c) || text.contains(['.', ',']));
    is_money && is_number(&amount.number)
        || text.strip_suffix('%').is_some_and(|number| is_number(number.trim_end()))
}

fn is_number(text: &str) -> bool {
    DecimalMark::BOTH.iter().any(|&mark| Number::parse(text, mark).is_some())
}

pub(super) fn holds_numbers(field: &Field) -> bool {
    field.data_type().is_numeric() || UInt256::marks(field)
}

/// Whether `text` is how spreadsheets label a row of sums.
pub(super) fn labels_totals(text: &str) -> bool {
    let label = text.trim().trim_end_matches(':');
    ["total", "totals", "grand total", "sum"].iter().any(|word| label.eq_ignore_ascii_case(word))
}
