//! Looks for relations in samples. Floats guide the search, and never touch a stored value.

mod keyed;
mod products;
mod series;
mod sums;

use itertools::Itertools;
use vortex_array_core::Result;

use self::keyed::KeySample;
use self::series::{Number, Series};
use crate::keys::{Keys, NO_ROW};
use crate::lookup::Lookup;
use crate::metadata::Kind;
use crate::{Chunk, Relation};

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
    /// Relations that save much, and without division.
    Fast,
    /// Every relation that is found to save bytes.
    Compact,
}

impl Effort {
    /// The bytes that a column of `bytes` must save for the time that its readers spend on a relation.
    fn price(self, relation: &Relation, bytes: usize, rows: usize) -> f64 {
        const BITS_PER_SOURCE: f64 = 0.125;
        /// For a relation that restores all rows to give one.
        const BITS_FOR_ALL_ROWS: f64 = 0.125;
        if self == Self::Compact {
            return 0.01 * bytes as f64;
        }
        let bits = BITS_PER_SOURCE * relation.sources().len() as f64
            + relation.0.reach().map_or(BITS_FOR_ALL_ROWS, |_| 0.0);
        0.08 * bytes as f64 + bits * rows as f64 / 8.0
    }

    /// The share of its gain that a look-up may spend on storing its keys.
    fn share_for_keys(self) -> f64 {
        if self == Self::Fast { 0.25 } else { 0.04 }
    }

    /// How many candidates of one column are compressed in full.
    pub(crate) fn max_trials(self) -> usize {
        if self == Self::Fast { 3 } else { 5 }
    }

    /// A candidate is tried if it is expected to take less than so many times the best so far.
    pub(crate) fn optimism(self) -> f64 {
        if self == Self::Fast { 1.0 } else { 1.5 }
    }
}

/// A relation that samples suggest.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Candidate {
    /// The column to predict.
    pub target: usize,
    /// The relation, which [`Relation::split`] fits to the rows.
    pub relation: Relation,
    pub(crate) expected_bytes: f64,
    /// The bytes that it has to save.
    pub(crate) price: f64,
}

/// The relations worth trying, the most promising first. `sizes` are the bytes of each column alone.
pub(crate) fn candidates(
    chunk: &Chunk,
    sizes: &[usize],
    effort: Effort,
    may_store_keys: bool,
) -> Result<Vec<Candidate>> {
    let columns = chunk.columns();
    let usable = (0..columns.len()).filter(|&at| Keys::supports(columns[at].rows.dtype()));
    let usable = usable.collect_vec();
    if !(MIN_ROWS..NO_ROW as usize).contains(&chunk.rows()) || usable.len() < 2 {
        return Ok(Vec::new());
    }
    let groups = usable.chunks(usable.len().div_ceil(usable.len().div_ceil(GROUP_COLUMNS)));
    let bytes = |group: &&[usize]| group.iter().map(|&index| sizes[index]).sum::<usize>();
    let mut search = Search { chunk, sizes, effort, may_store_keys, found: Vec::new() };
    groups.sorted_by_key(bytes).rev().take(MAX_GROUPS).try_for_each(|it| search.in_group(it))?;
    let gain = |it: &Candidate| sizes[it.target] as f64 - it.expected_bytes - it.price;
    let promising = search.found.into_iter().filter(|candidate| gain(candidate) > 0.0);
    Ok(promising.sorted_by(|a, b| gain(b).total_cmp(&gain(a))).collect())
}

struct Search<'a> {
    chunk: &'a Chunk,
    sizes: &'a [usize],
    effort: Effort,
    may_store_keys: bool,
    found: Vec<Candidate>,
}

impl Search<'_> {
    fn in_group(&mut self, group: &[usize]) -> Result<()> {
        /// A smaller column cannot save what a relation takes to store.
        const MIN_TARGET_BYTES: usize = 512;
        let (columns, rows, sizes) = (self.chunk.columns(), self.chunk.rows(), self.sizes);
        let keys = KeySample::new(self.chunk, group)?;
        let numbers = group.iter().filter(|&&index| columns[index].is_operand());
        let numbers: Vec<_> =
            numbers.map(|&at| Number::new(at, &columns[at].rows)).try_collect()?;
        let plain = Series::unkeyed(&numbers, rows);
        let keyed: Vec<_> =
            keys.series_keys().map(|key| keys.series(&numbers, vec![key])).try_collect()?;

        for &target in group.iter().filter(|&&index| sizes[index] >= MIN_TARGET_BYTES) {
            let bits = 8.0 * sizes[target] as f64 / rows as f64;
            self.add_lookups(&keys, target, bits)?;
            let Some(number) = numbers.iter().position(|number| number.index == target) else {
                continue;
            };
            let (of_values, of_steps) = (plain.value_bits(number)?, plain.step_bits(number)?);
            let by_key =
                keys.best_series(&numbers, &keyed, number, of_steps.min(of_values + 1.0))?;
            let starts = [(&plain, false), (&plain, true)].into_iter();
            for (series, running) in starts.chain(by_key.as_deref().map(|series| (series, true))) {
                if let Some((formula, left)) =
                    sums::best_formula(series, number, running, self.effort)?
                {
                    let saved = bits.min(of_values).min(of_steps) - left;
                    self.add(target, Kind::Formula(formula), bits - saved);
                }
            }
        }
        Ok(())
    }

    fn add_lookups(&mut self, keys: &KeySample, target: usize, bits: f64) -> Result<()> {
        for found in keys.lookups(target, bits)? {
            let affordable = self.effort.share_for_keys() * (bits - found.bits);
            let key_bits = found.key_bits.filter(|&cost| self.may_store_keys && cost < affordable);
            let multipliers = key_bits.map(|_| vec![1; found.keys.len()]);
            let lookup = Lookup { keys: found.keys, has_lists: false, multipliers };
            self.add(target, Kind::Lookup(lookup), found.bits + key_bits.unwrap_or(0.0));
        }
        Ok(())
    }

    /// Notes a relation that is expected to leave so many bits a row.
    fn add(&mut self, target: usize, kind: Kind, bits: f64) {
        let (relation, rows) = (Relation(kind), self.chunk.rows());
        let price = self.effort.price(&relation, self.sizes[target], rows);
        let expected_bytes = bits * rows as f64 / 8.0;
        self.found.push(Candidate { target, relation, expected_bytes, price });
    }
}
