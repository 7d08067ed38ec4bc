//! Tries the relations that samples suggest on all rows, and keeps those that pay.

use std::collections::BTreeMap;

use itertools::Itertools;
use vortex_array_core::{Array, Plain, Result};

use crate::search::{Candidate, Effort, Search};
use crate::{Chunk, MAX_CHAIN, Relation};

/// What one more array, and one more segment of a file, take besides their data.
const NODE_BYTES: usize = 40;
const SEGMENT_BYTES: usize = 96;

/// A column that is stored as a relation and its children.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Prediction {
    /// How the rows follow from other columns.
    pub relation: Relation,
    /// The compressed children.
    pub children: Vec<Array>,
}

/// The threads of a writer, which the search borrows.
pub trait Threads {
    /// The result of `job` for each index below `count`, in order.
    ///
    /// # Errors
    ///
    /// That of the first job that fails.
    fn map<T: Send>(&self, count: usize, job: impl Fn(usize) -> Result<T> + Sync)
    -> Result<Vec<T>>;
}

/// No thread but the caller's.
impl Threads for () {
    fn map<T: Send>(
        &self,
        count: usize,
        job: impl Fn(usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        (0..count).map(job).collect()
    }
}

fn stored_bytes(array: &Array) -> usize {
    fn nodes(array: &Array) -> usize {
        1 + array.slots().iter().map(|(_, child)| nodes(child)).sum::<usize>()
    }
    SEGMENT_BYTES + NODE_BYTES * nodes(array) + array.nbytes()
}

/// Finds the columns of a chunk that take clearly fewer bytes as predictions.
///
/// Each column comes as its rows and as what `compress` makes of them. The result has an entry for
/// each, forms no cycle and no chain longer than [`MAX_CHAIN`], and depends on nothing but the
/// arguments.
///
/// # Errors
///
/// If the columns differ in length, or `compress` fails.
pub fn predict(
    columns: &[(Plain, Array)],
    effort: Effort,
    mut compress: impl FnMut(&Plain) -> Result<Array>,
) -> Result<Vec<Option<Prediction>>> {
    let chunk = Chunk::new(columns.iter().map(|(rows, _)| rows.clone()))?;
    let sizes = columns.iter().map(|(_, array)| stored_bytes(array)).collect_vec();
    let mut try_one = |Candidate { target, relation, .. }: &Candidate| {
        let Some((relation, children)) = relation.split(&chunk, *target)? else { return Ok(None) };
        let children: Vec<_> = children.iter().map(&mut compress).try_collect()?;
        let metadata = NODE_BYTES + relation.to_metadata().len();
        let bytes = metadata + children.iter().map(stored_bytes).sum::<usize>();
        Ok(Some((bytes, Prediction { relation, children })))
    };
    choose(&chunk, &sizes, effort, false, &(), |round| round.iter().map(&mut try_one).collect())
}

/// [`predict`] for a writer that stores predictions in its own way, and may try several at once.
///
/// `sizes` are the bytes of each column alone. `try_all` gives for each candidate the bytes that it
/// takes and its stored form, or `None` if it cannot be stored. With `may_store_keys`, look-ups get
/// the form that only [`LAYOUT_V2_ID`](crate::LAYOUT_V2_ID) holds, where that costs little.
///
/// # Errors
///
/// If `try_all` fails.
pub fn choose<T>(
    chunk: &Chunk,
    sizes: &[usize],
    effort: Effort,
    may_store_keys: bool,
    threads: &impl Threads,
    mut try_all: impl FnMut(&[Candidate]) -> Result<Vec<Option<(usize, T)>>>,
) -> Result<Vec<Option<T>>> {
    let candidates = Search { chunk, sizes, effort, may_store_keys }.candidates(threads)?;
    // Each with its stored form once it has been tried, and then with its true size.
    let mut waiting = candidates.into_iter().map(|candidate| (candidate, None)).collect_vec();
    // Each column's bytes, with the price of reading its sources.
    let mut costs = sizes.iter().map(|&bytes| bytes as f64).collect_vec();
    let mut chosen = sizes.iter().map(|_| None).collect_vec();
    let (mut trials, mut graph) = (vec![0; sizes.len()], Graph::default());
    loop {
        let gain = |it: &Candidate| costs[it.target] - it.bytes - it.price;
        waiting.retain(|(it, stored)| {
            gain(it) > 0.0 && (stored.is_some() || trials[it.target] < effort.max_trials())
        });
        waiting.sort_by(|a, b| gain(&b.0).total_cmp(&gain(&a.0)));
        // One relation rules others out, so it is kept only once none promises more.
        match waiting.first() {
            None => return Ok(chosen),
            Some((best, stored)) if stored.is_some() || !graph.clone().try_add(best) => {
                let (best, stored) = waiting.remove(0);
                if graph.try_add(&best) {
                    (costs[best.target], chosen[best.target]) = (best.bytes + best.price, stored);
                }
                continue;
            }
            Some(_) => {}
        }
        // Those are tried that would be kept if all estimates were right.
        let (mut hoped, mut is_served) = (graph.clone(), vec![false; sizes.len()]);
        let round = waiting.extract_if(.., |(it, stored)| {
            let joins = !is_served[it.target] && hoped.try_add(it);
            is_served[it.target] |= joins;
            joins && stored.is_none()
        });
        let round = round.map(|(candidate, _)| candidate).collect_vec();
        for (outcome, candidate) in try_all(&round)?.into_iter().zip(round) {
            trials[candidate.target] += 1;
            let tried =
                |(bytes, stored)| (Candidate { bytes: bytes as f64, ..candidate }, Some(stored));
            waiting.extend(outcome.map(tried));
        }
    }
}

/// The sources of each predicted column.
#[derive(Clone, Default)]
struct Graph(BTreeMap<usize, Vec<usize>>);

impl Graph {
    /// Gives a column other sources, unless that makes a chain too long. A cycle is one without end.
    fn try_add(&mut self, Candidate { target, relation, .. }: &Candidate) -> bool {
        let before = self.0.insert(*target, relation.sources());
        let fits = self.has_short_chains();
        match before {
            _ if fits => {}
            Some(sources) => drop(self.0.insert(*target, sources)),
            None => drop(self.0.remove(target)),
        }
        fits
    }

    fn has_short_chains(&self) -> bool {
        // Each pass drops the columns whose sources have all been dropped, or are stored.
        let mut left = self.0.keys().copied().collect_vec();
        for _ in 0..MAX_CHAIN {
            let is_left = |source: &usize| left.binary_search(source).is_ok();
            left = left.iter().copied().filter(|at| self.0[at].iter().any(is_left)).collect();
        }
        left.is_empty()
    }
}
