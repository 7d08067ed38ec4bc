//! Finds the distinct rows.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::FixedState;
use vortex_array_core::{Plain, Result, Values, with_word};

/// Distinct values, numbered in the order in which they first appear.
pub(super) struct Distinct {
    /// The number of each row's value.
    pub(super) codes: Vec<u32>,
    /// The first row that holds each value.
    pub(super) first_rows: Vec<usize>,
}

impl Distinct {
    /// Numbers the numbers or strings of `rows`, unless more than `limit` are distinct.
    pub(super) fn of(rows: &Plain, limit: usize) -> Result<Option<Self>> {
        if let Values::Strings(strings) = rows.values() {
            return Ok(Self::number(strings.iter(), limit));
        }
        let words = rows.words()?;
        Ok(
            with_word!(words.width(), W => Self::number(words.as_slice::<W>().iter().copied(), limit)),
        )
    }

    fn number<K: Hash + Eq>(keys: impl ExactSizeIterator<Item = K>, limit: usize) -> Option<Self> {
        const EMPTY: u32 = u32::MAX;
        let limit = limit.min(keys.len()).min(EMPTY as usize);
        // At most a quarter full, so that most probes end at the first slot.
        let mut table = vec![EMPTY; (4 * limit + 1).next_power_of_two()];
        let mask = table.len() - 1;
        let (mut codes, mut first_rows, mut seen) = (vec![0; keys.len()], Vec::new(), Vec::new());
        for ((row, key), code) in keys.enumerate().zip(&mut codes) {
            let mut slot = FixedState::default().hash_one(&key) as usize & mask;
            while seen.get(table[slot] as usize).is_some_and(|other| *other != key) {
                slot = (slot + 1) & mask;
            }
            if table[slot] == EMPTY {
                if seen.len() == limit {
                    return None;
                }
                table[slot] = seen.len() as u32;
                seen.push(key);
                first_rows.push(row);
            }
            *code = table[slot];
        }
        Some(Self { codes, first_rows })
    }

    /// How many distinct values `row_count` rows have, if these are a sample of them.
    pub(super) fn extrapolate(&self, row_count: usize) -> f64 {
        let found = self.first_rows.len() as f64;
        if row_count <= self.codes.len() {
            return found;
        }
        // A run counts once: neighbours that repeat say nothing about rows far apart.
        let mut sightings = vec![0_u32; self.first_rows.len()];
        self.codes.chunk_by(|a, b| a == b).for_each(|run| sightings[run[0] as usize] += 1);
        let [once, twice] =
            [1, 2].map(|n| sightings.iter().filter(|&&seen| seen == n).count() as f64);
        // Chao's estimate of the values never seen, and the share of them that the other rows reach.
        let unseen = once * once / (2.0 * twice + 1.0);
        let further = once * (row_count as f64 / self.codes.len() as f64 - 1.0);
        found + unseen * (1.0 - (-further / unseen.max(1.0)).exp())
    }
}
