use std::ops::Range;

use super::OneNumber;
use crate::compute::stream;
use crate::{
    Array, ArrayId, ArrayView, DType, Deserializer, Interval, Plain, Reader, Result, Serialized,
    Slots, VTable, Width, Word, Words, bail, ensure, with_word,
};

/// `vortex.primitive`: integers or floats, back to back.
#[derive(Clone, Copy, Debug)]
pub struct Primitive;

impl VTable for Primitive {
    const ID: ArrayId = ArrayId::new("vortex.primitive");
    type Data = Words;

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        let width = array.data().width();
        let suits = matches!(array.dtype(), DType::Primitive(ptype, _) if ptype.width() == width);
        ensure!(suits, "{} is no primitive of {} bits", array.dtype(), width.bits());
        check_len(&array, array.data())
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        Ok(serialize(&array, array.data()))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let Some(ptype) = node.dtype().ptype() else { bail!("{} is no primitive", node.dtype()) };
        deserialize::<Self>(node, ptype.width())
    }

    fn nbytes(array: ArrayView<'_, Self>) -> usize {
        array.data().bytes().len()
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        Ok(Some(array.data().to_buffer(false).into()))
    }

    fn take(array: ArrayView<'_, Self>, indices: &[usize]) -> Result<Plain> {
        take(&array, array.data(), indices)
    }
}

/// `vortex.decimal`: unscaled integers of 8 to 256 bits, whatever the precision.
#[derive(Clone, Copy, Debug)]
pub struct Decimal;

impl VTable for Decimal {
    const ID: ArrayId = ArrayId::new("vortex.decimal");
    type Data = Words;

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        ensure!(matches!(array.dtype(), DType::Decimal(..)), "{} is no decimal", array.dtype());
        check_len(&array, array.data())
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        let metadata = OneNumber { number: array.data().width() as u32 };
        Ok(serialize(&array, array.data()).with_protobuf(&metadata))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let number = node.protobuf::<OneNumber>()?.number;
        let Some(&width) = Width::ALL.get(number as usize) else { bail!("unknown width {number}") };
        deserialize::<Self>(node, width)
    }

    fn nbytes(array: ArrayView<'_, Self>) -> usize {
        array.data().bytes().len()
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        let words = array.data();
        Ok(Some(
            with_word!(words.width(), V => Reader::from(words.to_buffer::<V>(false)).convert(false)),
        ))
    }

    fn decode(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        Plain::numbers(
            array.dtype().clone(),
            array.data().slice(rows.clone()),
            array.validity_of(rows)?,
        )
    }

    fn take(array: ArrayView<'_, Self>, indices: &[usize]) -> Result<Plain> {
        take(&array, array.data(), indices)
    }

    fn bounds(array: ArrayView<'_, Self>) -> Option<Interval> {
        Some(Interval::of_width(array.data().width()))
    }
}

fn take(array: &Array, words: &Words, indices: &[usize]) -> Result<Plain> {
    Plain::numbers(
        array.dtype().clone(),
        words.take(indices),
        stream::take_validity(array, indices)?,
    )
}

fn check_len(array: &Array, words: &Words) -> Result<()> {
    ensure!(words.len() == array.len(), "{} values for {} rows", words.len(), array.len());
    Ok(())
}

fn serialize(array: &Array, words: &Words) -> Serialized {
    Serialized::of(array).with_buffer(words.bytes().clone(), words.width())
}

fn deserialize<V: VTable<Data = Words>>(node: &Deserializer<'_>, width: Width) -> Result<Array> {
    let words = Words::from_bytes(node.buffer(0)?, width)?;
    node.build::<V>(words, Slots::new().with_validity(node.validity_after(0)?))
}
