//! Gives each distinct byte string an ID.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use foldhash::fast::RandomState;
use vortex_array_core::simd::prefetch;
use vortex_array_core::{BLOCK, Strings};

use super::table::Table;

/// IDs count from one, as zero is that of null.
#[derive(Default)]
pub(super) struct ByteStrings {
    arena: Arena,
    table: Table,
    hasher: RandomState,
}

/// The strings, back to back in the order of their IDs.
struct Arena {
    bytes: Vec<u8>,
    offsets: Vec<u64>,
}

impl Default for Arena {
    fn default() -> Self {
        Self { bytes: Vec::new(), offsets: vec![0, 0] }
    }
}

impl Arena {
    #[inline]
    fn get(&self, id: u32) -> &[u8] {
        &self.bytes[self.offsets[id as usize] as usize..self.offsets[id as usize + 1] as usize]
    }

    fn push(&mut self, value: &[u8]) {
        self.bytes.extend_from_slice(value);
        self.offsets.push(self.bytes.len() as u64);
    }

    /// Asks for the strings of some IDs: first for where they are, and then for both their ends.
    fn prefetch(&self, ids: &[u32]) {
        ids.iter().for_each(|&id| prefetch(&self.offsets[id as usize..][..1]));
        for value in ids.iter().map(|&id| self.get(id)).filter(|value| !value.is_empty()) {
            prefetch(&value[..1]);
            prefetch(&value[value.len() - 1..]);
        }
    }
}

impl ByteStrings {
    /// The number of IDs.
    pub(super) fn len(&self) -> usize {
        self.arena.offsets.len() - 1
    }

    pub(super) fn get(&self, id: u32) -> &[u8] {
        self.arena.get(id)
    }

    pub(super) fn nbytes(&self) -> usize {
        self.arena.bytes.len() + size_of_val(&self.arena.offsets[..]) + self.table.nbytes()
    }

    /// Writes the ID of each string in a block of rows.
    pub(super) fn intern(&mut self, strings: &Strings, block: Range<usize>, out: &mut [u32]) {
        let bytes = &strings.bytes()[..];
        let ends = strings.offsets().positions()[block.start..=block.end].windows(2);
        let values = ends.map(|ends| &bytes[ends[0] as usize..ends[1] as usize]);
        let hashes = &mut [0; BLOCK][..block.len()];
        for (hash, value) in hashes.iter_mut().zip(values.clone()) {
            let mut hasher = self.hasher.build_hasher();
            hasher.write(value);
            *hash = hasher.finish() as u32;
        }
        self.table.guess(hashes, out);
        if self.table.is_large() {
            self.arena.prefetch(out);
        }
        for ((id, value), &hash) in out.iter_mut().zip(values).zip(&*hashes) {
            if *id == 0 || self.arena.get(*id) != value {
                let new = self.len() as u32;
                *id = self.table.find_or_insert(hash, new, |id| self.arena.get(id) == value);
                if *id == new {
                    self.arena.push(value);
                }
            }
        }
    }

    /// All IDs but that of null, in the order of their strings.
    ///
    /// They are sorted by eight bytes at a time, which spares most comparisons a cache miss.
    pub(super) fn sorted(&self) -> Vec<u32> {
        let mut keyed: Vec<_> = (1..self.len() as u32).map(|id| (0, id)).collect();
        let mut tied = vec![(0..keyed.len(), 0)];
        while let Some((run, depth)) = tied.pop() {
            let (mut start, run) = (run.start, &mut keyed[run]);
            if run.iter().all(|&(_, id)| self.get(id).len() <= depth) {
                run.sort_unstable_by_key(|&(_, id)| self.get(id).len());
                continue;
            }
            run.iter_mut().for_each(|(key, id)| *key = eight_bytes(self.get(*id), depth));
            run.sort_unstable_by_key(|&(key, _)| key);
            for equal in run.chunk_by(|a, b| a.0 == b.0) {
                if equal.len() > 1 {
                    tied.push((start..start + equal.len(), depth + 8));
                }
                start += equal.len();
            }
        }
        keyed.into_iter().map(|(_, id)| id).collect()
    }
}

/// The bytes from `depth` on as a big-endian number, with zeros past the end.
fn eight_bytes(value: &[u8], depth: usize) -> u64 {
    let rest = value.get(depth..).unwrap_or_default();
    let padded = || std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0));
    u64::from_be_bytes(rest.first_chunk().copied().unwrap_or_else(padded))
}
