//! Finds the keys that a column follows from, or that sort its rows into series.

use std::borrow::Cow;
use std::sync::Arc;

use itertools::Itertools;
use vortex_array_core::{Bitmap, Result};

use super::entropy;
use super::series::{Number, SAMPLE, Series};
use crate::Chunk;
use crate::formula::is_exact_number;
use crate::keys::{Keys, NO_ROW};

/// The sample is so many windows of neighbouring rows, long enough for keys to recur in.
const WINDOWS: usize = 4;
const WINDOW_ROWS: usize = 1024;

/// Fewer rows that repeat a key say nothing about it.
const MIN_REPEATS: usize = 32;

/// One column of the sample, as a key.
struct KeyColumn {
    index: usize,
    keys: Arc<Keys>,
    /// Each place in the sample whose key came before, and the last place where it did.
    repeats: Vec<(usize, usize)>,
    /// For each column of the sample, whether it repeats too where the key returns.
    agreements: Vec<Bitmap>,
    /// The share of all rows that are the first of their key.
    new_share: f64,
    /// The bits that the range of its values spans, if those are integers.
    span_bits: Option<u32>,
}

pub(super) struct KeySample {
    rows: Vec<usize>,
    columns: Vec<KeyColumn>,
}

impl KeySample {
    pub(super) fn new(chunk: &Chunk, group: &[usize]) -> Result<Self> {
        let len = chunk.rows();
        let window = |index: usize| {
            let (start, end) = (index * len / WINDOWS, (index + 1) * len / WINDOWS);
            start..end.min(start + WINDOW_ROWS)
        };
        let rows = (0..WINDOWS).flat_map(window).collect_vec();
        let samples = group.iter().map(|&index| chunk.columns()[index].rows.take(&rows));
        let samples: Vec<_> = samples.try_collect()?;
        let all_keys: Vec<_> = samples.iter().map(Keys::of_rows).try_collect()?;
        let mut columns = Vec::new();
        for ((&index, sample), keys) in group.iter().zip(samples).zip(&all_keys) {
            let repeats = repeats(keys);
            // Within a run, any column that changes slowly would seem to follow from the key.
            let returns =
                repeats.iter().copied().filter(|(row, last)| row - last > 1).collect_vec();
            let telling = if returns.len() >= MIN_REPEATS { &returns } else { &repeats };
            let agreement = |other: &Keys| {
                Bitmap::from_values(telling, |(row, last)| other.codes[row] == other.codes[last])
            };
            let range = is_exact_number(sample.dtype())
                .then(|| sample.clone().into_array()?.min_max_of(sample.validity().bitmap()));
            columns.push(KeyColumn {
                index,
                keys: keys.clone().into(),
                agreements: all_keys.iter().map(agreement).collect(),
                repeats,
                new_share: new_share(keys, len),
                span_bits: range.transpose()?.flatten().map(|range| range.span_bits()),
            });
        }
        Ok(Self { rows, columns })
    }

    fn keys(&self) -> impl Iterator<Item = &KeyColumn> + Clone {
        self.columns.iter().filter(|key| key.keys.count() > 1 && key.repeats.len() >= MIN_REPEATS)
    }

    fn position(&self, index: usize) -> usize {
        self.columns.partition_point(|column| column.index < index)
    }

    /// What one value of a column takes, if a row takes `bits`. Those go to where the column changes,
    /// and to the value after each change.
    pub(super) fn bits_per_value(&self, column: usize, bits: f64) -> f64 {
        let values = &self.columns[self.position(column)].keys.codes;
        let changes = values.array_windows().filter(|[a, b]| a != b).count().max(1);
        let change_share = changes as f64 / values.len() as f64;
        (bits - entropy(change_share)).max(bits / 4.0) / change_share
    }

    /// The most promising keys, of one column or two, for a look-up of a column that takes `bits` a
    /// row. Of two, the one with more values comes first.
    pub(super) fn lookup_keys(&self, target: usize, bits: f64, count: usize) -> Vec<Vec<usize>> {
        let (at, bits_per_value) = (self.position(target), self.bits_per_value(target, bits));
        let share = |hits: &Bitmap, among: usize| hits.count_ones() as f64 / among as f64;
        let keys = self.keys().filter(|key| key.index != target);
        let singles = keys.clone().map(|key| {
            let hit_share = share(&key.agreements[at], key.agreements[at].len());
            (lookup_bits(hit_share, key.new_share, bits_per_value), vec![key.index])
        });
        // Where a second column repeats with the first, so does their pair. That ranks all pairs
        // without numbering any.
        let pairs = keys.clone().cartesian_product(keys).filter_map(|(first, second)| {
            let both = &first.agreements[self.position(second.index)];
            let repeats = both.count_ones();
            (first.new_share > second.new_share && repeats >= MIN_REPEATS).then(|| {
                let hit_share = share(&(both & &first.agreements[at]), repeats);
                let new_share = (first.new_share / share(both, both.len())).min(1.0);
                (lookup_bits(hit_share, new_share, bits_per_value), vec![first.index, second.index])
            })
        });
        let by_bits = |a: &(f64, _), b: &(f64, _)| a.0.total_cmp(&b.0);
        let singles = singles.filter(|it| it.0 < bits).k_smallest_by(count, by_bits).collect_vec();
        let to_beat = singles.first().map_or(bits, |best| best.0);
        let pairs = pairs.filter(|it| it.0 < to_beat).k_smallest_by(count, by_bits);
        singles.into_iter().chain(pairs).map(|(_, keys)| keys).collect()
    }

    /// The bits that the range of some key columns spans, if they are integers and fit one word.
    pub(super) fn span_bits(&self, keys: &[usize]) -> Option<u32> {
        let spans = keys.iter().map(|&key| self.columns[self.position(key)].span_bits);
        spans.sum::<Option<u32>>().filter(|&bits| bits < i64::BITS)
    }

    /// The share of all `len` rows that are the first of their key, and so have no previous row.
    pub(super) fn new_share(&self, keys: &[usize], len: usize) -> Result<f64> {
        Ok(if keys.is_empty() { 0.0 } else { new_share(&*self.combined(keys)?, len) })
    }

    fn combined(&self, keys: &[usize]) -> Result<Arc<Keys>> {
        Keys::combine(keys.iter().map(|&key| Ok(self.columns[self.position(key)].keys.clone())))
    }

    /// The columns whose rows interleave: a key mostly recurs later than in the very next row.
    pub(super) fn series_keys(&self) -> impl Iterator<Item = usize> {
        const MAX_KEYS: usize = 8;
        let interleaves = |key: &&KeyColumn| {
            let apart = key.repeats.iter().filter(|(row, last)| row - last > 1).count();
            key.new_share < 0.5 && 8 * apart > key.repeats.len()
        };
        let keys = self.keys().filter(interleaves).sorted_by_key(|key| key.keys.count());
        keys.rev().take(MAX_KEYS).map(|key| key.index)
    }

    /// Rows beside their previous ones of the same key.
    pub(super) fn series<'a>(
        &self,
        numbers: &'a [Number<'a>],
        keys: Vec<usize>,
    ) -> Result<Series<'a>> {
        let mut pairs = repeats(&*self.combined(&keys)?);
        // Between two windows, a key may have had rows that the sample lacks.
        pairs.retain(|&(row, last)| self.rows[row] - self.rows[last] == row - last);
        let spread = pairs.iter().step_by(pairs.len() / SAMPLE + 1);
        Ok(Series::new(numbers, keys, spread.map(|&(row, last)| (self.rows[row], self.rows[last]))))
    }

    /// The series, by one key or by two, in which a number takes the smallest steps, if those take
    /// fewer bits than `to_beat`.
    pub(super) fn best_series<'a, 'b>(
        &self,
        numbers: &'a [Number<'a>],
        by_one_key: &'b [Series<'a>],
        number: usize,
        to_beat: f64,
    ) -> Result<Option<Cow<'b, Series<'a>>>> {
        const MIN_BITS_SAVED: f64 = 0.75;
        let others = by_one_key.iter().filter(|series| series.keys[0] != numbers[number].index);
        let smallest = |options: &mut dyn Iterator<Item = Cow<'b, Series<'a>>>, to_beat: f64| {
            let (mut best, mut least) = (None, to_beat - MIN_BITS_SAVED);
            for series in options.filter(|series| series.len() >= MIN_REPEATS) {
                let bits = series.step_bits(number)?;
                if bits < least {
                    (best, least) = (Some(series), bits);
                }
            }
            Result::<_>::Ok(best.map(|series| (series, least)))
        };
        let Some((first, bits)) = smallest(&mut others.clone().map(Cow::Borrowed), to_beat)? else {
            return Ok(None);
        };
        let seconds = others.map(|series| series.keys[0]).filter(|&key| key != first.keys[0]);
        let by_two: Vec<_> =
            seconds.map(|key| self.series(numbers, vec![first.keys[0], key])).try_collect()?;
        let mut by_two = by_two.into_iter().map(Cow::Owned);
        Ok(Some(smallest(&mut by_two, bits)?.map_or(first.clone(), |(series, _)| series)))
    }
}

/// About the bits that a row takes in a look-up, from the share of rows that have the value which
/// their key had last, and the share that are the first of their key.
fn lookup_bits(hit_share: f64, new_share: f64, bits_per_value: f64) -> f64 {
    /// A value that differs from the last of its key is often in the list already.
    const SHARE_OF_A_MISS: f64 = 0.85;
    let miss_share = 1.0 - hit_share;
    let of_repeats = entropy(miss_share) + SHARE_OF_A_MISS * miss_share * bits_per_value;
    let with_one_usual_value = new_share * bits_per_value + (1.0 - new_share) * of_repeats;
    // Two draws from n equally likely values agree once in n times. Rare values add to the list.
    let likely_values = 1.0 / hit_share;
    let listed_share = (new_share * (2.0 * likely_values - 1.0)).min(1.0);
    let with_even_lists = 1.15 * likely_values.log2() + listed_share * bits_per_value;
    with_one_usual_value.min(with_even_lists)
}

fn repeats(keys: &Keys) -> Vec<(usize, usize)> {
    let previous = keys.previous_rows().into_iter().enumerate();
    previous.filter(|&(_, last)| last != NO_ROW).map(|(row, last)| (row, last as usize)).collect()
}

/// The share of `len` rows that bring a new key. Each doubling of the rows is taken to add keys as
/// the second half of the sample did.
fn new_share(sample: &Keys, len: usize) -> f64 {
    let half = &sample.codes[..sample.codes.len() / 2];
    let in_half = half.iter().max().map_or(1.0, |&last| f64::from(last + 1));
    let growth = (sample.count() as f64 / in_half).min(2.0);
    sample.count() as f64 * growth.powf((len as f64 / sample.codes.len() as f64).log2())
        / len as f64
}
