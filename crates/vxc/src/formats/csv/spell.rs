//! Spells Arrow values as exact text.

use std::fmt::{Display, Write};
use std::iter::repeat_n;

use anyhow::Result;
use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::{
    Decimal32Type, Decimal64Type, Decimal128Type, Decimal256Type, DecimalType,
};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::DataType;

use super::json::push_json;
use crate::formats::leaves::cast;

/// Appends the text of the value, which is not null, in a row.
pub(super) type Speller<'a> = Box<dyn Fn(usize, &mut String) -> Result<()> + 'a>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Numbers and booleans.
    Literal,
    /// Dates and timestamps.
    Moment,
    /// Whatever reads back as text.
    Text,
}

impl Kind {
    pub(super) fn of(data_type: &DataType) -> Self {
        match data_type {
            DataType::Date32 | DataType::Date64 | DataType::Timestamp(..) => Self::Moment,
            _ if data_type.is_numeric() || *data_type == DataType::Boolean => Self::Literal,
            _ => Self::Text,
        }
    }
}

/// The same values, with no dictionary or runs around them, and with instants in UTC.
pub(super) fn plain(array: &ArrayRef) -> Result<ArrayRef> {
    match array.data_type() {
        DataType::Dictionary(..) => {
            let array = array.as_any_dictionary();
            plain(&arrow_select::take::take(array.values(), array.keys(), None)?)
        }
        DataType::RunEndEncoded(_, values) => plain(&cast(array, values.data_type())?),
        DataType::Timestamp(unit, Some(_)) => {
            cast(array, &DataType::Timestamp(*unit, Some("+00:00".into())))
        }
        _ => Ok(array.clone()),
    }
}

/// The speller of an array that is [`plain`].
pub(super) fn speller(array: &ArrayRef) -> Result<Speller<'_>> {
    use DataType::*;
    Ok(match array.data_type() {
        Decimal32(_, scale) => decimals::<Decimal32Type>(array, *scale),
        Decimal64(_, scale) => decimals::<Decimal64Type>(array, *scale),
        Decimal128(_, scale) => decimals::<Decimal128Type>(array, *scale),
        Decimal256(_, scale) => decimals::<Decimal256Type>(array, *scale),
        nested if nested.is_nested() => Box::new(move |row, out| push_json(array, row, out)),
        other => {
            let is_binary = matches!(other, Binary | LargeBinary | BinaryView | FixedSizeBinary(_));
            let formatter = ArrayFormatter::try_new(array, &FormatOptions::new())?;
            Box::new(move |row, out| {
                out.push_str(if is_binary { "0x" } else { "" });
                Ok(formatter.value(row).write(out)?)
            })
        }
    })
}

/// Unlike Arrow's formatter, this pays no heed to the precision, which values may exceed.
fn decimals<T: DecimalType<Native: Display>>(array: &ArrayRef, scale: i8) -> Speller<'_> {
    let values = array.as_primitive::<T>().values();
    let places = usize::from(scale.unsigned_abs());
    Box::new(move |row, out| {
        let start = out.len();
        write!(out, "{}", values[row])?;
        let first_digit = start + usize::from(out[start..].starts_with('-'));
        if scale > 0 {
            for _ in out.len() - first_digit..=places {
                out.insert(first_digit, '0');
            }
            out.insert(out.len() - places, '.');
        } else if &out[first_digit..] != "0" {
            out.extend(repeat_n('0', places));
        }
        Ok(())
    })
}
