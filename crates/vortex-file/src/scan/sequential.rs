//! Reading ascending rows.

use std::sync::Arc;

use bytes::Bytes;
use vortex_array_core::Result;

use super::query::Query;
use super::row_group::{RowGroup, RowGroups, Stage};
use super::selected::Selected;
use crate::segment::Segment;

/// No further row group is read ahead once there are so many bytes, or so many groups.
const READ_AHEAD_BYTES: u64 = 32 << 20;
pub(super) const READ_AHEAD_GROUPS: usize = 256;

/// What a step came to.
pub(super) enum Progress {
    /// Segments are missing.
    Blocked,
    Selected(Vec<Selected>),
    Done,
}

/// Takes several row groups through each stage together, so that their bytes are asked for at once.
pub(super) struct Sequential {
    query: Arc<Query>,
    current: Vec<RowGroup>,
    later: Option<RowGroups>,
    stage: Stage,
    /// What the stage lacked when it began, in the order of the file.
    wanted: Vec<Arc<Segment>>,
    /// The most row groups to start on next.
    read_ahead: usize,
    rows_left: Option<u64>,
}

impl Sequential {
    pub(super) fn of_one(group: RowGroup) -> Self {
        Self::start(group.query.clone(), vec![group], None, None)
    }

    /// With a limit, the read-ahead starts small and doubles, so that little is read past it.
    pub(super) fn new(query: Arc<Query>, groups: RowGroups, limit: Option<u64>) -> Self {
        Self::start(query, Vec::new(), Some(groups), limit)
    }

    fn start(
        query: Arc<Query>,
        current: Vec<RowGroup>,
        later: Option<RowGroups>,
        rows_left: Option<u64>,
    ) -> Self {
        let read_ahead = if rows_left.is_some() { 1 } else { query.read_ahead };
        let (stage, wanted) = (Stage::Pruning, Vec::new());
        let mut reader = Self { query, current, later, stage, wanted, read_ahead, rows_left };
        reader.start_groups();
        reader
    }

    pub(super) fn stored_bytes(&self) -> u64 {
        let current = self.current.iter().map(|group| group.loader.own_bytes()).sum();
        if self.later.is_some() { READ_AHEAD_BYTES.max(current) } else { current }
    }

    pub(super) fn missing(&self) -> impl Iterator<Item = &Arc<Segment>> {
        self.wanted.iter().filter(|segment| segment.is_missing())
    }

    pub(super) fn supply(&self, offset: u64, reply: &Bytes) {
        self.query.indexes.loader().supply(offset, reply);
        self.current.iter().for_each(|group| group.loader.supply(offset, reply));
    }

    pub(super) fn step(&mut self) -> Result<Progress> {
        while !self.current.is_empty() {
            self.query.check_stop()?;
            if self.missing().next().is_some() {
                return Ok(Progress::Blocked);
            }
            match self.stage {
                Stage::Pruning => self.advance(RowGroup::pruned, Stage::Filtering)?,
                Stage::Filtering => self.advance(RowGroup::filtered, Stage::Projection)?,
                Stage::Projection if self.current.iter().any(RowGroup::looks_up_values) => {
                    self.advance(RowGroup::with_codes, Stage::DictionaryPages)?;
                }
                Stage::Projection | Stage::DictionaryPages => {
                    let selected = self.current.drain(..).map(Selected::stored).collect();
                    self.start_groups();
                    return Ok(Progress::Selected(selected));
                }
            }
        }
        Ok(Progress::Done)
    }

    /// Replaces each row group by what a stage leaves of it.
    fn advance(
        &mut self,
        work: fn(&RowGroup) -> Result<Option<RowGroup>>,
        next: Stage,
    ) -> Result<()> {
        let left = self.query.workers.map(self.current.len(), |at| work(&self.current[at]))?;
        self.current = left.into_iter().flatten().collect();
        if self.current.is_empty() {
            self.start_groups()
        } else {
            self.start_stage(next)
        }
        Ok(())
    }

    fn start_groups(&mut self) {
        let mut bytes = 0;
        while self.current.len() < self.read_ahead
            && bytes < READ_AHEAD_BYTES
            && let Some(later) = &mut self.later
        {
            match later.next().filter(|_| self.rows_left != Some(0)) {
                Some(group) => {
                    bytes += group.loader.own_bytes();
                    self.current.push(group);
                }
                None => self.later = None,
            }
        }
        self.read_ahead = self.query.read_ahead.min(2 * self.read_ahead);
        let keeps_all = self.query.filter.as_constant() == Some(true);
        self.start_stage(if keeps_all { Stage::Projection } else { Stage::Pruning });
    }

    fn start_stage(&mut self, stage: Stage) {
        if let (Stage::Projection, Some(left)) = (stage, &mut self.rows_left) {
            self.current.retain_mut(|group| {
                let count = (group.count() as u64).min(*left);
                group.truncate(count as usize);
                *left -= count;
                count > 0
            });
        }
        self.stage = stage;
        self.wanted.clear();
        if stage == Stage::Pruning && !self.current.is_empty() {
            self.wanted.extend(self.query.indexes.missing().cloned());
        }
        self.current.iter().for_each(|group| group.add_missing(stage, &mut self.wanted));
        self.wanted.sort_unstable_by_key(|segment| segment.index);
        self.wanted.dedup_by_key(|segment| segment.index);
    }
}
