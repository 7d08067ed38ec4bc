//! Strings with offsets as Arrow's views. Arrow's own conversion branches on each row's length, and
//! keeps the bytes even where no view points into them.

use arrow_array::types::{ByteArrayType, ByteViewType};
use arrow_array::{GenericByteArray, GenericByteViewArray};
use vortex_array_core::{Bitmap, Buffer, Validity, Word, Words, with_word};

use crate::buffers::{nulls, scalars};

/// The most bytes that a view holds itself.
const INLINE: usize = 12;

/// For each length, the bits of a row's first bytes that its view keeps: all, or a prefix of four.
const KEPT_BITS: [u128; INLINE + 2] = {
    let mut kept = [u32::MAX as u128; INLINE + 2];
    let mut len = 0;
    while len <= INLINE {
        kept[len] = (1 << (8 * len)) - 1;
        len += 1;
    }
    kept
};

#[allow(unsafe_code)]
pub(crate) fn views<V: ByteViewType>(
    strings: GenericByteArray<impl ByteArrayType<Offset = i32, Native = V::Native>>,
) -> GenericByteViewArray<V> {
    let (offsets, bytes, nulls) = strings.into_parts();
    let rows =
        offsets.array_windows().map(|&[start, end]| (start as usize, (end - start) as usize));
    let source = bytes.as_slice();
    let views = filled(rows.len(), |views| {
        let rows = views.iter_mut().zip(rows.clone());
        rows.for_each(|(out, (start, len))| *out = view(source, start, len).cast_signed());
    });
    let longest = rows.map(|(_, len)| len).max();
    let buffers = if longest > Some(INLINE) { vec![bytes] } else { Vec::new() };
    // SAFETY: each view is that of a row of `strings`, which has the same native type, and a long
    // one points into those bytes as buffer 0.
    unsafe { GenericByteViewArray::new_unchecked(scalars(views.bytes()), buffers.into(), nulls) }
}

/// The value of each unsigned code. A code past the values, which are at least one, takes the last.
#[allow(unsafe_code)]
pub(crate) fn gather<V: ByteViewType>(
    values: &GenericByteViewArray<V>,
    codes: &Words,
    validity: &Validity,
) -> GenericByteViewArray<V> {
    assert!(validity.bitmap().is_none_or(|valid| valid.len() == codes.len()));
    let (table, buffers, _) = values.clone().into_parts();
    let (table, last) = (&table[..], table.len() - 1);
    let views = filled(codes.len(), |views| {
        with_word!(codes.width(), W => for (view, &code) in views.iter_mut().zip(codes.as_slice::<W>()) {
            *view = table[last.min(index(code))].cast_signed();
        });
    });
    // SAFETY: each view is one of `values`, whose buffers these are, and the nulls have their length.
    unsafe { GenericByteViewArray::new_unchecked(scalars(views.bytes()), buffers, nulls(validity)) }
}

/// The bit of each unsigned code.
pub(crate) fn gather_bits(bits: &Bitmap, codes: &Words) -> Bitmap {
    with_word!(codes.width(), W => Bitmap::from_values(codes.as_slice::<W>(), |code| bits.get(index(code))))
}

#[inline(always)]
fn index<W: Word>(code: W) -> usize {
    code.extend::<i64>(true) as usize
}

/// Views in recycled memory, all of which `fill` has to write.
fn filled(len: usize, fill: impl FnOnce(&mut [i128])) -> Buffer<i128> {
    let Ok(views) = Buffer::filled(len, |views| {
        fill(views);
        Ok::<_, std::convert::Infallible>(())
    });
    views
}

#[inline(always)]
fn view(bytes: &[u8], start: usize, len: usize) -> u128 {
    let head = match bytes[start..].first_chunk() {
        Some(&head) => head,
        None => std::array::from_fn(|at| bytes.get(start + at).copied().unwrap_or(0)),
    };
    let offset = std::hint::select_unpredictable(len > INLINE, start, 0);
    let kept = u128::from_le_bytes(head) & KEPT_BITS[len.min(INLINE + 1)];
    (offset as u128) << 96 | kept << 32 | len as u128
}

#[cfg(test)]
mod tests {
    use arrow_array::types::StringViewType;
    use arrow_array::{Array, StringArray, StringViewArray};

    use super::*;

    #[test]
    fn views_are_those_of_arrow() {
        let text = "a string that is longer than two views are";
        for longest in 0..text.len() {
            let rows = (0..=longest).chain([3, 0]).map(|len| (len != 5).then(|| &text[..len]));
            let strings: StringArray = rows.collect();
            let ours = views::<StringViewType>(strings.clone());
            ours.to_data().validate_full().unwrap();
            assert_eq!(ours.views(), StringViewArray::from(&strings).views());
            assert_eq!(ours.data_buffers().len(), usize::from(longest > INLINE));
        }
    }
}
