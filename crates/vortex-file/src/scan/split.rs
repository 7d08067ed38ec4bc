//! Parts of a scan that run alone, as state machines without I/O.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use itertools::{Itertools, MinMaxResult};
use vortex_array_core::{ErrorKind, Result};

use super::query::Query;
use super::reordered::{MOST_ROWS_AT_ONCE, Reordered};
use super::row_group::RowGroups;
use super::selected::Selected;
use super::sequential::{Progress, Sequential};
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

/// Turns selected rows into what a scan yields.
pub(super) type Finish<T> = Arc<dyn Fn(&Selected) -> Result<T> + Send + Sync>;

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
    finish: Finish<T>,
    /// The chosen rows, none of the ranges empty, until planning begins.
    ranges: Vec<Range<u64>>,
    limit: Option<u64>,
    planned: Option<Planned>,
}

/// The rows and the reader of each split.
type Planned = Box<dyn Iterator<Item = (Range<u64>, Reader)> + Send>;

impl<T> Splits<T> {
    pub(super) fn new(
        query: Query,
        ranges: Vec<Range<u64>>,
        limit: Option<u64>,
        finish: Finish<T>,
    ) -> Self {
        Self { query: query.into(), finish, ranges, limit, planned: None }
    }

    /// The same splits, with each result passed through `map` on the thread that steps them. If
    /// that fails with [`ErrorKind::Limit`] for a batch, it is given the rows again in smaller ones.
    pub fn map_results<U>(self, map: impl Fn(T) -> Result<U> + Send + Sync + 'static) -> Splits<U>
    where
        T: 'static,
    {
        let Self { query, finish, ranges, limit, planned } = self;
        let finish = Arc::new(move |selected: &Selected| map(finish(selected)?));
        Splits { query, finish, ranges, limit, planned }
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
    let single = |reader| -> Planned { Box::new(std::iter::once((all, reader))) };
    let rows_at_once = rows_that_fit(&query.dtype, MOST_ROWS_AT_ONCE);
    let ascends = ranges.is_sorted_by(|earlier, later| earlier.end <= later.start);
    match (ascends, limit) {
        _ if ranges.is_empty() => Box::new(std::iter::empty()),
        (true, None) => Box::new(
            RowGroups::new(query, ranges)
                .map(|group| (group.rows.clone(), Reader::Sequential(Sequential::of_one(group)))),
        ),
        (true, Some(_)) => {
            let groups = RowGroups::new(query.clone(), ranges);
            single(Reader::Sequential(Sequential::new(query, groups, limit)))
        }
        (false, None) => Box::new(ranges.into_iter().flatten().batching(move |rows| {
            let rows: Vec<_> = rows.take(rows_at_once).collect();
            let span = Some(span(rows.iter().copied())).filter(|span| !span.is_empty())?;
            let reader = Reordered::new(query.clone(), rows, rows_at_once, None);
            Some((span, Reader::Reordered(reader.into())))
        })),
        (false, Some(_)) => {
            let rows = ranges.into_iter().flatten();
            let reader = Reordered::new(query, rows, rows_at_once.min(CHUNK_ROWS), limit);
            single(Reader::Reordered(reader.into()))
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
        let (rows, reader) = self.planned.get_or_insert_with(begin).next()?;
        let (query, finish) = (self.query.clone(), self.finish.clone());
        Some(Split { query, finish, rows, reader: Some(reader), ready: VecDeque::new() })
    }
}

enum Reader {
    Sequential(Sequential),
    Reordered(Box<Reordered>),
}

/// A part of a scan that can run alone, on any thread. It asks for zone maps and indexes, then for
/// the predicate's columns, then for the rest, and never touches a source.
///
/// Neighbours may need the same bytes, such as those of a zone map. What is supplied to one of them
/// is supplied to all.
pub struct Split<T> {
    pub(super) query: Arc<Query>,
    finish: Finish<T>,
    rows: Range<u64>,
    /// `None` once the split has failed or is done.
    reader: Option<Reader>,
    ready: VecDeque<Selected>,
}

impl<T> Split<T> {
    /// The rows of the file that it lies within. For a scan of ascending rows they name the split:
    /// [`Scan::within`](crate::Scan::within) gives the same results, on any machine.
    pub fn rows(&self) -> Range<u64> {
        self.rows.clone()
    }

    /// About the most bytes of the file that it holds at once, without those that it shares with the
    /// split before it.
    pub fn stored_bytes(&self) -> u64 {
        self.sequential().map_or(0, Sequential::stored_bytes)
    }

    /// The ranges that it lacks, as in [`Step::Need`], found without decoding. If there are none,
    /// it is time to [`step`](Self::step).
    pub fn needs(&self) -> Vec<Range<u64>> {
        self.missing().map(|segment| segment.range.clone()).collect()
    }

    /// Hands over the bytes of the file from `offset` on. They may come in any order and span many
    /// ranges: the split takes each whole range that it needs now or may need next.
    pub fn supply(&self, offset: u64, bytes: &Bytes) {
        self.sequential().inspect(|reader| reader.supply(offset, bytes));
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
            (self.reader, self.ready) = Default::default();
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
            let progress = match &mut self.reader {
                Some(Reader::Sequential(reader)) => reader.step()?,
                Some(Reader::Reordered(reader)) => reader.step()?,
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
        let may_halve = self.query.decodes && selected.count() > 1;
        if !(may_halve && selected.looks_too_large()) {
            let result = (self.finish)(selected);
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
        let reader = self.sequential().filter(|_| self.ready.is_empty());
        reader.into_iter().flat_map(Sequential::missing)
    }

    fn sequential(&self) -> Option<&Sequential> {
        Some(match self.reader.as_ref()? {
            Reader::Sequential(reader) => reader,
            Reader::Reordered(reader) => reader.sequential(),
        })
    }
}
