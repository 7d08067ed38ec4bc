//! What is timed, and how. The `upstream` package includes this file, so that both sides agree.

use std::hint::black_box;
use std::time::Duration;

use anyhow::Result;
use cpu_time::ThreadTime;

/// The rows that [`Work::Take`] takes from each chunk.
pub const TAKEN_ROWS: usize = 100;

/// A job that is done to each chunk of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Work {
    /// From Arrow to the compressed form.
    Compress,
    /// Back to Arrow, in the type that came in.
    Decode,
    /// A boolean for each row: whether it is below the column's median.
    Filter,
    /// The exact total.
    Sum,
    /// The rows of [`rows_to_take`], as Arrow.
    Take,
}

impl Work {
    /// Every kind, in the order of its number.
    pub const ALL: [Self; 5] = [Self::Compress, Self::Decode, Self::Filter, Self::Sum, Self::Take];
}

/// Row numbers that are scattered over a chunk, in no order.
pub fn rows_to_take(chunk_rows: usize) -> Vec<usize> {
    let scatter = |draw: u64| (draw * draw).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
    (1..=TAKEN_ROWS as u64).map(|draw| scatter(draw) as usize % chunk_rows).collect()
}

/// This thread's processor time for a job on each chunk, whose output is dropped before the next.
///
/// # Errors
///
/// If the job fails.
pub fn time_each<T>(chunks: usize, mut job: impl FnMut(usize) -> Result<T>) -> Result<Duration> {
    let start = ThreadTime::now();
    for chunk in 0..chunks {
        black_box(job(chunk)?);
    }
    Ok(start.elapsed())
}
