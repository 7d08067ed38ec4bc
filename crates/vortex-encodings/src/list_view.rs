//! Row `i` is `sizes[i]` elements from `offsets[i]`. Rows may lie in any order, and overlap.

use std::ops::Range;

use vortex_array_core::arrays::{ELEMENTS, OFFSETS, slot_ptype};
use vortex_array_core::{
    Array, ArrayId, ArrayView, DType, Deserializer, EncodeChild, Offsets, Plain, Result,
    Serialized, Slots, VTable, Validity, Values, bail, ensure,
};

/// `vortex.listview`: the elements of all lists, and each list's offset and size.
#[derive(Clone, Copy, Debug)]
pub struct ListView;

#[derive(Clone, PartialEq, prost::Message)]
struct Metadata {
    #[prost(uint64, tag = "1")]
    element_count: u64,
    #[prost(uint32, tag = "2")]
    offsets_ptype: u32,
    #[prost(uint32, tag = "3")]
    sizes_ptype: u32,
}

impl ListView {
    /// The slot of each list's number of elements.
    pub const SIZES: &str = "sizes";

    /// Encodes lists. `child` may narrow the offsets and the sizes.
    ///
    /// # Errors
    ///
    /// If the rows are not lists, or `child` fails.
    pub fn encode(plain: &Plain, child: EncodeChild<'_>) -> Result<Array> {
        let Values::List(offsets, elements) = plain.values() else {
            bail!("{} is no list", plain.dtype())
        };
        let span = offsets.span();
        let starts = offsets.ranges().map(|row| (row.start - span.start) as u32).collect();
        let sizes = offsets.ranges().map(|row| row.len() as u32).collect();
        let slots = Slots::new()
            .with(ELEMENTS, child(ELEMENTS, elements.slice(span)?)?)
            .with(OFFSETS, child(OFFSETS, Plain::primitive(starts))?)
            .with(Self::SIZES, child(Self::SIZES, Plain::primitive(sizes))?)
            .with_validity(plain.validity_child(child)?);
        Array::new::<Self>(plain.dtype().clone(), plain.len(), (), slots)
    }
}

impl VTable for ListView {
    const ID: ArrayId = ArrayId::new("vortex.listview");
    type Data = ();

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        array.check_slot(ELEMENTS, element(array.dtype())?, array.slot(ELEMENTS)?.len())?;
        array.check_integer_slot(OFFSETS, array.len())?;
        array.check_integer_slot(Self::SIZES, array.len()).map(drop)
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        Ok(Serialized::of(&array).with_protobuf(&Metadata {
            element_count: array.slot(ELEMENTS)?.len() as u64,
            offsets_ptype: slot_ptype(&array, OFFSETS)?,
            sizes_ptype: slot_ptype(&array, Self::SIZES)?,
        }))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let Metadata { element_count, offsets_ptype, sizes_ptype } = node.protobuf()?;
        let slots = Slots::new()
            .with(ELEMENTS, node.child(0, element(node.dtype())?, element_count as usize)?)
            .with(OFFSETS, node.primitive_child(1, offsets_ptype, node.rows())?)
            .with(Self::SIZES, node.primitive_child(2, sizes_ptype, node.rows())?)
            .with_validity(node.validity_after(3)?);
        node.build::<Self>((), slots)
    }

    fn decode(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        let validity = array.slice(rows.clone())?.validity()?;
        let lists = lists(&array, rows, &validity)?;
        let offsets = Offsets::from_lengths(lists.iter().map(Range::len))?;
        let (elements, count) = (array.slot(ELEMENTS)?, offsets.span().end);

        let filled = lists.iter().filter(|list| !list.is_empty());
        let back_to_back =
            filled.clone().zip(filled.clone().skip(1)).all(|(a, b)| a.end == b.start);
        let elements = if back_to_back {
            let start = filled.clone().next().map_or(0, |first| first.start);
            elements.slice(start..start + count)?.decode()?
        } else {
            array.check_size(count, size_of::<usize>())?;
            elements.take(&filled.cloned().flatten().collect::<Vec<_>>())?
        };
        let values = Values::List(offsets, elements.into());
        Plain::new(array.dtype().clone(), lists.len(), values, validity)
    }
}

fn element(dtype: &DType) -> Result<&DType> {
    let DType::List(element, _) = dtype else { bail!("{dtype} is no list") };
    Ok(element)
}

/// The elements of each of the rows, with none for a null row.
fn lists(array: &Array, rows: Range<usize>, validity: &Validity) -> Result<Vec<Range<usize>>> {
    array.check_size(rows.len(), size_of::<Range<usize>>())?;
    let read = |name| array.slot(name)?.slice(rows.clone())?.to_buffer::<i64>();
    let (starts, sizes, count) =
        (read(OFFSETS)?, read(ListView::SIZES)?, array.slot(ELEMENTS)?.len());
    let list = |(row, (&start, &size)): (usize, (&i64, &i64))| {
        if size == 0 || !validity.is_valid(row) {
            return Ok(0..0);
        }
        let end = (start as u64).saturating_add(size as u64);
        ensure!(end <= count as u64, "{size} elements from {start} exceed {count} elements");
        Ok(start as usize..end as usize)
    };
    starts.iter().zip(sizes.iter()).enumerate().map(list).collect()
}
