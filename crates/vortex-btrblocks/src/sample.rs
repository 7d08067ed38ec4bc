//! The rows that estimates are made from.

use std::ops::Range;

use vortex_array_core::Word;

/// The neighbouring rows in each window of a sample: enough to show runs and steps.
pub(crate) const WINDOW: usize = 32;

/// The rows in a full sample.
pub(crate) const FULL: usize = 1024;

/// The rows that are looked at when a scheme asks for an estimate of one of its children.
pub(crate) const SMALL: usize = 256;

/// The rows in the sample of a child, of which an array may have dozens.
pub(crate) fn child_size(len: usize) -> usize {
    (len / 32).next_multiple_of(WINDOW).clamp(SMALL, FULL)
}

/// One window from each of `size / WINDOW` equal stretches of the rows, at a place that is fixed but
/// follows no period of the data. `size` is below `len`.
pub(crate) fn windows(len: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    // Windows start at multiples of their size, so that a sample of a sample has whole ones.
    let (count, places) = (size / WINDOW, len / WINDOW);
    (0..count).map(move |index| {
        let scattered = ((index as u64 + 1).wrapping_mul(GOLDEN_RATIO) >> 32) as usize;
        let start = (index * places / count + scattered % (places / count)) * WINDOW;
        start..start + WINDOW
    })
}

/// The step into each value of a sample. The first of a window has none, and repeats the next.
pub(crate) fn steps<W: Word>(sample: &[W]) -> Vec<W> {
    let mut steps = Vec::with_capacity(sample.len());
    for window in sample.chunks(WINDOW) {
        let inner = window.array_windows().map(|[before, value]| value.wrapping_sub(*before));
        steps.push(inner.clone().next().unwrap_or(W::ZERO));
        steps.extend(inner);
    }
    steps
}

/// A value near the middle of a sample that is not empty.
pub(crate) fn median<W: Word>(sample: &[W]) -> W {
    let mut few: Vec<W> = sample.iter().copied().step_by((sample.len() / 64) | 1).collect();
    let middle = few.len() / 2;
    *few.select_nth_unstable(middle).1
}
