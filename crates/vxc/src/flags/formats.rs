//! The flags of the formats.

use anyhow::{Result, bail};
use arrow_schema::Field;
use clap::Args;
use vortex_convert::{
    ColumnTypes, CsvInput, CsvOutput, DateOrder, DecimalMark, FileType, InputOptions, TextEncoding,
};

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub(crate) struct InputFlags {
    /// The format, where the name does not tell: parquet, arrow, csv, tsv, jsonl or vortex
    #[arg(long, value_name = "NAME")]
    format: Option<FileType>,
    #[command(flatten)]
    types: TypeFlags,
    /// The encoding of CSV or JSON that is not UTF-8, such as windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<TextEncoding>,
    #[command(flatten)]
    csv: CsvInputFlags,
}

impl InputFlags {
    pub(crate) fn options(&self) -> InputOptions {
        let Self { format, encoding, .. } = *self;
        InputOptions { format, encoding, types: self.types.types(), csv: self.csv.options() }
    }
}

#[derive(Args)]
pub(crate) struct TypeFlags {
    /// Set a column's type, exactly or not at all: decimal(P,S), int8..int64, uint8..uint64,
    /// uint256, float32, float64, bool, date, timestamp(s|ms|us|ns[,ZONE]), text, bytes, or any that inspect shows
    #[allow(rustdoc::broken_intra_doc_links, reason = "this is help text, not Markdown")]
    #[arg(long = "type", value_name = "COLUMN=TYPE", value_parser = ColumnTypes::parse_one)]
    types: Vec<Field>,
}

impl TypeFlags {
    pub(crate) fn types(&self) -> ColumnTypes {
        self.types.iter().cloned().collect()
    }
}

#[derive(Args)]
#[command(next_help_heading = "CSV input")]
struct CsvInputFlags {
    /// The character between cells, or "tab"
    #[arg(long, value_name = "CHAR", value_parser = parse_separator)]
    separator: Option<u8>,
    /// Whether numbers are written 1,234.5 (point) or 1.234,5 (comma)
    #[arg(long, value_name = "MARK")]
    decimal_mark: Option<DecimalMark>,
    /// Whether 01/02/2024 is in February (dmy) or in January (mdy), or 24-01-31 starts with its year (ymd)
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// Read cells with this text as null, like empty ones
    #[arg(long = "null", value_name = "TEXT", allow_hyphen_values = true)]
    nulls: Vec<String>,
    /// The number of lines above the header
    #[arg(long, value_name = "N")]
    skip_lines: Option<u64>,
    /// The number of rows to leave out at the end, such as totals
    #[arg(long, value_name = "N")]
    skip_footer: Option<u64>,
    /// Leave out the rows on these lines, such as subtotals
    #[arg(long, value_name = "N,N", value_delimiter = ',')]
    drop_lines: Vec<u64>,
    /// Rows that add up the rows above them are data
    #[arg(long)]
    keep_totals: bool,
    /// The first row names the columns, even if it looks like data
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// The first row is data; name the columns column_1, column_2, ...
    #[arg(long)]
    no_header: bool,
    /// Drop the spaces around text that is not quoted
    #[arg(long)]
    trim: bool,
    /// Quotes enclose cells, even where they join what look like whole rows
    #[arg(long, conflicts_with = "no_quotes")]
    quotes: bool,
    /// Treat double quotes as ordinary characters
    #[arg(long)]
    no_quotes: bool,
    /// The character that makes a quote or a separator ordinary, such as a backslash
    #[arg(long, value_name = "CHAR", value_parser = parse_escape)]
    escape: Option<u8>,
    /// Read the cells that a row lacks at its end as null
    #[arg(long)]
    pad_rows: bool,
    /// Keep the apostrophe in front of text that looks like a formula
    #[arg(long)]
    raw: bool,
}

impl CsvInputFlags {
    fn options(&self) -> CsvInput {
        CsvInput {
            separator: self.separator,
            decimal_mark: self.decimal_mark,
            date_order: self.date_order,
            nulls: self.nulls.clone(),
            skip_lines: self.skip_lines,
            skip_footer: self.skip_footer,
            drop_lines: self.drop_lines.clone(),
            keep_totals: self.keep_totals,
            header: self.header,
            quotes: self.quotes,
            no_header: self.no_header,
            trim: self.trim,
            no_quotes: self.no_quotes,
            escape: self.escape,
            pad_rows: self.pad_rows,
            raw: self.raw,
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "CSV output")]
pub(crate) struct CsvOutputFlags {
    /// Put no apostrophe in front of text that a spreadsheet would run as a formula
    #[arg(long)]
    raw: bool,
}

impl CsvOutputFlags {
    pub(crate) fn options(&self, is_for_terminal: bool) -> CsvOutput {
        CsvOutput { raw: self.raw, escape_controls: is_for_terminal }
    }
}

fn parse_separator(text: &str) -> Result<u8> {
    match text.as_bytes() {
        b"tab" | br"\t" => Ok(b'\t'),
        [byte] if !b"\"\r\n".contains(byte) => Ok(*byte),
        _ => bail!("expected one ASCII character other than a quote or a line end, or \"tab\""),
    }
}

fn parse_escape(text: &str) -> Result<u8> {
    match text.as_bytes() {
        [byte] if byte.is_ascii_punctuation() => Ok(*byte),
        _ => bail!("expected one punctuation mark, such as '\\'"),
    }
}
