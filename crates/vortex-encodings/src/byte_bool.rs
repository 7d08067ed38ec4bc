//! Row `i` is true if byte `i` is not zero.

use std::ops::Range;

use bytes::Bytes;
use vortex_array_core::{
    Array, ArrayId, ArrayView, Bitmap, DType, Deserializer, Plain, Result, Serialized, Slots,
    VTable, Values, Width, ensure,
};

/// `vortex.bytebool`: a byte for each boolean.
#[derive(Clone, Copy, Debug)]
pub struct ByteBool;

impl ByteBool {
    /// Encodes booleans.
    ///
    /// # Errors
    ///
    /// If the rows are not booleans.
    pub fn encode(plain: &Plain) -> Result<Array> {
        let bytes = plain.bits()?.iter().map(u8::from).collect();
        let validity = plain.validity_child(&mut |_, valid| valid.into_array())?;
        let slots = Slots::new().with_validity(validity);
        Array::new::<Self>(plain.dtype().clone(), plain.len(), bytes, slots)
    }
}

impl VTable for ByteBool {
    const ID: ArrayId = ArrayId::new("vortex.bytebool");
    type Data = Bytes;

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        ensure!(matches!(array.dtype(), DType::Bool(_)), "{} is no boolean", array.dtype());
        let bytes = array.data().len();
        ensure!(bytes == array.len(), "{bytes} bytes for {} rows", array.len());
        Ok(())
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        Ok(Serialized::of(&array).with_buffer(array.data().clone(), Width::W8))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        node.build::<Self>(node.buffer(0)?, Slots::new().with_validity(node.validity_after(0)?))
    }

    fn nbytes(array: ArrayView<'_, Self>) -> usize {
        array.len()
    }

    fn decode(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        let bits = Bitmap::from_values(&array.data()[rows.clone()], |byte| byte != 0);
        let validity = array.slice(rows)?.validity()?;
        Plain::new(array.dtype().clone(), bits.len(), Values::Bool(bits), validity)
    }
}
