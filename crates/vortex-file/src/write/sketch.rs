//! Tells how far sets of values overlap, from a few of their hashes.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use itertools::Itertools;
use vortex_array_core::{Plain, Result, Values, Word, with_word};

const MAX_HASHES: usize = 1024;

/// The smallest hashes of a set of values, ascending. Every set samples the same values, so what
/// two sketches share, their sets share in proportion.
#[derive(Clone, Debug, Default)]
pub(super) struct Sketch(Vec<u64>);

impl Sketch {
    /// Of the valid strings or numbers among rows that seldom repeat.
    pub(super) fn of(rows: &Plain) -> Result<Self> {
        let hasher = FixedState::default();
        Ok(match rows.values() {
            Values::Strings(strings) => {
                Self::smallest(rows, strings.iter().map(|bytes| hasher.hash_one(bytes)))
            }
            _ => {
                // Decimals come in any width, and these bits of them do not depend on it.
                let words = rows.words()?;
                with_word!(words.width(), W => {
                    let numbers = words.as_slice::<W>().iter().map(|word| word.resize::<i128>());
                    Self::smallest(rows, numbers.map(|number| hasher.hash_one(number)))
                })
            }
        })
    }

    fn smallest(rows: &Plain, hashes: impl Iterator<Item = u64>) -> Self {
        let validity = rows.validity();
        let count = rows.len() - validity.null_count();
        // Hashes are even, so the few that are wanted lie below a bound that is known beforehand.
        let bound = u64::MAX / (count / (MAX_HASHES + MAX_HASHES / 4)).max(1) as u64;
        let low = hashes.enumerate().filter(|&(row, hash)| hash <= bound && validity.is_valid(row));
        Self(low.map(|(_, hash)| hash).sorted_unstable().dedup().take(MAX_HASHES).collect())
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.0 = self.0.iter().merge(&other.0).dedup().take(MAX_HASHES).copied().collect();
    }

    /// About the share of this set's values that the other one has too.
    pub(super) fn share_in(&self, other: &Self) -> f64 {
        let known_to = other.0.get(MAX_HASHES - 1).copied().unwrap_or(u64::MAX);
        let comparable = &self.0[..self.0.partition_point(|&hash| hash <= known_to)];
        let found = comparable.iter().filter(|hash| other.0.binary_search(hash).is_ok());
        found.count() as f64 / comparable.len().max(1) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlaps_are_exact_for_small_sets_and_close_for_large_ones() {
        let of =
            |range: std::ops::Range<i64>| Sketch::of(&Plain::primitive(range.collect())).unwrap();
        assert_eq!(of(0..100).share_in(&of(75..900)), 0.25);
        let mut history = of(0..60_000);
        history.add(&of(60_000..120_000));
        assert!((of(100_000..150_000).share_in(&history) - 0.4).abs() < 0.1);
        assert_eq!(of(200_000..250_000).share_in(&history), 0.0);
    }
}
