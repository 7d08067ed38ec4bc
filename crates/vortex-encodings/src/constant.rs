//! One value for every row.

use std::ops::Range;

use vortex_array_core::compute::{StringTest, stream};
use vortex_array_core::{
    Array, ArrayId, ArrayView, Bitmap, DType, Deserializer, Interval, Plain, Reader, Result,
    Scalar, Serialized, Slots, Sum, VTable, Validity, Width, Word, i256, vectorized,
};

/// `vortex.constant`: every row is the same scalar, which may be null.
#[derive(Clone, Copy, Debug)]
pub struct Constant;

impl Constant {
    /// `len` rows of a value.
    ///
    /// # Errors
    ///
    /// If the scalar is no value of the dtype.
    pub fn array(dtype: DType, value: Scalar, len: usize) -> Result<Array> {
        Array::new::<Self>(dtype, len, value, Slots::new())
    }
}

impl VTable for Constant {
    const ID: ArrayId = ArrayId::new("vortex.constant");
    type Data = Scalar;

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        array.data().check(array.dtype())
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        let scalar = array.data().to_protobuf(array.dtype())?;
        Ok(Serialized::of(&array).with_buffer(scalar.into(), Width::W8))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        node.expect_children(0)?;
        node.build::<Self>(Scalar::from_protobuf(&node.buffer(0)?, node.dtype())?, Slots::new())
    }

    fn nbytes(array: ArrayView<'_, Self>) -> usize {
        array.data().to_protobuf(array.dtype()).map_or(0, |scalar| scalar.len())
    }

    fn validity(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Validity> {
        Ok(match array.data() {
            Scalar::Null => Validity::all_null(rows.len()),
            _ => Validity::ALL_VALID,
        })
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        Ok(Some(repeat(array.data().to_word())))
    }

    fn decode(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        if array.dtype().is_number() {
            return stream::decode(&array, rows);
        }
        array.check_size(rows.len(), size_of::<usize>())?;
        Self::take(array, &vec![0; rows.len()])
    }

    fn take(array: ArrayView<'_, Self>, indices: &[usize]) -> Result<Plain> {
        array.take_from(&one_row(&array, array.data())?, &vec![0; indices.len()])
    }

    fn bounds(array: ArrayView<'_, Self>) -> Option<Interval> {
        Some(Interval::point(array.data().to_word()))
    }

    fn select_strings(
        array: ArrayView<'_, Self>,
        rows: Range<usize>,
        test: StringTest<'_>,
    ) -> Result<Bitmap> {
        Ok(Bitmap::filled(stream::select_strings(&array, 0..1, test)?.get(0), rows.len()))
    }

    fn sum(array: ArrayView<'_, Self>, rows: Range<usize>, mask: Option<&Bitmap>) -> Result<Sum> {
        let count = mask.map_or(rows.len(), Bitmap::count_ones);
        Ok(Sum::from(array.data().to_word::<i256>()) * count.into())
    }

    fn min_max(
        array: ArrayView<'_, Self>,
        _: Range<usize>,
        _: Option<&Bitmap>,
    ) -> Result<Option<Interval>> {
        Ok(Self::bounds(array))
    }
}

/// A reader that gives one value for every row.
pub(crate) fn repeat<W: Word>(value: W) -> Reader<W> {
    Reader::new(move |_, out| {
        vectorized!(out.iter_mut().for_each(move |out| *out = value));
        Ok(())
    })
}

/// A scalar as one row of an array's dtype.
pub(crate) fn one_row(array: &Array, value: &Scalar) -> Result<Plain> {
    array.check_size(decoded_size(value, array.dtype()), size_of::<usize>())?;
    Plain::from_scalars(array.dtype(), std::slice::from_ref(value))
}

/// A null that stands for a long fixed-size list takes far more memory than its message.
fn decoded_size(value: &Scalar, dtype: &DType) -> usize {
    let Scalar::List(items) = value else { return dtype.min_row_bytes() };
    let fields = dtype.fields().into_iter().flatten().map(|field| &field.dtype);
    let dtypes = fields.chain(dtype.element().into_iter().cycle());
    items
        .iter()
        .zip(dtypes)
        .map(|(item, dtype)| decoded_size(item, dtype))
        .fold(0, usize::saturating_add)
}
