//! Takes ascending runs through their stages, several at a time.

use std::sync::Arc;

use bytes::Bytes;
use vortex_array_core::Result;

use super::query::Query;
use super::run::{Run, Runs, Stage};
use super::selected::Selected;
use crate::segment::Segment;

/// A wave stops growing once it may read so many bytes, or has so many runs.
const WAVE_BYTES: u64 = 32 << 20;
pub(super) const WAVE_RUNS: usize = 256;

/// What a step came to.
pub(super) enum Progress {
    /// Segments are missing.
    Blocked,
    Selected(Vec<Selected>),
    Done,
}

/// The runs of a wave pass each stage together, so that their bytes are asked for at once.
pub(super) struct Waves {
    query: Arc<Query>,
    later: Option<Runs>,
    wave: Vec<Run>,
    stage: Stage,
    /// What the stage lacked when it began, in the order of the file.
    wanted: Vec<Arc<Segment>>,
    /// The most runs in the next wave.
    most_runs: usize,
    rows_left: Option<u64>,
}

impl Waves {
    pub(super) fn of_one(run: Run) -> Self {
        Self::start(run.query.clone(), vec![run], None, None)
    }

    /// With a limit, the waves start small and double, so that little is read past it.
    pub(super) fn new(query: Arc<Query>, runs: Runs, limit: Option<u64>) -> Self {
        Self::start(query, Vec::new(), Some(runs), limit)
    }

    fn start(query: Arc<Query>, wave: Vec<Run>, later: Option<Runs>, limit: Option<u64>) -> Self {
        let most_runs = if limit.is_some() { 1 } else { query.wave_runs };
        let (stage, wanted) = (Stage::ZoneMaps, Vec::new());
        let mut waves = Self { query, later, wave, stage, wanted, most_runs, rows_left: limit };
        waves.begin_wave();
        waves
    }

    pub(super) fn stored_bytes(&self) -> u64 {
        let current = self.wave.iter().map(Run::stored_bytes).sum();
        if self.later.is_some() { WAVE_BYTES.max(current) } else { current }
    }

    pub(super) fn missing(&self) -> impl Iterator<Item = &Arc<Segment>> {
        self.wanted.iter().filter(|segment| segment.is_missing())
    }

    pub(super) fn supply(&self, offset: u64, reply: &Bytes) {
        self.wave.iter().for_each(|run| run.loader.supply(offset, reply));
    }

    pub(super) fn step(&mut self) -> Result<Progress> {
        while !self.wave.is_empty() {
            self.query.check_stop()?;
            if self.missing().next().is_some() {
                return Ok(Progress::Blocked);
            }
            match self.stage {
                Stage::ZoneMaps => self.narrow(Run::pruned, Stage::Predicate)?,
                Stage::Predicate => self.narrow(Run::filtered, Stage::Result)?,
                Stage::Result => {
                    let selected = self.wave.drain(..).map(Selected::stored).collect();
                    self.begin_wave();
                    return Ok(Progress::Selected(selected));
                }
            }
        }
        Ok(Progress::Done)
    }

    fn narrow(&mut self, narrow: fn(&Run) -> Result<Option<Run>>, next: Stage) -> Result<()> {
        let narrowed =
            self.query.workers.map(self.wave.len(), |index| narrow(&self.wave[index]))?;
        self.wave = narrowed.into_iter().flatten().collect();
        if self.wave.is_empty() {
            self.begin_wave()
        } else {
            self.begin(next)
        }
        Ok(())
    }

    fn begin_wave(&mut self) {
        let mut bytes = 0;
        while self.wave.len() < self.most_runs
            && bytes < WAVE_BYTES
            && let Some(later) = &mut self.later
        {
            match later.next().filter(|_| self.rows_left != Some(0)) {
                Some(run) => {
                    bytes += run.stored_bytes();
                    self.wave.push(run);
                }
                None => self.later = None,
            }
        }
        self.most_runs = self.query.wave_runs.min(2 * self.most_runs);
        let keeps_all = self.query.filter.as_constant() == Some(true);
        self.begin(if keeps_all { Stage::Result } else { Stage::ZoneMaps });
    }

    fn begin(&mut self, stage: Stage) {
        if let (Stage::Result, Some(left)) = (stage, &mut self.rows_left) {
            self.wave.retain_mut(|run| {
                let count = (run.count() as u64).min(*left);
                run.truncate(count as usize);
                *left -= count;
                count > 0
            });
        }
        self.stage = stage;
        self.wanted.clear();
        self.wave.iter().for_each(|run| run.add_missing(stage, &mut self.wanted));
        self.wanted.sort_unstable_by_key(|segment| segment.index);
        self.wanted.dedup_by_key(|segment| segment.index);
    }
}
