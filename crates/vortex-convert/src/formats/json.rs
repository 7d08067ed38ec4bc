//! Prints values as JSON, which loses nothing: numbers keep all their digits.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::ArrowNativeType;
use arrow_schema::{DataType, Field, FieldRef, Fields};
use itertools::Itertools;
use vortex_arrow::fields::{is_number, value_type};
use vortex_arrow::text::ValueFormatter;

use crate::error::{Result, foreign};

/// The extension type of text that holds a number too long for any decimal.
const LONG_NUMBER: &str = "vxc.number";

/// Appends the text of the value in a row.
pub(super) type Encoder<'a> = Box<dyn Fn(usize, &mut String) -> Result<()> + 'a>;

/// Whether a field holds numbers or booleans, which need no quotes.
pub fn is_literal(field: &Field) -> bool {
    is_number(field)
        || *value_type(field) == DataType::Boolean
        || field.extension_type_name() == Some(LONG_NUMBER)
}

/// The encoder of an array of any type. A map is a list of its entries.
pub(super) fn encoder<'a>(array: &'a dyn Array, field: &Field) -> Result<Encoder<'a>> {
    use DataType::*;
    let value = match array.data_type() {
        List(item) => {
            let array = array.as_list::<i32>();
            lists(encoder(array.values(), item)?, between(array.value_offsets()))
        }
        LargeList(item) => {
            let array = array.as_list::<i64>();
            lists(encoder(array.values(), item)?, between(array.value_offsets()))
        }
        ListView(item) => {
            let array = array.as_list_view::<i32>();
            lists(encoder(array.values(), item)?, sized(array.value_offsets(), array.value_sizes()))
        }
        LargeListView(item) => {
            let array = array.as_list_view::<i64>();
            lists(encoder(array.values(), item)?, sized(array.value_offsets(), array.value_sizes()))
        }
        FixedSizeList(item, size) => {
            let (items, size) = (array.as_fixed_size_list().values(), *size as usize);
            lists(encoder(items, item)?, move |row| row * size..(row + 1) * size)
        }
        Map(entry, _) => {
            let array = array.as_map();
            lists(encoder(array.entries(), entry)?, between(array.value_offsets()))
        }
        Struct(fields) => objects(fields, array.as_struct().columns())?,
        Dictionary(..) if !array.as_any_dictionary().values().is_empty() => {
            let array = array.as_any_dictionary();
            let (keys, values) = (array.normalized_keys(), encoder(array.values(), field)?);
            Box::new(move |row, out: &mut String| values(keys[row], out))
        }
        // No row has a value.
        Dictionary(..) => Box::new(|_, _: &mut String| Ok(())),
        _ => scalars(array, field)?,
    };
    let Some(nulls) = array.logical_nulls() else { return Ok(value) };
    Ok(Box::new(move |row, out| {
        if nulls.is_valid(row) {
            return value(row, out);
        }
        out.push_str("null");
        Ok(())
    }))
}

/// The encoder of objects with a member for each column.
pub(super) fn objects<'a>(fields: &Fields, columns: &'a [ArrayRef]) -> Result<Encoder<'a>> {
    let member = |(field, column): (&FieldRef, &'a ArrayRef)| {
        Result::<_>::Ok((
            serde_json::to_string(field.name()).map_err(foreign)? + ":",
            encoder(column, field)?,
        ))
    };
    let members: Vec<_> = fields.iter().zip(columns).map(member).try_collect()?;
    Ok(Box::new(move |row, out| {
        push_items(['{', '}'], members.iter(), out, |(key, value), out| {
            out.push_str(key);
            value(row, out)
        })
    }))
}

fn scalars<'a>(array: &'a dyn Array, field: &Field) -> Result<Encoder<'a>> {
    let (formatter, is_literal) = (ValueFormatter::new(array, field)?, is_literal(field));
    Ok(Box::new(move |row, out| {
        let start = out.len();
        formatter.push(row, out)?;
        let text = &out[start..];
        if !is_literal || matches!(text, "NaN" | "inf" | "-inf") {
            let quoted = serde_json::to_string(text).map_err(foreign)?;
            out.truncate(start);
            out.push_str(&quoted);
        }
        Ok(())
    }))
}

fn between<O: ArrowNativeType>(offsets: &[O]) -> impl Fn(usize) -> Range<usize> {
    |row| offsets[row].as_usize()..offsets[row + 1].as_usize()
}

fn sized<O: ArrowNativeType>(offsets: &[O], sizes: &[O]) -> impl Fn(usize) -> Range<usize> {
    |row| offsets[row].as_usize()..offsets[row].as_usize() + sizes[row].as_usize()
}

fn lists<'a>(item: Encoder<'a>, span: impl Fn(usize) -> Range<usize> + 'a) -> Encoder<'a> {
    Box::new(move |row, out| push_items(['[', ']'], span(row), out, &item))
}

fn push_items<T>(
    [open, close]: [char; 2],
    items: impl Iterator<Item = T>,
    out: &mut String,
    push_item: impl Fn(T, &mut String) -> Result<()>,
) -> Result<()> {
    out.push(open);
    for (index, item) in items.enumerate() {
        if index > 0 {
            out.push(',');
        }
        push_item(item, out)?;
    }
    out.push(close);
    Ok(())
}
