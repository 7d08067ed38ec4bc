//! A hash table of IDs, whose values live elsewhere.

use vortex_array_core::simd::prefetch;

/// Past this many slots, a table and its values no longer fit the second-level cache.
const CACHED_SLOTS: usize = 1 << 15;

/// Open addressing with linear probing. A slot is 32 bits of hash above an ID, or zero if it is
/// free. The hash's top bits choose the slot, so growing needs no value and writes in order.
pub(super) struct Table {
    slots: Vec<u64>,
    len: usize,
}

impl Default for Table {
    fn default() -> Self {
        Self { slots: vec![0; 16], len: 0 }
    }
}

impl Table {
    pub(super) fn nbytes(&self) -> usize {
        size_of_val(&self.slots[..])
    }

    /// Whether look-ups wait for memory, so that asking for it ahead pays.
    pub(super) fn is_large(&self) -> bool {
        self.slots.len() > CACHED_SLOTS
    }

    /// Gives each hash the first ID that has it, or else zero. As no value is compared, the cache
    /// misses of a whole block overlap.
    pub(super) fn guess(&self, hashes: &[u32], ids: &mut [u32]) {
        if self.is_large() {
            hashes.iter().for_each(|&hash| prefetch(&self.slots[self.home(hash)..][..1]));
        }
        for (id, &hash) in ids.iter_mut().zip(hashes) {
            *id = self.slots[self.probe(hash, |_| true)] as u32;
        }
    }

    /// The ID with this hash that `is_match` accepts. If there is none, `new` becomes it.
    pub(super) fn find_or_insert(
        &mut self,
        hash: u32,
        new: u32,
        is_match: impl Fn(u32) -> bool,
    ) -> u32 {
        let slot = self.probe(hash, is_match);
        if self.slots[slot] != 0 {
            return self.slots[slot] as u32;
        }
        self.slots[slot] = u64::from(hash) << 32 | u64::from(new);
        self.len += 1;
        if 2 * self.len > self.slots.len() {
            self.grow();
        }
        new
    }

    #[inline]
    fn home(&self, hash: u32) -> usize {
        ((u64::from(hash) * self.slots.len() as u64) >> 32) as usize
    }

    /// The slot of a match, or the free one where it would go.
    #[inline]
    fn probe(&self, hash: u32, is_match: impl Fn(u32) -> bool) -> usize {
        let mut slot = self.home(hash);
        loop {
            let entry = self.slots[slot];
            if entry == 0 || (entry >> 32) as u32 == hash && is_match(entry as u32) {
                return slot;
            }
            slot = (slot + 1) & (self.slots.len() - 1);
        }
    }

    fn grow(&mut self) {
        let doubled = vec![0; 2 * self.slots.len()];
        let old = std::mem::replace(&mut self.slots, doubled);
        for entry in old.into_iter().filter(|&entry| entry != 0) {
            let slot = self.probe((entry >> 32) as u32, |_| false);
            self.slots[slot] = entry;
        }
    }
}
