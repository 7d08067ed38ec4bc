//! Looks for relations in samples. Floats guide the search, and never touch a stored value.

mod keyed;
mod products;
mod series;
mod sums;

use itertools::Itertools;
use vortex_array_core::{Plain, Result, ensure};

use self::keyed::KeySample;
use self::series::{Number, Series};
use crate::Relation;
use crate::formula::is_exact_number;
use crate::keys::{Keys, NO_ROW};
use crate::metadata::Kind;

/// Relations are sought among so many neighbouring columns, in so many of the largest such groups.
/// That bounds the time at any width of the table.
const GROUP_COLUMNS: usize = 32;
const MAX_GROUPS: usize = 8;

/// Fewer rows do not pay for a relation.
const MIN_ROWS: usize = 256;

/// How much time, in writing and in reading, a saved byte is worth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effort {
    /// Relations that save much, in short chains, and without division.
    Fast,
    /// Every relation that is found to save bytes.
    Compact,
}

impl Effort {
    /// The bytes that a column of `bytes` must save to make its readers decode `sources` more.
    pub(crate) fn least_gain(self, bytes: usize, rows: usize, sources: usize) -> f64 {
        let (share, bits_per_source) = if self == Self::Fast { (0.08, 0.125) } else { (0.01, 0.0) };
        share * bytes as f64 + bits_per_source * (rows * sources) as f64 / 8.0
    }
}

pub(crate) struct Candidate {
    pub(crate) target: usize,
    pub(crate) relation: Relation,
    /// The bits that it is expected to save on each row.
    gain: f64,
}

/// The relations worth trying, the most promising first. `sizes` are the bytes of each column alone.
pub(crate) fn candidates(
    columns: &[&Plain],
    sizes: &[usize],
    effort: Effort,
) -> Result<Vec<Candidate>> {
    let rows = columns.first().map_or(0, |column| column.len());
    ensure!(columns.iter().all(|column| column.len() == rows), "the columns differ in length");
    let usable = (0..columns.len()).filter(|&index| Keys::supports(columns[index].dtype()));
    let usable = usable.collect_vec();
    if !(MIN_ROWS..NO_ROW as usize).contains(&rows) || usable.len() < 2 {
        return Ok(Vec::new());
    }
    let groups = usable.chunks(usable.len().div_ceil(usable.len().div_ceil(GROUP_COLUMNS)));
    let bytes = |group: &&[usize]| group.iter().map(|&index| sizes[index]).sum::<usize>();
    let mut found = Vec::new();
    for group in groups.sorted_by_key(bytes).rev().take(MAX_GROUPS) {
        search_group(columns, sizes, group, effort, &mut found)?;
    }
    found.retain(|Candidate { target, relation, gain }| {
        gain * rows as f64 / 8.0 > effort.least_gain(sizes[*target], rows, relation.sources().len())
    });
    found.sort_by(|a, b| b.gain.total_cmp(&a.gain));
    Ok(found)
}

fn search_group(
    columns: &[&Plain],
    sizes: &[usize],
    group: &[usize],
    effort: Effort,
    found: &mut Vec<Candidate>,
) -> Result<()> {
    /// A smaller column cannot save what a relation takes to store.
    const MIN_TARGET_BYTES: usize = 512;
    let rows = columns[0].len();
    let keys = KeySample::new(columns, group)?;
    let numbers = group.iter().filter(|&&index| is_exact_number(columns[index].dtype()));
    let numbers: Vec<_> = numbers.map(|&index| Number::new(index, columns[index])).try_collect()?;
    let plain = Series::unkeyed(&numbers, rows);
    let keyed = keys.series_keys().map(|key| keys.series(&numbers, key)).collect_vec();

    for &target in group.iter().filter(|&&index| sizes[index] >= MIN_TARGET_BYTES) {
        let bits = 8.0 * sizes[target] as f64 / rows as f64;
        found.extend(keys.lookups(target, bits).map(|(key, gain)| {
            let relation = Relation(Kind::Lookup { keys: vec![key], has_lists: false });
            Candidate { target, relation, gain }
        }));
        let Some(number) = numbers.iter().position(|number| number.index == target) else {
            continue;
        };
        let (of_values, of_steps) = (plain.value_bits(number)?, plain.step_bits(number)?);
        let best_key = keys.best_series(&numbers, &keyed, number, of_steps.min(of_values + 1.0))?;
        let starts = [(&plain, false), (&plain, true)].into_iter();
        for (series, running) in starts.chain(best_key.as_deref().map(|series| (series, true))) {
            let Some((formula, left)) = sums::best_formula(series, number, running, effort)? else {
                continue;
            };
            let gain = bits.min(of_values).min(of_steps) - left;
            found.push(Candidate { target, relation: Relation(Kind::Formula(formula)), gain });
        }
    }
    Ok(())
}
