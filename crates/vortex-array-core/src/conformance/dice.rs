//! Seeded random numbers.

use crate::{Word, i256};

/// SplitMix64. A seed gives the same numbers everywhere, so a failing case can be run again.
pub(super) struct Dice(pub(super) u64);

impl Dice {
    pub(super) fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub(super) fn below(&mut self, bound: usize) -> usize {
        (self.next() % bound as u64) as usize
    }

    pub(super) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// A signed value of at most `bits` bits, most likely of nearly all of them.
    pub(super) fn signed(&mut self, bits: u32) -> i256 {
        i256::from_limbs(std::array::from_fn(|_| self.next())) >> (256 - bits.clamp(1, 256))
    }

    /// A signed value of any number of bits up to `bits`, each as likely as another.
    pub(super) fn up_to(&mut self, bits: u32) -> i256 {
        let bits = 1 + self.below(bits as usize) as u32;
        self.signed(bits)
    }
}
