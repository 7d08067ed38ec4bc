//! Finds the keys that a column follows from, or that sort its rows into series.

use std::borrow::Cow;

use itertools::Itertools;
use vortex_array_core::{Plain, Result};

use super::series::{Number, SAMPLE, Series};
use crate::keys::{Keys, NO_ROW};

/// The sample is so many stretches of neighbouring rows, long enough for keys to recur in.
const STRETCHES: usize = 4;
const STRETCH_ROWS: usize = 1024;

/// Fewer rows that repeat a key say nothing about it.
const MIN_REPEATS: usize = 32;

/// One column of the sample, as a key.
struct KeyColumn {
    index: usize,
    keys: Keys,
    /// Each place in the sample whose key came before, and the last place where it did.
    repeats: Vec<(usize, usize)>,
    /// The share of all rows that are the first of their key.
    new_share: f64,
}

pub(super) struct KeySample {
    rows: Vec<usize>,
    columns: Vec<KeyColumn>,
}

impl KeySample {
    pub(super) fn new(columns: &[&Plain], group: &[usize]) -> Result<Self> {
        let len = columns[0].len();
        let stretch = |index: usize| {
            let (start, end) = (index * len / STRETCHES, (index + 1) * len / STRETCHES);
            start..end.min(start + STRETCH_ROWS)
        };
        let rows = (0..STRETCHES).flat_map(stretch).collect_vec();
        let column = |&index: &usize| {
            let keys = Keys::of_rows(&columns[index].take(&rows)?)?;
            Ok(KeyColumn { index, repeats: repeats(&keys), new_share: new_share(&keys, len), keys })
        };
        let columns = group.iter().map(column).collect::<Result<_>>()?;
        Ok(Self { rows, columns })
    }

    fn keys(&self) -> impl Iterator<Item = &KeyColumn> {
        self.columns.iter().filter(|key| key.keys.count > 1 && key.repeats.len() >= MIN_REPEATS)
    }

    /// The best keys for a look-up of a column that takes `bits` a row, and the bits that each saves.
    pub(super) fn lookups(&self, target: usize, bits: f64) -> impl Iterator<Item = (usize, f64)> {
        /// A value that differs from the last of its key is often in the list already.
        const SHARE_OF_A_MISS: f64 = 0.85;
        const BEST: usize = 3;
        let column = self.columns.iter().find(|column| column.index == target);
        let values = column.map_or(&[][..], |column| &column.keys.codes);
        // The column alone spends its bits on where it changes, and on the value after each change.
        let changes = values.array_windows().filter(|[a, b]| a != b).count().max(1);
        let change_share = changes as f64 / values.len() as f64;
        let bits_per_value = (bits - entropy(change_share)).max(bits / 4.0) / change_share;
        let gains = self.keys().filter(|key| key.index != target).map(|key| {
            let misses = key.repeats.iter().filter(|&&(row, last)| values[row] != values[last]);
            let miss_share = misses.count() as f64 / key.repeats.len() as f64;
            let of_repeats = entropy(miss_share) + SHARE_OF_A_MISS * miss_share * bits_per_value;
            (key.index, bits - key.new_share * bits_per_value - (1.0 - key.new_share) * of_repeats)
        });
        gains.sorted_by(|a, b| b.1.total_cmp(&a.1)).take(BEST)
    }

    /// The columns whose rows interleave: a key mostly recurs later than in the very next row.
    pub(super) fn series_keys(&self) -> impl Iterator<Item = usize> {
        const MAX_KEYS: usize = 8;
        let interleaves = |key: &&KeyColumn| {
            let apart = key.repeats.iter().filter(|(row, last)| row - last > 1).count();
            key.new_share < 0.5 && 8 * apart > key.repeats.len()
        };
        let keys = self.keys().filter(interleaves).sorted_by_key(|key| key.keys.count);
        keys.rev().take(MAX_KEYS).map(|key| key.index)
    }

    /// Rows beside their previous ones of the same key.
    pub(super) fn series<'a>(&self, numbers: &'a [Number<'a>], key: usize) -> Series<'a> {
        self.series_by(numbers, vec![key])
    }

    fn series_by<'a>(&self, numbers: &'a [Number<'a>], keys: Vec<usize>) -> Series<'a> {
        let columns = self.columns.iter().filter(|column| keys.contains(&column.index));
        let both = columns.map(|column| Cow::Borrowed(&column.keys));
        let both = both.reduce(|all, next| Cow::Owned(all.and(&next)));
        // Between two stretches, a key may have had rows that the sample lacks.
        let mut pairs = both.map_or(Vec::new(), |keys| repeats(&keys));
        pairs.retain(|&(row, last)| self.rows[row] - self.rows[last] == row - last);
        let spread = pairs.iter().step_by(pairs.len() / SAMPLE + 1);
        Series::new(numbers, keys, spread.map(|&(row, last)| (self.rows[row], self.rows[last])))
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
        let mut by_two =
            seconds.map(|key| Cow::Owned(self.series_by(numbers, vec![first.keys[0], key])));
        Ok(Some(smallest(&mut by_two, bits)?.map_or(first.clone(), |(series, _)| series)))
    }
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
    let growth = (sample.count as f64 / in_half).min(2.0);
    sample.count as f64 * growth.powf((len as f64 / sample.codes.len() as f64).log2()) / len as f64
}

/// The bits that tell whether something with this probability happened.
fn entropy(probability: f64) -> f64 {
    [probability, 1.0 - probability].iter().filter(|&&p| p > 0.0).map(|p| -p * p.log2()).sum()
}
