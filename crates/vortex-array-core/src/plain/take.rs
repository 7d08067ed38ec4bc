//! Picks rows of plain values.

use super::{check_indices, list_size};
use crate::limits::check_size;
use crate::{
    Bitmap, Offsets, Plain, Result, Validity, Values, Width, Word, Words, ensure, vectorized,
};

impl Plain {
    /// The given rows, in any order and with repeats.
    ///
    /// # Errors
    ///
    /// If a row is out of bounds, or the strings or lists grow past what [`Offsets`] hold.
    pub fn take(&self, indices: &[usize]) -> Result<Self> {
        self.take_within(indices, usize::MAX)
    }

    /// The rows whose bit is set.
    ///
    /// # Errors
    ///
    /// If the mask has another length.
    pub fn filter(&self, mask: &Bitmap) -> Result<Self> {
        ensure!(mask.len() == self.len, "a mask of {} rows for {} rows", mask.len(), self.len);
        self.take(&mask.ones().collect::<Vec<_>>())
    }

    /// [`take_within`](Self::take_within) for positions that are unsigned integers.
    pub(crate) fn look_up_within(&self, codes: &Words, limit: usize) -> Result<Self> {
        #[inline(always)]
        fn position<W: Word>(code: W) -> usize {
            code.extend::<i64>(true) as usize
        }
        fn look_up<W: Word>(rows: &Plain, codes: &[W], limit: usize) -> Result<Plain> {
            let (Values::Strings(strings), None) = (&rows.values, rows.validity.bitmap()) else {
                return rows
                    .take_within(&codes.iter().copied().map(position).collect::<Vec<_>>(), limit);
            };
            let largest =
                vectorized!(codes.iter().fold(W::MIN, |most, &code| most.max(code ^ W::MIN)));
            if !codes.is_empty() {
                check_indices(&[position(largest ^ W::MIN)], rows.len)?;
            }
            let values = Values::Strings(strings.gather(codes, position, limit)?);
            Ok(Plain {
                dtype: rows.dtype.clone(),
                len: codes.len(),
                values,
                validity: Validity::ALL_VALID,
            })
        }
        check_size(codes.len(), size_of::<usize>(), limit)?;
        match codes.width() {
            Width::W8 => look_up::<i8>(self, codes.as_slice(), limit),
            Width::W16 => look_up::<i16>(self, codes.as_slice(), limit),
            Width::W32 => look_up::<i32>(self, codes.as_slice(), limit),
            _ => look_up::<i64>(self, &codes.to_buffer(true), limit),
        }
    }

    /// [`take`](Self::take), where repeats may not grow the rows past `limit` bytes.
    pub(crate) fn take_within(&self, indices: &[usize], limit: usize) -> Result<Self> {
        check_indices(indices, self.len)?;
        check_size(indices.len(), self.dtype.min_row_bytes(), limit)?;
        let values = match &self.values {
            Values::Null => Values::Null,
            Values::Bool(bits) => Values::Bool(bits.take(indices)),
            Values::Numbers(words) => Values::Numbers(words.take(indices)),
            Values::Strings(strings) => {
                Values::Strings(strings.gather(indices, |row| row, limit)?)
            }
            Values::Struct(fields) => {
                let mut left = limit;
                let fields = fields.iter().map(|field| {
                    let taken = field.take_within(indices, left)?;
                    left = left.saturating_sub(taken.nbytes());
                    Ok(taken)
                });
                Values::Struct(fields.collect::<Result<_>>()?)
            }
            Values::List(offsets, elements) if is_filter_of_long_lists(offsets, indices) => {
                let lists = indices.iter().map(|&row| elements.slice_in_bounds(offsets.range(row)));
                let elements = Self::concat(&elements.dtype, &lists.collect::<Vec<_>>())?;
                Values::List(taken_offsets(offsets, indices, 0, limit)?, elements.into())
            }
            Values::List(offsets, elements) => {
                let taken = taken_offsets(offsets, indices, size_of::<usize>(), limit)?;
                let items: Vec<_> = indices.iter().flat_map(|&row| offsets.range(row)).collect();
                Values::List(taken, elements.take_within(&items, limit)?.into())
            }
            Values::FixedSizeList(elements) => {
                let size = list_size(&self.dtype);
                check_size(indices.len().saturating_mul(size), size_of::<usize>(), limit)?;
                let items: Vec<_> =
                    indices.iter().flat_map(|row| row * size..(row + 1) * size).collect();
                Values::FixedSizeList(elements.take_within(&items, limit)?.into())
            }
        };
        let validity = self.validity.take(indices);
        Ok(Self { dtype: self.dtype.clone(), len: indices.len(), values, validity })
    }
}

/// Long lists are copied whole, as an index for each element may take more memory than the elements.
/// Without repeats the rows cannot grow.
fn is_filter_of_long_lists(offsets: &Offsets, indices: &[usize]) -> bool {
    const LONG_LIST: usize = 256;
    offsets.span().len() / LONG_LIST >= offsets.len() && indices.is_sorted_by(|a, b| a < b)
}

fn taken_offsets(
    offsets: &Offsets,
    indices: &[usize],
    item_bytes: usize,
    limit: usize,
) -> Result<Offsets> {
    let positions = &offsets.positions()[..];
    let lengths = indices.iter().map(|&row| (positions[row + 1] - positions[row]) as usize);
    let taken = Offsets::from_lengths(lengths)?;
    check_size(taken.span().end, item_bytes, limit)?;
    Ok(taken)
}
