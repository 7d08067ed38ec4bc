//! `row[i] = encoded[i] * 10^f * 10^-e`, in the float's own precision, and then patches.

use std::ops::Range;

use alp::{ALPFloat, Exponents};
use vortex_array_core::word::{Native, cast_mut};
use vortex_array_core::{
    Array, ArrayId, ArrayView, DType, Deserializer, EncodeChild, PType, Plain, Reader, Result,
    Serialized, Slots, VTable, Validity, Word, bail, ensure, vectorized,
};

use crate::patches::{Patches, PatchesMetadata};

/// `vortex.alp`: floats that began as decimals, as integers and two exponents.
#[derive(Clone, Copy, Debug)]
pub struct Alp;

/// The exponents of an [`Alp`] array.
#[derive(Clone, Debug)]
pub struct AlpData {
    exponents: Exponents,
    patch_offset: usize,
}

#[derive(Clone, PartialEq, prost::Message)]
struct Metadata {
    #[prost(uint32, tag = "1")]
    e: u32,
    #[prost(uint32, tag = "2")]
    f: u32,
    #[prost(message, optional, tag = "3")]
    patches: Option<PatchesMetadata>,
}

impl Alp {
    /// The slot of the integers, which have the floats' width. It has the validity.
    pub const ENCODED: &str = "encoded";

    /// Encodes `f32` or `f64`. Rows that have no exact integer become patches, whose indices `child`
    /// may narrow.
    ///
    /// # Errors
    ///
    /// If the rows are anything else, or `child` fails.
    pub fn encode_with(plain: &Plain, child: EncodeChild<'_>) -> Result<Array> {
        let (exponents, encoded, misfits) = match float_ptype(plain.dtype())? {
            PType::F32 => to_integers::<f32>(plain)?,
            _ => to_integers::<f64>(plain)?,
        };
        let patches = Patches::encode(&misfits, plain.take(&misfits)?, child)?;
        let slots = Slots::new().with(Self::ENCODED, child(Self::ENCODED, encoded)?);
        let slots = Patches::add_to(patches.as_ref(), slots);
        let data = AlpData { exponents, patch_offset: 0 };
        Array::new::<Self>(plain.dtype().clone(), plain.len(), data, slots)
    }
}

/// The exponents, the integers, and the valid rows that those do not restore.
fn to_integers<F>(plain: &Plain) -> Result<(Exponents, Plain, Vec<usize>)>
where
    F: ALPFloat<ALPInt: Native> + Native,
{
    let (mut floats, validity) = (plain.words()?.as_slice::<F>().to_vec(), plain.validity());
    validity.fill_nulls(&mut floats);
    let (exponents, integers, misfits, ..) = alp::encode(&floats, None);
    let misfits = misfits.into_iter().map(|row| row as usize).filter(|&row| validity.is_valid(row));
    let encoded = Plain::numbers(encoded_dtype(plain.dtype())?, integers, validity.clone())?;
    Ok((exponents, encoded, misfits.collect()))
}

/// The type of a dtype that is `f32` or `f64`.
pub(crate) fn float_ptype(dtype: &DType) -> Result<PType> {
    let DType::Primitive(ptype @ (PType::F32 | PType::F64), _) = dtype else {
        bail!("{dtype} is neither f32 nor f64")
    };
    Ok(*ptype)
}

fn encoded_dtype(dtype: &DType) -> Result<DType> {
    Ok(DType::Primitive(float_ptype(dtype)?.to_signed(), dtype.nullability()))
}

fn patches(array: ArrayView<'_, Alp>) -> Option<Patches> {
    Patches::of(&array, array.data().patch_offset)
}

impl VTable for Alp {
    const ID: ArrayId = ArrayId::new("vortex.alp");
    type Data = AlpData;

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        array.check_slot(Self::ENCODED, &encoded_dtype(array.dtype())?, array.len())?;
        let Exponents { e, f } = array.data().exponents;
        let is_f32 = array.dtype().ptype() == Some(PType::F32);
        let largest = if is_f32 { f32::MAX_EXPONENT } else { f64::MAX_EXPONENT };
        ensure!(e.max(f) <= largest, "the exponents {e} and {f} are not both within {largest}");
        patches(array).map_or(Ok(()), |patches| patches.validate(array.dtype(), array.len()))
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        let Exponents { e, f } = array.data().exponents;
        let patches = patches(array).map(|patches| patches.metadata());
        Ok(Serialized::of(&array).with_protobuf(&Metadata { e: e.into(), f: f.into(), patches }))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let Metadata { e, f, patches } = node.protobuf()?;
        node.expect_children(1 + patches.as_ref().map_or(0, PatchesMetadata::child_count))?;
        let encoded = node.child(0, &encoded_dtype(node.dtype())?, node.rows())?;
        let patches = patches.map(|patches| patches.restore(node, 1, node.dtype())).transpose()?;
        let [e, f] = [e, f].map(|exponent| exponent.try_into().unwrap_or(u8::MAX));
        let patch_offset = patches.as_ref().map_or(0, Patches::offset);
        let slots = Patches::add_to(patches.as_ref(), Slots::new().with(Self::ENCODED, encoded));
        node.build::<Self>(AlpData { exponents: Exponents { e, f }, patch_offset }, slots)
    }

    fn validity(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Validity> {
        array.slot(Self::ENCODED)?.slice(rows)?.validity()
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        let (mut encoded, exponents) =
            (array.slot(Self::ENCODED)?.reader()?, array.data().exponents);
        let reader = Reader::new(move |start, out: &mut [W]| {
            encoded.read(start, out)?;
            if size_of::<W>() == size_of::<f32>() {
                to_floats(cast_mut(out), exponents, |float: f32| float.to_bits() as i32);
            } else {
                to_floats(cast_mut(out), exponents, |float: f64| float.to_bits() as i64);
            }
            Ok(())
        });
        match patches(array) {
            Some(patches) => patches.over(reader).map(Some),
            None => Ok(Some(reader)),
        }
    }
}

/// Replaces each integer with the bits of its float.
fn to_floats<F: ALPFloat>(
    words: &mut [F::ALPInt],
    exponents: Exponents,
    bits: impl Fn(F) -> F::ALPInt,
) {
    let (up, down) = (F::F10[usize::from(exponents.f)], F::IF10[usize::from(exponents.e)]);
    vectorized!(words.iter_mut().for_each(|word| *word = bits(F::from_int(*word) * up * down)));
}
