//! What the reader and the writer agree on, so that text reads back as the same text.

use super::moment::Moment;
use super::number::{DecimalMark, Number};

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
        || DecimalMark::BOTH.iter().any(|&mark| Number::parse(text, mark).is_some())
        || Moment::parse_both(text).iter().any(Option::is_some)
}

/// Whether `text` is how spreadsheets label a row of sums.
pub(super) fn labels_totals(text: &str) -> bool {
    let label = text.trim().trim_end_matches(':');
    ["total", "totals", "grand total", "sum"].iter().any(|word| label.eq_ignore_ascii_case(word))
}
