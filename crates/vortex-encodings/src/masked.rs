//! Nulls laid over values that have none.

use std::ops::Range;

use vortex_array_core::compute::{StringTest, stream};
use vortex_array_core::{
    Array, ArrayId, ArrayView, Bitmap, Deserializer, Interval, Nullability, Plain, Reader, Result,
    Serialized, Slots, Sum, VTable, Word, ensure,
};

const VALUES: &str = "values";

/// `vortex.masked`: non-nullable values, and a validity.
#[derive(Clone, Copy, Debug)]
pub struct Masked;

impl Masked {
    /// The values under their dtype made nullable.
    ///
    /// # Errors
    ///
    /// If the values are nullable already, or the validity is not one boolean for each.
    pub fn array(values: Array, validity: Option<Array>) -> Result<Array> {
        let (dtype, len) = (values.dtype().with_nullability(Nullability::Nullable), values.len());
        Array::new::<Self>(
            dtype,
            len,
            (),
            Slots::new().with(VALUES, values).with_validity(validity),
        )
    }
}

impl VTable for Masked {
    const ID: ArrayId = ArrayId::new("vortex.masked");
    type Data = ();

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        ensure!(array.dtype().is_nullable(), "{} is not nullable", array.dtype());
        array.check_slot(VALUES, &array.dtype().non_nullable(), array.len()).map(drop)
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        Ok(Serialized::of(&array))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        Self::array(
            node.child(0, &node.dtype().non_nullable(), node.rows())?,
            node.validity_after(1)?,
        )
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        array.slot(VALUES)?.reader().map(Some)
    }

    fn decode(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        let values = array.slot(VALUES)?.slice(rows.clone())?.decode()?;
        values.retyped(array.dtype().clone(), Self::validity(array, rows)?)
    }

    fn take(array: ArrayView<'_, Self>, indices: &[usize]) -> Result<Plain> {
        let values = array.slot(VALUES)?.take(indices)?;
        values.retyped(array.dtype().clone(), stream::take_validity(&array, indices)?)
    }

    fn bounds(array: ArrayView<'_, Self>) -> Option<Interval> {
        array.slots().get(VALUES).map(Array::bounds)
    }

    fn select(array: ArrayView<'_, Self>, rows: Range<usize>, wanted: Interval) -> Result<Bitmap> {
        array.slot(VALUES)?.slice(rows)?.select(Some(wanted))
    }

    fn select_strings(
        array: ArrayView<'_, Self>,
        rows: Range<usize>,
        test: StringTest<'_>,
    ) -> Result<Bitmap> {
        array.slot(VALUES)?.slice(rows)?.select_strings(test)
    }

    fn sum(array: ArrayView<'_, Self>, rows: Range<usize>, mask: Option<&Bitmap>) -> Result<Sum> {
        array.slot(VALUES)?.slice(rows)?.sum_of(mask)
    }
}
