//! `row[i] = base + i * step`

use vortex_array_core::{
    Array, ArrayId, ArrayView, DType, Deserializer, Error, Interval, PType, Reader, Result, Scalar,
    Serialized, Slots, VTable, Word, ensure, i256, vectorized,
};

/// `vortex.sequence`: integers a fixed step apart, and no nulls.
#[derive(Clone, Copy, Debug)]
pub struct Sequence;

/// The first value of a [`Sequence`], and its step.
#[derive(Debug)]
pub struct Progression {
    base: i256,
    step: i256,
}

#[derive(Clone, PartialEq, prost::Message)]
struct SequenceMetadata {
    #[prost(bytes, tag = "1")]
    base: Vec<u8>,
    #[prost(bytes, tag = "2")]
    step: Vec<u8>,
}

impl Sequence {
    /// `len` integers from `base` on.
    ///
    /// # Errors
    ///
    /// If there are no rows, or one does not fit the dtype.
    pub fn array(dtype: DType, base: i256, step: i256, len: usize) -> Result<Array> {
        Array::new::<Self>(dtype, len, Progression { base, step }, Slots::new())
    }
}

impl VTable for Sequence {
    const ID: ArrayId = ArrayId::new("vortex.sequence");
    type Data = Progression;

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        let fits = match (array.dtype(), Self::bounds(array)) {
            (DType::Primitive(ptype, _), Some(values)) => {
                !ptype.is_float() && Interval::of_ptype(*ptype).covers(values)
            }
            _ => false,
        };
        ensure!(fits, "the sequence is not {} rows of {}", array.len(), array.dtype());
        Ok(())
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        let &Progression { base, step } = array.data();
        let encode_step = |dtype: &DType| Scalar::Int(step).to_protobuf(dtype);
        Ok(Serialized::of(&array).with_protobuf(&SequenceMetadata {
            base: Scalar::Int(base).to_protobuf(array.dtype())?,
            step: encode_step(array.dtype()).or_else(|_| encode_step(&PType::I64.into()))?,
        }))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let SequenceMetadata { base, step } = node.protobuf()?;
        node.expect_children(0)?;
        Self::array(node.dtype().clone(), any_integer(&base)?, any_integer(&step)?, node.rows())
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        let (base, step) = (array.data().base.resize::<W>(), array.data().step.resize::<W>());
        Ok(Some(Reader::new(move |start, out| {
            vectorized!({
                let (mut value, step) =
                    (base.wrapping_add(step.wrapping_mul((start as i64).resize())), step);
                for out in out {
                    *out = value;
                    value = value.wrapping_add(step);
                }
            });
            Ok(())
        })))
    }

    fn bounds(array: ArrayView<'_, Self>) -> Option<Interval> {
        let &Progression { base, step } = array.data();
        let steps = i256::from(array.len().checked_sub(1)? as u64);
        Some(Interval::new(base, base.checked_add(step.checked_mul(steps)?)?))
    }
}

/// Reads a scalar message that may be signed or unsigned, whatever the array's dtype.
pub(crate) fn any_integer(message: &[u8]) -> Result<i256> {
    let read = |ptype: PType| Scalar::from_protobuf(message, &ptype.into());
    let scalar = read(PType::I64).or_else(|_| read(PType::U64));
    scalar.map(|scalar| scalar.to_word()).map_err(|error: Error| error.context("broken metadata"))
}
