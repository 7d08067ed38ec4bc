//! Comparisons and aggregates, part by part. Parts run from the most significant to the least.

use vortex_array_core::{Array, Bitmap, Interval, Result, Sum, i256};

/// The top part settles every row but those that tie with an end of `wanted`, and only those ask
/// the parts below.
pub(crate) fn select(parts: &[Array], wanted: Interval) -> Result<Bitmap> {
    let (top, below) = (&parts[0], &parts[1..]);
    let shift = 64 * below.len() as u32;
    let window = Interval::new(i256::ZERO, (i256::ONE << shift) - 1);
    let (first, last) = (wanted.min() >> shift, wanted.max() >> shift);
    let (low, high) = (wanted.min() & window.max(), wanted.max() & window.max());
    let ends = if first == last {
        vec![(first, Interval::new(low, high))]
    } else {
        vec![(first, Interval::new(low, window.max())), (last, Interval::new(i256::ZERO, high))]
    };

    let unsettled = |end| i128::from(ends.iter().any(|&(at, rest)| at == end && rest != window));
    let mut found =
        top.select(Interval::non_empty(first + unsettled(first), last - unsettled(last)))?;
    for (end, rest) in ends.into_iter().filter(|&(_, rest)| rest != window) {
        let tied = top.select(Some(Interval::point(end)))?;
        if tied.count_ones() > 0 {
            found = &found | &(&tied & &select(below, rest)?);
        }
    }
    Ok(found)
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
