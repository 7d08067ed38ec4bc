use std::ops::Range;

use super::{ELEMENTS, OFFSETS, decode_offsets, slot_ptype, take_offsets};
use crate::compute::stream;
use crate::plain::list_size;
use crate::{
    Array, ArrayId, ArrayView, DType, Deserializer, Offsets, Plain, Result, Serialized, Slots,
    VTable, Values, bail,
};

/// `vortex.list`: the elements of all lists, and their offsets.
#[derive(Clone, Copy, Debug)]
pub struct List;

#[derive(Clone, PartialEq, prost::Message)]
struct ListMetadata {
    #[prost(uint64, tag = "1")]
    element_count: u64,
    #[prost(uint32, tag = "2")]
    offsets_ptype: u32,
}

impl VTable for List {
    const ID: ArrayId = ArrayId::new("vortex.list");
    type Data = ();

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        array.check_slot(ELEMENTS, list_element(array.dtype())?, array.slot(ELEMENTS)?.len())?;
        array.check_integer_slot(OFFSETS, array.len() + 1).map(drop)
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        Ok(Serialized::of(&array).with_protobuf(&ListMetadata {
            element_count: array.slot(ELEMENTS)?.len() as u64,
            offsets_ptype: slot_ptype(&array, OFFSETS)?,
        }))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let ListMetadata { element_count, offsets_ptype } = node.protobuf()?;
        let slots = Slots::new()
            .with(ELEMENTS, node.child(0, list_element(node.dtype())?, element_count as usize)?)
            .with(OFFSETS, node.primitive_child(1, offsets_ptype, node.rows() + 1)?)
            .with_validity(node.validity_after(2)?);
        node.build::<Self>((), slots)
    }

    fn decode(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        let elements = array.slot(ELEMENTS)?;
        let (offsets, span) = decode_offsets(array.slot(OFFSETS)?, rows.clone(), elements.len())?;
        let values = Values::List(offsets, elements.decode_rows(span)?.into());
        Plain::new(array.dtype().clone(), rows.len(), values, array.validity_of(rows)?)
    }

    fn take(array: ArrayView<'_, Self>, indices: &[usize]) -> Result<Plain> {
        if !stream::are_few(indices, &array) {
            return stream::take(&array, indices);
        }
        let elements = array.slot(ELEMENTS)?;
        let lists = take_offsets(array.slot(OFFSETS)?, indices, elements.len())?;
        let offsets = Offsets::from_lengths(lists.iter().map(Range::len))?;
        if offsets.span().end > elements.len() / 4 {
            return stream::take(&array, indices);
        }
        array.check_size(offsets.span().end, size_of::<usize>())?;
        let items: Vec<_> = lists.into_iter().flatten().collect();
        let values = Values::List(offsets, elements.take(&items)?.into());
        Plain::new(
            array.dtype().clone(),
            indices.len(),
            values,
            stream::take_validity(&array, indices)?,
        )
    }
}

fn list_element(dtype: &DType) -> Result<&DType> {
    let DType::List(element, _) = dtype else { bail!("{dtype} is no list") };
    Ok(element)
}

/// `vortex.fixed_size_list`: the elements of all lists, back to back.
#[derive(Clone, Copy, Debug)]
pub struct FixedSizeList;

impl VTable for FixedSizeList {
    const ID: ArrayId = ArrayId::new("vortex.fixed_size_list");
    type Data = ();

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        let (element, count) = fixed_elements(array.dtype(), array.len())?;
        array.check_slot(ELEMENTS, element, count).map(drop)
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        Ok(Serialized::of(&array))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let (element, count) = fixed_elements(node.dtype(), node.rows())?;
        let slots = Slots::new().with(ELEMENTS, node.child(0, element, count)?);
        node.build::<Self>((), slots.with_validity(node.validity_after(1)?))
    }

    fn decode(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        let size = list_size(array.dtype());
        let elements = array.slot(ELEMENTS)?.decode_rows(rows.start * size..rows.end * size)?;
        let values = Values::FixedSizeList(elements.into());
        Plain::new(array.dtype().clone(), rows.len(), values, array.validity_of(rows)?)
    }
}

/// The dtype and the number of the elements of `len` fixed-size lists.
fn fixed_elements(dtype: &DType, len: usize) -> Result<(&DType, usize)> {
    let DType::FixedSizeList(element, size, _) = dtype else {
        bail!("{dtype} is no fixed-size list")
    };
    Ok((element, len.saturating_mul(*size as usize)))
}
