//! Aggregates of values that each stand for a number of rows.

use vortex_array_core::compute::stream::for_each_block;
use vortex_array_core::{Array, Bitmap, Interval, Result, Sum, Word, i256, with_word};

/// The sum of each value times its weight. The weights add up to at most [`Array::MAX_LEN`].
pub(crate) fn sum(values: &Array, weights: &[usize]) -> Result<Sum> {
    with_word!(values.width(), W => sum_words::<W>(values, weights))
}

fn sum_words<W: Word>(values: &Array, weights: &[usize]) -> Result<Sum> {
    let limb_count = size_of::<W>().div_ceil(8);
    let unsigned = values.dtype().is_unsigned();
    let (mut totals, mut negatives) = ([0_u128; 4], 0);
    for_each_block(values, 0..values.len(), None, |offset, values: &[W], _| {
        for (value, &weight) in values.iter().zip(&weights[offset..]) {
            let limbs = value.extend::<i256>(unsigned).limbs();
            for (total, limb) in totals.iter_mut().zip(limbs).take(limb_count) {
                *total += u128::from(limb) * weight as u128;
            }
            negatives += weight * (limbs[3] >> 63) as usize;
        }
        Ok(())
    })?;
    let base = Sum::from(i256::ONE << 64_u32);
    let limbs = totals[..limb_count].iter().map(|&total| Sum::from(i256::from(total)));
    Ok(limbs.rfold(-Sum::from(negatives), |total, limb| total * base + limb))
}

/// The extremes of the values whose weight is not zero.
pub(crate) fn min_max(values: &Array, weights: &[usize]) -> Result<Option<Interval>> {
    values.min_max_of(Some(&Bitmap::from_values(weights, |weight| weight > 0)))
}
