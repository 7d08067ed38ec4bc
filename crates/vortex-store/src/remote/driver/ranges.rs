//! Which requests to make for some ranges.

use std::ops::Range;

use itertools::Itertools;

/// Unwanted bytes up to this many cost less than another request.
const LARGEST_GAP: u64 = 256 << 10;
/// A request takes in no further range once it is this long, so that several share a large read.
const REQUEST_BYTES: u64 = 8 << 20;

/// Ascending requests, such that each range lies whole within one.
pub(super) fn join(mut ranges: Vec<Range<u64>>) -> Vec<Range<u64>> {
    ranges.sort_unstable_by_key(|range| range.start);
    let joined = ranges.into_iter().coalesce(|request, next| {
        let has_room = request.end - request.start < REQUEST_BYTES;
        if next.end <= request.end || has_room && next.start <= request.end + LARGEST_GAP {
            Ok(request.start..request.end.max(next.end))
        } else {
            Err((request, next))
        }
    });
    joined.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: u64 = 1 << 20;

    #[test]
    fn near_ranges_are_joined_and_far_ones_are_not() {
        assert_eq!(join(vec![MIB..2 * MIB, 90..100, 0..10, 0..10]), [0..100, MIB..2 * MIB]);
    }

    #[test]
    fn a_long_read_is_cut_between_ranges() {
        let ranges = (0..7).map(|index| 3 * index * MIB..3 * (index + 1) * MIB).collect();
        assert_eq!(join(ranges), [0..9 * MIB, 9 * MIB..18 * MIB, 18 * MIB..21 * MIB]);
    }
}
