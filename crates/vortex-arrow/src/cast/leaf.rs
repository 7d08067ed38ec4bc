//! Casts of arrays without children.

use std::sync::Arc;

use arrow_array::builder::{LargeBinaryBuilder, LargeStringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StringViewArray};
use arrow_cast::CastOptions;
use arrow_schema::{ArrowError, DataType, Field};
use vortex_array_core::Error;

use super::{CastError, numbers, temporal};
use crate::text::{Notation, ValueFormatter, format_value, parse_boolean, parse_bytes};
use crate::{UInt256, type_name};

/// Arrow's own cast, for changes of layout. It fails rather than make a value null.
pub(super) fn relayout(array: &dyn Array, to: &DataType) -> Result<ArrayRef, ArrowError> {
    arrow_cast::cast_with_options(array, to, &CastOptions { safe: false, ..Default::default() })
}

pub(super) fn cast(
    original: &ArrayRef,
    from: &Field,
    to: &Field,
    notation: &Notation,
) -> Result<ArrayRef, CastError> {
    use DataType::*;
    let misfit = |index| match quoted(original, from, index) {
        Ok(text) => CastError::Value { index, text, type_name: type_name(to) },
        Err(error) => error.into(),
    };
    let mismatch = || CastError::types(from, to);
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
        _ if source.is_nested() || target.is_nested() => Err(mismatch()),
        (_, Utf8 | LargeUtf8 | Utf8View) => relaid(&formatted(original, from)?),
        (Utf8View, Binary | LargeBinary | BinaryView | FixedSizeBinary(_))
            if !UInt256::marks(to) =>
        {
            relaid(&parsed_bytes(array.as_string_view(), target).map_err(misfit)?)
        }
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
        (_, Timestamp(..) | Duration(_)) if source.is_integer() => {
            let ticks = numbers::to_exact(array, from, &Field::new("", Int64, true), notation);
            relaid(&ticks.ok_or_else(mismatch)?.map_err(misfit)?)
        }
        _ if target.is_temporal() => {
            let ticks = temporal::to_ticks(array, target, notation)
                .ok_or_else(mismatch)?
                .map_err(misfit)?;
            let is_narrow = target.primitive_width() == Some(4);
            relaid(&if is_narrow { relayout(&ticks, &Int32)? } else { ticks })
        }
        _ => numbers::to_float(array, from, to, notation)
            .or_else(|| numbers::to_exact(array, from, to, notation))
            .ok_or_else(mismatch)?
            .map_err(misfit),
    }
}

fn parsed_bytes(texts: &StringViewArray, to: &DataType) -> numbers::Fitted {
    let size = if let DataType::FixedSizeBinary(size) = to { Some(*size as usize) } else { None };
    let fits = |bytes: &Vec<u8>| size.is_none_or(|size| size == bytes.len());
    let mut values = LargeBinaryBuilder::with_capacity(texts.len(), 0);
    for (index, text) in texts.iter().enumerate() {
        let bytes = text.map(|text| parse_bytes(text.trim(), size).filter(fits).ok_or(index));
        values.append_option(bytes.transpose()?);
    }
    Ok(Arc::new(values.finish()))
}

fn formatted(array: &ArrayRef, field: &Field) -> Result<ArrayRef, CastError> {
    let formatter = ValueFormatter::new(array, field)?;
    let (mut texts, mut text) = (LargeStringBuilder::new(), String::new());
    for row in 0..array.len() {
        text.clear();
        if array.is_valid(row) {
            formatter.push(row, &mut text)?;
        }
        texts.append_option(array.is_valid(row).then_some(&text));
    }
    Ok(Arc::new(texts.finish()))
}

/// A value for a message.
fn quoted(array: &ArrayRef, field: &Field, index: usize) -> Result<String, Error> {
    const SHOWN_CHARS: usize = 100;
    let mut text = format_value(array, field, index)?;
    if let Some((end, _)) = text.char_indices().nth(SHOWN_CHARS) {
        text.replace_range(end.., "...");
    }
    Ok(if array.data_type().is_string() { format!("{text:?}") } else { text })
}
