//! The encodings that hold values as they are, one for each kind of dtype.
//!
//! Their children may be compressed. [`Plain::into_array`] makes them with plain children, and
//! [`Plain::into_array_with`] with any others.

mod boolean;
mod extension;
mod list;
mod null;
mod numbers;
mod slice;
mod structs;
mod varbin;

use std::ops::Range;

pub use self::boolean::Bool;
pub use self::extension::{Extension, Map};
pub use self::list::{FixedSizeList, List};
pub use self::null::Null;
pub use self::numbers::{Decimal, Primitive};
pub(crate) use self::slice::Slice;
pub use self::structs::Struct;
pub use self::varbin::VarBin;
use crate::{
    Array, ArrayRegistry, DType, EncodeChild, Offsets, Plain, Result, Slots, Values, Width, ensure,
    vectorized,
};

pub(crate) fn register(registry: &ArrayRegistry) {
    registry.register(Null);
    registry.register(Bool);
    registry.register(Primitive);
    registry.register(Decimal);
    registry.register(VarBin);
    registry.register(Struct);
    registry.register(List);
    registry.register(FixedSizeList);
    registry.register(Map);
    registry.register(Extension);
}

impl Plain {
    /// These rows as an array, without a copy of their values.
    ///
    /// # Errors
    ///
    /// If there are more than [`Array::MAX_LEN`] rows.
    pub fn into_array(self) -> Result<Array> {
        let strings = matches!(self.values(), Values::Strings(_)).then(|| self.clone());
        let array = self.into_array_with(&mut |_, child| child.into_array())?;
        strings.into_iter().for_each(|strings| array.remember(strings));
        Ok(array)
    }

    /// These rows as an array whose children are made by `encode`, from each slot's name and rows.
    /// It must keep their dtype, but may change the type of integers in a slot named `offsets`.
    ///
    /// # Errors
    ///
    /// If `encode` fails, or returns a child that does not suit its slot.
    pub fn into_array_with(self, encode: EncodeChild<'_>) -> Result<Array> {
        let (dtype, len) = (self.dtype().clone(), self.len());
        let mut add = |slots: Slots, name, child| {
            Ok::<_, crate::Error>(slots.with(name, encode(name, child)?))
        };
        let mut wrap =
            |name, inner| add(Slots::new(), name, self.retyped(inner, self.validity().clone())?);
        match &dtype {
            DType::Extension(extension) => {
                let slots = wrap(Extension::STORAGE, extension.storage().clone())?;
                return Array::new::<Extension>(dtype, len, (), slots);
            }
            DType::Map { entry, nullability, .. } => {
                let slots = wrap(Map::ENTRIES, DType::List(entry.clone(), *nullability))?;
                return Array::new::<Map>(dtype, len, (), slots);
            }
            _ => {}
        }

        let valid = self.validity().bitmap().filter(|_| dtype != DType::Null);
        let valid = valid.map(|valid| (Slots::VALIDITY, Plain::bools(valid.clone())));
        let mut slots = |before: Vec<(&'static str, Plain)>, after: Vec<(&'static str, Plain)>| {
            let mut children = before.into_iter().chain(valid.clone()).chain(after);
            children.try_fold(Slots::new(), |slots, (name, child)| add(slots, name, child))
        };
        match self.values() {
            Values::Null => Array::new::<Null>(dtype, len, (), Slots::new()),
            Values::Bool(bits) => {
                Array::new::<Bool>(dtype, len, bits.clone(), slots(vec![], vec![])?)
            }
            Values::Numbers(words) if dtype.decimal().is_some() => {
                Array::new::<Decimal>(dtype, len, words.clone(), slots(vec![], vec![])?)
            }
            Values::Numbers(words) => {
                Array::new::<Primitive>(dtype, len, words.clone(), slots(vec![], vec![])?)
            }
            Values::Strings(strings) => {
                let bytes = strings.bytes().slice(strings.offsets().span());
                let slots = slots(vec![offsets_child(strings.offsets())?], vec![])?;
                Array::new::<VarBin>(dtype, len, bytes, slots)
            }
            Values::Struct(fields) => {
                let fields = fields.iter().map(|field| (Struct::FIELD, field.clone()));
                Array::new::<Struct>(dtype, len, (), slots(vec![], fields.collect())?)
            }
            Values::List(offsets, elements) => {
                let children =
                    vec![(ELEMENTS, elements.slice(offsets.span())?), offsets_child(offsets)?];
                Array::new::<List>(dtype, len, (), slots(children, vec![])?)
            }
            Values::FixedSizeList(elements) => {
                let slots = slots(vec![(ELEMENTS, Plain::clone(elements))], vec![])?;
                Array::new::<FixedSizeList>(dtype, len, (), slots)
            }
        }
    }
}

/// The slot of the offsets of a [`VarBin`] or a [`List`].
pub const OFFSETS: &str = "offsets";
/// The slot of the elements of a [`List`] or a [`FixedSizeList`].
pub const ELEMENTS: &str = "elements";

fn offsets_child(offsets: &Offsets) -> Result<(&'static str, Plain)> {
    let positions = offsets.rebased().positions().clone();
    Ok((OFFSETS, Plain::numbers(crate::PType::I32.into(), positions, crate::Validity::ALL_VALID)?))
}

/// Decodes the offsets of some rows from an array of integers, which has one entry more than there
/// are rows. Returns them counted from zero, and the range of items that they cover.
///
/// # Errors
///
/// If they are negative, decrease, cover 2^31 items or more, or reach past `items`.
pub fn decode_offsets(
    offsets: &Array,
    rows: Range<usize>,
    items: usize,
) -> Result<(Offsets, Range<usize>)> {
    let offsets = offsets.slice(rows.start..rows.end + 1)?;
    if offsets.width() <= Width::W32
        && let Ok(absolute) = Offsets::new(offsets.to_buffer()?)
        && absolute.span().end <= items
    {
        return Ok((absolute.rebased(), absolute.span()));
    }
    let positions = offsets.to_buffer::<i64>()?;
    let (positions, first, last) = (&positions[..], positions[0], positions[rows.len()]);
    ensure!(first >= 0 && last as u64 <= items as u64, "offsets reach item {last} of {items}");
    let mut all_bits = 0;
    let mut relative = vec![0; positions.len()];
    vectorized!(for (relative, position) in relative.iter_mut().zip(positions) {
        let distance = position.wrapping_sub(first);
        all_bits |= distance;
        *relative = distance as i32;
    });
    ensure!(all_bits >> 31 == 0, "offsets decrease, or cover 2^31 items or more");
    Ok((Offsets::new(relative.into())?, first as usize..last as usize))
}

/// The items of each of the given rows, from offsets as [`decode_offsets`] takes them.
///
/// # Errors
///
/// If the items of a row do not lie within `items`.
pub fn take_offsets(offsets: &Array, rows: &[usize], items: usize) -> Result<Vec<Range<usize>>> {
    let ends: Vec<_> = rows.iter().flat_map(|&row| [row, row + 1]).collect();
    let ends = offsets.take(&ends)?.words()?.to_buffer::<i64>(offsets.dtype().is_unsigned());
    let ranges = ends.as_chunks().0.iter().map(|&[start, end]| start as usize..end as usize);
    let within = ranges.clone().all(|range| range.start <= range.end && range.end <= items);
    ensure!(within, "offsets decrease, or reach past {items} items");
    Ok(ranges.collect())
}

/// The wire number of the type of the integers in a slot, or an error if they are no primitives.
pub fn slot_ptype(array: &Array, name: &str) -> Result<u32> {
    let ptype = array.slot(name)?.dtype().ptype().map(|ptype| ptype as u32);
    ptype.ok_or_else(|| crate::Error::invalid(format_args!("the {name} child is no primitive")))
}

/// Metadata that is a single number under tag 1.
#[derive(Clone, PartialEq, prost::Message)]
struct OneNumber {
    #[prost(uint32, tag = "1")]
    number: u32,
}
