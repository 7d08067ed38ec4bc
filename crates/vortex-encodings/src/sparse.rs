//! One value for most rows, and patches for the rest.

use std::ops::Range;

use vortex_array_core::compute::stream;
use vortex_array_core::edition::form;
use vortex_array_core::{
    Array, ArrayId, ArrayView, Bitmap, DType, Deserializer, Error, Interval, Plain, Reader, Result,
    Scalar, Serialized, Slots, Sum, VTable, Validity, Values, Width, Word, Words, i256, with_word,
};

use crate::constant::{one_row, repeat};
use crate::patches::{Patches, PatchesMetadata};

/// `vortex.sparse`: each row is its patch if it has one, and else the fill. Either may be null.
#[derive(Clone, Copy, Debug)]
pub struct Sparse;

/// The fill of a [`Sparse`] array.
#[derive(Debug)]
pub struct Fill {
    value: Scalar,
    patch_offset: usize,
}

#[derive(Clone, PartialEq, prost::Message)]
struct SparseMetadata {
    #[prost(message, required, tag = "1")]
    patches: PatchesMetadata,
}

impl Sparse {
    /// `len` rows with the dtype of the patch values.
    ///
    /// # Errors
    ///
    /// If the fill is no value of that dtype, or there are more patches than rows.
    pub fn array(fill: Scalar, patches: &Patches, len: usize) -> Result<Array> {
        let fill = Fill { value: fill, patch_offset: patches.offset() };
        let slots = Patches::add_to(Some(patches), Slots::new());
        Array::new::<Self>(patches.values().dtype().clone(), len, fill, slots)
    }
}

impl VTable for Sparse {
    const ID: ArrayId = ArrayId::new("vortex.sparse");
    type Data = Fill;

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        array.data().value.check(array.dtype())?;
        patches(array)?.validate(array.dtype(), array.len())
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        Ok(Serialized::of(&array)
            .with_protobuf(&SparseMetadata { patches: patches(array)?.metadata() })
            .with_buffer(array.data().value.to_protobuf(array.dtype())?.into(), Width::W8))
    }

    fn forms(array: ArrayView<'_, Self>) -> Result<Vec<ArrayId>> {
        Ok(Vec::from_iter(array.dtype().decimal().map(|_| form::WIDE_RUNS)))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let SparseMetadata { patches } = node.protobuf()?;
        node.expect_children(patches.child_count())?;
        let fill = Scalar::from_protobuf(&node.buffer(0)?, node.dtype())?;
        Self::array(fill, &patches.restore(node, 0, node.dtype())?, node.rows())
    }

    fn nbytes(array: ArrayView<'_, Self>) -> usize {
        array.data().value.to_protobuf(array.dtype()).map_or(0, |fill| fill.len())
    }

    fn validity(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Validity> {
        let (fill, patches) = (array.data().value != Scalar::Null, patches(array)?);
        let (values, validity) = (patches.values(), patches.values().validity()?);
        if fill && validity.bitmap().is_none() {
            return Ok(Validity::ALL_VALID);
        }
        let (patched, found) = patches.find(rows.clone())?;
        Ok(scatter(&patched, &validity.to_bitmap(values.len()).slice(found), fill, rows.len())
            .into())
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        patches(array)?.over(repeat(array.data().value.to_word())).map(Some)
    }

    fn decode(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        let (dtype, fill) = (array.dtype(), &array.data().value);
        if dtype.is_number() {
            return stream::decode(&array, rows);
        }
        if let DType::Bool(_) = dtype {
            let bits = |values: &Array| values.decode()?.bits().cloned();
            let bits = overlay(array, rows.clone(), *fill == Scalar::Bool(true), bits)?;
            let validity = array.slice(rows)?.validity()?;
            return Plain::new(dtype.clone(), bits.len(), Values::Bool(bits), validity);
        }
        let (patched, values) = patches(array)?.within(rows.clone())?;
        let fill = one_row(&array, fill)?;
        array.check_size(rows.len(), size_of::<usize>())?;
        let mut indices = vec![patched.len(); rows.len()];
        patched.iter().enumerate().for_each(|(patch, &row)| indices[row] = patch);
        array.take_from(&Plain::concat(dtype, &[values.decode()?, fill])?, &indices)
    }

    fn take(array: ArrayView<'_, Self>, indices: &[usize]) -> Result<Plain> {
        if !array.dtype().is_number() || !stream::are_few(indices, &array) {
            return stream::take(&array, indices);
        }
        let words: Words = with_word!(stream::decoded_width(&array), W => {
            let mut values = vec![array.data().value.to_word::<W>(); indices.len()];
            patches(array)?.over_rows(indices, &mut values)?;
            values.into()
        });
        Plain::numbers(array.dtype().clone(), words, stream::take_validity(&array, indices)?)
    }

    fn bounds(array: ArrayView<'_, Self>) -> Option<Interval> {
        let fill = Interval::point(array.data().value.to_word());
        Some(patches(array).ok()?.values().bounds().hull(fill))
    }

    fn select(array: ArrayView<'_, Self>, rows: Range<usize>, wanted: Interval) -> Result<Bitmap> {
        let fill = wanted.contains(array.data().value.to_word());
        overlay(array, rows, fill, |values| values.select(Some(wanted)))
    }

    fn sum(array: ArrayView<'_, Self>, rows: Range<usize>, mask: Option<&Bitmap>) -> Result<Sum> {
        let (patched, values) = patches(array)?.within(rows.clone())?;
        let counted = mask.map(|mask| mask.take(&patched));
        let fills = mask.map_or(rows.len(), Bitmap::count_ones)
            - counted.as_ref().map_or(patched.len(), Bitmap::count_ones);
        let fill = Sum::from(array.data().value.to_word::<i256>());
        Ok(fill * fills.into() + values.sum_of(counted.as_ref())?)
    }
}

fn patches(array: ArrayView<'_, Sparse>) -> Result<Patches> {
    Patches::of(&array, array.data().patch_offset)
        .ok_or_else(|| Error::invalid("patches are missing"))
}

/// A bit for each row: `fill`, or what `test` gives for the row's patch.
fn overlay(
    array: ArrayView<'_, Sparse>,
    rows: Range<usize>,
    fill: bool,
    test: impl FnOnce(&Array) -> Result<Bitmap>,
) -> Result<Bitmap> {
    let (patched, values) = patches(array)?.within(rows.clone())?;
    Ok(scatter(&patched, &test(&values)?, fill, rows.len()))
}

/// `len` bits that are `fill`, but for those of the patched rows.
fn scatter(patched: &[usize], bits: &Bitmap, fill: bool, len: usize) -> Bitmap {
    let mut words = vec![if fill { u64::MAX } else { 0 }; len.div_ceil(64)];
    let others = if fill { !bits } else { bits.clone() };
    others.ones().map(|patch| patched[patch]).for_each(|row| words[row / 64] ^= 1 << (row % 64));
    Bitmap::from_words(words, len)
}
