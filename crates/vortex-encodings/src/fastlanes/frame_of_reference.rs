//! `row = encoded + reference`, wrapping

use std::ops::Range;

use vortex_array_core::compute::stream;
use vortex_array_core::{
    Array, ArrayId, ArrayView, Bitmap, DType, Deserializer, Interval, Plain, Reader, Result,
    Scalar, Serialized, Slots, Sum, VTable, Validity, Word, Words, ensure, i256, vectorized,
    with_word,
};

use super::integer_ptype;
use crate::sequence::any_integer;

const ENCODED: &str = "encoded";

/// `fastlanes.for`: integers as their distance from a reference.
#[derive(Clone, Copy, Debug)]
pub struct FrameOfReference;

impl FrameOfReference {
    /// An array with the dtype of `encoded`. The oldest readers need that child to be plain or
    /// bit-packed.
    ///
    /// # Errors
    ///
    /// If the child is no integer, or the reference does not fit its type.
    pub fn array(encoded: Array, reference: i256) -> Result<Array> {
        let (dtype, len) = (encoded.dtype().clone(), encoded.len());
        Array::new::<Self>(dtype, len, reference, Slots::new().with(ENCODED, encoded))
    }
}

/// The dtype that early writers gave the child. Nothing in a file says which of the two it has.
fn unsigned(dtype: &DType) -> Result<DType> {
    Ok(DType::Primitive(integer_ptype(dtype)?.to_unsigned(), dtype.nullability()))
}

/// Some rows of the child, if no row wraps, so that the reference can be applied to any result.
fn without_wrapping(
    array: ArrayView<'_, FrameOfReference>,
    rows: &Range<usize>,
) -> Result<Option<Array>> {
    FrameOfReference::bounds(array).map(|_| array.slot(ENCODED)?.slice(rows.clone())).transpose()
}

impl VTable for FrameOfReference {
    const ID: ArrayId = ArrayId::new("fastlanes.for");
    /// The reference.
    type Data = i256;

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        let (dtype, encoded) = (array.dtype(), array.slot(ENCODED)?.dtype());
        ensure!(
            *encoded == unsigned(dtype)? || encoded == dtype,
            "{encoded} cannot encode {dtype}"
        );
        array.check_slot(ENCODED, encoded, array.len())?;
        Scalar::Int(*array.data()).check(dtype)
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        Ok(Serialized::of(&array)
            .with_metadata(Scalar::Int(*array.data()).to_protobuf(array.dtype())?))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let dtype = node.dtype();
        node.expect_children(1)?;
        let encoded = node.child_as_either(0, [dtype, &unsigned(dtype)?], node.rows())?;
        let reference = with_word!(integer_ptype(dtype)?.width(), W => {
            any_integer(node.metadata())?.resize::<W>().extend(dtype.is_unsigned())
        });
        node.build::<Self>(reference, Slots::new().with(ENCODED, encoded))
    }

    fn validity(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Validity> {
        array.slot(ENCODED)?.slice(rows)?.validity()
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        let (mut encoded, reference) =
            (array.slot(ENCODED)?.reader::<W>()?, array.data().resize::<W>());
        Ok(Some(Reader::new(move |start, out| {
            encoded.read(start, out)?;
            vectorized!(
                out.iter_mut().for_each(move |value| *value = value.wrapping_add(reference))
            );
            Ok(())
        })))
    }

    fn take(array: ArrayView<'_, Self>, indices: &[usize]) -> Result<Plain> {
        let encoded = array.slot(ENCODED)?.take(indices)?;
        let words: Words = with_word!(array.width(), W => {
            let (values, reference) = (encoded.words()?.as_slice::<W>(), array.data().resize::<W>());
            values.iter().map(|value| value.wrapping_add(reference)).collect::<Vec<_>>().into()
        });
        Plain::numbers(array.dtype().clone(), words, encoded.validity().clone())
    }

    fn bounds(array: ArrayView<'_, Self>) -> Option<Interval> {
        let sums = array.slots().get(ENCODED)?.bounds().map(|end| Some(end + array.data()))?;
        Interval::of_ptype(array.dtype().ptype()?).covers(sums).then_some(sums)
    }

    fn select(array: ArrayView<'_, Self>, rows: Range<usize>, wanted: Interval) -> Result<Bitmap> {
        match without_wrapping(array, &rows)? {
            Some(encoded) => encoded.select(wanted.map(|end| Some(end - array.data()))),
            None => stream::select(&array, rows, wanted),
        }
    }

    fn sum(array: ArrayView<'_, Self>, rows: Range<usize>, mask: Option<&Bitmap>) -> Result<Sum> {
        let Some(encoded) = without_wrapping(array, &rows)? else {
            return stream::sum(&array, rows, mask);
        };
        let count = mask.map_or(rows.len(), Bitmap::count_ones);
        Ok(encoded.sum_of(mask)? + Sum::from(*array.data()) * count.into())
    }

    fn min_max(
        array: ArrayView<'_, Self>,
        rows: Range<usize>,
        mask: Option<&Bitmap>,
    ) -> Result<Option<Interval>> {
        let Some(encoded) = without_wrapping(array, &rows)? else {
            return stream::min_max(&array, rows, mask);
        };
        Ok(encoded.min_max_of(mask)?.and_then(|found| found.map(|end| Some(end + array.data()))))
    }
}
