//! The three wire formats of one array.

use flatbuffers::FlatBufferBuilder;
use vortex_array_core::{
    Array, ArrayId, ArrayPlugin, DType, DecimalType, Deserializer, Error, ErrorKind, PType,
    Permitted, Plain, Result, Serialized, VTable, Validity, Width, ensure,
};

use crate::array::Layout;
use crate::metadata_generated::{PartTypes, PartTypesArgs};
use crate::{DecimalByteParts, DecimalBytePartsArray, MAX_LOWER_PARTS};

/// `vortex.decimal_byte_parts`: an MSP alone, which every Vortex reads.
pub const fn decimal_byte_parts_frozen_id() -> ArrayId {
    ArrayId::new("vortex.decimal_byte_parts")
}

/// `vortex.decimal_byte_parts.v2`: Vortex's format for lower parts, which must all be `u64`.
pub const fn decimal_byte_parts_v2_id() -> ArrayId {
    ArrayId::new("vortex.decimal_byte_parts.v2")
}

/// `vortex.decimal_byte_parts_v2`: this project's format for lower parts of any unsigned type.
pub const fn decimal_byte_parts_flatbuffers_v2_id() -> ArrayId {
    ArrayId::new("vortex.decimal_byte_parts_v2")
}

/// The most lower parts that Vortex reads under [`decimal_byte_parts_v2_id`] at a precision.
pub fn max_lower_parts_in_vortex(decimal: DecimalType) -> usize {
    match decimal.natural_width() {
        Width::W256 => MAX_LOWER_PARTS,
        Width::W128 => 1,
        _ => 0,
    }
}

/// Reads and writes [`DecimalBytePartsArray`]s.
///
/// An array without lower parts gets the frozen ID. Any other gets the FlatBuffers v2 if that is
/// permitted, and else Vortex's v2, with narrow lower parts widened. All read into the same array.
#[derive(Clone, Copy, Debug)]
pub struct DecimalBytePartsPlugin;

impl ArrayPlugin for DecimalBytePartsPlugin {
    fn id(&self) -> ArrayId {
        DecimalByteParts::ID
    }

    fn serialized_ids(&self) -> Vec<ArrayId> {
        vec![
            decimal_byte_parts_frozen_id(),
            decimal_byte_parts_v2_id(),
            decimal_byte_parts_flatbuffers_v2_id(),
        ]
    }

    fn serialize(&self, array: &Array, permitted: &Permitted) -> Result<Serialized> {
        let array = DecimalBytePartsArray::try_from(array.clone())?;
        let layout = Layout::of(&array)?;
        if layout.lower.is_empty() {
            Ok(write_frozen(&array, &layout))
        } else if permitted.contains(decimal_byte_parts_flatbuffers_v2_id()) {
            Ok(write_flatbuffers_v2(&array, &layout))
        } else {
            permitted.check(decimal_byte_parts_v2_id())?;
            write_vortex_v2(&array, &layout)
        }
    }

    fn deserialize(&self, node: &Deserializer<'_>) -> Result<Array> {
        let layout = if node.id() == decimal_byte_parts_frozen_id().as_str() {
            read_frozen(node)
        } else if node.id() == decimal_byte_parts_v2_id().as_str() {
            read_vortex_v2(node)
        } else {
            read_flatbuffers_v2(node)
        }?;
        restore(node, &layout)
    }
}

#[derive(Clone, PartialEq, prost::Message)]
struct FrozenMetadata {
    #[prost(uint32, tag = "1")]
    msp_type: u32,
    /// Reserved from the start, but every deployed reader refuses anything but zero.
    #[prost(uint32, tag = "2")]
    lower_part_count: u32,
}

#[derive(Clone, PartialEq, prost::Message)]
struct VortexV2Metadata {
    #[prost(uint32, tag = "1")]
    msp_type: u32,
    #[prost(uint32, repeated, tag = "2")]
    lower_part_types: Vec<u32>,
}

fn write_frozen(array: &Array, layout: &Layout) -> Serialized {
    let metadata = FrozenMetadata { msp_type: layout.msp as u32, lower_part_count: 0 };
    Serialized::of(array).with_id(decimal_byte_parts_frozen_id()).with_protobuf(&metadata)
}

fn read_frozen(node: &Deserializer<'_>) -> Result<Layout> {
    let FrozenMetadata { msp_type, lower_part_count } = node.protobuf()?;
    let count = node.child_count().saturating_sub(1).max(lower_part_count as usize);
    ensure!(count == 0, "the frozen format has no lower parts, but this array has {count}");
    Layout::new(node.dtype(), PType::from_wire(msp_type)?, Vec::new())
}

fn write_flatbuffers_v2(array: &Array, layout: &Layout) -> Serialized {
    let mut builder = FlatBufferBuilder::new();
    let types = PartTypesArgs {
        msp_type: layout.msp as u8,
        lower_part_count: layout.lower.len() as u8,
        lower_part_types: Some(
            builder.create_vector_from_iter(layout.lower.iter().map(|&p| p as u8)),
        ),
    };
    let types = PartTypes::create(&mut builder, &types);
    builder.finish_minimal(types);
    Serialized::of(array)
        .with_id(decimal_byte_parts_flatbuffers_v2_id())
        .with_metadata(builder.finished_data().to_vec())
}

fn read_flatbuffers_v2(node: &Deserializer<'_>) -> Result<Layout> {
    let types = node.flatbuffer::<PartTypes<'_>>()?;
    let lower = types.lower_part_types().map(|types| types.bytes()).unwrap_or_default();
    let (count, listed) = (usize::from(types.lower_part_count()), lower.len());
    ensure!(count == listed, "the lower-part count is {count}, but {listed} types are listed");
    v2_layout(node, types.msp_type(), lower)
}

/// Vortex 0.95 and later refuse narrow lower parts, and more of them than the precision needs.
fn write_vortex_v2(array: &DecimalBytePartsArray, layout: &Layout) -> Result<Serialized> {
    let (id, count) = (decimal_byte_parts_v2_id(), layout.lower.len());
    if count > max_lower_parts_in_vortex(layout.decimal) {
        let (decimal, other) = (layout.decimal, decimal_byte_parts_flatbuffers_v2_id());
        let message =
            format_args!("{id} cannot hold {decimal} with {count} lower parts; {other} can");
        return Err(Error::new(ErrorKind::NotPermitted, message));
    }
    let lower = array.lower_parts().map(|part| match part.width() {
        Width::W64 => Ok(part.clone()),
        _ => Plain::numbers(PType::U64.into(), part.to_buffer::<i64>()?, Validity::ALL_VALID)?
            .into_array(),
    });
    let children = std::iter::once(Ok(array.msp().clone())).chain(lower).collect::<Result<_>>()?;
    let lower_part_types = vec![PType::U64 as u32; count];
    let metadata = VortexV2Metadata { msp_type: layout.msp as u32, lower_part_types };
    Ok(Serialized::of(array).with_id(id).with_protobuf(&metadata).with_children(children))
}

fn read_vortex_v2(node: &Deserializer<'_>) -> Result<Layout> {
    let VortexV2Metadata { msp_type, lower_part_types } = node.protobuf()?;
    v2_layout(node, msp_type, &lower_part_types)
}

fn v2_layout<T: Copy + Into<u64>>(node: &Deserializer<'_>, msp: T, lower: &[T]) -> Result<Layout> {
    ensure!(!lower.is_empty(), "v2 needs at least one lower part");
    let lower = lower.iter().map(|&number| PType::from_wire(number)).collect::<Result<_>>()?;
    Layout::new(node.dtype(), PType::from_wire(msp)?, lower)
}

/// Restores each child with its recorded type.
fn restore(node: &Deserializer<'_>, layout: &Layout) -> Result<Array> {
    let (count, children) = (layout.lower.len(), node.child_count());
    ensure!(children == 1 + count, "an MSP and {count} lower parts are not {children} children");
    let msp = DType::Primitive(layout.msp, node.dtype().nullability());
    let msp = node.child(0, &msp, node.rows()).map_err(|error| error.context("the MSP"))?;
    let lower = layout.lower.iter().enumerate().map(|(index, &ptype)| {
        let part = node.child(1 + index, &ptype.into(), node.rows());
        part.map_err(|error| error.context(format_args!("lower part {index}")))
    });
    DecimalBytePartsArray::try_new(layout.decimal, msp, lower.collect::<Result<_>>()?)
        .map(Array::from)
}
