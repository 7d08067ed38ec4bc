use std::ops::Range;

use crate::{
    Array, ArrayId, ArrayView, DType, Deserializer, Plain, Result, Serialized, Slots, VTable,
    Validity, Values, ensure,
};

/// `vortex.null`: nothing but a length.
#[derive(Clone, Copy, Debug)]
pub struct Null;

impl VTable for Null {
    const ID: ArrayId = ArrayId::new("vortex.null");
    type Data = ();

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        ensure!(*array.dtype() == DType::Null, "{} is not the null dtype", array.dtype());
        Ok(())
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        Ok(Serialized::of(&array))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        node.expect_children(0)?;
        node.build::<Self>((), Slots::new())
    }

    fn validity(_: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Validity> {
        Ok(Validity::all_null(rows.len()))
    }

    fn decode(_: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        Plain::new(DType::Null, rows.len(), Values::Null, Validity::all_null(rows.len()))
    }
}
