//! Breaks lines between words.

use anstream::adapter::strip_str;
use itertools::Itertools;
use textwrap::core::display_width;
use textwrap::{Options, WordSplitter};

use super::table::GAP;

/// What a terminal that does not tell its size is taken to have.
const USUAL_COLUMNS: usize = 80;

/// The columns of a stream, if it is a terminal.
pub(super) fn room_in(stream: &console::Term) -> Option<usize> {
    let columns = || stream.size_checked().map_or(USUAL_COLUMNS, |(_, columns)| columns.into());
    stream.is_term().then(columns)
}

/// Text with styles, within so many columns wherever its words allow.
pub(super) fn wrapped(text: &str, room: usize) -> String {
    let fill = |line| {
        let indent = " ".repeat(hanging_indent(&strip_str(line).to_string(), room));
        let options = Options::new(room).subsequent_indent(&indent).break_words(false);
        textwrap::fill(line, options.word_splitter(WordSplitter::NoHyphenation))
    };
    text.split('\n').map(fill).join("\n")
}

/// Further lines start below the value if the first is a label and its value, and else a little in.
fn hanging_indent(line: &str, room: usize) -> usize {
    let margin = line.len() - line.trim_start().len();
    let longest = line.split(' ').map(display_width).max().unwrap_or(0);
    let value = line[margin..].split_once(GAP).map(|(_, rest)| rest.trim_start());
    let below_value = value.map(|value| display_width(line) - display_width(value));
    let spare = room.saturating_sub(longest);
    let below_value = below_value.filter(|&indent| indent <= spare.min(room / 2));
    below_value.unwrap_or(spare.min(margin + GAP.len()))
}
