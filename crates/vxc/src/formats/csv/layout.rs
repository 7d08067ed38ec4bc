//! Finds the table in a file: its separator, its header, and where its rows start.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::options::CsvInput;
use super::records::{Cell, Dialect, Record, Records};
use super::text::{SEPARATORS, looks_typed, unguarded};

/// How many rows are looked at. Every later row is held to the layout that they show.
const SAMPLE_ROWS: usize = 100;

pub(super) struct Layout {
    pub(super) dialect: Dialect,
    /// The first row of the table, which names the columns unless the file has no header.
    first_row: Record,
    has_header: bool,
    /// The cells that a row must have. Unnamed columns at the end may be left out.
    required_width: usize,
    /// Whether a space follows every separator, and so is no part of any text.
    pub(super) padded: bool,
}

impl Layout {
    pub(super) fn detect(
        path: &Path,
        usual_separator: u8,
        options: &CsvInput,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let Sample { dialect, rows, titles } = best_sample(path, usual_separator, options)?;
        let first_row = rows.get(titles).context("the file has no rows")?.clone();
        let (line, width) = (first_row.line, first_row.width());
        if titles > 0 {
            warnings.push(format!(
                "took line {line} for the header and skipped what is above it; \
                 --skip-lines N puts the header after line N"
            ));
        }
        let has_header = !options.no_header;
        let typed = first_row.cells().filter(|cell| !cell.quoted && looks_typed(cell.text)).count();
        if has_header && typed * 2 >= width {
            warnings.push(format!(
                "took line {line} for the header, but it looks like data; if it is, pass --no-header"
            ));
        }
        let named = first_row.cells().positions(|cell| !cell.is_blank()).last();
        let required_width = named.filter(|_| has_header).map_or(width, |last| last + 1);
        let is_padded = |cell: Cell| !cell.quoted && cell.text.starts_with(' ');
        let padded = has_header && width > 1 && first_row.cells().skip(1).all(is_padded);
        Ok(Self { dialect, first_row, has_header, required_width, padded })
    }

    pub(super) fn width(&self) -> usize {
        self.first_row.width()
    }

    pub(super) fn required_width(&self) -> usize {
        self.required_width
    }

    /// Each column's name, and whether its cell in the header was quoted.
    pub(super) fn names(&self, options: &CsvInput) -> Vec<(String, bool)> {
        let name = |(cell, number): (Cell, usize)| {
            if !self.has_header || cell.is_blank() {
                return (format!("column_{number}"), cell.quoted);
            }
            let text = cell.unescaped();
            let name = if cell.quoted { &text } else { text.trim() };
            (if options.raw { name } else { unguarded(name) }.to_owned(), cell.quoted)
        };
        self.first_row.cells().zip(1..).map(name).collect()
    }

    /// Opens the file at its first row of data.
    pub(super) fn records(&self, path: &Path) -> Result<Records> {
        let mut records = Records::open(path, self.dialect, self.first_row.line - 1)?;
        if self.has_header {
            records.read(&mut Record::default())?;
        }
        Ok(records)
    }

    pub(super) fn check_width(&self, record: &Record) -> Result<()> {
        ensure!(
            record.width() >= self.required_width
                && (record.width() <= self.width()
                    || record.cells().skip(self.width()).all(Cell::is_blank)),
            "line {} has {} cell(s) separated by {:?}, but line {} has {}; quote cells that hold \
             the separator, or pass --separator, --skip-lines or --skip-footer",
            record.line,
            record.width(),
            char::from(self.dialect.separator),
            self.first_row.line,
            self.width()
        );
        Ok(())
    }
}

/// The first rows that are not blank, as one separator splits them.
struct Sample {
    dialect: Dialect,
    rows: Vec<Record>,
    /// How many of them stand above the table.
    titles: usize,
}

impl Sample {
    fn read(path: &Path, dialect: Dialect, skip_lines: u64, find_titles: bool) -> Result<Self> {
        let mut records = Records::open(path, dialect, skip_lines)?;
        let (mut rows, mut record) = (Vec::new(), Record::default());
        while rows.len() < SAMPLE_ROWS && records.read(&mut record)? {
            if !record.is_blank() {
                rows.push(record.clone());
            }
        }
        let titles = if find_titles { count_titles(&rows) } else { 0 };
        Ok(Self { dialect, rows, titles })
    }

    /// How many rows are as wide as a header of several columns.
    fn agreeing_rows(&self) -> usize {
        let table = &self.rows[self.titles..];
        table.iter().filter(|row| row.width() > 1 && row.width() == table[0].width()).count()
    }
}

fn best_sample(path: &Path, usual_separator: u8, options: &CsvInput) -> Result<Sample> {
    let announced = announced_separator(path)?;
    let skip_lines = options.skip_lines.unwrap_or(announced.is_some().into());
    let find_titles = options.skip_lines.is_none() && !options.no_header;
    let sample = |separator| {
        let dialect = Dialect { separator, quotes: !options.no_quotes };
        Sample::read(path, dialect, skip_lines, find_titles)
    };
    if let Some(separator) = options.separator.or(announced) {
        return sample(separator);
    }
    let samples = SEPARATORS.into_iter().filter_map(|separator| sample(separator).ok());
    let mut best = samples.filter(|s| s.agreeing_rows() > 0).max_set_by_key(Sample::agreeing_rows);
    // Unlike commas and semicolons, tabs are hardly ever part of a value.
    if let Some(tabs) = best.iter().position(|sample| sample.dialect.separator == b'\t') {
        return Ok(best.swap_remove(tabs));
    }
    if let [first, second, ..] = &best[..] {
        bail!(
            "the cells may be separated by {:?} or by {:?}; say which with --separator",
            char::from(first.dialect.separator),
            char::from(second.dialect.separator)
        );
    }
    best.pop().map_or_else(|| sample(usual_separator), Ok)
}

/// The separator of a first line such as `sep=;`, which is written for Excel.
fn announced_separator(path: &Path) -> Result<Option<u8>> {
    let mut first = Record::default();
    Records::open(path, Dialect { separator: b',', quotes: false }, 0)?.read(&mut first)?;
    Ok(match first.text.trim_end_matches(['\r', '\n']).as_bytes() {
        [b's', b'e', b'p', b'=', separator] => Some(*separator),
        _ => None,
    })
}

/// Counts the sparse rows at the top, provided that a row of names follows them.
fn count_titles(rows: &[Record]) -> usize {
    let filled = |row: &Record| row.cells().filter(|cell| !cell.is_blank()).count();
    let widths = rows.iter().map(Record::width).counts();
    let usual_width = widths.into_iter().map(|(width, count)| (count, width)).max();
    let Some((_, usual_width)) = usual_width else { return 0 };
    let full = rows.iter().filter(|row| row.width() == usual_width).map(filled).max().unwrap_or(0);

    let is_comment = |row: &Record| row.text.starts_with('#') && row.width() != usual_width;
    let titles = rows.iter().take_while(|row| filled(row) * 2 <= full || is_comment(row)).count();
    let has_names = |row: &Record| !row.cells().any(|cell| looks_typed(cell.text));
    if rows.get(titles).is_some_and(has_names) { titles } else { 0 }
}
