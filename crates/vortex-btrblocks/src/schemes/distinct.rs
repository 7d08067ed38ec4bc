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
            // Whether a key is new cannot be predicted. So each is added as if it were, an empty slot
            // leads to that entry, and the entry is taken back if the key is found elsewhere.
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
        // A run counts once: neighbours that repeat say nothing about rows far apart.
        let mut sightings = vec![0_u32; self.first_rows.len()];
        self.codes.chunk_by(|a, b| a == b).for_each(|run| sightings[run[0] as usize] += 1);
        let [once, twice] =
            [1, 2].map(|n| sightings.iter().filter(|&&seen| seen == n).count() as f64);
        // Twice Chao's lower bound on the values never seen, since real columns have long tails, and
        // the share of them that the other rows reach.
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
