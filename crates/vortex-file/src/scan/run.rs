//! Runs of rows that lie in the same segments, and the steps that narrow them.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use vortex_array_core::{Bitmap, Result};

use super::loader::Loader;
use super::query::Query;
use super::walk::{self, Part};
use crate::format::layout::Role;
use crate::pipeline::{CHUNK_ROWS, rows_that_fit};
use crate::predicate::{Condition, Filter, Verdict};
use crate::segment::Segment;

/// A run with at least one row that a scan may still keep.
#[derive(Clone)]
pub(super) struct Run {
    pub(super) query: Arc<Query>,
    pub(super) loader: Arc<Loader>,
    pub(super) rows: Range<u64>,
    /// The rows that are left, unless all are.
    pub(super) mask: Option<Bitmap>,
    /// What the zone maps have left of the filter, once they are read.
    filter: Option<Filter>,
}

/// What is read next, in this order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    ZoneMaps,
    Predicate,
    Result,
}

impl Run {
    pub(super) fn len(&self) -> usize {
        (self.rows.end - self.rows.start) as usize
    }

    /// The number of rows that are left.
    pub(super) fn count(&self) -> usize {
        self.mask.as_ref().map_or(self.len(), Bitmap::count_ones)
    }

    /// Whether the segments hold other rows than those that are left.
    pub(super) fn is_partial(&self) -> bool {
        let layouts = &self.query.file.layouts.by_segment;
        let flat = self.loader.segments().filter_map(|segment| layouts[segment.index].as_ref());
        let mut data = flat.map(|layout| &layout.place).filter(|it| it.role != Role::ZoneMap);
        let count = self.count() as u64;
        data.any(|place| place.rows.end - place.rows.start > count)
    }

    pub(super) fn stored_bytes(&self) -> u64 {
        self.loader.segments().map(|segment| segment.len()).sum()
    }

    /// Adds the segments that a stage reads and that have no bytes yet.
    pub(super) fn add_missing(&self, stage: Stage, missing: &mut Vec<Arc<Segment>>) {
        let (file, rows) = (&*self.query.file, || self.rows.clone());
        let mut add = |part: Part<'_>| {
            if let Part::Segment(index) = part {
                let segment = self.loader.segment(index);
                missing.extend(segment.is_missing().then(|| segment.clone()));
            }
        };
        let tested = self.filter().columns();
        for &column in if stage == Stage::Result { &self.query.columns } else { &tested } {
            if stage == Stage::ZoneMaps {
                for zones in walk::zones(file, column, rows()) {
                    walk::parts(zones.table, zones.zones, None, &mut add);
                }
            } else {
                walk::column_parts(file, column, rows(), &mut add);
            }
        }
    }

    fn filter(&self) -> &Filter {
        self.filter.as_ref().unwrap_or(&self.query.filter)
    }

    /// The run without the conditions that its zone maps settle, unless they rule it out.
    pub(super) fn pruned(&self) -> Result<Option<Self>> {
        let filter = self.filter().prune(&|condition| self.verdict(condition))?;
        let is_open = filter.as_constant() != Some(false);
        Ok(is_open.then(|| Self { filter: Some(filter), ..self.clone() }))
    }

    fn verdict(&self, condition: &Condition) -> Result<Verdict> {
        for zones in walk::zones(&self.query.file, condition.column, self.rows.clone()) {
            let table = self.loader.zones(&zones)?;
            let mut verdicts =
                zones.zones.clone().zip(table.scalars()).map(|(zone, row)| {
                    condition.verdict(&zones.map.zone(row), zones.rows_in(zone))
                });
            if let Ok(verdict @ (Verdict::NoRow | Verdict::EveryRow)) = verdicts.all_equal_value() {
                return Ok(verdict);
            }
        }
        Ok(Verdict::Open)
    }

    /// The run with only the rows that pass the filter, unless none does.
    pub(super) fn filtered(&self) -> Result<Option<Self>> {
        let candidates = self.mask.clone().unwrap_or_else(|| Bitmap::filled(true, self.len()));
        let kept = self.filter().select(candidates, &|condition, candidates| {
            let array = self.loader.column(condition.column, self.rows.clone())?;
            let passed = condition.select(&array, candidates);
            passed.map_err(|error| self.query.locate(error, condition.column, &self.rows))
        })?;
        let count = kept.count_ones();
        Ok((count > 0).then(|| Self { mask: (count < self.len()).then_some(kept), ..self.clone() }))
    }

    /// Keeps only the first so many of the rows that are left.
    pub(super) fn truncate(&mut self, count: usize) {
        let end = match &self.mask {
            Some(mask) => mask.ones().nth(count).unwrap_or(self.len()),
            None => count.min(self.len()),
        };
        if end < self.len() {
            self.rows.end = self.rows.start + end as u64;
            self.mask = self.mask.as_ref().map(|mask| mask.slice(0..end));
        }
    }
}

/// Cuts ascending rows into runs.
pub(super) struct Runs {
    query: Arc<Query>,
    /// The columns that the filter tests.
    tested: Vec<usize>,
    /// Those, and the columns of the result.
    read: Vec<usize>,
    most_rows: u64,
    /// The ranges still to start on, which ascend, are apart and are not empty.
    ranges: VecDeque<Range<u64>>,
    previous: Option<Arc<Loader>>,
}

impl Runs {
    pub(super) fn new(query: Arc<Query>, ranges: impl Into<VecDeque<Range<u64>>>) -> Self {
        let tested = query.filter.columns();
        let read = tested.iter().chain(&query.columns).copied().sorted_unstable().dedup().collect();
        let most_rows = rows_that_fit(&query.dtype, CHUNK_ROWS) as u64;
        Self { query, tested, read, most_rows, ranges: ranges.into(), previous: None }
    }
}

impl Iterator for Runs {
    type Item = Run;

    fn next(&mut self) -> Option<Run> {
        let (file, start) = (&self.query.file, self.ranges.front()?.start);
        let run_of = |&column: &usize| file.layouts.root.run_from(start, file.field_of(column));
        let limit =
            start.saturating_add(self.read.iter().map(run_of).fold(self.most_rows, u64::min));
        let mut taken = Vec::new();
        while let Some(range) = self.ranges.pop_front_if(|range| range.start < limit) {
            if range.end > limit {
                self.ranges.push_front(limit..range.end);
            }
            taken.push((range.start - start) as usize..(range.end.min(limit) - start) as usize);
        }
        let len = taken.last()?.end;
        let has_gaps = taken.iter().map(Range::len).sum::<usize>() < len;
        let (rows, mask) =
            (start..start + len as u64, has_gaps.then(|| Bitmap::from_ranges(taken, len)));
        let columns = (&self.read[..], &self.tested[..]);
        let loader = Arc::new(Loader::new(file, &rows, columns, self.previous.as_deref()));
        self.previous = (!self.ranges.is_empty()).then(|| loader.clone());
        Some(Run { query: self.query.clone(), loader, rows, mask, filter: None })
    }
}
