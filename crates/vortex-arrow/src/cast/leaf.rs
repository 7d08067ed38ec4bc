//! Casts of arrays without children.

use std::sync::Arc;

use crate::UInt256;
use arrow_array::builder::LargeStringBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_cast::CastOptions;
use arrow_schema::{ArrowError, DataType, Field, TimeUnit};
use vortex_array_core::Error;

use super::speller::Speller;
use super::{moments, numbers};

/// Why a cast failed.
pub(super) enum Failure {
    Types,
    Value { index: usize, text: String, type_name: String },
    Other(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl From<ArrowError> for Failure {
    fn from(error: ArrowError) -> Self {
        Self::Other(Error::invalid(error))
    }
}

/// A field's type as people write it: `decimal(38,18)`, `uint256`, `timestamp(ms,UTC)`.
pub fn type_name(field: &Field) -> String {
    use DataType::*;
    match field.data_type() {
        _ if UInt256::marks(field) => "uint256".to_owned(),
        Decimal32(p, s) | Decimal64(p, s) | Decimal128(p, s) | Decimal256(p, s) => {
            format!("decimal({p},{s})")
        }
        Timestamp(unit, zone) => {
            let unit = if *unit == TimeUnit::Microsecond { "us".into() } else { unit.to_string() };
            let zone = zone.as_ref().map(|zone| format!(",{zone}")).unwrap_or_default();
            format!("timestamp({unit}{zone})")
        }
        Utf8 | LargeUtf8 | Utf8View => "text".to_owned(),
        Binary | LargeBinary | BinaryView => "bytes".to_owned(),
        Boolean => "bool".to_owned(),
        Date32 => "date".to_owned(),
        Dictionary(_, values) => type_name(&Field::new("", values.as_ref().clone(), true)),
        number if number.is_numeric() => number.to_string().to_lowercase(),
        other => other.to_string(),
    }
}

/// Reads `true`, `t`, `yes`, `y`, `on`, `1` and their opposites, in any letter case.
pub fn parse_boolean(text: &str) -> Option<bool> {
    let is_among = |words: [&str; 6]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    let is_true = is_among(["true", "t", "yes", "y", "on", "1"]);
    (is_true || is_among(["false", "f", "no", "n", "off", "0"])).then_some(is_true)
}

/// Arrow's own cast, for changes of layout. It fails rather than make a value null.
pub(super) fn relayout(array: &dyn Array, to: &DataType) -> Result<ArrayRef, ArrowError> {
    arrow_cast::cast_with_options(array, to, &CastOptions { safe: false, ..Default::default() })
}

pub(super) fn cast(original: &ArrayRef, from: &Field, to: &Field) -> Result<ArrayRef, Failure> {
    use DataType::*;
    let misfit = |index| match quoted(original, from, index) {
        Ok(text) => Failure::Value { index, text, type_name: type_name(to) },
        Err(error) => error.into(),
    };
    let array = &match original.data_type() {
        Utf8 | LargeUtf8 => relayout(original, &Utf8View)?,
        Binary | LargeBinary => relayout(original, &BinaryView)?,
        FixedSizeBinary(_) => relayout(&relayout(original, &LargeBinary)?, &BinaryView)?,
        Float16 => relayout(original, &Float32)?,
        _ => original.clone(),
    };
    let (source, target) = (array.data_type(), to.data_type());
    let relaid = |array: &ArrayRef| Ok(relayout(array, target)?);
    match (source, target) {
        (Utf8View, Utf8 | LargeUtf8 | Utf8View)
        | (BinaryView, Binary | LargeBinary | BinaryView) => relaid(array),
        (BinaryView, Utf8 | LargeUtf8 | Utf8View) if !UInt256::marks(from) => {
            let is_other = |bytes: Option<&[u8]>| bytes.is_some_and(|b| str::from_utf8(b).is_err());
            array.as_binary_view().iter().position(is_other).map_or(Ok(()), |i| Err(misfit(i)))?;
            relaid(&relayout(array, &LargeBinary)?)
        }
        (_, Utf8 | LargeUtf8 | Utf8View) => relaid(&spelt(original, from)?),
        (BinaryView, FixedSizeBinary(size)) => {
            let is_other = |bytes: Option<&[u8]>| bytes.is_some_and(|b| b.len() != *size as usize);
            array.as_binary_view().iter().position(is_other).map_or(Ok(()), |i| Err(misfit(i)))?;
            relaid(&relayout(array, &LargeBinary)?)
        }
        (Utf8View, Boolean) => {
            let texts = array.as_string_view();
            numbers::booleans(array, |index| parse_boolean(texts.value(index).trim()))
                .map_err(misfit)
        }
        (_, Timestamp(..)) if source.is_integer() => {
            let ticks = numbers::to_exact(array, from, &Field::new("", Int64, true));
            relaid(&ticks.ok_or(Failure::Types)?.map_err(misfit)?)
        }
        _ if target.is_temporal() => {
            let ticks = moments::to_ticks(array, target).ok_or(Failure::Types)?.map_err(misfit)?;
            let is_narrow = target.primitive_width() == Some(4);
            relaid(&if is_narrow { relayout(&ticks, &Int32)? } else { ticks })
        }
        _ => numbers::to_float(array, from, to)
            .or_else(|| numbers::to_exact(array, from, to))
            .ok_or(Failure::Types)?
            .map_err(misfit),
    }
}

fn spelt(array: &ArrayRef, field: &Field) -> Result<ArrayRef, Failure> {
    let speller = Speller::new(array, field).map_err(|_| Failure::Types)?;
    let (mut texts, mut text) = (LargeStringBuilder::new(), String::new());
    for row in 0..array.len() {
        text.clear();
        if array.is_valid(row) {
            speller.push(row, &mut text)?;
        }
        texts.append_option(array.is_valid(row).then_some(&text));
    }
    Ok(Arc::new(texts.finish()))
}

/// A value for a message.
fn quoted(array: &ArrayRef, field: &Field, index: usize) -> Result<String, Error> {
    const SHOWN_CHARS: usize = 100;
    let mut text = String::new();
    Speller::new(array, field)?.push(index, &mut text)?;
    if let Some((end, _)) = text.char_indices().nth(SHOWN_CHARS) {
        text.replace_range(end.., "...");
    }
    Ok(if array.data_type().is_string() { format!("{text:?}") } else { text })
}
