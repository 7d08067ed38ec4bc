//! The command-line flags for CSV and TSV.

use anyhow::{Context, Result, bail, ensure};
use arrow_array::types::{Decimal256Type, validate_decimal_precision_and_scale};
use arrow_schema::{DECIMAL128_MAX_PRECISION, DataType, TimeUnit};
use clap::Args;

use super::moment::DateOrder;
use super::number::DecimalMark;

/// How to read CSV and TSV. Whatever is not given is worked out from the file.
#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "CSV input")]
pub(crate) struct CsvInput {
    /// Set a column's type: decimal(P,S), int8..int64, uint8..uint64, float32, float64, bool,
    /// date, timestamp(s|ms|us|ns[,UTC]) or text
    #[allow(rustdoc::broken_intra_doc_links, reason = "this is help text, not Markdown")]
    #[arg(long = "type", value_name = "COLUMN=TYPE", value_parser = parse_column_type)]
    pub(super) types: Vec<(String, DataType)>,
    /// The character between cells, or "tab"
    #[arg(long, value_name = "CHAR", value_parser = parse_separator)]
    pub(super) separator: Option<u8>,
    /// Whether numbers are written 1,234.5 (point) or 1.234,5 (comma)
    #[arg(long, value_name = "MARK")]
    pub(super) decimal_mark: Option<DecimalMark>,
    /// Whether 01/02/2024 is in February (dmy) or in January (mdy)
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
    /// Keep the apostrophe in front of text that looks like a formula
    #[arg(long)]
    pub(super) raw: bool,
}

impl CsvInput {
    pub(crate) fn declares_types(&self) -> bool {
        !self.types.is_empty()
    }

    pub(super) fn declared_type(&self, column: &str) -> Option<&DataType> {
        self.types.iter().rev().find(|(name, _)| name == column).map(|(_, data_type)| data_type)
    }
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

/// The narrower of the two decimal types that every Arrow reader knows.
pub(super) fn decimal_type(precision: u8, scale: i8) -> DataType {
    if precision <= DECIMAL128_MAX_PRECISION {
        DataType::Decimal128(precision, scale)
    } else {
        DataType::Decimal256(precision, scale)
    }
}

fn parse_separator(text: &str) -> Result<u8> {
    match text.as_bytes() {
        b"tab" | br"\t" => Ok(b'\t'),
        [byte] if !b"\"\r\n".contains(byte) => Ok(*byte),
        _ => bail!("expected one ASCII character other than a quote or a line end, or \"tab\""),
    }
}

fn parse_column_type(text: &str) -> Result<(String, DataType)> {
    let (column, name) = text.rsplit_once('=').context("expected COLUMN=TYPE")?;
    Ok((column.to_owned(), parse_type(&name.to_ascii_lowercase().replace(' ', ""))?))
}

fn parse_type(name: &str) -> Result<DataType> {
    let arguments = |of: &str| name.strip_prefix(of)?.strip_prefix('(')?.strip_suffix(')');
    if let Some(arguments) = arguments("decimal") {
        return parse_decimal(arguments).ok().context(
            "a decimal has a precision from 1 to 76 and a scale no larger, as in decimal(38,18)",
        );
    }
    if let Some(arguments) = arguments("timestamp") {
        return parse_timestamp(arguments);
    }
    Ok(match name {
        "int8" => DataType::Int8,
        "int16" => DataType::Int16,
        "int32" => DataType::Int32,
        "int64" | "int" | "integer" => DataType::Int64,
        "uint8" => DataType::UInt8,
        "uint16" => DataType::UInt16,
        "uint32" => DataType::UInt32,
        "uint64" => DataType::UInt64,
        "float32" => DataType::Float32,
        "float64" | "double" => DataType::Float64,
        "bool" | "boolean" => DataType::Boolean,
        "date" => DataType::Date32,
        "timestamp" => DataType::Timestamp(TimeUnit::Microsecond, None),
        "text" | "string" | "utf8" => DataType::Utf8,
        _ => bail!(
            "expected decimal(P,S), int8..int64, uint8..uint64, float32, float64, bool, date, \
             timestamp(s|ms|us|ns[,UTC]) or text"
        ),
    })
}

fn parse_decimal(arguments: &str) -> Result<DataType> {
    let (precision, scale) = arguments.split_once(',').unwrap_or((arguments, "0"));
    let (precision, scale) = (precision.parse()?, scale.parse()?);
    validate_decimal_precision_and_scale::<Decimal256Type>(precision, scale)?;
    Ok(decimal_type(precision, scale))
}

fn parse_timestamp(arguments: &str) -> Result<DataType> {
    let (unit, zone) = arguments.split_once(',').map_or((arguments, None), |(u, z)| (u, Some(z)));
    ensure!(matches!(zone, None | Some("utc")), "the zone of a timestamp can only be UTC");
    let unit = match unit {
        "s" => TimeUnit::Second,
        "ms" => TimeUnit::Millisecond,
        "us" => TimeUnit::Microsecond,
        "ns" => TimeUnit::Nanosecond,
        _ => bail!("the unit of a timestamp is s, ms, us or ns"),
    };
    Ok(DataType::Timestamp(unit, zone.map(|_| "UTC".into())))
}
