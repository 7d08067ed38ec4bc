//! Text in aligned columns.

use std::fmt::{self, Display};

use anstyle::Style;
use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use super::{STRONG, escaped};

pub(super) const GAP: &str = "  ";
/// Where there is room, a longer cell pushes its own row to the right, and not the whole column.
const MAX_COLUMN_WIDTH: usize = 40;

#[derive(Clone, Copy)]
pub(crate) enum Align {
    Left,
    Right,
}

pub(super) fn padded(text: &str, width: usize, align: Align) -> String {
    let padding = " ".repeat(width.saturating_sub(text.width()));
    match align {
        Align::Left => format!("{text}{padding}"),
        Align::Right => format!("{padding}{text}"),
    }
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

    /// The columns of the terminal that the table takes.
    pub(crate) fn width(&self) -> usize {
        self.widths(usize::MAX).iter().sum::<usize>() + GAP.len() * (N - 1)
    }

    /// Cuts the longest cells short, with an ellipsis, until the table fits so many columns.
    pub(crate) fn clipped(mut self, room: usize) -> Self {
        let (widths, gaps) = (self.widths(usize::MAX), GAP.len() * (N - 1));
        let fits =
            |most: usize| widths.iter().map(|&own| most.min(own)).sum::<usize>() + gaps <= room;
        let most = (1..=room).rfind(|&most| fits(most)).unwrap_or(1);
        for cell in self.rows.iter_mut().flatten() {
            *cell = console::truncate_str(cell, most, "…").into_owned();
        }
        self
    }

    fn widths(&self, most: usize) -> [usize; N] {
        std::array::from_fn(|index| {
            let widths = self.rows.iter().map(|row| row[index].width());
            widths.filter(|&width| width <= most).fold(self.columns[index].0.len(), usize::max)
        })
    }

    fn line(&self, cells: &[String; N], widths: &[usize; N], style: Option<Style>) -> String {
        let used = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        let cell = |index: usize| {
            let (text, (_, align, own_style)) = (&cells[index], self.columns[index]);
            let is_open_ended = index + 1 == used && matches!(align, Align::Left);
            let text = padded(text, if is_open_ended { 0 } else { widths[index] }, align);
            let style = style.unwrap_or(own_style);
            format!("{style}{text}{style:#}")
        };
        (0..used).map(cell).join(GAP)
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
        let widths = self.widths(MAX_COLUMN_WIDTH);
        let header =
            Some(self.line(&titles, &widths, Some(STRONG))).filter(|line| !line.is_empty());
        let rows = self.rows.iter().map(|row| self.line(row, &widths, None));
        header.into_iter().chain(rows).format("\n").fmt(f)
    }
}
