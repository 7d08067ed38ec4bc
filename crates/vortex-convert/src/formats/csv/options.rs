//! How CSV and TSV are read and written.

use vortex_arrow::text::{DateOrder, DecimalMark};

/// How to read CSV and TSV. Whatever is not given is worked out from the file.
#[derive(Clone, Debug, Default)]
pub struct CsvInput {
    /// The ASCII character between cells.
    pub separator: Option<u8>,
    /// Whether numbers are written 1,234.5 or 1.234,5.
    pub decimal_mark: Option<DecimalMark>,
    /// The order of the parts of a date such as 01/02/2024.
    pub date_order: Option<DateOrder>,
    /// Cells with one of these texts are null, like empty ones.
    pub nulls: Vec<String>,
    /// The number of lines above the header.
    pub skip_lines: Option<u64>,
    /// The number of rows to leave out at the end, such as totals.
    pub skip_footer: Option<u64>,
    /// The lines of rows to leave out, such as subtotals, counted from 1.
    pub drop_lines: Vec<u64>,
    /// Rows that add up the rows above them are data.
    pub keep_totals: bool,
    /// The first row names the columns, even if it looks like data or comes again.
    pub header: bool,
    /// The first row is data, and the columns are `column_1`, `column_2` and so on.
    pub no_header: bool,
    /// Drops the spaces around text that is not quoted.
    pub trim: bool,
    /// Double quotes enclose cells, even where they join what look like whole rows.
    pub quotes: bool,
    /// Double quotes are ordinary characters.
    pub no_quotes: bool,
    /// The character that makes a quote or a separator ordinary, such as a backslash.
    pub escape: Option<u8>,
    /// The cells that a row lacks at its end are null.
    pub pad_rows: bool,
    /// Keeps the apostrophe in front of text that looks like a formula.
    pub raw: bool,
}

/// How to write CSV and TSV.
#[derive(Clone, Copy, Debug, Default)]
pub struct CsvOutput {
    /// Puts no apostrophe in front of text that a spreadsheet would run as a formula.
    pub raw: bool,
    /// Spells out control characters, in JSON too, for output that goes to a terminal.
    pub escape_controls: bool,
}
