//! The hash table behind every numbering of values.

/// Maps values to codes, which count up from zero. The caller keeps the values.
#[derive(Clone, Debug)]
pub(super) struct Table {
    /// A power of two of them, at most half in use, probed linearly.
    slots: Vec<Slot>,
    len: usize,
}

#[derive(Clone, Copy, Debug)]
struct Slot {
    hash: u32,
    code: u32,
}

impl Slot {
    const EMPTY: Self = Self { hash: u32::MAX, code: u32::MAX };
}

impl Table {
    /// The most values that a table can number.
    pub(super) const MAX_LEN: usize = 1 << 31;

    /// A table in which so many values seldom collide.
    pub(super) fn with_capacity(values: usize) -> Self {
        Self { slots: vec![Slot::EMPTY; (4 * values.max(1)).next_power_of_two()], len: 0 }
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn nbytes(&self) -> usize {
        size_of_val(&self.slots[..])
    }

    /// The likeliest code for a hash, which may be any number.
    #[inline(always)]
    pub(super) fn guess(&self, hash: u64) -> usize {
        self.slots[(hash >> 32) as usize & (self.slots.len() - 1)].code as usize
    }

    /// The code that `has_value` accepts among those with this hash, or else the next free one.
    #[inline(always)]
    pub(super) fn code(&mut self, hash: u64, has_value: impl Fn(usize) -> bool) -> u32 {
        let (hash, mask) = ((hash >> 32) as u32, self.slots.len() - 1);
        let mut index = hash as usize & mask;
        loop {
            let slot = self.slots[index];
            if slot.code == Slot::EMPTY.code {
                break;
            }
            if slot.hash == hash && has_value(slot.code as usize) {
                return slot.code;
            }
            index = (index + 1) & mask;
        }
        let code = self.len as u32;
        (self.slots[index], self.len) = (Slot { hash, code }, self.len + 1);
        if 2 * self.len > self.slots.len() {
            self.rebuild(self.len);
        }
        code
    }

    /// Keeps the first `len` codes, in a table of the size that suits them.
    #[cold]
    pub(super) fn rebuild(&mut self, len: usize) {
        let mut slots = Self::with_capacity(len).slots;
        let mask = slots.len() - 1;
        for &slot in self.slots.iter().filter(|slot| (slot.code as usize) < len) {
            let mut index = slot.hash as usize & mask;
            while slots[index].code != Slot::EMPTY.code {
                index = (index + 1) & mask;
            }
            slots[index] = slot;
        }
        *self = Self { slots, len };
    }
}
