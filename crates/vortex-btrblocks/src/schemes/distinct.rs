//! Finds the distinct rows.

use std::hash::BuildHasher;
use std::hint::select_unpredictable;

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
            let hashes = strings.iter().map(|bytes| FixedState::default().hash_one(bytes));
            let found = Self::by_hash(hashes, limit);
            return Ok(found.filter(|found| found.is_exact(|row| strings.get(row))));
        }
        let words = rows.words()?;
        Ok(with_word!(words.width(), W => {
            let values = words.as_slice::<W>();
            let found = Self::by_hash(values.iter().copied().map(hash_word), limit);
            found.filter(|found| found.is_exact(|row| values[row]))
        }))
    }

    /// Takes rows for equal if their hashes are. The loop then touches one place in memory for each
    /// row, and has no branch on whether the row is new, which could not be predicted.
    fn by_hash(hashes: impl ExactSizeIterator<Item = u64>, limit: usize) -> Option<Self> {
        // An entry is zero, or the upper half of a hash and a code.
        const CODE: u64 = u32::MAX as u64;
        let limit = limit.min(hashes.len()).min(CODE as usize);
        let mut table = vec![0_u64; (2 * limit + 1).next_power_of_two()];
        let mask = table.len() - 1;
        let (mut codes, mut first_rows, mut count) = (vec![0; hashes.len()], vec![0; limit + 1], 0);
        for ((row, hash), code) in hashes.enumerate().zip(&mut codes) {
            let (mut slot, fingerprint) = (hash as usize & mask, (hash | 1 << 63) & !CODE);
            while (table[slot] ^ fingerprint).min(table[slot]) > CODE {
                slot = (slot + 1) & mask;
            }
            let is_new = table[slot] == 0;
            table[slot] = select_unpredictable(is_new, fingerprint | count as u64, table[slot]);
            *code = table[slot] as u32;
            first_rows[count] = row;
            count += usize::from(is_new);
            if count > limit {
                return None;
            }
        }
        first_rows.truncate(count);
        Some(Self { codes, first_rows })
    }

    /// Whether no two values shared a hash. That is so rare that it may cost the dictionary.
    fn is_exact<K: Eq>(&self, key: impl Fn(usize) -> K) -> bool {
        let values: Vec<_> = self.first_rows.iter().map(|&row| key(row)).collect();
        self.codes.iter().enumerate().all(|(row, &code)| values[code as usize] == key(row))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_that_share_a_hash_are_noticed() {
        let found = Distinct::by_hash([7, 0, 7, 1 << 40].into_iter(), 3).unwrap();
        assert_eq!(found.codes, [0, 1, 0, 2]);
        assert!(found.is_exact(|row| ["a", "b", "a", "c"][row]));
        assert!(!found.is_exact(|row| ["a", "b", "z", "c"][row]));
    }
}
