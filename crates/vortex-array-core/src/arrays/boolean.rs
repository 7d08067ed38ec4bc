use std::ops::Range;

use super::OneNumber;
use crate::compute::stream;
use crate::{
    Array, ArrayId, ArrayView, Bitmap, DType, Deserializer, Plain, Result, Serialized, Slots,
    VTable, Values, Width, ensure,
};

/// `vortex.bool`: a bit for each row.
#[derive(Clone, Copy, Debug)]
pub struct Bool;

impl VTable for Bool {
    const ID: ArrayId = ArrayId::new("vortex.bool");
    type Data = Bitmap;

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        ensure!(matches!(array.dtype(), DType::Bool(_)), "{} is no boolean", array.dtype());
        ensure!(
            array.data().len() == array.len(),
            "{} bits for {} rows",
            array.data().len(),
            array.len()
        );
        Ok(())
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        Ok(Serialized::of(&array).with_buffer(array.data().bytes(), Width::W8))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let offset = node.protobuf::<OneNumber>()?.number as usize;
        ensure!(offset < 8, "bit offset {offset} is not below 8");
        let bits = Bitmap::from_bytes(&node.buffer(0)?, offset..offset + node.rows())?;
        node.build::<Self>(bits, Slots::new().with_validity(node.validity_after(0)?))
    }

    fn nbytes(array: ArrayView<'_, Self>) -> usize {
        array.len().div_ceil(8)
    }

    fn decode(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        let values = Values::Bool(array.data().slice(rows.clone()));
        Plain::new(array.dtype().clone(), rows.len(), values, array.validity_of(rows)?)
    }

    fn take(array: ArrayView<'_, Self>, indices: &[usize]) -> Result<Plain> {
        let values = Values::Bool(array.data().take(indices));
        Plain::new(
            array.dtype().clone(),
            indices.len(),
            values,
            stream::take_validity(&array, indices)?,
        )
    }
}
