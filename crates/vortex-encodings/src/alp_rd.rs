//! A float's bits are `left << right width | right`, where `left` is `dictionary[code]` or a patch.

use std::ops::Range;

use alp::{ALPRDFloat, RDEncoder};
use vortex_array_core::arrays::slot_ptype;
use vortex_array_core::word::Native;
use vortex_array_core::{
    Array, ArrayId, ArrayView, DType, Deserializer, EncodeChild, Error, PType, Plain, Reader,
    Result, Serialized, Slots, VTable, Validity, Word, Words, ensure, vectorized,
};

use crate::Dict;
use crate::alp::float_ptype;
use crate::patches::{Patches, PatchesMetadata};

/// `vortex.alprd`: floats of full precision, whose few distinct top bits go into a dictionary.
#[derive(Clone, Copy, Debug)]
pub struct AlpRd;

/// Where an [`AlpRd`] array cuts its floats, and its dictionary.
#[derive(Clone, Debug)]
pub struct AlpRdData {
    right_width: u32,
    dictionary: Vec<u16>,
    patch_offset: usize,
}

#[derive(Clone, PartialEq, prost::Message)]
struct Metadata {
    #[prost(uint32, tag = "1")]
    right_width: u32,
    #[prost(uint32, tag = "2")]
    dictionary_size: u32,
    #[prost(uint32, repeated, tag = "3")]
    dictionary: Vec<u32>,
    #[prost(uint32, tag = "4")]
    left_ptype: u32,
    #[prost(message, optional, tag = "5")]
    patches: Option<PatchesMetadata>,
}

impl AlpRd {
    /// The slot of the codes of the top bits. It has the validity.
    pub const LEFT: &str = "left";
    /// The slot of the remaining bits.
    pub const RIGHT: &str = "right";

    /// Encodes `f32` or `f64`. Top bits that are not in the dictionary become patches, whose indices
    /// `child` may narrow.
    ///
    /// # Errors
    ///
    /// If the rows are anything else or none, or `child` fails.
    pub fn encode_with(plain: &Plain, child: EncodeChild<'_>) -> Result<Array> {
        ensure!(!plain.is_empty(), "ALP-RD needs a row to learn from");
        let (ptype, validity) = (float_ptype(plain.dtype())?, plain.validity());
        let Split { data, codes, right, misfit_rows, misfits } =
            if ptype == PType::F32 { split::<f32>(plain) } else { split::<f64>(plain) }?;
        let left_dtype = DType::Primitive(PType::U16, plain.dtype().nullability());
        let left = Plain::numbers(left_dtype.clone(), codes, validity.clone())?;
        let right = Plain::numbers(ptype.to_unsigned().into(), right, Validity::ALL_VALID)?;
        let misfits = Plain::numbers(left_dtype, misfits, Validity::ALL_VALID)?;
        let patches = Patches::encode(&misfit_rows, misfits, child)?;
        let slots = Slots::new()
            .with(Self::LEFT, child(Self::LEFT, left)?)
            .with(Self::RIGHT, child(Self::RIGHT, right)?);
        let slots = Patches::add_to(patches.as_ref(), slots);
        Array::new::<Self>(plain.dtype().clone(), plain.len(), data, slots)
    }
}

struct Split {
    data: AlpRdData,
    codes: Vec<u16>,
    right: Words,
    misfit_rows: Vec<usize>,
    misfits: Vec<u16>,
}

fn split<F: ALPRDFloat<UINT: Native> + Native>(plain: &Plain) -> Result<Split> {
    let mut floats = plain.words()?.as_slice::<F>().to_vec();
    plain.validity().fill_nulls(&mut floats);
    let encoder = RDEncoder::new(&floats);
    let (codes, right, rows, misfits) = encoder.split_parts(&floats);
    let misfits = rows.into_iter().map(|row| row as usize).zip(misfits);
    let (misfit_rows, misfits) = misfits.filter(|&(row, _)| plain.validity().is_valid(row)).unzip();
    let (right_width, dictionary) = (encoder.right_bit_width().into(), encoder.codes().to_vec());
    let data = AlpRdData { right_width, dictionary, patch_offset: 0 };
    Ok(Split { data, codes, right: right.into(), misfit_rows, misfits })
}

fn patches(array: ArrayView<'_, AlpRd>) -> Option<Patches> {
    Patches::of(&array, array.data().patch_offset)
}

impl VTable for AlpRd {
    const ID: ArrayId = ArrayId::new("vortex.alprd");
    type Data = AlpRdData;

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        let (ptype, width) = (float_ptype(array.dtype())?, array.data().right_width);
        ensure!(width < ptype.width().bits(), "{ptype} has no right part of {width} bits");
        array.check_slot(Self::RIGHT, &ptype.to_unsigned().into(), array.len())?;
        let left = array.slot(Self::LEFT)?.dtype();
        ensure!(left.is_unsigned(), "the left parts are {left}");
        array.check_slot(
            Self::LEFT,
            &left.with_nullability(array.dtype().nullability()),
            array.len(),
        )?;
        patches(array).map_or(Ok(()), |patches| patches.validate(left, array.len()))
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        let AlpRdData { right_width, dictionary, .. } = array.data();
        Ok(Serialized::of(&array).with_protobuf(&Metadata {
            right_width: *right_width,
            dictionary_size: dictionary.len() as u32,
            dictionary: dictionary.iter().map(|&left| left.into()).collect(),
            left_ptype: slot_ptype(&array, Self::LEFT)?,
            patches: patches(array).map(|patches| patches.metadata()),
        }))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let Metadata { right_width, dictionary_size, dictionary, left_ptype, patches } =
            node.protobuf()?;
        node.expect_children(2 + patches.as_ref().map_or(0, PatchesMetadata::child_count))?;
        let dictionary = dictionary.into_iter().take(dictionary_size as usize).map(u16::try_from);
        let dictionary = dictionary.collect::<Result<_, _>>();
        let dictionary = dictionary.map_err(|_| Error::invalid("a left part is over 16 bits"))?;
        let left = DType::Primitive(PType::from_wire(left_ptype)?, node.dtype().nullability());
        let right = float_ptype(node.dtype())?.to_unsigned().into();
        let slots = Slots::new()
            .with(Self::LEFT, node.child(0, &left, node.rows())?)
            .with(Self::RIGHT, node.child(1, &right, node.rows())?);
        let patches = patches.map(|patches| patches.restore(node, 2, &left)).transpose()?;
        let patch_offset = patches.as_ref().map_or(0, Patches::offset);
        let data = AlpRdData { right_width, dictionary, patch_offset };
        node.build::<Self>(data, Patches::add_to(patches.as_ref(), slots))
    }

    fn validity(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Validity> {
        array.slot(Self::LEFT)?.slice(rows)?.validity()
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        let &AlpRdData { right_width, ref dictionary, .. } = array.data();
        let dtype = DType::Primitive(PType::U16, array.dtype().nullability());
        let dictionary = Plain::numbers(dtype, dictionary.clone(), Validity::ALL_VALID)?;
        let left = Dict::array(array.slot(Self::LEFT)?.clone(), dictionary.into_array()?)?;
        let mut left = match patches(array) {
            Some(patches) => patches.over(left.reader::<i16>()?)?,
            None => left.reader()?,
        };
        let mut right = array.slot(Self::RIGHT)?.reader()?;
        Ok(Some(Reader::new(move |start, out: &mut [W]| {
            right.read(start, out)?;
            let left = left.block(start..start + out.len())?;
            vectorized!(for (out, left) in out.iter_mut().zip(left) {
                *out = *out | left.extend::<W>(true) << right_width;
            });
            Ok(())
        })))
    }
}
