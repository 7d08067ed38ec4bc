//! The low bits of each integer, and patches for those that need more.

use std::ops::Range;

use vortex_array_core::compute::stream;
use vortex_array_core::simd::{Level, prefetch};
use vortex_array_core::{
    Array, ArrayId, ArrayView, BLOCK, Bitmap, Deserializer, EncodeChild, Interval, Plain, Reader,
    Result, Scalar, Serialized, Slots, Sum, VTable, Validity, Word, Words, blocks, ensure, i256,
    vectorized, with_word,
};

use super::packing::{pack, packed_len, unpack, unpack_one};
use super::{block_count, integer_ptype};
use crate::Sparse;
use crate::patches::{Patches, PatchesMetadata};

/// `fastlanes.bitpacked`: integers at one bit width, zero-extended also when they are signed.
#[derive(Clone, Copy, Debug)]
pub struct BitPacked;

/// The blocks of a [`BitPacked`] array.
#[derive(Clone, Debug)]
pub struct Packed {
    words: Words,
    bit_width: usize,
    offset: usize,
    patch_offset: usize,
}

#[derive(Clone, PartialEq, prost::Message)]
struct BitPackedMetadata {
    #[prost(uint32, tag = "1")]
    bit_width: u32,
    #[prost(uint32, tag = "2")]
    offset: u32,
    #[prost(message, optional, tag = "3")]
    patches: Option<PatchesMetadata>,
}

impl BitPacked {
    /// Packs `row - reference`, wrapping, at `bit_width` bits, as the child of a
    /// [`FrameOfReference`](crate::FrameOfReference) or, with a zero reference, by itself.
    ///
    /// The differences that do not fit become patches, whose indices `child` may narrow.
    ///
    /// # Errors
    ///
    /// If the rows are no integers of at least that width, or `child` fails.
    pub fn encode_with(
        rows: &Plain,
        reference: i256,
        bit_width: u32,
        child: EncodeChild<'_>,
    ) -> Result<Array> {
        let (width, dtype) = (integer_ptype(rows.dtype())?.width(), rows.dtype());
        ensure!(bit_width <= width.bits(), "{dtype} cannot be packed at {bit_width} bits");
        let (words, (misfit_rows, misfits)) = with_word!(width, W => {
            pack_all::<W>(rows.words()?.as_slice(), rows.validity(), reference.resize(), bit_width)
        });
        let misfits = Plain::numbers(dtype.clone(), misfits, Validity::ALL_VALID)?;
        let (patches, validity) =
            (Patches::encode(&misfit_rows, misfits, child)?, rows.validity_child(child)?);
        let packed = Packed { words, bit_width: bit_width as usize, offset: 0, patch_offset: 0 };
        let slots = Patches::add_to(patches.as_ref(), Slots::new()).with_validity(validity);
        Array::new::<Self>(dtype.clone(), rows.len(), packed, slots)
    }
}

/// The packed blocks, and the rows and values of the differences that do not fit.
fn pack_all<W: Word>(
    values: &[W],
    validity: &Validity,
    reference: W,
    bit_width: u32,
) -> (Words, (Vec<usize>, Words)) {
    let lost_bits = if bit_width < W::WIDTH.bits() { !W::ZERO << bit_width } else { W::ZERO };
    let block_len = packed_len::<W>(bit_width as usize);
    let mut packed = Vec::with_capacity(values.len().div_ceil(BLOCK) * block_len);
    let (mut misfit_rows, mut misfits) = (Vec::new(), Vec::new());
    let mut block = [W::ZERO; BLOCK];
    for rows in blocks(0..values.len()) {
        let all_bits = vectorized!(subtract(&values[rows.clone()], reference, &mut block));
        block[rows.len()..].fill(W::ZERO);
        if all_bits & lost_bits != W::ZERO {
            let misfit = Bitmap::from_values(&block, |value| value & lost_bits != W::ZERO);
            for at in misfit.ones() {
                let difference = std::mem::take(&mut block[at]);
                // When Vortex filters, a patch makes its row valid.
                if validity.is_valid(rows.start + at) {
                    misfit_rows.push(rows.start + at);
                    misfits.push(difference);
                }
            }
        }
        let done = packed.len();
        packed.resize(done + block_len, W::ZERO);
        pack(Level::current(), &block, bit_width as usize, &mut packed[done..]);
    }
    (packed.into(), (misfit_rows, misfits.into()))
}

/// Writes `value - reference` for each value, and returns every bit that is set in any of them.
#[inline(always)]
fn subtract<W: Word>(values: &[W], reference: W, out: &mut [W]) -> W {
    let mut all_bits = W::ZERO;
    for (out, value) in out.iter_mut().zip(values) {
        *out = value.wrapping_sub(reference);
        all_bits = all_bits | *out;
    }
    all_bits
}

fn patches(array: ArrayView<'_, BitPacked>) -> Option<Patches> {
    Patches::of(&array, array.data().patch_offset)
}

fn take_words<W: Word>(array: ArrayView<'_, BitPacked>, rows: &[usize]) -> Result<Vec<W>> {
    let &Packed { ref words, bit_width, offset, .. } = array.data();
    let (words, block_len) = (words.as_slice::<W>(), packed_len::<W>(bit_width));
    let values = rows.iter().map(|row| row + offset).map(|row| {
        unpack_one(&words[row / BLOCK * block_len..][..block_len], bit_width, row % BLOCK)
    });
    let mut values: Vec<_> = values.collect();
    patches(array).map_or(Ok(()), |patches| patches.over_rows(rows, &mut values))?;
    Ok(values)
}

/// The rows as zeros and patches, if no bits are packed, so that a kernel visits only the patches.
fn as_sparse(array: ArrayView<'_, BitPacked>, rows: &Range<usize>) -> Result<Option<Array>> {
    let patches = patches(array).filter(|_| array.data().bit_width == 0);
    let zero = Scalar::Int(i256::ZERO);
    patches
        .map(|patches| Sparse::array(zero, &patches, array.len())?.slice(rows.clone()))
        .transpose()
}

impl VTable for BitPacked {
    const ID: ArrayId = ArrayId::new("fastlanes.bitpacked");
    type Data = Packed;

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        let Packed { words, bit_width, offset, .. } = array.data();
        let width = integer_ptype(array.dtype())?.width();
        let suits = words.width() == width && *bit_width <= width.bits() as usize;
        ensure!(suits, "{} cannot be packed at {bit_width} bits", array.dtype());
        let (found, expected) =
            (words.bytes().len(), block_count(*offset, array.len())? * 128 * bit_width);
        ensure!(found == expected, "{found} packed bytes, not {expected}");
        patches(array).map_or(Ok(()), |patches| patches.validate(array.dtype(), array.len()))
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        let Packed { words, bit_width, offset, .. } = array.data();
        let metadata = BitPackedMetadata {
            bit_width: *bit_width as u32,
            offset: *offset as u32,
            patches: patches(array).map(|patches| patches.metadata()),
        };
        Ok(Serialized::of(&array)
            .with_protobuf(&metadata)
            .with_buffer(words.bytes().clone(), words.width()))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let BitPackedMetadata { bit_width, offset, patches } = node.protobuf()?;
        let validity =
            node.validity_after(patches.as_ref().map_or(0, PatchesMetadata::child_count))?;
        let patches = patches.map(|patches| patches.restore(node, 0, node.dtype())).transpose()?;
        let packed = Packed {
            words: Words::from_bytes(node.buffer(0)?, integer_ptype(node.dtype())?.width())?,
            bit_width: bit_width as usize,
            offset: offset as usize,
            patch_offset: patches.as_ref().map_or(0, Patches::offset),
        };
        node.build::<Self>(
            packed,
            Patches::add_to(patches.as_ref(), Slots::new()).with_validity(validity),
        )
    }

    fn nbytes(array: ArrayView<'_, Self>) -> usize {
        array.data().words.bytes().len()
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        let &Packed { ref words, bit_width, offset, .. } = array.data();
        let (words, block_len) = (words.to_buffer::<W>(false), packed_len::<W>(bit_width));
        let words_of = move |index: usize| index * block_len..(index + 1) * block_len;
        let reader = Reader::from_blocks_or_rows(
            words,
            move |words, index, block| {
                unpack(Level::current(), &words[words_of(index)], bit_width, block);
                prefetch(words.get(words_of(index + 1)).unwrap_or_default());
                Ok(())
            },
            move |words, row| Ok(unpack_one(&words[words_of(row / BLOCK)], bit_width, row % BLOCK)),
        );
        match patches(array) {
            Some(patches) => patches.over(reader.skip(offset)).map(Some),
            None => Ok(Some(reader.skip(offset))),
        }
    }

    fn take(array: ArrayView<'_, Self>, indices: &[usize]) -> Result<Plain> {
        if !stream::are_few(indices, &array) {
            return stream::take(&array, indices);
        }
        let words: Words = with_word!(array.width(), W => take_words::<W>(array, indices)?.into());
        Plain::numbers(array.dtype().clone(), words, stream::take_validity(&array, indices)?)
    }

    fn bounds(array: ArrayView<'_, Self>) -> Option<Interval> {
        let bit_width = array.data().bit_width as u32;
        let packed = Interval::new(i256::ZERO, (i256::ONE << bit_width) - 1);
        let all = patches(array).map_or(packed, |patches| patches.values().bounds().hull(packed));
        // At full width the top bit is a sign.
        (bit_width < array.width().bits()).then_some(all)
    }

    fn select(array: ArrayView<'_, Self>, rows: Range<usize>, wanted: Interval) -> Result<Bitmap> {
        match as_sparse(array, &rows)? {
            Some(sparse) => sparse.select(Some(wanted)),
            None => stream::select(&array, rows, wanted),
        }
    }

    fn sum(array: ArrayView<'_, Self>, rows: Range<usize>, mask: Option<&Bitmap>) -> Result<Sum> {
        match as_sparse(array, &rows)? {
            Some(sparse) => sparse.sum_of(mask),
            None => stream::sum(&array, rows, mask),
        }
    }
}
