//! Row groups, and the stages that narrow them.
//!
//! A file does not list its row groups. They are the rows that lie in the same chunk of each column
//! that a scan reads.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use vortex_array_core::{Bitmap, Plain, Result};

use super::loader::Loader;
use super::query::Query;
use super::walk::{self, DictionaryRows, Part};
use crate::format::layout::Role;
use crate::pipeline::{CHUNK_ROWS, rows_that_fit};
use crate::predicate::{Condition, Filter, Verdict};
use crate::segment::Segment;

/// To pick at most so many rows from a longer chunk is a look-up.
pub(super) const LOOK_UP_ROWS: usize = 256;

/// A row group with at least one row that a scan may still keep.
#[derive(Clone)]
pub(super) struct RowGroup {
    pub(super) query: Arc<Query>,
    pub(super) loader: Arc<Loader>,
    pub(super) rows: Range<u64>,
    /// The rows that are left, unless all are.
    pub(super) mask: Option<Bitmap>,
    /// What zone maps and indexes have left of the filter, once they are read.
    filter: Option<Filter>,
    /// In a look-up, the codes of the kept rows in each of the scan's columns that has a dictionary.
    codes: Vec<Option<Result<Plain>>>,
}

/// What is read next, in this order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    /// The zone maps and indexes of the predicate's columns.
    Pruning,
    /// The predicate's columns.
    Filtering,
    /// The scan's columns, in a look-up without the pages of their dictionaries.
    Projection,
    /// The pages that the codes of a look-up point into.
    DictionaryPages,
}

impl RowGroup {
    pub(super) fn len(&self) -> usize {
        (self.rows.end - self.rows.start) as usize
    }

    /// The number of rows that are left.
    pub(super) fn count(&self) -> usize {
        self.mask.as_ref().map_or(self.len(), Bitmap::count_ones)
    }

    /// Whether a few rows are left of chunks that hold more.
    pub(super) fn is_look_up(&self) -> bool {
        let (layouts, count) = (&self.query.file.layouts.by_segment, self.count());
        let flat = self.loader.segments().filter_map(|segment| layouts[segment.index].as_ref());
        let mut chunks =
            flat.map(|it| &it.place).filter(|it| it.holds_rows() || it.role == Role::Residual);
        count <= LOOK_UP_ROWS && chunks.any(|it| it.rows.end - it.rows.start > count as u64)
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
        match stage {
            Stage::Pruning => {
                for column in self.filter().columns() {
                    for zones in walk::zones(file, column, rows()) {
                        walk::parts(zones.table, zones.zones, None, &mut add);
                    }
                }
            }
            Stage::Filtering => {
                for column in self.filter().columns() {
                    walk::column_parts(file, column, rows(), &mut add);
                }
            }
            Stage::Projection => {
                let looks_up = self.looks_up_values();
                for &column in &self.query.columns {
                    match looks_up.then(|| self.dictionary(column)).flatten() {
                        Some(it) if it.is_paged() => walk::parts(it.codes, it.rows, None, &mut add),
                        _ => walk::column_parts(file, column, rows(), &mut add),
                    }
                }
            }
            Stage::DictionaryPages => {
                for index in 0..self.codes.len() {
                    // An error is reported when the rows are decoded.
                    let Some((dictionary, Ok(codes))) = self.kept_codes(index) else { continue };
                    let used = dictionary.used_by(codes).unwrap_or_default();
                    for (page, _) in dictionary.pages_of(&used) {
                        walk::parts(page, 0..page.rows, None, &mut add);
                    }
                }
            }
        }
    }

    fn filter(&self) -> &Filter {
        self.filter.as_ref().unwrap_or(&self.query.filter)
    }

    /// The group without the conditions that zone maps and indexes settle, unless they rule it out.
    pub(super) fn pruned(&self) -> Result<Option<Self>> {
        let filter = self.filter().prune(&|condition| self.verdict(condition))?;
        let is_open = filter.as_constant() != Some(false);
        Ok(is_open.then(|| Self { filter: Some(filter), ..self.clone() }))
    }

    fn verdict(&self, condition: &Condition) -> Result<Verdict> {
        if self.query.indexes.rule_out(condition, &self.rows)? {
            return Ok(Verdict::NoRow);
        }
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

    /// The group with only the rows that pass the filter, unless none does.
    pub(super) fn filtered(&self) -> Result<Option<Self>> {
        let candidates = self.mask.clone().unwrap_or_else(|| Bitmap::filled(true, self.len()));
        let kept = self.filter().select(candidates, &|condition, candidates| {
            if let Some(dictionary) = self.dictionary(condition.column) {
                return dictionary.select(&self.loader, condition, candidates);
            }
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

    /// Whether dictionaries are read only where the kept rows point. A function that is given
    /// compressed columns may look at any row.
    pub(super) fn looks_up_values(&self) -> bool {
        self.query.decodes && self.query.file.layouts.has_indirection && self.is_look_up()
    }

    /// The group with the codes of its kept rows, if it looks their values up.
    pub(super) fn with_codes(&self) -> Result<Option<Self>> {
        if !self.looks_up_values() {
            return Ok(Some(self.clone()));
        }
        let kept = self
            .mask
            .as_ref()
            .map_or_else(|| (0..self.len()).collect(), |it| it.ones().collect_vec());
        let codes = self
            .query
            .columns
            .iter()
            .map(|&column| Some(self.dictionary(column)?.take_codes(&self.loader, &kept)));
        Ok(Some(Self { codes: codes.collect(), ..self.clone() }))
    }

    /// What [`with_codes`](Self::with_codes) found for one of the scan's columns.
    pub(super) fn kept_codes(&self, index: usize) -> Option<(DictionaryRows<'_>, &Result<Plain>)> {
        let codes = self.codes.get(index)?.as_ref()?;
        Some((self.dictionary(self.query.columns[index])?, codes))
    }

    fn dictionary(&self, column: usize) -> Option<DictionaryRows<'_>> {
        walk::dictionary(&self.query.file, column, self.rows.clone())
    }
}

/// Cuts ascending rows into row groups.
pub(super) struct RowGroups {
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

impl RowGroups {
    pub(super) fn new(query: Arc<Query>, ranges: impl Into<VecDeque<Range<u64>>>) -> Self {
        let tested = query.filter.columns();
        let read = tested.iter().chain(&query.columns).copied().sorted_unstable().dedup().collect();
        let most_rows = rows_that_fit(&query.dtype, CHUNK_ROWS) as u64;
        Self { query, tested, read, most_rows, ranges: ranges.into(), previous: None }
    }

    fn loader(&self, rows: &Range<u64>) -> Loader {
        let file = &self.query.file;
        let mut loader = Loader::new(file, self.previous.as_deref());
        let mut hold = |part: Part<'_>| loader.hold(part, self.previous.as_deref());
        self.read.iter().for_each(|&it| walk::column_parts(file, it, rows.clone(), &mut hold));
        for zones in self.tested.iter().flat_map(|&it| walk::zones(file, it, rows.clone())) {
            walk::parts(zones.table, zones.zones, None, &mut hold);
        }
        loader
    }
}

impl Iterator for RowGroups {
    type Item = RowGroup;

    fn next(&mut self) -> Option<RowGroup> {
        let (file, start) = (&self.query.file, self.ranges.front()?.start);
        let left = |&column: &usize| file.layouts.root.run_from(start, file.field_of(column));
        let limit = start.saturating_add(self.read.iter().map(left).fold(self.most_rows, u64::min));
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
        let loader = Arc::new(self.loader(&rows));
        self.previous = (!self.ranges.is_empty()).then(|| loader.clone());
        let query = self.query.clone();
        Some(RowGroup { query, loader, rows, mask, filter: None, codes: Vec::new() })
    }
}
