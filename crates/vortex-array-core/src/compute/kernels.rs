//! Comparisons and aggregates over one block of decoded values.

use crate::word::cast;
use crate::{Bitmap, Interval, Sum, Width, Word, i256, vectorized};

/// The bit that makes a signed comparison of two words order them as their dtype does.
#[inline(always)]
pub(super) fn order_bias<W: Word>(unsigned: bool) -> W {
    if unsigned { W::MIN } else { W::ZERO }
}

/// Writes for each value whether it lies in `wanted`, whose ends fit the word, as signed or as
/// unsigned. It is the test that [`select`](super::stream::select) applies to a block.
pub fn mark_within<W: Word>(values: &[W], wanted: Interval, words: &mut [u64]) {
    // One unsigned comparison of `value - min` tests both ends.
    let min = wanted.min().resize::<W>();
    let span = wanted.max().resize::<W>().wrapping_sub(min);
    match size_of::<W>() {
        16 => mark_limbs_within::<2>(cast(values), min.limbs(), span.limbs(), words),
        32 => mark_limbs_within::<4>(cast(values), min.limbs(), span.limbs(), words),
        _ => Bitmap::pack(values, words, move |value| !span.is_below(value.wrapping_sub(min))),
    }
}

/// The same test with each borrow spelt out as comparisons, which vector instructions have.
fn mark_limbs_within<const N: usize>(
    limbs: &[u64],
    min: [u64; 4],
    span: [u64; 4],
    words: &mut [u64],
) {
    Bitmap::pack(
        limbs.as_chunks::<N>().0,
        words,
        #[inline(always)]
        move |value| {
            let (mut borrow, mut beyond) = (false, false);
            for limb in 0..N {
                let distance = value[limb].wrapping_sub(min[limb]).wrapping_sub(borrow.into());
                borrow = (value[limb] < min[limb]) | (value[limb] == min[limb]) & borrow;
                beyond = (span[limb] < distance) | (span[limb] == distance) & beyond;
            }
            !beyond
        },
    );
}

/// Folds `values` with all ones for each row that `mask` sets, and with zero for the others.
#[inline(always)]
fn fold_masked<T: Copy, A>(
    values: &[T],
    mask: Option<&[u64]>,
    start: A,
    step: impl Fn(A, T, i64) -> A,
) -> A {
    let mut state = start;
    match mask {
        None => {
            for &value in values {
                state = step(state, value, -1);
            }
        }
        Some(mask) => {
            for (values, &word) in values.chunks(64).zip(mask) {
                for (bit, &value) in values.iter().enumerate() {
                    state = step(state, value, -((word >> bit & 1) as i64));
                }
            }
        }
    }
    state
}

/// A running total with one accumulator for each 64-bit limb, so that no carry slows the loop.
#[derive(Default)]
pub(super) struct LimbTotals([i128; 4]);

impl LimbTotals {
    /// Adds at most 2^31 values.
    pub(super) fn add<W: Word>(&mut self, values: &[W], unsigned: bool, mask: Option<&[u64]>) {
        match W::WIDTH {
            Width::W64 => self.add_limbs::<1>(cast(values), unsigned, mask),
            Width::W128 => self.add_limbs::<2>(cast(values), false, mask),
            Width::W256 => self.add_limbs::<4>(cast(values), false, mask),
            _ => {
                let kept_bits = (!W::ZERO).extend::<i64>(unsigned);
                let add =
                    |total, value: W, keep| total + (value.resize::<i64>() & kept_bits & keep);
                self.0[0] += i128::from(vectorized!(fold_masked(values, mask, 0_i64, add)));
            }
        }
    }

    fn add_limbs<const N: usize>(&mut self, limbs: &[u64], unsigned: bool, mask: Option<&[u64]>) {
        // The wrapping total of a limb and the exact total of its upper half give its exact total.
        let start = ([0_u64; N], [0_u64; N], 0_u64);
        let (wrapped, upper, negatives) = vectorized!(fold_masked(
            limbs.as_chunks::<N>().0,
            mask,
            start,
            #[inline(always)]
            |(mut wrapped, mut upper, negatives), value, keep| {
                let value = value.map(|limb| limb & keep as u64);
                for limb in 0..N {
                    wrapped[limb] = wrapped[limb].wrapping_add(value[limb]);
                    upper[limb] += value[limb] >> 32;
                }
                (wrapped, upper, negatives + (value[N - 1] >> 63))
            }
        ));
        for limb in 0..N {
            let lower = wrapped[limb].wrapping_sub(upper[limb] << 32);
            self.0[limb] += (i128::from(upper[limb]) << 32) + i128::from(lower);
        }
        if !unsigned {
            self.0[N - 1] -= i128::from(negatives) << 64;
        }
    }

    pub(super) fn total(self) -> Sum {
        let base = Sum::from(i256::ONE << 64_u32);
        self.0
            .into_iter()
            .rfold(Sum::default(), |total, limb| total * base + i256::new(limb).into())
    }
}

/// Widens `(min, max)` to the rows that `mask` sets, each flipped by `bias`.
pub(super) fn extremes<W: Word>(
    values: &[W],
    bias: W,
    mask: Option<&[u64]>,
    seen: (W, W),
) -> (W, W) {
    if const { size_of::<W>() > 8 } {
        return wide_extremes(values, mask, seen);
    }
    vectorized!(fold_masked(
        values,
        mask,
        seen,
        #[inline(always)]
        |(min, max), value, keep| {
            let (value, keep) = (value ^ bias, keep.resize::<W>());
            (min.min(value & keep | W::MAX & !keep), max.max(value & keep | W::MIN & !keep))
        }
    ))
}

/// New extremes are rare, so one comparison and a branch beat wide conditional moves.
fn wide_extremes<W: Word>(
    values: &[W],
    mask: Option<&[u64]>,
    (mut min, mut max): (W, W),
) -> (W, W) {
    let mut row = 0;
    while row < values.len() {
        if min <= max {
            let span = max.wrapping_sub(min);
            let outside =
                values[row..].iter().position(|value| span.is_below(value.wrapping_sub(min)));
            let Some(skipped) = outside else { break };
            row += skipped;
        }
        if mask.is_none_or(|mask| mask[row / 64] >> (row % 64) & 1 == 1) {
            (min, max) = (min.min(values[row]), max.max(values[row]));
        }
        row += 1;
    }
    (min, max)
}
