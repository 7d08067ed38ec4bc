//! Breaks lines between words.

use anstream::adapter::strip_str;
use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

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
    text.split('\n').map(|line| wrapped_line(line, room)).join("\n")
}

/// Further lines start below the value if the first is a label and its value, and else a little in.
fn wrapped_line(line: &str, room: usize) -> String {
    if width(line) <= room {
        return line.to_owned();
    }
    let shown = strip_str(line).to_string();
    let margin = shown.len() - shown.trim_start().len();
    let value = shown[margin..].split_once(GAP).map(|(_, rest)| rest.trim_start());
    let below_value = value.map(|value| shown.width() - value.width());
    let indent = below_value.filter(|&indent| indent <= room / 2).unwrap_or(margin + GAP.len());

    let (mut lines, mut used) = (String::new(), 0);
    for word in line.split_inclusive(' ') {
        let letters = width(word.trim_end());
        if used + letters > room && letters > 0 && used > margin {
            used = if indent + letters <= room {
                indent
            } else {
                GAP.len().min(room.saturating_sub(letters))
            };
            lines.truncate(lines.trim_end().len());
            lines += &format!("\n{:used$}", "");
        }
        lines += word;
        used += width(word);
    }
    lines
}

fn width(text: &str) -> usize {
    strip_str(text).map(UnicodeWidthStr::width).sum()
}
