//! The schemes that end in packed bits. They differ in what they do to bring values near zero.

use vortex_array_core::{
    Array, BLOCK, DType, EncodeChild, Result, VTable, Word, i256, vectorized, with_word,
};
use vortex_encodings::{BitPacked, FrameOfReference, Patches, ZigZag};

use super::{is_integer, position_bytes};
use crate::cascade::NODE_BYTES;
use crate::{Cascade, Input, Output, Scheme, SchemeId, sample};

/// Packs integers at the width that most of them need, with patches for the rest.
#[derive(Clone, Copy, Debug)]
pub struct BitPackingScheme;

impl Scheme for BitPackingScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new("bit_packing")
    }

    fn produces(&self) -> Vec<Output> {
        vec![BitPacked::ID.into()]
    }

    fn matches(&self, dtype: &DType) -> bool {
        is_integer(dtype)
    }

    fn max_nesting(&self) -> usize {
        3
    }

    fn estimate(&self, input: &Input, _: &Cascade<'_>) -> Result<Option<f64>> {
        Ok(from_zero(input)?.map(|packing| packing.bytes))
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        from_zero(input)?
            .map(|packing| {
                packing.pack(input, &mut |slot, child| cascade.compress_slot(slot, child))
            })
            .transpose()
    }
}

/// Subtracts a reference from integers, and packs the rest as [`BitPackingScheme`] does.
#[derive(Clone, Copy, Debug)]
pub struct FrameOfReferenceScheme;

impl Scheme for FrameOfReferenceScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new("frame_of_reference")
    }

    fn produces(&self) -> Vec<Output> {
        vec![FrameOfReference::ID.into(), BitPacked::ID.into()]
    }

    fn matches(&self, dtype: &DType) -> bool {
        is_integer(dtype)
    }

    fn max_nesting(&self) -> usize {
        2
    }

    fn estimate(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<f64>> {
        Ok(from_reference(input, cascade)?.map(|packing| packing.bytes + NODE_BYTES))
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        let Some(packing) = from_reference(input, cascade)? else { return Ok(None) };
        // The oldest readers take the child for unsigned, which only plain patch values survive.
        let encoded = packing.pack(input, &mut |slot, child| match slot {
            Patches::VALUES => child.into_array(),
            _ => cascade.compress_slot(slot, child),
        })?;
        FrameOfReference::array(encoded, packing.reference).map(Some)
    }
}

/// Moves the sign to the lowest bit, for integers that gather around zero.
#[derive(Clone, Copy, Debug)]
pub struct ZigZagScheme;

impl Scheme for ZigZagScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new("zigzag")
    }

    fn produces(&self) -> Vec<Output> {
        vec![ZigZag::ID.into()]
    }

    fn matches(&self, dtype: &DType) -> bool {
        is_integer(dtype) && !dtype.is_unsigned()
    }

    fn estimate(&self, input: &Input, _: &Cascade<'_>) -> Result<Option<f64>> {
        if input.range().min() >= 0 {
            return Ok(None);
        }
        let (widest, sample) = (input.range().signed_bits(), input.sample_integers()?);
        let best = cheapest(input, sample.iter().map(|&value| zigzag(value)), widest, widest);
        Ok(best.map(|(bytes, _)| bytes + NODE_BYTES))
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        ZigZag::encode_with(input.rows(), &mut |_, encoded| cascade.compress(encoded)).map(Some)
    }
}

#[derive(Clone, Copy)]
struct Packing {
    reference: i256,
    bit_width: u32,
    bytes: f64,
}

impl Packing {
    fn pack(self, input: &Input, child: EncodeChild<'_>) -> Result<Array> {
        BitPacked::encode_with(input.rows(), self.reference, self.bit_width, child)
    }
}

fn type_bits(input: &Input) -> u32 {
    input.rows().dtype().ptype().map_or(64, |ptype| ptype.width().bits())
}

fn zigzag(value: i64) -> u64 {
    (value << 1 ^ value >> 63) as u64
}

#[inline(always)]
pub(super) fn bit_length(value: u64) -> u32 {
    u64::BITS - value.leading_zeros()
}

fn from_zero(input: &Input) -> Result<Option<Packing>> {
    let (range, sample) = (input.range(), input.sample_integers()?);
    // Vortex's own kernels assume that signed values which are packed as they are have no sign.
    if range.min() < 0 {
        return Ok(None);
    }
    let widest = bit_length(range.max().as_u64());
    let best = cheapest(input, sample.iter().map(|&value| value as u64), widest, widest);
    Ok(best.map(|(bytes, bit_width)| Packing { reference: i256::ZERO, bit_width, bytes }))
}

/// The best of three frames: from the minimum, around the median, and around the whole sample. The
/// last two wrap, and so suit outliers on both sides, and unsigned values that stand for signed ones.
fn from_reference(input: &Input, cascade: &Cascade<'_>) -> Result<Option<Packing>> {
    let (range, sample, bits) = (input.range(), input.sample_integers()?, type_bits(input));
    let packing = |reference: i64, (bytes, bit_width)| {
        let unsigned = input.rows().dtype().is_unsigned();
        let width = input.rows().words().ok()?.width();
        let reference = with_word!(width, W => reference.resize::<W>().extend(unsigned));
        Some(Packing { reference, bit_width, bytes })
    };
    let min = range.min().as_i64();
    let offsets = sample.iter().map(|value| value.wrapping_sub(min) as u64);
    let from_min =
        cheapest(input, offsets, range.span_bits(), bits).and_then(|best| packing(min, best));
    // Vortex's comparisons take the reference for the minimum, and return the wrong rows if it is not.
    if !cascade.is_hidden_from_vortex() {
        return Ok(from_min);
    }

    let median = sample::median(sample);
    let deviations =
        sample.iter().map(|value| value.wrapping_sub(median) << (64 - bits) >> (64 - bits));
    let centred = cheapest(input, deviations.clone().map(zigzag), bits, bits)
        .and_then(|best| packing(median.wrapping_sub(1 << best.1 >> 1), best));

    let (low, high) =
        deviations.fold((0, 0), |(low, high), value| (value.min(low), value.max(high)));
    let span = high.wrapping_sub(low) as u64;
    let covering = (bit_length(span) + 1 < range.span_bits()).then(|| {
        let (bit_width, start) = (bit_length(span), median.wrapping_add(low));
        let slack = ((1 << bit_width) - span) / 2;
        let bytes =
            packed_bytes(input, bit_width) + patch_bytes(input, 1.0 / sample.len() as f64, bits);
        packing(start.wrapping_sub(slack as i64), (bytes, bit_width))
    });
    let frames = [from_min, centred, covering.flatten()].into_iter().flatten();
    Ok(frames.min_by(|a, b| a.bytes.total_cmp(&b.bytes)))
}

/// The bytes at the best bit width, and that width. No row needs more than `widest`.
fn cheapest(
    input: &Input,
    sample: impl ExactSizeIterator<Item = u64>,
    widest: u32,
    patch_bits: u32,
) -> Option<(f64, u32)> {
    // Neighbours mostly have the same length, and would each wait for the counter before.
    let (mut counts, size) = ([[0_u32; 4]; 65], sample.len() as f64);
    vectorized!(for (row, value) in sample.enumerate() {
        counts[bit_length(value) as usize][row % 4] += 1;
    });
    let mut best = (widest < type_bits(input)).then(|| (packed_bytes(input, widest), widest));
    // Some rows need the widest, even if the sample has none of them.
    let mut misfits = 0.5;
    for bit_width in (0..widest).rev() {
        misfits += f64::from(counts[bit_width as usize + 1].iter().sum::<u32>());
        if misfits > size / 3.0 {
            break;
        }
        let bytes = packed_bytes(input, bit_width) + patch_bytes(input, misfits / size, patch_bits);
        best = best.filter(|best| best.0 <= bytes).or(Some((bytes, bit_width)));
    }
    best
}

fn packed_bytes(input: &Input, bit_width: u32) -> f64 {
    input.bytes_at(0.0) + (input.row_count().div_ceil(BLOCK) * 128) as f64 * f64::from(bit_width)
}

fn patch_bytes(input: &Input, share: f64, value_bits: u32) -> f64 {
    // A patch is decoded alone, so it has to save more than it takes.
    const SLOWNESS_BITS: f64 = 16.0;
    let count = share * input.row_count() as f64;
    let values = count * (f64::from(value_bits) + SLOWNESS_BITS) / 8.0;
    2.0 * NODE_BYTES + position_bytes(count, input.row_count()) + values
}
