//! Spells lists, structs and maps as JSON, which fits a cell and loses nothing.

use anyhow::Result;
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;

use super::spell::{Kind, plain, speller};

pub(super) fn push_json(array: &dyn Array, row: usize, out: &mut String) -> Result<()> {
    match array.data_type() {
        _ if array.is_null(row) => out.push_str("null"),
        DataType::Null => out.push_str("null"),
        DataType::List(_) => push_list(&array.as_list::<i32>().value(row), out)?,
        DataType::LargeList(_) => push_list(&array.as_list::<i64>().value(row), out)?,
        DataType::ListView(_) => push_list(&array.as_list_view::<i32>().value(row), out)?,
        DataType::LargeListView(_) => push_list(&array.as_list_view::<i64>().value(row), out)?,
        DataType::FixedSizeList(..) => push_list(&array.as_fixed_size_list().value(row), out)?,
        DataType::Map(..) => push_list(&array.as_map().value(row), out)?,
        DataType::Union(..) => push_json(&array.as_union().value(row), 0, out)?,
        DataType::Dictionary(..) | DataType::RunEndEncoded(..) => {
            push_json(&plain(&array.slice(row, 1))?, 0, out)?;
        }
        DataType::Struct(fields) => {
            let columns: &[ArrayRef] = array.as_struct().columns();
            push_items(['{', '}'], fields.len(), out, |index, out| {
                out.push_str(&serde_json::to_string(fields[index].name())?);
                out.push(':');
                push_json(&columns[index], row, out)
            })?;
        }
        data_type => {
            let mut text = String::new();
            speller(&plain(&array.slice(row, 1))?)?(0, &mut text)?;
            let is_literal = Kind::of(data_type) == Kind::Literal
                && !matches!(text.as_str(), "NaN" | "inf" | "-inf");
            out.push_str(&if is_literal { text } else { serde_json::to_string(&text)? });
        }
    }
    Ok(())
}

fn push_list(items: &dyn Array, out: &mut String) -> Result<()> {
    push_items(['[', ']'], items.len(), out, |index, out| push_json(items, index, out))
}

fn push_items(
    [open, close]: [char; 2],
    count: usize,
    out: &mut String,
    push_item: impl Fn(usize, &mut String) -> Result<()>,
) -> Result<()> {
    out.push(open);
    for index in 0..count {
        if index > 0 {
            out.push(',');
        }
        push_item(index, out)?;
    }
    out.push(close);
    Ok(())
}
