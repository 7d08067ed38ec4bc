//! A stream of rows, in aligned columns where they fit and else one below the other.

use std::fmt::Write;

use itertools::{Itertools, izip};
use unicode_width::UnicodeWidthStr;

use super::table::{Align, GAP, padded};
use super::wrap::wrapped;
use super::{FAINT, STRONG, escaped};

/// Lays out rows a page at a time. No value is ever cut short.
pub(crate) struct Rows {
    titles: Vec<String>,
    aligns: Vec<Align>,
    /// Those of the last header, or none before the first.
    widths: Vec<usize>,
    room: usize,
    count: u64,
}

impl Rows {
    pub(crate) fn new<'a>(columns: impl Iterator<Item = (&'a str, Align)>, room: usize) -> Self {
        let (titles, aligns) = columns.map(|(title, align)| (escaped(title), align)).unzip();
        Self { titles, aligns, widths: Vec::new(), room, count: 0 }
    }

    /// The lines of the next rows, whose cells are [`escaped`] and empty for a null. The header comes
    /// again if a column has to grow.
    pub(crate) fn page(&mut self, rows: &[Vec<String>]) -> String {
        let widths = (0..self.titles.len()).map(|column| {
            let cells = rows.iter().chain([&self.titles]).map(|row| row[column].width());
            cells.fold(self.widths.get(column).copied().unwrap_or(0), usize::max)
        });
        let widths = widths.collect_vec();
        let fits =
            widths.iter().map(|width| width + GAP.len()).sum::<usize>() <= self.room + GAP.len();
        let mut page = String::new();
        if widths != self.widths && (fits || rows.is_empty()) {
            let header = format!("{STRONG}{}{STRONG:#}", self.line(&self.titles, &widths));
            page += &(wrapped(&header, self.room) + "\n");
        }
        for row in rows {
            page += &(if fits { self.line(row, &widths) } else { self.record(row) } + "\n");
            self.count += 1;
        }
        self.widths = widths;
        page
    }

    fn line(&self, cells: &[String], widths: &[usize]) -> String {
        let cells = izip!(cells, widths, &self.aligns);
        let line = cells.map(|(text, &width, &align)| padded(text, width, align)).join(GAP);
        line.trim_end().to_owned()
    }

    fn record(&self, cells: &[String]) -> String {
        let labels = self.titles.iter().map(|title| title.width());
        let width = labels.filter(|&width| width <= self.room / 3).max().unwrap_or(0);
        let mut record = format!("{FAINT}── row {}{FAINT:#}", self.count);
        for (title, text) in self.titles.iter().zip(cells) {
            let padding = width.saturating_sub(title.width());
            let line = format!("{STRONG}{title}{STRONG:#}{:padding$}{GAP}{text}", "");
            write!(record, "\n{}", wrapped(line.trim_end(), self.room)).expect("a string grows");
        }
        record
    }
}

#[cfg(test)]
mod tests {
    use anstream::adapter::strip_str;

    use super::*;

    fn shown(room: usize, pages: &[&[[&str; 2]]]) -> String {
        let mut rows =
            Rows::new([("account", Align::Left), ("sum", Align::Right)].into_iter(), room);
        let cells =
            |page: &[[&str; 2]]| page.iter().map(|row| row.map(escaped).into()).collect_vec();
        strip_str(&pages.iter().map(|page| rows.page(&cells(page))).join("")).to_string()
    }

    #[test]
    fn the_header_comes_again_only_when_a_column_grows() {
        let pages: [&[_]; 3] = [&[["現金", "1.50"]], &[["fees", ""]], &[["rent", "-10.00"]]];
        let lines = "account   sum\n現金     1.50\nfees\naccount     sum\nrent     -10.00\n";
        assert_eq!(shown(80, &pages), lines);
    }

    #[test]
    fn rows_that_are_too_wide_stand_one_below_the_other() {
        let row = ["cash in the till of the shop", "12345678901234567890"];
        let lines = "── row 0\naccount  cash in the till\n         of the shop\nsum\n  12345678901234567890\n";
        assert_eq!(shown(26, &[&[row]]), lines);
    }
}
