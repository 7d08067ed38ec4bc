//! What the reader and the writer agree on, so that text reads back as the same text.

use vortex_arrow::text::{Amount, DecimalMark, Moment, Numeral};

/// The separators that are recognised without a flag.
pub(super) const SEPARATORS: [u8; 4] = *b",\t;|";

/// What spreadsheets and reports call a sum, in lower case.
#[rustfmt::skip]
const TOTAL_WORDS: [&str; 40] = [
    "total", "totals", "subtotal", "sum", "summe", "gesamt", "gesamtsumme", "gesamtbetrag",
    "gesamtergebnis", "zwischensumme", "insgesamt", "totaux", "somme", "totale", "subtotale",
    "somma", "totales", "suma", "soma", "totaal", "subtotaal", "totalt", "summa", "yhteensä",
    "razem", "celkem", "összesen", "toplam", "jumlah", "σύνολο", "итого", "всего", "合计", "总计",
    "小计", "合計", "総計", "小計", "합계", "소계",
];

/// Whether `text` is written with an apostrophe in front, which keeps a spreadsheet from running
/// it. Text that only looks guarded is guarded too, so that the reader can always take one off.
pub(super) fn needs_guard(text: &str) -> bool {
    looks_like_formula(text) && (text.starts_with('+') || Numeral::parse_plain(text).is_none())
}

pub(super) fn unguarded(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| looks_like_formula(rest)).unwrap_or(text)
}

fn looks_like_formula(text: &str) -> bool {
    let start = text.trim_start_matches('\'').trim_start_matches(' ');
    start.starts_with(['=', '+', '-', '@', '\t', '\r'])
}

/// Of all the spellings of booleans, only these two tell that a column holds them.
pub(super) fn is_boolean(text: &str) -> bool {
    text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false")
}

/// Whether `text` could be read as something other than text.
pub(super) fn looks_typed(text: &str) -> bool {
    let text = text.trim();
    is_boolean(text)
        || is_number(text)
        || Moment::parse_both(text).iter().flatten().any(|moment| !moment.is_terse)
}

/// Whether `text` is a value of some kind, if only under a declared type.
pub(super) fn looks_like_value(text: &str) -> bool {
    let text = text.trim();
    looks_typed(text)
        || has_unit(text)
        || Moment::parse_both(text).iter().any(Option::is_some)
        || text.starts_with("0x")
}

/// Whether `text` is a number with a currency or a percent sign.
pub(super) fn has_unit(text: &str) -> bool {
    let is_money = |amount: Amount<'_>| {
        // Letters and a whole number are more often a code.
        let may_be_code =
            amount.currency().chars().all(char::is_alphabetic) && !text.contains(['.', ',']);
        !may_be_code && DecimalMark::BOTH.iter().any(|&mark| amount.numeral(mark).is_some())
    };
    Amount::parse(text).is_some_and(is_money)
        || text.strip_suffix('%').is_some_and(|number| is_number(number.trim_end()))
}

fn is_number(text: &str) -> bool {
    DecimalMark::BOTH.iter().any(|&mark| Numeral::parse(text, mark).is_some())
}

/// Whether `text` is nothing but the label of a row of sums.
pub(super) fn labels_totals(text: &str) -> bool {
    let label = text.trim().trim_end_matches(':');
    is_total_word(label) || label.eq_ignore_ascii_case("grand total")
}

/// Whether `text` has such a label among its words.
pub(super) fn mentions_totals(text: &str) -> bool {
    text.split(|character: char| !character.is_alphabetic()).any(is_total_word)
}

fn is_total_word(word: &str) -> bool {
    let is_same = |known: &&str| word.chars().flat_map(char::to_lowercase).eq(known.chars());
    TOTAL_WORDS.iter().filter(|known| known.len() == word.len()).any(is_same)
}
