//! The command-line flags for CSV and TSV.

use anyhow::{Result, bail};
use clap::Args;

use crate::formats::spelling::{DateOrder, DecimalMark};

/// How to read CSV and TSV. Whatever is not given is worked out from the file.
#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "CSV input")]
pub(crate) struct CsvInput {
    /// The character between cells, or "tab"
    #[arg(long, value_name = "CHAR", value_parser = parse_separator)]
    pub(super) separator: Option<u8>,
    /// Whether numbers are written 1,234.5 (point) or 1.234,5 (comma)
    #[arg(long, value_name = "MARK")]
    pub(super) decimal_mark: Option<DecimalMark>,
    /// Whether 01/02/2024 is in February (dmy) or in January (mdy), or 24-01-31 starts with its year (ymd)
    #[arg(long, value_name = "ORDER")]
    pub(super) date_order: Option<DateOrder>,
    /// Read cells with this text as null, like empty ones
    #[arg(long = "null", value_name = "TEXT", allow_hyphen_values = true)]
    pub(super) nulls: Vec<String>,
    /// The number of lines above the header
    #[arg(long, value_name = "N")]
    pub(super) skip_lines: Option<u64>,
    /// The number of rows to leave out at the end, such as totals
    #[arg(long, value_name = "N")]
    pub(super) skip_footer: Option<u64>,
    /// The first row is data; name the columns column_1, column_2, ...
    #[arg(long)]
    pub(super) no_header: bool,
    /// Drop the spaces around text that is not quoted
    #[arg(long)]
    pub(super) trim: bool,
    /// Treat double quotes as ordinary characters
    #[arg(long)]
    pub(super) no_quotes: bool,
    /// The character that makes a quote or a separator ordinary, such as a backslash
    #[arg(long, value_name = "CHAR", value_parser = parse_escape)]
    pub(super) escape: Option<u8>,
    /// Read the cells that a row lacks at its end as null
    #[arg(long)]
    pub(super) pad_rows: bool,
    /// Keep the apostrophe in front of text that looks like a formula
    #[arg(long)]
    pub(super) raw: bool,
}

/// How to write CSV and TSV.
#[derive(Args, Clone, Copy, Debug, Default)]
#[command(next_help_heading = "CSV output")]
pub(crate) struct CsvOutput {
    /// Put no apostrophe in front of text that a spreadsheet would run as a formula
    #[arg(long)]
    pub(crate) raw: bool,
    /// Spell out control characters, for output that goes to a terminal.
    #[arg(skip)]
    pub(crate) escape_controls: bool,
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
