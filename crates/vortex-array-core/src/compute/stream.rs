//! The default of each [`VTable`](crate::VTable) operation: one pass over decoded blocks.
//!
//! An encoding calls these for the cases that its own override does not cover. They take what the
//! method of the same name takes, and fail if the rows fail to decode.

use std::borrow::Cow;
use std::ops::Range;

use super::StringTest;
pub use super::kernels::mark_within;
use super::kernels::{LimbTotals, extremes, order_bias};
use crate::{
    Array, BLOCK, Bitmap, Buffer, Error, Interval, Plain, Result, Sum, Validity, Width, Word,
    Words, with_word,
};

/// Decodes numbers through the encoding's reader.
pub fn decode(array: &Array, rows: Range<usize>) -> Result<Plain> {
    let no_decoder =
        || Error::unsupported(format_args!("{} cannot decode {}", array.id(), array.dtype()));
    let words: Words = with_word!(decoded_width(array), W => {
        array.check_size(rows.len(), size_of::<W>())?;
        array.own_reader::<W>()?.ok_or_else(no_decoder)?.buffer(rows.clone())?.into()
    });
    Plain::numbers(array.dtype().clone(), words, array.validity_of(rows)?)
}

/// The width in which [`decode`] and [`take`] give numbers.
pub fn decoded_width(array: &Array) -> Width {
    array.width().max(array.dtype().decoded_width().unwrap_or(Width::W8))
}

/// Whether so few rows are better picked out of an array's children than out of its decoded blocks.
pub fn are_few(indices: &[usize], array: &Array) -> bool {
    indices.len() <= array.len() / 24
}

/// Reads numbers from the blocks that hold them. Any other dtype is decoded as one range of rows.
pub fn take(array: &Array, indices: &[usize]) -> Result<Plain> {
    if array.dtype().is_number() {
        let words: Words =
            with_word!(decoded_width(array), W => take_numbers::<W>(array, indices)?.into());
        return Plain::numbers(array.dtype().clone(), words, take_validity(array, indices)?);
    }
    let rows = covering(array, indices);
    let indices: Cow<'_, _> = match rows.start {
        0 => indices.into(),
        start => indices.iter().map(|row| row - start).collect(),
    };
    array.take_from(&array.decode_rows(rows)?, &indices)
}

/// The validity of the given rows.
pub fn take_validity(array: &Array, indices: &[usize]) -> Result<Validity> {
    if !array.dtype().is_nullable() {
        return Ok(Validity::ALL_VALID);
    }
    // Most often no row is null, and then a pass over many indices would be all of the work.
    let rows = if are_few(indices, array) { covering(array, indices) } else { 0..array.len() };
    let validity = array.validity_of(rows.clone())?;
    let taken = |valid: &Bitmap| Bitmap::from_values(indices, |row| valid.get(row - rows.start));
    Ok(validity.bitmap().map(taken).map(Validity::from).unwrap_or_default())
}

/// Rows that hold every index.
fn covering(array: &Array, indices: &[usize]) -> Range<usize> {
    if indices.len() >= array.len() {
        // As in a dictionary: narrowing the rows would cost more than it could save.
        return 0..array.len();
    }
    let start = indices.iter().copied().min().unwrap_or(0);
    start..indices.iter().copied().max().map_or(0, |last| last + 1)
}

fn take_numbers<W: Word>(array: &Array, indices: &[usize]) -> Result<Buffer<W>> {
    if indices.is_sorted() {
        return Buffer::filled(indices.len(), |out| take_ascending(array, indices, out));
    }
    if indices.len() >= array.len() / 128 && array.check_size(array.len(), size_of::<W>()).is_ok() {
        // So many rows need nearly every block, and sorting them costs more than it saves.
        let values = array.to_buffer::<W>()?;
        let values = &values[..];
        return Ok(indices.iter().map(|&row| values[row]).collect::<Vec<_>>().into());
    }
    let mut order: Vec<usize> = (0..indices.len()).collect();
    order.sort_unstable_by_key(|&at| indices[at]);
    let ascending: Vec<_> = order.iter().map(|&at| indices[at]).collect();
    let (mut values, mut out) = (vec![W::ZERO; indices.len()], vec![W::ZERO; indices.len()]);
    take_ascending(array, &ascending, &mut values)?;
    order.into_iter().zip(values).for_each(|(at, value)| out[at] = value);
    Ok(out.into())
}

fn take_ascending<W: Word>(array: &Array, indices: &[usize], out: &mut [W]) -> Result<()> {
    /// So few rows of a block are read one by one.
    const FEW_ROWS: usize = 8;
    let (mut reader, mut done) = (array.reader::<W>()?, 0);
    while let rest @ &[first, ..] = &indices[done..] {
        let rows = &rest[..rest.partition_point(|row| row / BLOCK == first / BLOCK)];
        let places = out[done..].iter_mut().zip(rows);
        if rows.len() <= FEW_ROWS {
            for (place, &row) in places {
                *place = reader.get(row)?;
            }
        } else {
            let values = reader.block(first..rows[rows.len() - 1] + 1)?;
            places.for_each(|(place, &row)| *place = values[row - first]);
        }
        done += rows.len();
    }
    Ok(())
}

/// Calls `visit` with each block's offset in `rows`, its values and its words of the mask. Blocks
/// that the mask leaves empty are not decoded.
pub fn for_each_block<W: Word>(
    array: &Array,
    rows: Range<usize>,
    mask: Option<&Bitmap>,
    mut visit: impl FnMut(usize, &[W], Option<&[u64]>) -> Result<()>,
) -> Result<()> {
    let mut reader = array.reader::<W>()?;
    for offset in (0..rows.len()).step_by(BLOCK) {
        let len = BLOCK.min(rows.len() - offset);
        let words = mask.map(|mask| &mask.words()[offset / 64..][..len.div_ceil(64)]);
        if words.is_none_or(|words| words.iter().any(|&word| word != 0)) {
            let start = rows.start + offset;
            visit(offset, reader.block(start..start + len)?, words)?;
        }
    }
    Ok(())
}

/// Tests each decoded value.
pub fn select(array: &Array, rows: Range<usize>, wanted: Interval) -> Result<Bitmap> {
    select_by_block(array, rows, |_| Some(wanted))
}

/// Like [`select`], with an interval of its own for each [`BLOCK`] of the rows, by its number.
pub fn select_by_block(
    array: &Array,
    rows: Range<usize>,
    wanted: impl Fn(usize) -> Option<Interval>,
) -> Result<Bitmap> {
    let mut words = vec![0; rows.len().div_ceil(64)];
    with_word!(array.width(), W => {
        for_each_block(array, rows.clone(), None, |offset, values: &[W], _| {
            if let Some(wanted) = wanted(offset / BLOCK).and_then(|all| all.intersect(array.bounds())) {
                mark_within(values, wanted, &mut words[offset / 64..]);
            }
            Ok(())
        })?;
    });
    Ok(Bitmap::from_words(words, rows.len()))
}

/// Tests each decoded string.
pub fn select_strings(array: &Array, rows: Range<usize>, test: StringTest<'_>) -> Result<Bitmap> {
    Ok(test.apply(array.decode_rows(rows)?.strings()?))
}

/// Adds the decoded values.
pub fn sum(array: &Array, rows: Range<usize>, mask: Option<&Bitmap>) -> Result<Sum> {
    let (mut totals, unsigned) = (LimbTotals::default(), array.dtype().is_unsigned());
    with_word!(array.width(), W => for_each_block(array, rows, mask, |_, values: &[W], mask| {
        totals.add(values, unsigned, mask);
        Ok(())
    }))?;
    Ok(totals.total())
}

/// Finds the extremes of the decoded values.
pub fn min_max(
    array: &Array,
    rows: Range<usize>,
    mask: Option<&Bitmap>,
) -> Result<Option<Interval>> {
    let unsigned = array.dtype().is_unsigned();
    with_word!(array.width(), W => {
        let (bias, mut seen) = (order_bias::<W>(unsigned), (W::MAX, W::MIN));
        for_each_block(array, rows, mask, |_, values, mask| {
            seen = extremes(values, bias, mask, seen);
            Ok(())
        })?;
        Ok(Interval::non_empty((seen.0 ^ bias).extend(unsigned), (seen.1 ^ bias).extend(unsigned)))
    })
}
