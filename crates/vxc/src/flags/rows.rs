//! Parses the row numbers of `--rows`.

use std::ops::Range;

use anyhow::{Context, Result, ensure};

/// One row, or the rows from `start` up to but not including `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RowRange {
    start: u64,
    end: Option<u64>,
}

impl RowRange {
    /// Reads `7`, `10..20`, `10..` or `..20`.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let number = |text: &str| {
            text.trim()
                .parse::<u64>()
                .ok()
                .context("expected a row such as 7, or a range such as 10..20")
        };
        let Some((start, end)) = text.trim().split_once("..") else {
            let row = number(text)?;
            return Ok(Self { start: row, end: Some(row.saturating_add(1)) });
        };
        let start = if start.is_empty() { 0 } else { number(start)? };
        let end = if end.is_empty() { None } else { Some(number(end)?) };
        ensure!(end.is_none_or(|end| start <= end), "the range ends before it starts");
        Ok(Self { start, end })
    }

    /// The range in a table of `rows`. One that is open at its end stops with the table.
    pub(crate) fn within(self, rows: u64) -> Range<u64> {
        self.start..self.end.unwrap_or(rows.max(self.start))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_counted_from_zero_and_ends_are_left_out() {
        let rows = |text| RowRange::parse(text).map(|rows| rows.within(10)).ok();
        for (text, want) in [("9", 9..10), (" 2..5", 2..5), ("7..", 7..10), ("..10", 0..10)] {
            assert_eq!(rows(text), Some(want));
        }
        for text in ["", "5..2", "-1", "1-3", "1..2..3"] {
            assert_eq!(rows(text), None, "{text}");
        }
    }
}
