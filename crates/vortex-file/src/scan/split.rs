//! Parts of a scan that run alone, as state machines without I/O.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use itertools::{Itertools, MinMaxResult};
use vortex_array_core::{ErrorKind, Result};

use super::query::Query;
use super::reorder::{WINDOW_ROWS, Windows};
use super::run::{Run, Runs};
use super::selected::Selected;
use super::waves::{Progress, Waves};
use crate::pipeline::{CHUNK_ROWS, rows_that_fit};
use crate::segment::Segment;

/// What a [`Split`] answers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step<T> {
    /// It lacks these bytes of the file. The ranges ascend and do not overlap.
    Need(Vec<Range<u64>>),
    /// Its next result.
    Ready(T),
    /// It has no more.
    Done,
}

type Finish<T> = dyn Fn(&Selected) -> Result<T> + Send + Sync;

/// Turns selected rows into what a scan yields.
pub(super) struct Output<T> {
    pub(super) finish: Box<Finish<T>>,
    /// Whether `finish` decodes the rows and has no other effect, so that rows which are too large
    /// can be given to it again in parts.
    pub(super) decodes: bool,
}

/// The splits of a scan, in the order of their results. They are planned as they are taken, with
/// no I/O. A driver runs them, in any order, and puts their results one after another.
///
/// ```
/// # use vortex_array_core::Plain;
/// # use vortex_file::{ReadOptions, WriteOptions};
/// use vortex_file::{Opening, Source, Step};
/// # let (rows, mut bytes) = (Plain::primitive((0..1000_i64).collect()), Vec::new());
/// # let options = WriteOptions::new().with_chunk_rows(100);
/// # let mut writer = options.writer(&mut bytes, rows.dtype().clone())?;
/// # writer.write(&rows)?;
/// # writer.finish()?;
/// # let store = bytes::Bytes::from(bytes);
///
/// let (size, mut tail) = (store.size()?, bytes::Bytes::new());
/// let file = loop {
///     match ReadOptions::new().open_tail(size, tail, store.clone())? {
///         Opening::NeedsFrom(start) => tail = store.read_range(start..size)?,
///         Opening::Open(file) => break file,
///     }
/// };
/// let mut rows = 0;
/// for mut split in file.scan().with_predicate("value >= 750".parse()?).splits()? {
///     loop {
///         match split.step()? {
///             Step::Need(ranges) => {
///                 for range in ranges {
///                     split.supply(range.start, &store.read_range(range)?);
///                 }
///             }
///             Step::Ready(batch) => rows += batch.num_rows(),
///             Step::Done => break,
///         }
///     }
/// }
/// assert_eq!(rows, 250);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Splits<T> {
    pub(super) query: Arc<Query>,
    output: Arc<Output<T>>,
    /// The chosen rows, none of the ranges empty, until planning begins.
    ranges: Vec<Range<u64>>,
    limit: Option<u64>,
    planned: Option<Planned>,
}

/// The rows and the work of each split.
type Planned = Box<dyn Iterator<Item = (Range<u64>, Work)> + Send>;

impl<T> Splits<T> {
    pub(super) fn new(
        query: Query,
        ranges: Vec<Range<u64>>,
        limit: Option<u64>,
        output: Output<T>,
    ) -> Self {
        Self { query: query.into(), output: output.into(), ranges, limit, planned: None }
    }

    /// The same splits, with each result passed through `map` on the thread that steps them. If
    /// that fails with [`ErrorKind::Limit`] for a batch, it is given the rows again in smaller ones.
    pub fn map_results<U>(self, map: impl Fn(T) -> Result<U> + Send + Sync + 'static) -> Splits<U>
    where
        T: 'static,
    {
        let Self { query, output, ranges, limit, planned } = self;
        let decodes = output.decodes;
        let finish = Box::new(move |selected: &Selected| map((output.finish)(selected)?));
        Splits { query, output: Output { finish, decodes }.into(), ranges, limit, planned }
    }

    /// How many threads the file was opened with. With one, a step uses no other than its caller's.
    pub fn threads(&self) -> usize {
        self.query.workers.threads()
    }

    /// For a driver to call while it waits.
    ///
    /// # Errors
    ///
    /// If the scan was [stopped](crate::Scan::with_stop).
    pub fn check_stop(&self) -> Result<()> {
        self.query.check_stop()
    }
}

/// Which rows reach a `limit` is not known yet, so with one they all make a single split.
fn plan(query: Arc<Query>, ranges: Vec<Range<u64>>, limit: Option<u64>) -> Planned {
    let all = span(ranges.iter().flat_map(|range| [range.start, range.end - 1]));
    let single = |work| -> Planned { Box::new(std::iter::once((all, work))) };
    let window_rows = rows_that_fit(&query.dtype, WINDOW_ROWS);
    let ascends = ranges.is_sorted_by(|earlier, later| earlier.end <= later.start);
    match (ascends, limit) {
        _ if ranges.is_empty() => Box::new(std::iter::empty()),
        (true, None) => {
            let split = |run: Run| (run.rows.clone(), Work::Ascending(Waves::of_one(run)));
            Box::new(Runs::new(query, ranges).map(split))
        }
        (true, Some(_)) => {
            single(Work::Ascending(Waves::new(query.clone(), Runs::new(query, ranges), limit)))
        }
        (false, None) => Box::new(ranges.into_iter().flatten().batching(move |rows| {
            let window: Vec<_> = rows.take(window_rows).collect();
            let rows = Some(span(window.iter().copied())).filter(|rows| !rows.is_empty())?;
            let windows = Windows::new(query.clone(), window, window_rows, None);
            Some((rows, Work::Reordered(windows.into())))
        })),
        (false, Some(_)) => {
            let rows = ranges.into_iter().flatten();
            single(Work::Reordered(
                Windows::new(query, rows, window_rows.min(CHUNK_ROWS), limit).into(),
            ))
        }
    }
}

/// The shortest range that holds all these rows.
fn span(rows: impl Iterator<Item = u64>) -> Range<u64> {
    match rows.minmax() {
        MinMaxResult::NoElements => 0..0,
        MinMaxResult::OneElement(only) => only..only + 1,
        MinMaxResult::MinMax(first, last) => first..last + 1,
    }
}

impl<T> Iterator for Splits<T> {
    type Item = Split<T>;

    fn next(&mut self) -> Option<Split<T>> {
        let begin = || plan(self.query.clone(), std::mem::take(&mut self.ranges), self.limit);
        let (rows, work) = self.planned.get_or_insert_with(begin).next()?;
        let (query, output) = (self.query.clone(), self.output.clone());
        Some(Split { query, output, rows, work: Some(work), ready: VecDeque::new() })
    }
}

enum Work {
    Ascending(Waves),
    Reordered(Box<Windows>),
}

/// A part of a scan that can run alone, on any thread. It asks for zone maps, then for the
/// predicate's columns, then for the rest, and never touches a source.
///
/// Neighbours may need the same bytes, such as those of a zone map. What is supplied to one of them
/// is supplied to all.
pub struct Split<T> {
    pub(super) query: Arc<Query>,
    output: Arc<Output<T>>,
    rows: Range<u64>,
    /// `None` once the split has failed or is done.
    work: Option<Work>,
    ready: VecDeque<Selected>,
}

impl<T> Split<T> {
    /// The rows of the file that it lies within. For a scan of ascending rows they name the split:
    /// [`Scan::within`](crate::Scan::within) gives the same results, on any machine.
    pub fn rows(&self) -> Range<u64> {
        self.rows.clone()
    }

    /// About the most bytes of the file that it holds at once.
    pub fn stored_bytes(&self) -> u64 {
        self.waves().map_or(0, Waves::stored_bytes)
    }

    /// The ranges that it lacks, as in [`Step::Need`], found without decoding. If there are none,
    /// it is time to [`step`](Self::step).
    pub fn needs(&self) -> Vec<Range<u64>> {
        self.missing().map(|segment| segment.range.clone()).collect()
    }

    /// Hands over the bytes of the file from `offset` on. They may come in any order and span many
    /// ranges: the split takes each whole range that it needs now or may need next.
    pub fn supply(&self, offset: u64, bytes: &Bytes) {
        self.waves().inspect(|waves| waves.supply(offset, bytes));
    }

    /// Works until it has a result or lacks bytes.
    ///
    /// # Errors
    ///
    /// If a segment is damaged, malformed or past the limits, or the scan was stopped. The split is
    /// then done.
    pub fn step(&mut self) -> Result<Step<T>> {
        let step = self.try_step();
        if matches!(step, Err(_) | Ok(Step::Done)) {
            (self.work, self.ready) = Default::default();
        }
        step
    }

    fn try_step(&mut self) -> Result<Step<T>> {
        loop {
            while let Some(selected) = self.ready.pop_front() {
                self.query.check_stop()?;
                if let Some(result) = self.finish(&selected)? {
                    return Ok(Step::Ready(result));
                }
            }
            let progress = match &mut self.work {
                Some(Work::Ascending(waves)) => waves.step()?,
                Some(Work::Reordered(windows)) => windows.step()?,
                None => Progress::Done,
            };
            match progress {
                Progress::Selected(selected) => self.ready = selected.into(),
                Progress::Done => return Ok(Step::Done),
                Progress::Blocked => {
                    // A neighbour may have been given the bytes meanwhile.
                    if let Some(ranges) = Some(self.needs()).filter(|ranges| !ranges.is_empty()) {
                        return Ok(Step::Need(ranges));
                    }
                }
            }
        }
    }

    /// The result for some rows, unless they are too large, and were put back in halves.
    fn finish(&mut self, selected: &Selected) -> Result<Option<T>> {
        let may_halve = self.output.decodes && selected.count() > 1;
        if !(may_halve && selected.looks_too_large()) {
            let result = (self.output.finish)(selected);
            if !(may_halve && result.as_ref().is_err_and(|it| it.kind() == ErrorKind::Limit)) {
                selected.cache_if_look_up();
                return result.map(Some);
            }
        }
        selected.halves().into_iter().rev().for_each(|half| self.ready.push_front(half));
        Ok(None)
    }

    /// While rows are ready, the next step needs nothing.
    pub(super) fn missing(&self) -> impl Iterator<Item = &Arc<Segment>> {
        self.waves().filter(|_| self.ready.is_empty()).into_iter().flat_map(Waves::missing)
    }

    fn waves(&self) -> Option<&Waves> {
        Some(match self.work.as_ref()? {
            Work::Ascending(waves) => waves,
            Work::Reordered(windows) => windows.waves(),
        })
    }
}
