//! Gives each distinct 64-bit integer an ID.

use std::hash::BuildHasher;

use foldhash::quality::RandomState;
use vortex_array_core::simd::prefetch;
use vortex_array_core::{BLOCK, vectorized};

use super::table::Table;

/// Values that span less than this are looked up by position, however few they are.
const ALWAYS_DIRECT: u64 = 1 << 22;

/// IDs count from one, as zero is that of null.
pub(super) struct Integers {
    values: Vec<i64>,
    index: Index,
}

enum Index {
    /// `ids[value - first]`, which is zero for a value that has not been seen.
    Direct {
        first: i64,
        ids: Vec<u32>,
    },
    Hashed {
        table: Table,
        hasher: RandomState,
    },
}

impl Default for Integers {
    fn default() -> Self {
        Self { values: vec![0], index: Index::Direct { first: 0, ids: Vec::new() } }
    }
}

impl Integers {
    /// The value of each ID.
    pub(super) fn values(&self) -> &[i64] {
        &self.values
    }

    pub(super) fn nbytes(&self) -> usize {
        size_of_val(&self.values[..])
            + match &self.index {
                Index::Direct { ids, .. } => size_of_val(&ids[..]),
                Index::Hashed { table, .. } => table.nbytes(),
            }
    }

    /// Writes the ID of each value of a block.
    pub(super) fn intern(&mut self, block: &[i64], out: &mut [u32]) {
        self.make_room(block);
        let values = &mut self.values;
        match &mut self.index {
            Index::Direct { first, ids } => {
                let (first, ids) = (*first, &mut ids[..]);
                for (out, &value) in out.iter_mut().zip(block) {
                    *out = ids[value.wrapping_sub(first) as usize];
                }
                for (out, &value) in out.iter_mut().zip(block).filter(|(id, _)| **id == 0) {
                    let id = &mut ids[value.wrapping_sub(first) as usize];
                    if *id == 0 {
                        *id = values.len() as u32;
                        values.push(value);
                    }
                    *out = *id;
                }
            }
            Index::Hashed { table, hasher } => {
                let hashes = &mut [0; BLOCK][..block.len()];
                hashes
                    .iter_mut()
                    .zip(block)
                    .for_each(|(hash, v)| *hash = hasher.hash_one(v) as u32);
                table.guess(hashes, out);
                if table.is_large() {
                    out.iter().for_each(|&id| prefetch(&values[id as usize..][..1]));
                }
                for ((id, &value), &hash) in out.iter_mut().zip(block).zip(&*hashes) {
                    if *id == 0 || values[*id as usize] != value {
                        let new = values.len() as u32;
                        *id = table.find_or_insert(hash, new, |id| values[id as usize] == value);
                        if *id == new {
                            values.push(value);
                        }
                    }
                }
            }
        }
    }

    /// Widens a direct index to hold a block, or gives it up if it would be mostly empty.
    fn make_room(&mut self, block: &[i64]) {
        let Index::Direct { first, ids } = &self.index else { return };
        let (first, room) = (*first, ids.len() as u64);
        let farthest = |most: u64, value: &i64| most.max(value.wrapping_sub(first) as u64);
        if block.is_empty() || vectorized!(block.iter().fold(0, farthest)) < room {
            return;
        }
        let (least, greatest) = (self.values[1..].iter().chain(block))
            .fold((i64::MAX, i64::MIN), |(low, high), &value| (low.min(value), high.max(value)));
        let span = greatest.abs_diff(least);
        let known = self.values.iter().zip(0..).skip(1);
        self.index = if span < ALWAYS_DIRECT.max(4 * self.values.len() as u64) {
            // Room on both sides, so that rising or falling values rebuild it ever more rarely.
            let first = least.wrapping_sub(span as i64 / 2);
            let mut ids = vec![0; 2 * span as usize + 1];
            known.for_each(|(value, id)| ids[value.wrapping_sub(first) as usize] = id);
            Index::Direct { first, ids }
        } else {
            let (mut table, hasher) = (Table::default(), RandomState::default());
            for (value, id) in known {
                table.find_or_insert(hasher.hash_one(value) as u32, id, |_| false);
            }
            Index::Hashed { table, hasher }
        };
    }

    /// All IDs but that of null, in the order of their values as signed or as unsigned numbers.
    pub(super) fn sorted(&self, is_unsigned: bool) -> Vec<u32> {
        let flip = if is_unsigned { 0 } else { i64::MIN };
        let key = |value: i64| (value ^ flip) as u64;
        let Index::Direct { ids, .. } = &self.index else { return self.sorted_by(key) };
        // A direct index is in order already, from where it passes the least value of the type.
        let mut sorted: Vec<_> = ids.iter().copied().filter(|&id| id != 0).collect();
        let key_of = |&id: &u32| key(self.values[id as usize]);
        let first = sorted.first().map_or(0, key_of);
        let before_wrap = sorted.partition_point(|id| key_of(id) >= first);
        sorted.rotate_left(before_wrap);
        sorted
    }

    /// All IDs but that of null, ordered by a key of their values.
    pub(super) fn sorted_by(&self, key: impl Fn(i64) -> u64) -> Vec<u32> {
        let known = self.values.iter().zip(0..).skip(1);
        let mut keyed: Vec<_> = known.map(|(&value, id)| (key(value), id)).collect();
        keyed.sort_unstable_by_key(|&(key, _)| key);
        keyed.into_iter().map(|(_, id)| id).collect()
    }
}
