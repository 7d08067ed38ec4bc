//! Finds the distinct rows.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use vortex_array_core::{Plain, Result, Values, Word, with_word};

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
            return Ok(Self::number(strings.iter(), limit, |bytes| {
                FixedState::default().hash_one(bytes)
            }));
        }
        let words = rows.words()?;
        Ok(
            with_word!(words.width(), W => Self::number(words.as_slice::<W>().iter().copied(), limit, hash_word)),
        )
    }

    fn number<K: Copy + Eq>(
        keys: impl ExactSizeIterator<Item = K>,
        limit: usize,
        hash: impl Fn(K) -> u64,
    ) -> Option<Self> {
        const EMPTY: u32 = u32::MAX;
        let limit = limit.min(keys.len()).min(EMPTY as usize);
        let mut table = vec![EMPTY; (2 * limit + 1).next_power_of_two()];
        let mask = table.len() - 1;
        let mut codes = vec![0; keys.len()];
        let (mut seen, mut first_rows) =
            (Vec::with_capacity(limit + 1), Vec::with_capacity(limit + 1));
        for ((row, key), code) in keys.enumerate().zip(&mut codes) {
            // A branch on whether the key is new would be mispredicted often. So the key is always
            // pushed, and `min` sends an empty slot to that last entry, which ends the probe. If the
            // probe finds an earlier entry instead, the truncation below removes the pushed one.
            let newest = seen.len();
            seen.push(key);
            first_rows.push(row);
            let mut slot = hash(key) as usize & mask;
            while seen[newest.min(table[slot] as usize)] != key {
                slot = (slot + 1) & mask;
            }
            *code = table[slot].min(newest as u32);
            table[slot] = *code;
            let count = newest + usize::from(*code as usize == newest);
            if count > limit {
                return None;
            }
            seen.truncate(count);
            first_rows.truncate(count);
        }
        Some(Self { codes, first_rows })
    }

    /// How many distinct values `row_count` rows have, if these are a sample of them.
    pub(super) fn extrapolate(&self, row_count: usize) -> f64 {
        let found = self.first_rows.len() as f64;
        if row_count <= self.codes.len() {
            return found;
        }
        // A run of equal rows counts as one occurrence, since it does not show that the value also
        // occurs elsewhere in the column.
        let mut occurrences = vec![0_u32; self.first_rows.len()];
        self.codes.chunk_by(|a, b| a == b).for_each(|run| occurrences[run[0] as usize] += 1);
        let [once, twice] =
            [1, 2].map(|n| occurrences.iter().filter(|&&seen| seen == n).count() as f64);
        // Chao's estimator puts the number of values that the sample missed at no less than
        // `once^2 / (2 * twice)`. Real columns have many rare values, so we take double that. The rows
        // outside the sample bring about `further` draws of those, which hit `1 - e^(-draws / unseen)`
        // of them.
        let unseen = once * once / (twice + 0.5);
        let further = once * (row_count as f64 / self.codes.len() as f64 - 1.0);
        found + unseen * (1.0 - (-further / unseen.max(1.0)).exp())
    }
}

#[inline(always)]
fn hash_word<W: Word>(word: W) -> u64 {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    word.limbs()[..size_of::<W>().div_ceil(8)].iter().fold(0, |hash, limb| {
        let (low, high) = (hash ^ limb).carrying_mul(GOLDEN_RATIO, 0);
        low ^ high
    })
}
