//! Text in aligned columns.

use std::fmt::{self, Display};

use anstyle::Style;
use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use super::{STRONG, escaped};

/// A longer cell pushes its own row to the right, and not the whole column.
const MAX_COLUMN_WIDTH: usize = 40;

#[derive(Clone, Copy)]
pub(crate) enum Align {
    Left,
    Right,
}

/// Rows of `N` cells, which are [`escaped`]. The header is left out if it has no titles.
pub(crate) struct Table<const N: usize> {
    columns: [(&'static str, Align, Style); N],
    rows: Vec<[String; N]>,
}

impl<const N: usize> Table<N> {
    pub(crate) fn new(columns: [(&'static str, Align, Style); N]) -> Self {
        Self { columns, rows: Vec::new() }
    }

    pub(crate) fn push(&mut self, row: [&dyn Display; N]) {
        self.rows.push(row.map(escaped));
    }

    fn line(&self, cells: &[String; N], widths: &[usize; N], style: Option<Style>) -> String {
        let used = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        let cell = |index: usize| {
            let (text, (_, align, own_style)) = (&cells[index], self.columns[index]);
            let style = style.unwrap_or(own_style);
            let padding = " ".repeat(widths[index].saturating_sub(text.width()));
            match align {
                Align::Right => format!("{padding}{style}{text}{style:#}"),
                Align::Left if index + 1 == used => format!("{style}{text}{style:#}"),
                Align::Left => format!("{style}{text}{style:#}{padding}"),
            }
        };
        (0..used).map(cell).join("  ")
    }
}

impl Table<2> {
    /// A table of labels and their values.
    pub(crate) fn of_facts() -> Self {
        Self::new([("", Align::Left, STRONG), ("", Align::Left, Style::new())])
    }
}

impl<const N: usize> Display for Table<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let titles = self.columns.map(|(title, ..)| title.to_owned());
        let widths = std::array::from_fn(|index| {
            let widths = self.rows.iter().chain([&titles]).map(|row| row[index].width());
            widths.filter(|&width| width <= MAX_COLUMN_WIDTH).max().unwrap_or(0)
        });
        let header =
            Some(self.line(&titles, &widths, Some(STRONG))).filter(|line| !line.is_empty());
        let rows = self.rows.iter().map(|row| self.line(row, &widths, None));
        header.into_iter().chain(rows).format("\n").fmt(f)
    }
}
