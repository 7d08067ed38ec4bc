//! Parts of a scan that run alone, as state machines without I/O.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use itertools::{Itertools, MinMaxResult};
use vortex_array_core::{ErrorKind, Result};

use super::query::Query;
use super::reorder::{WINDOW_ROWS, Windows};
use super::run::Runs;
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
    planned: Box<dyn Iterator<Item = (Range<u64>, Work)> + Send>,
}

impl<T> Splits<T> {
    /// The ranges are not empty. Where a limit is given, which rows pass it is not known yet, so
    /// they all make one split.
    pub(super) fn new(
        query: Query,
        ranges: Vec<Range<u64>>,
        limit: Option<u64>,
        output: Output<T>,
    ) -> Self {
        let (query, all) =
            (Arc::new(query), span(ranges.iter().flat_map(|r| [r.start, r.end - 1])));
        let (shared, window_rows) = (query.clone(), rows_that_fit(&query.dtype, WINDOW_ROWS));
        let ascends = ranges.is_sorted_by(|earlier, later| earlier.end <= later.start);
        let planned: Box<dyn Iterator<Item = _> + Send> = match (ascends, limit) {
            _ if ranges.is_empty() => Box::new(std::iter::empty()),
            (true, None) => Box::new(
                Runs::new(shared, ranges)
                    .map(|run| (run.rows.clone(), Work::Ascending(Waves::of_one(run)))),
            ),
            (true, Some(_)) => {
                let waves = Waves::new(shared.clone(), Runs::new(shared, ranges), limit);
                Box::new(std::iter::once((all, Work::Ascending(waves))))
            }
            (false, None) => Box::new(ranges.into_iter().flatten().batching(move |rows| {
                let window: Vec<_> = rows.take(window_rows).collect();
                let rows = Some(span(window.iter().copied())).filter(|rows| !rows.is_empty())?;
                let window = Box::new(window.into_iter());
                Some((
                    rows,
                    Work::Reordered(Windows::new(shared.clone(), window, window_rows, None).into()),
                ))
            })),
            (false, Some(_)) => {
                let rows = Box::new(ranges.into_iter().flatten());
                let windows = Windows::new(shared, rows, window_rows.min(CHUNK_ROWS), limit);
                Box::new(std::iter::once((all, Work::Reordered(windows.into()))))
            }
        };
        Self { query, output: output.into(), planned }
    }

    /// The same splits, with each result passed through `map` on the thread that steps them. If
    /// that fails with [`ErrorKind::Limit`] for a batch, it is given the rows again in smaller ones.
    pub fn map_results<U>(self, map: impl Fn(T) -> Result<U> + Send + Sync + 'static) -> Splits<U>
    where
        T: 'static,
    {
        let Self { query, output, planned } = self;
        let decodes = output.decodes;
        let finish = Box::new(move |selected: &Selected| map((output.finish)(selected)?));
        Splits { query, output: Output { finish, decodes }.into(), planned }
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
        let (rows, work) = self.planned.next()?;
        let (query, output) = (self.query.clone(), self.output.clone());
        let (ready, most_rows) = (VecDeque::new(), usize::MAX);
        Some(Split { query, output, rows, work: Some(work), ready, most_rows })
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
    /// The most rows in a batch, which falls whenever one turns out too large.
    most_rows: usize,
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

    /// The result for some rows, unless they are too large, and were put back in two parts.
    fn finish(&mut self, selected: &Selected) -> Result<Option<T>> {
        let Output { finish, decodes } = &*self.output;
        if *decodes {
            self.most_rows = self.most_rows.min(selected.rows_that_fit());
        }
        if selected.count() <= self.most_rows {
            match finish(selected) {
                Err(error)
                    if error.kind() == ErrorKind::Limit && *decodes && selected.count() > 1 =>
                {
                    self.most_rows = selected.count() / 2;
                }
                result => {
                    selected.cache_if_look_up();
                    return result.map(Some);
                }
            }
        }
        let [first, rest] = selected.split_at(self.most_rows);
        self.ready.push_front(rest);
        self.ready.push_front(first);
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
