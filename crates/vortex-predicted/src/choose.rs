//! Tries the relations that samples suggest on all rows, and keeps those that pay.

use vortex_array_core::{Array, Plain, Result};

use crate::search::{self, Candidate, Effort};
use crate::{MAX_CHAIN, Relation};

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

impl Prediction {
    fn stored_bytes(&self) -> usize {
        let children: usize = self.children.iter().map(stored_bytes).sum();
        NODE_BYTES + self.relation.to_metadata().len() + children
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
    let mut sizes: Vec<_> = columns.iter().map(|(_, array)| stored_bytes(array)).collect();
    let rows: Vec<_> = columns.iter().map(|(rows, _)| rows).collect();
    let (mut chosen, mut attempts) = (vec![None; columns.len()], vec![0; columns.len()]);
    let (max_attempts, max_chain) = if effort == Effort::Fast { (2, 2) } else { (4, MAX_CHAIN) };
    let mut graph = Graph::default();
    for Candidate { target, relation, .. } in search::candidates(&rows, &sizes, effort)? {
        let sources = relation.sources();
        let is_settled = effort == Effort::Fast && chosen[target].is_some();
        let extended = graph.with(target, &sources);
        if is_settled || attempts[target] == max_attempts || !extended.is_within(max_chain) {
            continue;
        }
        attempts[target] += 1;
        // A dictionary has its keys numbered already, but numbers are faster to take plain.
        let arrays = sources.iter().map(|&source| match &columns[source] {
            (rows, _) if rows.dtype().is_number() => rows.clone().into_array(),
            (_, array) => Ok(array.clone()),
        });
        let arrays = arrays.collect::<Result<Vec<_>>>()?;
        let (relation, children) =
            relation.split(rows[target], &sources.iter().copied().zip(&arrays).collect())?;
        let children = children.iter().map(&mut compress).collect::<Result<_>>()?;
        let prediction = Prediction { relation, children };
        let (before, after) = (sizes[target], prediction.stored_bytes());
        if after as f64 + effort.least_gain(before, rows[target].len(), sources.len())
            < before as f64
        {
            (sizes[target], chosen[target], graph) = (after, Some(prediction), extended);
        }
    }
    Ok(chosen)
}

/// The sources of each predicted column.
#[derive(Default)]
struct Graph(Vec<(usize, Vec<usize>)>);

impl Graph {
    fn with(&self, target: usize, sources: &[usize]) -> Self {
        let others = self.0.iter().filter(|(other, _)| *other != target).cloned();
        Self(others.chain([(target, sources.to_vec())]).collect())
    }

    /// Whether no chain is longer than `links`. A cycle is a chain of any length.
    fn is_within(&self, links: usize) -> bool {
        // Each round drops the columns whose sources are all settled.
        let mut left: Vec<_> = self.0.iter().collect();
        for _ in 0..links {
            let unsettled: Vec<_> = left.iter().map(|(target, _)| *target).collect();
            left.retain(|(_, sources)| sources.iter().any(|source| unsettled.contains(source)));
        }
        left.is_empty()
    }
}
