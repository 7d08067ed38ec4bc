//! The order in which a scan for the top N rows reads, so that its filter soon rules out the rest.

use std::collections::VecDeque;
use std::ops::Range;

use datafusion::common::ScalarValue;
use itertools::Itertools;
use vortex_array_core::{Error, Result};
use vortex_dataset::Dataset;

/// The first file is cut at the ends of its chunks, into at most so many parts.
const MAX_PARTS: usize = 4096;

/// The column that a sort looks at first.
#[derive(Clone, Debug)]
pub(super) struct SortKey {
    pub(super) column: String,
    pub(super) descending: bool,
}

/// Some rows of a dataset of one file.
pub(super) type Part = (Dataset, Range<u64>);

/// The files by their bounds on the key, from the most promising.
///
/// That one is cut into parts that double in size, from the end at which it has its best rows if
/// it is sorted.
pub(super) fn best_first(splits: &[Dataset], key: &SortKey) -> Result<VecDeque<Part>> {
    let mut files = Vec::new();
    for split in splits {
        let column = split.schema()?.index_of(&key.column).map_err(Error::invalid)?;
        for file in split.split_by_file()? {
            let statistics = file.statistics()?.swap_remove(column);
            let bound = if key.descending { statistics.max } else { statistics.min };
            files.push((bound.and_then(|it| ScalarValue::try_from_array(&it, 0).ok()), file));
        }
    }
    // Bounds of one column have one type, and so a total order.
    files.sort_by(|(a, _), (b, _)| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
    if key.descending {
        files.reverse();
    }
    let mut parts = VecDeque::new();
    for (_, file) in files {
        let ranges = match parts.is_empty() {
            true => doubling(&file, key.descending)?,
            false => Vec::from_iter(Some(0..file.rows()?)),
        };
        parts.extend(ranges.into_iter().map(|rows| (file.clone(), rows)));
    }
    Ok(parts)
}

fn doubling(file: &Dataset, from_end: bool) -> Result<Vec<Range<u64>>> {
    let mut sizes: Vec<_> = file.splits(MAX_PARTS)?.iter().map(Dataset::rows).try_collect()?;
    if from_end {
        sizes.reverse();
    }
    let (rows, mut done, mut ranges) = (file.rows()?, 0, Vec::new());
    for (_, chunks) in &sizes.into_iter().zip(1_usize..).chunk_by(|(_, number)| number.ilog2()) {
        let end = done + chunks.map(|(size, _)| size).sum::<u64>();
        ranges.push(if from_end { rows - end..rows - done } else { done..end });
        done = end;
    }
    Ok(ranges)
}
