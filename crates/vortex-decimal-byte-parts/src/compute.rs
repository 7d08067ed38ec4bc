//! Comparisons and aggregates, part by part. Parts run from the most significant to the least.

use vortex_array_core::compute::stream::{for_each_block, mark_within};
use vortex_array_core::{Array, Bitmap, Interval, Result, Sum, i256, with_word};

/// Rows that are fewer than one in so many are picked out of the parts, rather than scanned for.
const SPARSE: usize = 256;

/// The top part settles every row but those that tie with an end of `wanted`, and only those ask
/// the parts below. The bit of a row that `among` does not set is arbitrary.
pub(crate) fn select(parts: &[Array], wanted: Interval, among: Option<&Bitmap>) -> Result<Bitmap> {
    if let Some(among) = among.filter(|among| among.count_ones() * SPARSE < among.len()) {
        let picked = parts.iter().map(|part| part.filter(among)?.into_array());
        return Ok(select(&picked.collect::<Result<Vec<_>>>()?, wanted, None)?.spread(among));
    }
    let (top, below) = (&parts[0], &parts[1..]);
    let shift = 64 * below.len() as u32;
    let window = Interval::new(i256::ZERO, (i256::ONE << shift) - 1);
    let (first, last) = (wanted.min() >> shift, wanted.max() >> shift);
    let (low, high) = (wanted.min() & window.max(), wanted.max() & window.max());
    let mut ends = if first == last {
        vec![(first, Interval::new(low, high))]
    } else {
        vec![(first, Interval::new(low, window.max())), (last, Interval::new(i256::ZERO, high))]
    };
    let possible = bounds(below);
    ends.retain(|&(end, rest)| top.bounds().contains(end) && !rest.covers(possible));

    let unsettled = |end| i128::from(ends.iter().any(|&(at, _)| at == end));
    let settled = Interval::non_empty(first + unsettled(first), last - unsettled(last));
    let ties = ends.iter().map(|&(end, _)| Some(Interval::point(end)));
    let mut marks = select_each(top, [settled].into_iter().chain(ties).collect(), among)?;
    let mut found = marks.remove(0);
    for (tied, (_, rest)) in marks.into_iter().zip(ends) {
        let tied = among.map_or_else(|| tied.clone(), |among| among & &tied);
        if tied.count_ones() > 0 {
            found = &found | &(&tied & &select(below, rest, Some(&tied))?);
        }
    }
    Ok(found)
}

/// The values that the parts can stand for together.
pub(crate) fn bounds<'a>(parts: impl IntoIterator<Item = &'a Array>) -> Interval {
    let join = |upper: i256, lower: i256| upper << 64_u32 | lower;
    parts.into_iter().map(Array::bounds).fold(Interval::point(i256::ZERO), |upper, lower| {
        Interval::new(join(upper.min(), lower.min()), join(upper.max(), lower.max()))
    })
}

/// The rows of a part in each interval, for which it is decoded at most once.
fn select_each(
    part: &Array,
    intervals: Vec<Option<Interval>>,
    among: Option<&Bitmap>,
) -> Result<Vec<Bitmap>> {
    let intervals = intervals.into_iter().map(|interval| interval?.intersect(part.bounds()));
    let intervals: Vec<_> = intervals.collect();
    if intervals.iter().flatten().count() < 2 {
        return intervals.into_iter().map(|interval| part.select(interval)).collect();
    }
    let mut marks = vec![vec![0; part.len().div_ceil(64)]; intervals.len()];
    with_word!(part.width(), W => for_each_block(part, 0..part.len(), among, |offset, values: &[W], _| {
        for (interval, words) in intervals.iter().zip(&mut marks) {
            if let Some(interval) = interval {
                mark_within(values, *interval, &mut words[offset / 64..]);
            }
        }
        Ok(())
    }))?;
    Ok(marks.into_iter().map(|words| Bitmap::from_words(words, part.len())).collect())
}

pub(crate) fn sum(parts: &[Array], mask: Option<&Bitmap>) -> Result<Sum> {
    let base = Sum::from(i256::ONE << 64_u32);
    parts.iter().try_fold(Sum::default(), |upper, part| Ok(upper * base + part.sum_of(mask)?))
}

pub(crate) fn min_max(parts: &[Array], mask: Option<&Bitmap>) -> Result<Option<Interval>> {
    let Some(top) = parts[0].min_max_of(mask)? else { return Ok(None) };
    if parts.len() == 1 {
        return Ok(Some(top));
    }
    let among_ties = |end: i256| {
        let tied = parts[0].select(Some(Interval::point(end)))?;
        let below =
            min_max(&parts[1..], Some(&mask.map_or_else(|| tied.clone(), |mask| mask & &tied)))?;
        let upper = end << (64 * (parts.len() - 1));
        Result::<_>::Ok(below.and_then(|below| below.map(|lower| Some(upper | lower))))
    };
    let lowest = among_ties(top.min())?;
    let highest = if top.min() == top.max() { lowest } else { among_ties(top.max())? };
    Ok(lowest.zip(highest).map(|(lowest, highest)| lowest.hull(highest)))
}
