//! Values as exact text.

use std::fmt::{Display, Write};
use std::time::Duration;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{
    Decimal32Type, Decimal64Type, Decimal128Type, Decimal256Type, DecimalType,
};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{DataType, Field};
use ethnum::u256;
use vortex_array_core::compute::write_decimal;
use vortex_array_core::{Error, Result};

use super::moment::{DAY, civil_date};
use super::nanoseconds;
use crate::UInt256;

type Push<'a> = Box<dyn Fn(usize, &mut String) -> Result<()> + 'a>;

/// Prints the values of an array that is not nested.
///
/// Decimals and uint256 have all their digits, and bytes are `0x…`. Dates, times and durations are
/// ISO 8601 over their whole range, and timestamps with a zone are in UTC.
///
/// ```
/// use arrow_array::Date32Array;
/// use arrow_schema::{DataType, Field};
/// use vortex_arrow::text::ValueFormatter;
///
/// let days = Date32Array::from(vec![19_753, i32::MAX]);
/// let formatter = ValueFormatter::new(&days, &Field::new("day", DataType::Date32, false))?;
/// let mut text = String::new();
/// formatter.push(1, &mut text)?;
/// assert_eq!(text, "+5881580-07-11");
/// # Ok::<(), vortex_array_core::Error>(())
/// ```
pub struct ValueFormatter<'a>(Push<'a>);

impl<'a> ValueFormatter<'a> {
    /// Prepares to print `array`, which `field` describes.
    ///
    /// # Errors
    ///
    /// If the type is nested.
    pub fn new(array: &'a dyn Array, field: &Field) -> Result<Self> {
        use DataType::*;
        let data_type = array.data_type();
        if let Some(dictionary) = array.as_any_dictionary_opt() {
            let values = Self::new(dictionary.values(), field)?;
            let is_empty = dictionary.values().is_empty();
            let keys = if is_empty { vec![0; array.len()] } else { dictionary.normalized_keys() };
            return Ok(Self(Box::new(move |row, out| values.push(keys[row], out))));
        }
        Ok(Self(match (data_type, nanoseconds(array)) {
            (Decimal32(_, scale), _) => decimals::<Decimal32Type>(array, *scale),
            (Decimal64(_, scale), _) => decimals::<Decimal64Type>(array, *scale),
            (Decimal128(_, scale), _) => decimals::<Decimal128Type>(array, *scale),
            (Decimal256(_, scale), _) => decimals::<Decimal256Type>(array, *scale),
            (FixedSizeBinary(32), _) if UInt256::marks(field) => {
                let (words, _) = array.as_fixed_size_binary().value_data().as_chunks();
                Box::new(move |row, out| push(out, u256::from_be_bytes(words[row])))
            }
            (Date32 | Date64 | Timestamp(..), Some(moments)) => {
                let has_time = *data_type != Date32;
                let zone = if matches!(data_type, Timestamp(_, Some(_))) { "Z" } else { "" };
                Box::new(move |row, out| {
                    push_moment(moments(row), has_time, out).and_then(|()| push(out, zone))
                })
            }
            (Time32(_) | Time64(_), Some(times)) => {
                Box::new(move |row, out| push_time(times(row), out))
            }
            (Duration(_), Some(lengths)) => {
                Box::new(move |row, out| push_duration(lengths(row), out))
            }
            _ if data_type.is_nested() => {
                return Err(Error::unsupported(format_args!("{data_type} has no plain text")));
            }
            _ => {
                let is_binary =
                    matches!(data_type, Binary | LargeBinary | BinaryView | FixedSizeBinary(_));
                let formatter = ArrayFormatter::try_new(array, &FormatOptions::new())
                    .map_err(Error::unsupported)?;
                Box::new(move |row, out| {
                    out.push_str(if is_binary { "0x" } else { "" });
                    formatter.value(row).write(out).map_err(Error::invalid)
                })
            }
        }))
    }

    /// Appends the text of the value in a row, which must not be null.
    ///
    /// # Errors
    ///
    /// If Arrow's formatter, which prints floats and intervals, fails.
    pub fn push(&self, row: usize, out: &mut String) -> Result<()> {
        (self.0)(row, out)
    }
}

/// The text of one value, which must not be null.
///
/// # Errors
///
/// If the type is nested.
pub fn format_value(array: &dyn Array, field: &Field, row: usize) -> Result<String> {
    let mut text = String::new();
    ValueFormatter::new(&array.slice(row, 1), field)?.push(0, &mut text)?;
    Ok(text)
}

fn push(out: &mut String, text: impl Display) -> Result<()> {
    write!(out, "{text}").map_err(Error::invalid)
}

/// Unlike Arrow's formatter, this pays no heed to the precision, which values may exceed.
fn decimals<T: DecimalType<Native: Display>>(array: &dyn Array, scale: i8) -> Push<'_> {
    let values = array.as_primitive::<T>().values();
    Box::new(move |row, out| {
        write_decimal(out, values[row], scale);
        Ok(())
    })
}

fn push_moment(nanoseconds: i128, has_time: bool, out: &mut String) -> Result<()> {
    let (year, month, day) = civil_date(nanoseconds);
    let time = nanoseconds.rem_euclid(DAY);
    match year {
        0..=9999 => push(out, format_args!("{year:04}-{month:02}-{day:02}"))?,
        _ => push(out, format_args!("{year:+05}-{month:02}-{day:02}"))?,
    }
    if has_time { push(out, 'T').and_then(|()| push_time(time, out)) } else { Ok(()) }
}

/// Postgres has the time `24:00:00`, and Arrow's arrays may hold any.
fn push_time(nanoseconds: i128, out: &mut String) -> Result<()> {
    let (sign, seconds, fraction) = in_seconds(nanoseconds);
    let (hour, minute, second) = (seconds / 3600, seconds / 60 % 60, seconds % 60);
    push(out, format_args!("{sign}{hour:02}:{minute:02}:{second:02}"))?;
    match fraction {
        0 => Ok(()),
        _ if fraction % 1_000_000 == 0 => push(out, format_args!(".{:03}", fraction / 1_000_000)),
        _ if fraction % 1_000 == 0 => push(out, format_args!(".{:06}", fraction / 1_000)),
        _ => push(out, format_args!(".{fraction:09}")),
    }
}

fn push_duration(nanoseconds: i128, out: &mut String) -> Result<()> {
    if nanoseconds == 0 {
        return push(out, "P0D");
    }
    let (sign, seconds, fraction) = in_seconds(nanoseconds);
    push(out, format_args!("{sign}PT{seconds}.{fraction:09}"))?;
    out.truncate(out.trim_end_matches('0').trim_end_matches('.').len());
    push(out, 'S')
}

/// The sign, the whole seconds, and the nanoseconds that are left.
fn in_seconds(nanoseconds: i128) -> (&'static str, u64, u32) {
    let length = Duration::from_nanos_u128(nanoseconds.unsigned_abs());
    (if nanoseconds < 0 { "-" } else { "" }, length.as_secs(), length.subsec_nanos())
}
