//! Looks for relations in samples. Floats guide the search, and never touch a stored value.

mod counted;
mod keyed;
mod products;
mod rates;
mod series;
mod sums;

use itertools::Itertools;
use vortex_array_core::Result;

use self::keyed::KeySample;
use self::series::{Number, Series};
use crate::keys::{Keys, NO_ROW};
use crate::lookup::Lookup;
use crate::metadata::Kind;
use crate::rate::Rate;
use crate::{Chunk, Relation, Threads};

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
    /// How many keys of one column, and how many pairs, are counted for each target.
    fn counted_keys(self) -> usize {
        if self == Self::Fast { 3 } else { 6 }
    }

    /// How many candidates of one column are compressed in full.
    pub(crate) fn max_trials(self) -> usize {
        if self == Self::Fast { 3 } else { 5 }
    }

    /// The share of its estimate that a candidate may turn out to take.
    fn optimism(self) -> f64 {
        if self == Self::Fast { 0.95 } else { 0.75 }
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
    /// What it is hoped to take.
    pub(crate) bytes: f64,
    /// The bytes that it has to save.
    pub(crate) price: f64,
}

/// The relations that may pay. `sizes` are the bytes of each column alone.
pub(crate) struct Search<'a> {
    pub(crate) chunk: &'a Chunk,
    pub(crate) sizes: &'a [usize],
    pub(crate) effort: Effort,
    pub(crate) may_store_keys: bool,
}

/// The samples of some columns, among which relations are sought.
struct Group<'a> {
    keys: &'a KeySample,
    numbers: &'a [Number<'a>],
    unkeyed: Series<'a>,
    by_one_key: Vec<Series<'a>>,
}

impl Search<'_> {
    pub(crate) fn candidates(&self, threads: &impl Threads) -> Result<Vec<Candidate>> {
        let columns = self.chunk.columns();
        let usable = (0..columns.len()).filter(|&at| Keys::supports(columns[at].rows.dtype()));
        let usable = usable.collect_vec();
        if !(MIN_ROWS..NO_ROW as usize).contains(&self.chunk.rows()) || usable.len() < 2 {
            return Ok(Vec::new());
        }
        let groups = usable.chunks(usable.len().div_ceil(usable.len().div_ceil(GROUP_COLUMNS)));
        let bytes = |group: &&[usize]| group.iter().map(|&at| self.sizes[at]).sum::<usize>();
        let largest = groups.sorted_by_key(bytes).rev().take(MAX_GROUPS);
        largest.map(|group| self.in_group(group, threads)).flatten_ok().collect()
    }

    fn in_group(&self, members: &[usize], threads: &impl Threads) -> Result<Vec<Candidate>> {
        /// A smaller column cannot save what a relation takes to store.
        const MIN_TARGET_BYTES: usize = 512;
        let (columns, keys) = (self.chunk.columns(), &KeySample::new(self.chunk, members)?);
        let numbers = members.iter().filter(|&&index| columns[index].is_operand());
        let numbers: Vec<_> =
            numbers.map(|&at| Number::new(at, &columns[at].rows)).try_collect()?;
        let group = Group {
            keys,
            numbers: &numbers,
            unkeyed: Series::unkeyed(&numbers, self.chunk.rows()),
            by_one_key: keys
                .series_keys()
                .map(|key| keys.series(&numbers, vec![key]))
                .try_collect()?,
        };
        let targets =
            members.iter().filter(|&&at| self.sizes[at] >= MIN_TARGET_BYTES).collect_vec();
        let found = threads.map(targets.len(), |at| {
            let target = *targets[at];
            let bits = 8.0 * self.sizes[target] as f64 / self.chunk.rows() as f64;
            Ok([self.lookups(keys, target, bits)?, self.formulas(&group, target, bits)?].concat())
        })?;
        Ok(found.concat())
    }

    /// For a target that takes `bits` a row by itself.
    fn lookups(&self, sample: &KeySample, target: usize, bits: f64) -> Result<Vec<Candidate>> {
        /// Stored keys are also quicker to read than those in the order of first use.
        const SHARE_FOR_KEYS: f64 = 0.02;
        let bits_per_value = sample.bits_per_value(target, bits);
        let candidate = |keys: Vec<usize>| {
            let count = counted::count(self.chunk, &keys, target, bits_per_value)?;
            // Ascending keys take about the bits of the steps between them.
            let step_bits = |span_bits| (f64::from(span_bits) - count.keys.log2() + 1.0).max(1.0);
            let key_bits = sample.span_bits(&keys).map(step_bits);
            let key_bits = key_bits.map(|each| each * count.keys / self.chunk.rows() as f64);
            let affordable = self.bits_for_all_rows() + SHARE_FOR_KEYS * (bits - count.bits);
            let key_bits = key_bits.filter(|&cost| self.may_store_keys && cost < affordable);
            let multipliers = key_bits.map(|_| vec![1; keys.len()]);
            let kind = Kind::Lookup(Lookup { keys, has_lists: false, multipliers });
            Ok(self.candidate(target, kind, count.bits + key_bits.unwrap_or(0.0)))
        };
        sample
            .lookup_keys(target, bits, self.effort.counted_keys())
            .into_iter()
            .map(candidate)
            .collect()
    }

    fn formulas(&self, group: &Group<'_>, target: usize, bits: f64) -> Result<Vec<Candidate>> {
        /// Rounding leaves about two bits of any product.
        const MIN_BITS_FOR_RATE: f64 = 8.0;
        let Group { keys, numbers, unkeyed, by_one_key } = group;
        let Some(number) = numbers.iter().position(|number| number.index == target) else {
            return Ok(Vec::new());
        };
        let (of_values, of_steps) = (unkeyed.value_bits(number)?, unkeyed.step_bits(number)?);
        let by_key =
            keys.best_series(numbers, by_one_key, number, of_steps.min(of_values + 1.0))?;
        let starts = [(unkeyed, false), (unkeyed, true)].into_iter();
        let mut found = Vec::new();
        for (series, running) in starts.chain(by_key.as_deref().map(|series| (series, true))) {
            let Some((formula, left)) = sums::best_formula(series, number, running, self.effort)?
            else {
                continue;
            };
            let formula = formula.without_steps();
            let new_share = keys.new_share(&formula.keys, self.chunk.rows())?;
            let left = new_share * of_values + (1.0 - new_share) * left;
            // The sample's bits are rougher than the compressor's, so they count only as a share.
            let before = of_values.min(of_steps).max(f64::EPSILON);
            found.push(self.candidate(
                target,
                Kind::Formula(formula),
                left * (bits / before).max(1.0),
            ));
        }
        let can_store =
            |series: &&Series<'_>| self.may_store_keys && keys.span_bits(&series.keys).is_some();
        for series in by_one_key.iter().filter(can_store).filter(|_| bits >= MIN_BITS_FOR_RATE) {
            if let Some((source, share_left)) = rates::best_source(series, number)? {
                let table = keys.new_share(&series.keys, self.chunk.rows())?
                    * f64::from(numbers[number].bits);
                let rate = Rate::new(numbers[source].index, series.keys.clone());
                found.push(self.candidate(target, Kind::Rate(rate), share_left * bits + table));
            }
        }
        found.dedup_by(|later, earlier| later.relation == earlier.relation);
        Ok(found)
    }

    /// The bytes that a relation must save for the time that readers spend on it.
    fn price(&self, relation: &Relation, target: usize) -> f64 {
        let (share, bits_per_source) =
            if self.effort == Effort::Fast { (0.08, 0.125) } else { (0.01, 0.0) };
        let bits = bits_per_source * relation.sources().len() as f64
            + relation.0.reach().map_or(self.bits_for_all_rows(), |_| 0.0);
        share * self.sizes[target] as f64 + bits * self.chunk.rows() as f64 / 8.0
    }

    /// The price, for each row, of having to restore all rows to give one. A short chunk is soon
    /// restored, and without stored keys few relations could do better.
    fn bits_for_all_rows(&self) -> f64 {
        const LONG_CHUNK: usize = 1 << 16;
        match self.effort {
            _ if !self.may_store_keys || self.chunk.rows() < LONG_CHUNK => 0.0,
            Effort::Fast => 1.5,
            Effort::Compact => 0.25,
        }
    }

    /// A relation that is estimated to leave so many bits a row.
    fn candidate(&self, target: usize, kind: Kind, bits: f64) -> Candidate {
        let (relation, rows) = (Relation(kind), self.chunk.rows());
        let price = self.price(&relation, target);
        Candidate {
            target,
            relation,
            bytes: self.effort.optimism() * bits * rows as f64 / 8.0,
            price,
        }
    }
}

/// The bits that tell whether something with this probability happened.
fn entropy(probability: f64) -> f64 {
    [probability, 1.0 - probability].iter().filter(|&&p| p > 0.0).map(|p| -p * p.log2()).sum()
}
