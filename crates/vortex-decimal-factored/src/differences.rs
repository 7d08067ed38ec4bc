//! `row[i] = anchors[i / 1024] + steps[i - i % 1024] + ... + steps[i]`

use std::ops::Range;

use vortex_array_core::compute::stream;
use vortex_array_core::{
    Array, ArrayId, ArrayView, BLOCK, Bitmap, Deserializer, EncodeChild, Interval, Nullability,
    Plain, Reader, Result, Serialized, Slots, Sum, VTable, Validity, Width, Word, Words, ensure,
    i256, with_word,
};

use crate::metadata_generated::{DifferencesMetadata, DifferencesMetadataArgs};
use crate::{check_decimal, integer_dtype};

const ANCHORS: &str = "anchors";
const STEPS: &str = "steps";

/// `vxc.differences`: decimals as the steps between whole values, with an anchor for each block.
#[derive(Clone, Copy, Debug)]
pub struct Differences;

impl Differences {
    /// Encodes decimals, along with whatever lies under their nulls.
    ///
    /// # Errors
    ///
    /// If the rows are no decimals, or `child` fails.
    pub fn encode_with(rows: &Plain, child: EncodeChild<'_>) -> Result<Array> {
        let words = rows.words()?;
        let (anchors, steps) = with_word!(words.width(), W => split::<W>(words.as_slice()))
            .or_else(|| split::<i256>(&words.to_buffer(false)))
            .expect("steps of 256 bits may wrap");
        let dtype = integer_dtype(Nullability::NonNullable);
        let plain = |words| Plain::numbers(dtype.clone(), words, Validity::ALL_VALID);
        let slots = Slots::new()
            .with(ANCHORS, child(ANCHORS, plain(anchors)?)?)
            .with(STEPS, child(STEPS, plain(steps)?)?)
            .with_validity(rows.validity_child(child)?);
        Array::new::<Self>(rows.dtype().clone(), rows.len(), (), slots)
    }
}

/// The anchors and the steps, unless a step overflows a word of fewer than 256 bits.
fn split<W: Word>(values: &[W]) -> Option<(Words, Words)> {
    let mut overflows = W::ZERO;
    let mut steps = Vec::with_capacity(values.len());
    steps.extend(values.first().map(|_| W::ZERO));
    steps.extend(values.array_windows().map(|&[before, value]| {
        let step = value.wrapping_sub(before);
        overflows = overflows | (value ^ before) & (value ^ step);
        step
    }));
    // The first step is free, and a real one does not widen the range of the rest.
    if let [first, second, ..] = &mut steps[..] {
        *first = *second;
    }
    let firsts = values.iter().zip(&steps).step_by(BLOCK);
    let anchors: Vec<_> =
        firsts.map(|(value, step)| value.resize::<i256>().wrapping_sub(step.resize())).collect();
    (overflows >= W::ZERO || W::WIDTH == Width::W256).then(|| (anchors.into(), steps.into()))
}

/// The rows less their anchors, which usually fit a narrower word, and the anchors. `None` if a row
/// may wrap, or `rows` does not start a block.
fn unanchored(
    array: ArrayView<'_, Differences>,
    rows: &Range<usize>,
) -> Result<Option<(Array, Vec<i256>)>> {
    let Some(anchors) = array.slots().get(ANCHORS) else { return Ok(None) };
    if !rows.start.is_multiple_of(BLOCK) || array.bounds() == Interval::ALL {
        return Ok(None);
    }
    let steps = array.slot(STEPS)?.slice(rows.clone())?;
    let sums = Array::new::<Differences>(
        steps.dtype().clone(),
        rows.len(),
        (),
        Slots::new().with(STEPS, steps),
    )?;
    let anchors = anchors.slice(rows.start / BLOCK..rows.end.div_ceil(BLOCK))?.to_buffer()?;
    Ok(Some((sums, anchors.to_vec())))
}

impl VTable for Differences {
    const ID: ArrayId = ArrayId::new("vxc.differences");
    type Data = ();

    /// Only the temporary of `unanchored` has no anchors, and then they are zero.
    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        check_decimal(array.dtype())?;
        let dtype = integer_dtype(Nullability::NonNullable);
        if array.slots().get(ANCHORS).is_some() {
            array.check_slot(ANCHORS, &dtype, array.len().div_ceil(BLOCK))?;
        }
        array.check_slot(STEPS, &dtype, array.len()).map(drop)
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        let metadata = DifferencesMetadataArgs { block_rows: BLOCK as u32 };
        Ok(Serialized::of(&array)
            .with_flatbuffer(|builder| DifferencesMetadata::create(builder, &metadata)))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let block_rows = node.flatbuffer::<DifferencesMetadata<'_>>()?.block_rows();
        ensure!(block_rows as usize == BLOCK, "blocks of {block_rows} rows are not defined");
        node.reserve(node.rows().div_ceil(BLOCK), size_of::<i256>())?;
        let dtype = integer_dtype(Nullability::NonNullable);
        let slots = Slots::new()
            .with(ANCHORS, node.child(0, &dtype, node.rows().div_ceil(BLOCK))?)
            .with(STEPS, node.child(1, &dtype, node.rows())?);
        node.build::<Self>((), slots.with_validity(node.validity_after(2)?))
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        Ok(Some(match (array.width().min(W::WIDTH), array.slot(STEPS)?.width()) {
            (Width::W256, Width::W256) => running_sums::<i256, i256>(&array)?.convert(false),
            (Width::W256, Width::W128) => running_sums::<i128, i256>(&array)?.convert(false),
            (Width::W256, _) => running_sums::<i64, i256>(&array)?.convert(false),
            (Width::W128, Width::W128 | Width::W256) => {
                running_sums::<i128, i128>(&array)?.convert(false)
            }
            (Width::W128, _) => running_sums::<i64, i128>(&array)?.convert(false),
            _ => running_sums::<i64, i64>(&array)?.convert(false),
        }))
    }

    fn bounds(array: ArrayView<'_, Self>) -> Option<Interval> {
        let zero = Interval::point(i256::ZERO);
        let anchors =
            array.slots().get(ANCHORS).map_or(Ok(Some(zero)), |anchors| anchors.min_max_of(None));
        let (anchors, steps) = (anchors.ok()??, array.slots().get(STEPS)?.bounds());
        let reach = steps.hull(zero).map(|step| step.checked_mul(i256::from(BLOCK as u64)))?;
        Some(Interval::new(
            anchors.min().checked_add(reach.min())?,
            anchors.max().checked_add(reach.max())?,
        ))
    }

    fn select(array: ArrayView<'_, Self>, rows: Range<usize>, wanted: Interval) -> Result<Bitmap> {
        let Some((sums, anchors)) = unanchored(array, &rows)? else {
            return stream::select(&array, rows, wanted);
        };
        stream::select_by_block(&sums, 0..sums.len(), |block| {
            let anchor = anchors[block];
            wanted.map(|end| Some(end.saturating_sub(anchor)))
        })
    }

    fn sum(array: ArrayView<'_, Self>, rows: Range<usize>, mask: Option<&Bitmap>) -> Result<Sum> {
        let Some((sums, anchors)) = unanchored(array, &rows)? else {
            return stream::sum(&array, rows, mask);
        };
        let anchors =
            vortex_array_core::blocks(0..rows.len()).zip(anchors).map(|(block, anchor)| {
                let count = mask.map_or(block.len(), |mask| mask.slice(block).count_ones());
                Sum::from(anchor) * count.into()
            });
        Ok(anchors.sum::<Sum>() + sums.sum_of(mask)?)
    }
}

/// Reads steps as `S`, and adds them up as `W`.
fn running_sums<S: Word, W: Word>(array: &Array) -> Result<Reader<W>> {
    let mut anchors = array.slots().get(ANCHORS).map(Array::reader::<W>).transpose()?;
    let (mut steps, len) = (array.slot(STEPS)?.reader::<S>()?, array.len());
    Ok(Reader::from_blocks(move |index, block| {
        let mut value = anchors.as_mut().map_or(Ok(W::ZERO), |anchors| anchors.get(index))?;
        let steps = steps.block(index * BLOCK..len.min((index + 1) * BLOCK))?;
        for (out, step) in block.iter_mut().zip(steps) {
            value = value.wrapping_add(step.resize());
            *out = value;
        }
        Ok(())
    }))
}
