//! The blocking driver, which reads from the file's source on the file's threads.

use std::iter::Peekable;
use std::sync::Arc;

use vortex_array_core::Result;

use super::query::Query;
use super::split::{Split, Splits, Step};
use crate::open_file::length;
use crate::pipeline::{CHUNK_ROWS, Pipeline, rows_that_fit};
use crate::source::read_exactly;

impl<T: Send + 'static> Splits<T> {
    /// Runs the splits, several ahead, with blocking reads of the file's source.
    pub fn run(mut self) -> Results<T> {
        // Blocking reads gain nothing from being asked for together, and a few groups stay in cache.
        Arc::make_mut(&mut self.query).read_ahead = self.query.workers.jobs_ahead();
        let (query, pipeline) = (self.query.clone(), Pipeline::new(self.query.workers.clone()));
        Results(Some(Driver { query, splits: self.peekable(), pipeline, current: None }))
    }
}

/// The results of a scan, in order. They end after the first error, so that no later row can pass
/// for the next one.
pub struct Results<T>(Option<Driver<T>>);

impl<T: Send + 'static> Iterator for Results<T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = self.0.as_mut()?.next().transpose();
        self.0.take_if(|_| !matches!(next, Some(Ok(_))));
        next
    }
}

struct Driver<T> {
    query: Arc<Query>,
    splits: Peekable<Splits<T>>,
    /// Splits that run ahead to their first result. Most have no other.
    pipeline: Pipeline<(Split<T>, Result<Option<T>>)>,
    /// The split whose results are being taken.
    current: Option<Split<T>>,
}

impl<T: Send + 'static> Driver<T> {
    fn next(&mut self) -> Result<Option<T>> {
        loop {
            if let Some(split) = &mut self.current
                && let Some(result) = next_result(split)?
            {
                return Ok(Some(result));
            }
            self.current = None;
            self.query.check_stop()?;
            self.start_splits();
            if self.current.is_none() {
                let Some((split, first)) = self.pipeline.pop() else { return Ok(None) };
                self.current = Some(split);
                if let Some(result) = first? {
                    return Ok(Some(result));
                }
            }
        }
    }

    fn start_splits(&mut self) {
        while (!self.pipeline.is_full() || self.pipeline.may_run_dry())
            && let Some(mut split) = self.splits.next()
        {
            // With nothing to do meanwhile, handing a split to another thread only costs time.
            if self.pipeline.is_empty() && self.splits.peek().is_none() {
                self.current = Some(split);
                return;
            }
            let (dtype, rows) = (&self.query.dtype, split.rows());
            let rows = length(rows.end - rows.start).min(rows_that_fit(dtype, 16 * CHUNK_ROWS));
            let bytes = rows.saturating_mul(dtype.min_row_bytes());
            self.pipeline.push(bytes.max(length(split.stored_bytes())), move || {
                let first = next_result(&mut split);
                (split, first)
            });
        }
    }
}

fn next_result<T>(split: &mut Split<T>) -> Result<Option<T>> {
    loop {
        match split.step()? {
            Step::Ready(result) => return Ok(Some(result)),
            Step::Done => return Ok(None),
            Step::Need(_) => {
                let (query, missing) = (&*split.query, split.missing().collect::<Vec<_>>());
                query.workers.map(missing.len(), |index| {
                    let segment = missing[index];
                    segment.fill(|| read_exactly(&*query.file.source, segment.range.clone()));
                    Ok(())
                })?;
            }
        }
    }
}
