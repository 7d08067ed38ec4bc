//! Finds the table in a file: its separator, its header, and where its rows start.

use itertools::Itertools;

use super::options::CsvInput;
use super::records::{Cell, Dialect, Record, Records};
use super::text::{SEPARATORS, has_unit, looks_typed, unguarded};
use crate::error::{Context, Result, bail, ensure};
use crate::formats::input::TextFile;
use crate::formats::source::Warnings;
use crate::formats::spelling::Moment;

/// How many rows are looked at. Every later row is held to the layout that they show.
const SAMPLE_ROWS: usize = 100;
const SAMPLE_BYTES: usize = 4 << 20;

pub(super) struct Layout {
    pub(super) dialect: Dialect,
    /// The first row of the table, which names the columns unless the file has no header.
    first_row: Record,
    has_header: bool,
    /// The cells that a row must have. Unnamed columns at the end may be left out.
    required_width: usize,
    pads_rows: bool,
    /// Whether a space follows every separator, and so is no part of any text.
    pub(super) padded: bool,
}

impl Layout {
    pub(super) fn detect(
        file: &TextFile,
        usual_separator: u8,
        options: &CsvInput,
        warnings: &Warnings,
    ) -> Result<Self> {
        let Sample { dialect, rows, titles } =
            best_sample(file, usual_separator, options, warnings)?;
        let first_row = rows.get(titles).context("the file has no rows")?.clone();
        let (line, width) = (first_row.line, first_row.width());
        ensure!(
            !first_row.text.contains('\0'),
            "line {line} has zero bytes; if the file is UTF-16, pass --encoding utf-16le or utf-16be"
        );
        if titles > 0 {
            warnings.push(format!(
                "took line {line} for the header and skipped what is above it; \
                 --skip-lines N puts the header after line N"
            ));
        }
        let has_header = !options.no_header;
        if has_header && looks_like_data(&first_row, &rows[titles + 1..]) {
            warnings.push(format!(
                "took line {line} for the header, but it looks like data; if it is, pass --no-header"
            ));
        }
        let named = first_row.cells().positions(|cell| !cell.is_blank()).last();
        let required_width = named.filter(|_| has_header).map_or(width, |last| last + 1);
        let is_padded = |cell: Cell| !cell.quoted && cell.text.starts_with(' ');
        let padded = has_header && width > 1 && first_row.cells().skip(1).all(is_padded);
        Ok(Self {
            dialect,
            first_row,
            has_header,
            required_width,
            pads_rows: options.pad_rows,
            padded,
        })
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
    pub(super) fn records(&self, file: &TextFile) -> Result<Records> {
        let mut records = Records::open(file, self.dialect, self.first_row.line - 1)?;
        if self.has_header {
            records.read(&mut Record::default())?;
        }
        Ok(records)
    }

    pub(super) fn check_width(&self, record: &Record) -> Result<()> {
        let advice = if record.width() < self.required_width && !self.pads_rows {
            "pass --pad-rows if its last cells are null, or else"
        } else if record.width() > self.width()
            && record.cells().skip(self.width()).any(|cell| !cell.text.trim().is_empty())
        {
            "quote cells that hold the separator, or pass --escape,"
        } else {
            return Ok(());
        };
        bail!(
            "line {} has {} cell(s) separated by {:?}, but line {} has {}; \
             {advice} --separator, --skip-lines or --skip-footer",
            record.line,
            record.width(),
            char::from(self.dialect.separator),
            self.first_row.line,
            self.width()
        )
    }

    /// Whether a record of several lines would be as many whole rows, were its quotes ordinary.
    pub(super) fn may_be_several_rows(&self, record: &Record) -> bool {
        let separator = char::from(self.dialect.separator);
        let mut lines = record.text.split(['\r', '\n']).filter(|line| !line.is_empty());
        record.last_line > record.line
            && self.width() > 1
            && record.cells().any(|cell| cell.quoted)
            && lines.clone().count() > 1
            && lines.all(|line| line.split(separator).count() >= self.width())
    }
}

/// Whether a header has a cell that is a value, or that recurs in its column.
fn looks_like_data(header: &Record, rows: &[Record]) -> bool {
    let is_value = |cell: Cell| {
        let text = cell.text.trim();
        looks_typed(text)
            || has_unit(text)
            || Moment::has_short_year(text)
            || text.starts_with("0x")
    };
    let recurs =
        |(name, cell): (Cell, Cell)| !name.text.trim().is_empty() && name.text == cell.text;
    header.cells().any(is_value)
        || rows.iter().any(|row| header.cells().zip(row.cells()).any(recurs))
}

fn has_values(rows: &[Record]) -> bool {
    rows.iter().any(|row| row.cells().any(|cell| looks_typed(cell.text)))
}

/// The first rows that are not blank, as one separator splits them.
struct Sample {
    dialect: Dialect,
    rows: Vec<Record>,
    /// How many of them stand above the table.
    titles: usize,
}

impl Sample {
    fn read(file: &TextFile, dialect: Dialect, skip_lines: u64, find_titles: bool) -> Result<Self> {
        let mut records = Records::open(file, dialect, skip_lines)?;
        let (mut rows, mut record) = (Vec::new(), Record::default());
        let mut bytes = 0;
        while rows.len() < SAMPLE_ROWS && bytes < SAMPLE_BYTES && records.read(&mut record)? {
            if !record.is_blank() {
                bytes += record.text.len();
                rows.push(std::mem::take(&mut record));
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

    /// Whether this may be one column of text such as `a|b`, whose header passed for a title.
    fn may_be_one_column(&self) -> bool {
        let [title, next, ..] = &self.rows[..] else { return false };
        self.titles == 1
            && b";|".contains(&self.dialect.separator)
            && title.width() == 1
            && !title.text.starts_with('#')
            && next.line == title.last_line + 1
            && !has_values(&self.rows)
    }
}

fn best_sample(
    file: &TextFile,
    usual_separator: u8,
    options: &CsvInput,
    warnings: &Warnings,
) -> Result<Sample> {
    let announced = announced_separator(file)?;
    let skip_lines = options.skip_lines.unwrap_or(announced.is_some().into());
    let find_titles = options.skip_lines.is_none() && !options.no_header;
    // A quote as the escape is the doubling that is always read.
    let escape = options.escape.filter(|&escape| escape != b'"');
    let sample = |separator| {
        let dialect = Dialect { separator, quotes: !options.no_quotes, escape };
        Sample::read(file, dialect, skip_lines, find_titles)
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
    let Some(best) = best.pop() else { return sample(usual_separator) };
    let is_one_column = |usual: &Sample| usual.rows.iter().all(|row| row.width() == 1);
    if best.may_be_one_column()
        && let Some(usual) = sample(usual_separator).ok().filter(is_one_column)
    {
        let (line, separator) = (best.rows[0].line, char::from(best.dialect.separator));
        warnings.push(format!(
            "took line {line} for the header of one column; if it is a title above columns that \
             are separated by {separator:?}, pass --skip-lines {line}"
        ));
        return Ok(usual);
    }
    Ok(best)
}

/// The separator of a first line such as `sep=;`, which is written for Excel.
fn announced_separator(file: &TextFile) -> Result<Option<u8>> {
    let mut first = Record::default();
    let whole_lines = Dialect { separator: b'\n', ..Dialect::default() };
    Records::open(file, whole_lines, 0)?.read(&mut first)?;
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
    // pandas leaves the columns of its index, which come first, without names.
    let is_indexed = |row: &Record| {
        let unnamed = row.cells().take_while(|cell| cell.is_blank()).count();
        (unnamed == 1 || unnamed > 1 && !has_values(rows))
            && row.width() == usual_width
            && unnamed + filled(row) == usual_width
    };
    let is_title = |row: &&Record| filled(row) * 2 <= full && !is_indexed(row) || is_comment(row);
    let titles = rows.iter().take_while(is_title).count();
    let has_names = |row: &Record| !row.cells().any(|cell| looks_typed(cell.text));
    if rows.get(titles).is_some_and(has_names) { titles } else { 0 }
}
