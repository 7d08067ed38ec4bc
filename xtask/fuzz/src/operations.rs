//! All that a reader may ask of an array. Errors are welcome, and only a panic, a hang or a large
//! allocation is a finding.

use vortex_array_core::compute::{self, StringTest};
use vortex_array_core::{Array, Bitmap, Interval, Plain, Result, i256};

/// The most rows of a slice, so that an array too long to decode is still read somewhere.
const WINDOW: usize = 1500;

pub(crate) fn run_all(array: &Array) {
    let len = array.len();
    let (middle, end) = (len / 3..len / 3 + WINDOW.min(len / 2), len.saturating_sub(WINDOW)..len);
    for part in [0..len, middle].into_iter().chain((len > WINDOW).then_some(end)) {
        if let Ok(part) = array.slice(part) {
            decode(&part);
            calculate(&part);
            search(&part);
        }
    }
}

fn decode(array: &Array) {
    let check = |rows: Result<Plain>, len| {
        if let Ok(rows) = rows {
            assert_eq!((rows.dtype(), rows.len()), (array.dtype(), len), "{array:?}");
        }
    };
    let len = array.len();
    check(array.decode(), len);
    _ = array.validity();
    check(array.take(&[len.saturating_sub(1), 0, len / 2, 0]), 4);
    check(array.take(&[len / 2]), 1);
}

fn search(array: &Array) {
    let middle = array.take(&[array.len() / 2]);
    let Some(middle) = middle.as_ref().ok().and_then(|row| row.strings().ok()) else { return };
    for test in [StringTest::Equal(middle.get(0)), StringTest::Passes(&|row| row.len() % 2 == 0)] {
        if let Ok(found) = array.select_strings(test) {
            assert_eq!(found.len(), array.len(), "{array:?}");
        }
    }
}

fn calculate(array: &Array) {
    let (min, max) = (array.bounds().min(), array.bounds().max());
    let middle = (min >> 1_u32) + (max >> 1_u32);
    for (low, high) in [(middle, max), (max, max), (min, middle), (i256::ONE, i256::MAX)] {
        _ = array.select(Interval::non_empty(low, high));
    }
    let mask: Option<Bitmap> =
        (array.len() <= 4 * WINDOW).then(|| (0..array.len()).map(|row| row % 3 != 1).collect());
    for mask in std::iter::once(None).chain(mask.as_ref().map(Some)) {
        _ = compute::sum(array, mask);
        _ = compute::min_max(array, mask);
    }
}
