//! Clears what lies under nulls. Arrow lets that be anything, such as the text that a query masked.

use arrow_array::{Array, ArrayRef};
use arrow_schema::Field;
use vortex_array_core::{Bitmap, Offsets, Plain, Result, Strings, Values, with_word};

use crate::{dtype_of, from_arrow, to_arrow};

/// The same rows in buffers that hold nothing else: null slots are zero or empty, and views and
/// dictionaries have only the bytes and values in use.
///
/// # Errors
///
/// As [`from_arrow`], or if the type cannot be stored.
pub fn without_hidden_values(array: &dyn Array) -> Result<ArrayRef> {
    let dtype = dtype_of(&Field::new("", array.data_type().clone(), true))?;
    to_arrow(&clear_nulls(&from_arrow(array, &dtype)?)?, array.data_type())
}

fn clear_nulls(rows: &Plain) -> Result<Plain> {
    keep_only(rows, &Bitmap::filled(true, rows.len()))
}

/// The rows with nothing under their own null structs or null lists.
///
/// # Errors
///
/// None for rows that are well formed.
pub fn clear_under_null_parents(rows: Plain) -> Result<Plain> {
    let is_parent =
        matches!(rows.values(), Values::Struct(_) | Values::List(..) | Values::FixedSizeList(_));
    match rows.validity().bitmap() {
        Some(valid) if is_parent => keep_only(&rows, valid),
        _ => Ok(rows),
    }
}

/// The rows that are `shown`. The others are null if they can be, and zero or empty.
fn keep_only(rows: &Plain, shown: &Bitmap) -> Result<Plain> {
    let validity = rows.validity().and(&shown.clone().into());
    let shown = &validity.to_bitmap(rows.len());
    let values = match rows.values() {
        Values::Bool(bits) => Values::Bool(bits & shown),
        Values::Numbers(words) if shown.count_ones() < rows.len() => {
            Values::Numbers(with_word!(words.width(), W => {
                let mut numbers = words.as_slice::<W>().to_vec();
                (!shown).ones().for_each(|row| numbers[row] = W::default());
                numbers.into()
            }))
        }
        Values::Strings(strings) if (!shown).ones().any(|row| !strings.get(row).is_empty()) => {
            let kept = strings.iter().enumerate();
            let kept = kept.map(|(row, bytes)| if shown.get(row) { bytes } else { &[] });
            Values::Strings(Strings::from_rows(kept)?)
        }
        Values::Struct(fields) => Values::Struct(
            fields.iter().map(|field| keep_only(field, shown)).collect::<Result<_>>()?,
        ),
        Values::List(offsets, elements)
            if (!shown).ones().any(|row| !offsets.range(row).is_empty()) =>
        {
            let lengths = offsets.ranges().zip(shown.iter());
            let lengths = lengths.map(|(range, is_shown)| if is_shown { range.len() } else { 0 });
            let kept =
                Bitmap::from_ranges(shown.ones().map(|row| offsets.range(row)), elements.len());
            Values::List(
                Offsets::from_lengths(lengths)?,
                clear_nulls(&elements.filter(&kept)?)?.into(),
            )
        }
        Values::List(offsets, elements) => {
            Values::List(offsets.clone(), clear_nulls(elements)?.into())
        }
        Values::FixedSizeList(elements) => {
            let size = elements.len().checked_div(rows.len()).unwrap_or(0);
            let kept = shown.ones().map(|row| row * size..(row + 1) * size);
            Values::FixedSizeList(
                keep_only(elements, &Bitmap::from_ranges(kept, elements.len()))?.into(),
            )
        }
        clear => clear.clone(),
    };
    let validity = if rows.dtype().is_nullable() { validity } else { rows.validity().clone() };
    Plain::new(rows.dtype().clone(), rows.len(), values, validity)
}
