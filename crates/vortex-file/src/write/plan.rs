//! How each column is compressed, which one chunk finds out and the next ones follow.

use itertools::Itertools;
use vortex_array_core::Result;
use vortex_btrblocks::{CascadePlan, Hints};
use vortex_predicted::{Candidate, Chunk, Effort, Relation, Threads};

use super::encoder::{Encoder, Stored};
use crate::format::layout_ids::{PREDICTED, PREDICTED_V2};
use crate::pipeline::Workers;

/// The choices for all columns.
#[derive(Clone, Default)]
pub(super) struct Plan {
    columns: Vec<ColumnPlan>,
    /// The bytes a row of each column at the last search for relations, and the number of its chunk.
    searched: Option<(Vec<f64>, usize)>,
}

#[derive(Clone, Default)]
struct ColumnPlan {
    relation: Option<Relation>,
    /// One for each child of the relation, or one for the column itself.
    cascades: Vec<CascadePlan>,
    bytes_per_row: f64,
}

/// A column of a chunk, and the plan that would store another in the same way.
struct Outcome {
    stored: Stored,
    bytes: usize,
    plan: ColumnPlan,
}

impl Plan {
    /// Whether a formula computes with the numbers of a column, or one may still be found to.
    pub(super) fn needs_numbers_of(&self, index: usize) -> bool {
        let uses = |(target, column): (usize, &ColumnPlan)| {
            let formula = column.relation.as_ref().filter(|relation| relation.is_formula());
            formula.is_some_and(|formula| target == index || formula.sources().contains(&index))
        };
        self.columns.is_empty() || self.columns.iter().enumerate().any(uses)
    }

    /// Compresses a chunk without any search for relations.
    pub(super) fn follow(&self, encoder: &Encoder, chunk: &Chunk) -> Result<Vec<Stored>> {
        let outcomes = Job { encoder, chunk }.follow(self)?;
        Ok(outcomes.into_iter().map(|outcome| outcome.stored).collect())
    }

    /// Compresses the chunk with this number, and returns the plan for the next ones. It searches
    /// for relations in the first chunk, and again once the sizes of the columns have moved.
    pub(super) fn revise(
        &self,
        encoder: &Encoder,
        chunk: &Chunk,
        number: usize,
    ) -> Result<(Vec<Stored>, Self)> {
        let job = Job { encoder, chunk };
        let (mut outcomes, mut searched) = (job.follow(self)?, self.searched.clone());
        let sizes =
            |outcomes: &[Outcome]| outcomes.iter().map(|it| it.plan.bytes_per_row).collect_vec();
        if encoder.predicts && self.is_outdated(&sizes(&outcomes), number, job.effort()) {
            outcomes = job.search(outcomes)?;
            searched = Some((sizes(&outcomes), number));
        }
        let (stored, columns) = outcomes.into_iter().map(|it| (it.stored, it.plan)).unzip();
        Ok((stored, Self { columns, searched }))
    }

    fn is_outdated(&self, sizes: &[f64], number: usize, effort: Effort) -> bool {
        /// A relation can appear while no size moves.
        const MAX_AGE: usize = 64;
        let (min_age, tolerance) = if effort == Effort::Fast { (8, 0.2) } else { (0, 0.05) };
        self.searched.as_ref().is_none_or(|(before, searched_at)| {
            let moved: f64 = sizes.iter().zip(before).map(|(now, then)| (now - then).abs()).sum();
            let age = number - searched_at;
            age >= MAX_AGE || (age >= min_age && moved > tolerance * sizes.iter().sum::<f64>())
        })
    }
}

#[derive(Clone, Copy)]
struct Job<'a> {
    encoder: &'a Encoder,
    chunk: &'a Chunk,
}

impl Job<'_> {
    fn effort(self) -> Effort {
        if self.encoder.compressor.is_compact() { Effort::Compact } else { Effort::Fast }
    }

    fn follow(self, plan: &Plan) -> Result<Vec<Outcome>> {
        /// A prediction that has grown more than this may have stopped paying.
        const TOLERANCE: f64 = 1.3;
        self.encoder.each_column(|index| {
            let Some(plan) = plan.columns.get(index) else { return self.alone(index, None) };
            let Some(relation) = &plan.relation else {
                return self.alone(index, plan.cascades.first());
            };
            match self.predicted(index, relation, &plan.cascades)? {
                Some(it) if it.plan.bytes_per_row <= TOLERANCE * plan.bytes_per_row => Ok(it),
                predicted => {
                    let alone = self.alone(index, None)?;
                    Ok(predicted.filter(|it| it.bytes < alone.bytes).unwrap_or(alone))
                }
            }
        })
    }

    /// Chooses relations anew. What the old plan gave is kept if it is no larger.
    fn search(self, followed: Vec<Outcome>) -> Result<Vec<Outcome>> {
        let Self { encoder, chunk } = self;
        let alone = encoder.each_column(|index| {
            followed[index].plan.relation.is_some().then(|| self.alone(index, None)).transpose()
        })?;
        let sizes =
            alone.iter().zip(&followed).map(|(alone, or)| alone.as_ref().unwrap_or(or).bytes);
        let sizes = sizes.collect_vec();
        let try_all = |round: &[Candidate]| {
            encoder.workers.map(round.len(), |at| {
                let outcome = self.predicted(round[at].target, &round[at].relation, &[])?;
                Ok(outcome.map(|outcome| (outcome.bytes, outcome)))
            })
        };
        let chosen = vortex_predicted::choose(
            chunk,
            &sizes,
            self.effort(),
            encoder.predicts_codes,
            &encoder.workers,
            try_all,
        )?;
        let bytes =
            chosen.iter().zip(&sizes).map(|(it, &alone)| it.as_ref().map_or(alone, |it| it.bytes));
        if bytes.sum::<usize>() >= followed.iter().map(|it| it.bytes).sum() {
            return Ok(followed);
        }
        let options = chosen.into_iter().zip(alone).zip(followed);
        Ok(options
            .map(|((chosen, alone), followed)| chosen.or(alone).unwrap_or(followed))
            .collect())
    }

    fn alone(self, index: usize, plan: Option<&CascadePlan>) -> Result<Outcome> {
        let column = &self.chunk.columns()[index];
        let hints = Hints { plan, distinct: column.distinct.as_ref() };
        let (array, cascade) = self.encoder.compressor.compress_with(&column.rows, hints)?;
        let stored = Stored::Alone(self.encoder.serialize(&column.rows, &array)?);
        self.outcome(stored, None, vec![cascade])
    }

    /// `None` if the relation does not suit the columns, or a reader would refuse its children.
    fn predicted(
        self,
        index: usize,
        relation: &Relation,
        cascades: &[CascadePlan],
    ) -> Result<Option<Outcome>> {
        let Some((relation, children)) = relation.split(self.chunk, index)? else {
            return Ok(None);
        };
        let rows = &self.chunk.columns()[index].rows;
        let (mut encoded, mut next_cascades) = (Vec::new(), Vec::new());
        for (at, child) in children.iter().enumerate() {
            let plan = cascades.get(at).filter(|_| cascades.len() == children.len());
            let hints = Hints { plan, distinct: None };
            let (array, cascade) = self.encoder.compressor.compress_with(child, hints)?;
            let Ok(array) = self.encoder.serialize(rows, &array) else { return Ok(None) };
            encoded.push(array);
            next_cascades.push(cascade);
        }
        let columns = self.chunk.columns();
        let needs_v2 = relation.stores_keys()
            || relation.sources().into_iter().chain([index]).any(|at| columns[at].is_codes);
        let layout_id = if needs_v2 { PREDICTED_V2 } else { PREDICTED };
        let stored = Stored::Predicted {
            layout_id,
            relation: relation.clone(),
            children: encoded,
            rows: rows.len(),
        };
        self.outcome(stored, Some(relation), next_cascades).map(Some)
    }

    fn outcome(
        self,
        stored: Stored,
        relation: Option<Relation>,
        cascades: Vec<CascadePlan>,
    ) -> Result<Outcome> {
        let bytes = stored.max_bytes()?;
        let bytes_per_row = bytes as f64 / self.chunk.rows() as f64;
        Ok(Outcome { stored, bytes, plan: ColumnPlan { relation, cascades, bytes_per_row } })
    }
}

impl Threads for Workers {
    fn map<T: Send>(
        &self,
        count: usize,
        job: impl Fn(usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        Self::map(self, count, job)
    }
}
