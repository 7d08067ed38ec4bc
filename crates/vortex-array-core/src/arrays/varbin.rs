use std::ops::Range;

use bytes::Bytes;

use super::{OFFSETS, OneNumber, decode_offsets, slot_ptype, take_offsets};
use crate::compute::stream;
use crate::{
    Array, ArrayId, ArrayView, DType, Deserializer, Plain, Result, Serialized, Slots, Strings,
    VTable, Values, Width, ensure,
};

/// `vortex.varbin`: the bytes of all strings, and their offsets.
#[derive(Clone, Copy, Debug)]
pub struct VarBin;

impl VTable for VarBin {
    const ID: ArrayId = ArrayId::new("vortex.varbin");
    type Data = Bytes;

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        let dtype = array.dtype();
        ensure!(matches!(dtype, DType::Utf8(_) | DType::Binary(_)), "{dtype} is no string");
        array.check_integer_slot(OFFSETS, array.len() + 1).map(drop)
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        let metadata = OneNumber { number: slot_ptype(&array, OFFSETS)? };
        Ok(Serialized::of(&array)
            .with_protobuf(&metadata)
            .with_buffer(array.data().clone(), Width::W8))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let offsets =
            node.primitive_child(0, node.protobuf::<OneNumber>()?.number, node.rows() + 1)?;
        let slots = Slots::new().with(OFFSETS, offsets).with_validity(node.validity_after(1)?);
        node.build::<Self>(node.buffer(0)?, slots)
    }

    fn nbytes(array: ArrayView<'_, Self>) -> usize {
        array.data().len()
    }

    fn decode(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        let (offsets, span) =
            decode_offsets(array.slot(OFFSETS)?, rows.clone(), array.data().len())?;
        let values = Values::Strings(Strings::new(offsets, array.data().slice(span))?);
        Plain::new(array.dtype().clone(), rows.len(), values, array.validity_of(rows)?)
    }

    fn take(array: ArrayView<'_, Self>, indices: &[usize]) -> Result<Plain> {
        if !stream::are_few(indices, &array) {
            return stream::take(&array, indices);
        }
        let bytes = &array.data()[..];
        let rows = take_offsets(array.slot(OFFSETS)?, indices, bytes.len())?;
        array.check_size(rows.iter().map(Range::len).fold(0, usize::saturating_add), 1)?;
        let values =
            Values::Strings(Strings::from_rows(rows.iter().map(|row| &bytes[row.clone()]))?);
        Plain::new(
            array.dtype().clone(),
            rows.len(),
            values,
            stream::take_validity(&array, indices)?,
        )
    }
}
