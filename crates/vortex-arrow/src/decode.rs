//! Compressed arrays straight to the Arrow type that is asked for.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use vortex_array_core::{Array, Interval, Plain, Result, Width, compute, with_word};

use crate::{dictionary, to_arrow, views};

/// Decodes an array, or only the given rows of it, into an Arrow array of the given type.
///
/// The rows are those that [`to_arrow`] gives of the decoded array, but it skips the steps between
/// where it can. A dictionary keeps its codes, or has the views of its values made only once, and
/// decimals are decoded in the width of the type.
///
/// # Errors
///
/// If decoding fails or a row is out of bounds, or as [`to_arrow`].
pub fn decode_to_arrow(
    array: &Array,
    rows: Option<&[usize]>,
    data_type: &DataType,
) -> Result<ArrayRef> {
    let direct = match data_type {
        DataType::Utf8View | DataType::BinaryView | DataType::Dictionary(..) => {
            through_dictionary(array, rows, data_type)?
        }
        _ if rows.is_none() && array.dtype().decimal().is_some() => decimals(array, data_type)?,
        _ => None,
    };
    direct.map_or_else(|| to_arrow(&decode(array, rows)?, data_type), Ok)
}

fn decode(array: &Array, rows: Option<&[usize]>) -> Result<Plain> {
    rows.map_or_else(|| array.decode(), |rows| array.take(rows))
}

fn decimals(array: &Array, data_type: &DataType) -> Result<Option<ArrayRef>> {
    let holds_all = |width: &Width| {
        Some(width.bytes()) == data_type.primitive_width() && array.width() <= *width
    };
    let Some(width) = Width::ALL.into_iter().find(holds_all) else { return Ok(None) };
    let (dtype, validity) = (array.dtype().clone(), array.validity()?);
    let rows = with_word!(width, W => Plain::numbers(dtype, array.to_buffer::<W>()?, validity))?;
    to_arrow(&rows, data_type).map(Some)
}

/// `None` if the array is no dictionary, has more values than rows are wanted, or is irregular in a
/// way that decoding the rows deals with.
fn through_dictionary(
    array: &Array,
    rows: Option<&[usize]>,
    data_type: &DataType,
) -> Result<Option<ArrayRef>> {
    let Some((codes, values)) = array.dictionary()? else { return Ok(None) };
    if values.is_empty() || values.len() > rows.map_or(array.len(), <[_]>::len) {
        return Ok(None);
    }
    array.check_size(rows.map_or(array.len(), <[_]>::len), size_of::<u128>())?;
    let (codes, values) = (decode(&codes, rows)?, values.decode()?);
    let used = compute::min_max(&codes.clone().into_array()?, None)?;
    let known = Interval::new(0.into(), (values.len() as u64 - 1).into());
    if !used.is_none_or(|used| known.covers(used)) {
        return Ok(None);
    }
    let (words, validity) = (codes.words()?, codes.validity());
    if let DataType::Dictionary(key, value) = data_type {
        // Arrow's readers expect the nulls in the keys.
        let values = values.validity().bitmap().is_none().then(|| to_arrow(&values, value));
        return Ok(
            values.and_then(|values| dictionary::assemble(words, validity, key, values.ok()?).ok())
        );
    }
    let validity = match values.validity().bitmap() {
        Some(valid) => validity.and(&views::gather_bits(valid, words).into()),
        None => validity.clone(),
    };
    let values = to_arrow(&values, data_type)?;
    Ok(Some(match data_type {
        DataType::Utf8View => Arc::new(views::gather(values.as_string_view(), words, &validity)),
        _ => Arc::new(views::gather(values.as_binary_view(), words, &validity)),
    }))
}
