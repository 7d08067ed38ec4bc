//! Tables that read well in a terminal too.

use itertools::Itertools;

/// A heading and a table, whose first row is its header. Without other rows it is empty.
pub(super) fn section(title: &str, rows: &[Vec<String>]) -> String {
    let [header, body @ ..] = rows else { return String::new() };
    if body.is_empty() {
        return String::new();
    }
    // One long list should not stretch every other row.
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0).min(64);
    let widths = (0..header.len()).map(width).collect_vec();
    let line = |cells: &Vec<String>| {
        let padded = cells.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}"));
        format!("| {} |\n", padded.format(" | "))
    };
    let rule = widths.iter().map(|&width| "-".repeat(width)).collect();
    format!("### {title}\n\n{}{}{}\n", line(header), line(&rule), body.iter().map(line).join(""))
}

/// A row from its cells.
pub(super) fn row(cells: impl IntoIterator<Item: Into<String>>) -> Vec<String> {
    cells.into_iter().map(Into::into).collect()
}

/// A number with three digits or more.
pub(super) fn number(value: f64) -> String {
    let places = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.places$}")
}

/// A file's name or an error, which stays text in a table and on a terminal.
pub(super) fn text(raw: &str) -> String {
    format!("`{}`", raw.replace(|c: char| c.is_control() || "`|".contains(c), " "))
}
