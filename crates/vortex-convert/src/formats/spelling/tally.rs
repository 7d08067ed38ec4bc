//! What a first pass keeps of the values that it sees.

use std::fmt;

use arrow_schema::DataType;

/// A type or, for a column that seems to be more than text, the reason why it has none.
pub(in crate::formats) type Verdict = Result<DataType, String>;

/// A cell to show in a message.
#[derive(Clone)]
pub(in crate::formats) struct Example {
    line: u64,
    text: String,
}

impl Example {
    pub(in crate::formats) fn new(line: u64, text: &str) -> Self {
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
pub(in crate::formats) struct Tally {
    pub(in crate::formats) count: u64,
    pub(in crate::formats) first: Option<Example>,
}

impl Tally {
    pub(in crate::formats) fn add_if(&mut self, condition: bool, line: u64, text: &str) {
        if condition {
            self.count += 1;
            self.first.get_or_insert_with(|| Example::new(line, text));
        }
    }
}
