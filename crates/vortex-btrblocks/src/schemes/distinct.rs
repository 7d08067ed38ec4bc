//! Finds the distinct rows.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use vortex_array_core::{Plain, Result, Strings, Values, Word, i256, with_word};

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
            return Ok(match strings.offsets().ranges().map(|row| row.len()).max() {
                Some(..8) => Self::number(short_keys::<i64>(strings), limit, hash_word),
                Some(..16) => Self::number(short_keys::<i128>(strings), limit, hash_word),
                Some(..32) => Self::number(short_keys::<i256>(strings), limit, hash_word),
                _ => Self::number(strings.iter(), limit, |bytes| {
                    FixedState::default().hash_one(bytes)
                }),
            });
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
        /// The rows by whose new values the next as many are judged.
        const STRETCH: usize = 64;
        let limit = limit.min(keys.len()).min(EMPTY as usize);
        let mut table = vec![EMPTY; (2 * limit + 1).next_power_of_two()];
        let mask = table.len() - 1;
        let mut codes = vec![0; keys.len()];
        let (mut seen, mut first_rows) =
            (Vec::with_capacity(limit + 1), Vec::with_capacity(limit + 1));
        let (mut mostly_known, mut count_before) = (false, 0);
        for ((row, key), code) in keys.enumerate().zip(&mut codes) {
            if row % STRETCH == STRETCH - 1 {
                mostly_known = seen.len() - count_before < STRETCH / 8;
                count_before = seen.len();
            }
            let mut slot = hash(key) as usize & mask;
            if mostly_known && seen.get(table[slot] as usize) == Some(&key) {
                *code = table[slot];
                continue;
            }
            // Otherwise a branch on whether the key is new would be mispredicted often. So it is always
            // pushed, and `min` sends an empty slot to that last entry, which ends the probe. If the
            // probe finds an earlier entry instead, the truncation below removes the pushed one.
            let newest = seen.len();
            seen.push(key);
            first_rows.push(row);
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

/// Each string, which is shorter than the word, as its bytes and then its length in the last byte.
/// Such keys are hashed and compared without a loop.
fn short_keys<W: Word>(strings: &Strings) -> impl ExactSizeIterator<Item = W> {
    let (bytes, top) = (&strings.bytes()[..], W::WIDTH.bits() - 8);
    let masks: [W; 32] = std::array::from_fn(|len| !(!W::ZERO << top.min(8 * len as u32)));
    strings.offsets().ranges().map(move |row| {
        let mut padded = [0; 32];
        match bytes.get(row.start..row.start + size_of::<W>()) {
            Some(window) => padded[..size_of::<W>()].copy_from_slice(window),
            None => padded[..row.len()].copy_from_slice(&bytes[row.clone()]),
        }
        let word = W::from_limbs(std::array::from_fn(|limb| {
            u64::from_le_bytes(padded.as_chunks().0[limb])
        }));
        word & masks[row.len() % 32] | (row.len() as i64).resize::<W>() << top
    })
}

#[inline(always)]
fn hash_word<W: Word>(word: W) -> u64 {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    word.limbs()[..size_of::<W>().div_ceil(8)].iter().fold(0, |hash, limb| {
        let (low, high) = (hash ^ limb).carrying_mul(GOLDEN_RATIO, 0);
        low ^ high
    })
}

#[cfg(test)]
mod tests {
    use vortex_array_core::{DType, Scalar};

    use super::*;

    #[test]
    fn strings_of_any_length_differ_by_a_last_zero_byte_too() {
        for longest in 1..40 {
            let row = |row: usize| Scalar::Bytes([vec![7; longest - 1], vec![0; row % 2]].concat());
            let scalars: Vec<_> = (0..300).map(row).collect();
            let rows = Plain::from_scalars(&DType::Binary(false.into()), &scalars).unwrap();
            let distinct = Distinct::of(&rows, 300).unwrap().unwrap();
            assert_eq!(distinct.first_rows, [0, 1]);
            assert!(distinct.codes.into_iter().eq((0..300).map(|row| row % 2)));
        }
    }
}
