//! Finds the table in a file: its separator, its header, and where its rows start.

use itertools::Itertools;
use vortex_array_core::ErrorKind;

use super::options::CsvInput;
use super::records::{Cell, Dialect, Record, Records};
use super::survey::typed_text;
use super::text::{SEPARATORS, looks_like_value, looks_typed, unguarded};
use crate::error::{Result, bail, ensure};
use crate::formats::input::TextFile;
use crate::formats::source::Warnings;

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
    /// `None` if the file has no row, not even a header.
    pub(super) fn detect(
        file: &TextFile,
        usual_separator: u8,
        options: &CsvInput,
        warnings: &Warnings,
    ) -> Result<Option<Self>> {
        let Sample { dialect, rows, titles } = best_sample(file, usual_separator, options)?;
        let Some(first_row) = rows.get(titles).cloned() else { return Ok(None) };
        let (line, width) = (first_row.line, first_row.width());
        ensure!(
            !first_row.text.contains('\0'),
            "line {line} has zero bytes; if the file is UTF-16, pass --encoding utf-16le or utf-16be"
        );
        let data = &rows[titles + 1..];
        if titles > 0 {
            ensure!(
                names_values(&first_row, data, options)
                    || are_set_apart(&rows[..titles], &first_row),
                "line {} may be the header, or a title above a header on line {line}; \
                 pass --skip-lines 0 or --skip-lines {}",
                rows[0].line,
                line - 1
            );
            warnings.push(format!(
                "took line {line} for the header and skipped what is above it; \
                 --skip-lines N puts the header after line N"
            ));
        }
        let has_header = !options.no_header;
        ensure!(
            !has_header || options.header || !looks_like_data(&first_row, data, options),
            "line {line} may be the header or a row of data; pass --header or --no-header"
        );
        let named = first_row.cells().positions(|cell| !cell.is_blank()).last();
        let required_width = named.filter(|_| has_header).map_or(width, |last| last + 1);
        let is_padded = |cell: Cell| !cell.quoted && cell.text.starts_with(' ');
        let padded = has_header && width > 1 && first_row.cells().skip(1).all(is_padded);
        Ok(Some(Self {
            dialect,
            first_row,
            has_header,
            required_width,
            pads_rows: options.pad_rows,
            padded,
        }))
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
    pub(super) fn records(&self, file: &TextFile, options: &CsvInput) -> Result<Records> {
        let mut records = Records::open(file, self.dialect, self.first_row.line - 1)?;
        if self.has_header {
            records.read(&mut Record::default())?;
        }
        Ok(records.without_lines(&options.drop_lines))
    }

    /// Fails if a record that is not blank may be anything else than one row of the table.
    pub(super) fn check(&self, record: &Record, options: &CsvInput) -> Result<()> {
        self.check_width(record)?;
        let (line, last_line) = (record.line, record.last_line);
        ensure!(
            options.quotes || !self.may_be_several_rows(record),
            "a quote joins lines {line} to {last_line} into one row; pass --quotes if that is \
             meant, or --no-quotes if each of them is a row"
        );
        // Each of several files that were joined may start with a byte-order mark.
        let is_name =
            |(cell, name): (Cell, Cell)| cell.text.trim_start_matches('\u{feff}') == name.text;
        let repeats_header = self.has_header
            && self.width() > 1
            && record.width() == self.width()
            && record.cells().zip(self.first_row.cells()).all(is_name);
        ensure!(
            options.header || !repeats_header,
            "line {line} repeats the header; pass --drop-lines {line} to leave it out, or --header to keep it as a row"
        );
        Ok(())
    }

    fn check_width(&self, record: &Record) -> Result<()> {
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
    fn may_be_several_rows(&self, record: &Record) -> bool {
        let separator = char::from(self.dialect.separator);
        let mut lines = record.text.split(['\r', '\n']).filter(|line| !line.is_empty());
        let is_row = |line: &str| {
            let has_value = |(text, cell): (&str, Cell)| {
                cell.quoted || looks_like_value(text) || !looks_like_value(cell.text)
            };
            line.split(separator).count() == self.width()
                && line.split(separator).zip(record.cells()).all(has_value)
        };
        record.last_line > record.line
            && self.width() > 1
            && record.cells().any(|cell| cell.quoted)
            && lines.clone().count() > 1
            && lines.all(is_row)
    }
}

/// The cells of a column that are not null.
fn column<'a>(
    rows: &'a [Record],
    index: usize,
    options: &'a CsvInput,
) -> impl Iterator<Item = Cell<'a>> {
    let cells = rows.iter().filter_map(move |row| row.cell(index));
    cells.filter(|&cell| typed_text(cell, options).is_some())
}

/// Whether a header has a cell that is a value. One that is missing above values, or recurs below,
/// counts too, unless another cell shows that this is a header.
fn looks_like_data(header: &Record, rows: &[Record], options: &CsvInput) -> bool {
    // Quotes mark a name such as "2024" where the values below it have none.
    let is_value = |(index, cell): (usize, Cell)| {
        looks_like_value(cell.text)
            && (!cell.quoted || column(rows, index, options).all(|below| below.quoted))
    };
    let recurs =
        |(name, cell): (Cell, Cell)| !name.text.trim().is_empty() && name.text == cell.text;
    let is_like_header = |row: &Record| {
        let recurring = header.cells().zip(row.cells()).filter(|&pair| recurs(pair)).count();
        (1..header.width()).contains(&recurring)
    };
    // pandas leaves the columns of its index, which come first, without names.
    let mut named = header.cells().enumerate().skip_while(|(_, cell)| cell.is_blank());
    let lacks_name =
        named.any(|(index, cell)| is_missing(cell, options) && holds_values(rows, index, options));
    header.cells().enumerate().any(is_value)
        || (lacks_name || rows.iter().any(is_like_header)) && !names_values(header, rows, options)
}

/// Whether a row has a word above a column of values, as only a header would.
fn names_values(header: &Record, rows: &[Record], options: &CsvInput) -> bool {
    header.cells().enumerate().any(|(index, cell)| {
        !is_missing(cell, options)
            && !looks_like_value(cell.text)
            && holds_values(rows, index, options)
    })
}

/// Whether most cells of a column are numbers, dates or booleans.
fn holds_values(rows: &[Record], index: usize, options: &CsvInput) -> bool {
    let kinds = column(rows, index, options).map(|cell| looks_like_value(cell.text)).counts();
    kinds.get(&true) > kinds.get(&false)
}

/// Whether a cell is empty, or a usual mark of a missing value.
fn is_missing(cell: Cell<'_>, options: &CsvInput) -> bool {
    const MARKS: [&str; 8] = ["n/a", "#n/a", "na", "nan", "null", "none", "-", r"\N"];
    typed_text(cell, options)
        .is_none_or(|text| MARKS.iter().any(|mark| mark.eq_ignore_ascii_case(text)))
}

/// Whether titles are comments, or have an empty line below them, and so are no header.
fn are_set_apart(titles: &[Record], header: &Record) -> bool {
    titles.iter().all(|title| title.text.starts_with('#') && title.width() != header.width())
        || titles
            .last()
            .is_some_and(|last| header.line > last.last_line + 1 && last.width() != header.width())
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
    fn read(mut records: Records, dialect: Dialect, find_titles: bool) -> Result<Self> {
        let (mut rows, mut record) = (Vec::new(), Record::default());
        let mut bytes = 0;
        while rows.len() < SAMPLE_ROWS && bytes < SAMPLE_BYTES {
            match records.read(&mut record) {
                Ok(true) => {}
                Err(error) if rows.is_empty() => return Err(error),
                // A bad row does not speak against the separator of those above it. It fails later.
                Ok(false) | Err(_) => break,
            }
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
}

fn best_sample(file: &TextFile, usual_separator: u8, options: &CsvInput) -> Result<Sample> {
    let announced = announced_separator(file)?;
    let skip_lines = options.skip_lines.unwrap_or(announced.is_some().into());
    let find_titles = options.skip_lines.is_none() && !options.no_header;
    // A quote as the escape is the doubling that is always read.
    let escape = options.escape.filter(|&escape| escape != b'"');
    let sample = |separator| {
        let dialect = Dialect { separator, quotes: !options.no_quotes, escape };
        let records = Records::open(file, dialect, skip_lines)?.without_lines(&options.drop_lines);
        Sample::read(records, dialect, find_titles)
    };
    if let Some(separator) = options.separator.or(announced) {
        return sample(separator);
    }
    let (samples, mut errors): (Vec<_>, Vec<_>) =
        SEPARATORS.into_iter().map(sample).partition_result();
    let mut best =
        samples.into_iter().filter(|s| s.agreeing_rows() > 0).max_set_by_key(Sample::agreeing_rows);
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
    errors.retain(|error| error.kind() == ErrorKind::Limit);
    best.pop().map(Ok).or_else(|| errors.pop().map(Err)).unwrap_or_else(|| sample(usual_separator))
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
