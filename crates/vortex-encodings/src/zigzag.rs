//! `row = (encoded >> 1) ^ -(encoded & 1)`

use std::ops::Range;

use vortex_array_core::{
    Array, ArrayId, ArrayView, DType, Deserializer, EncodeChild, Interval, Plain, Reader, Result,
    Serialized, Slots, VTable, Validity, Word, Words, bail, vectorized, with_word,
};

const ENCODED: &str = "encoded";

/// `vortex.zigzag`: signed integers as unsigned ones, with the sign in the lowest bit, so that small
/// magnitudes need few bits.
#[derive(Clone, Copy, Debug)]
pub struct ZigZag;

impl ZigZag {
    /// Encodes signed integers.
    ///
    /// # Errors
    ///
    /// If the rows are no signed integers, or `child` fails.
    pub fn encode_with(rows: &Plain, child: EncodeChild<'_>) -> Result<Array> {
        let (dtype, words) = (encoded_dtype(rows.dtype())?, rows.words()?);
        let encoded: Words = with_word!(words.width(), W => zigzag(words.as_slice::<W>()).into());
        let encoded = child(ENCODED, Plain::numbers(dtype, encoded, rows.validity().clone())?)?;
        Array::new::<Self>(
            rows.dtype().clone(),
            rows.len(),
            (),
            Slots::new().with(ENCODED, encoded),
        )
    }
}

fn zigzag<W: Word>(values: &[W]) -> Vec<W> {
    let mut encoded = values.to_vec();
    vectorized!(for value in &mut encoded {
        *value = *value << 1 ^ *value >> (W::WIDTH.bits() - 1);
    });
    encoded
}

fn encoded_dtype(dtype: &DType) -> Result<DType> {
    match dtype {
        DType::Primitive(ptype, nullability) if ptype.is_signed() => {
            Ok(DType::Primitive(ptype.to_unsigned(), *nullability))
        }
        _ => bail!("{dtype} is no signed integer"),
    }
}

impl VTable for ZigZag {
    const ID: ArrayId = ArrayId::new("vortex.zigzag");
    type Data = ();

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        array.check_slot(ENCODED, &encoded_dtype(array.dtype())?, array.len()).map(drop)
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        Ok(Serialized::of(&array))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        node.expect_children(1)?;
        let encoded = node.child(0, &encoded_dtype(node.dtype())?, node.rows())?;
        node.build::<Self>((), Slots::new().with(ENCODED, encoded))
    }

    fn validity(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Validity> {
        array.slot(ENCODED)?.slice(rows)?.validity()
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        let mut encoded = array.slot(ENCODED)?.reader::<W>()?;
        Ok(Some(Reader::new(move |start, out| {
            encoded.read(start, out)?;
            let top = W::WIDTH.bits() - 1;
            vectorized!(for value in out {
                *value = (*value >> 1 & W::MAX) ^ (*value << top >> top);
            });
            Ok(())
        })))
    }

    fn bounds(array: ArrayView<'_, Self>) -> Option<Interval> {
        let magnitude = array.slots().get(ENCODED)?.bounds().max() >> 1_u32;
        Some(Interval::new(!magnitude, magnitude))
    }
}
