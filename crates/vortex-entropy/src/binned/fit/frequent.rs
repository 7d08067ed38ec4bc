//! Finds the numbers that may deserve a token of their own.

use vortex_array_core::Word;

/// How many numbers are looked at.
const SAMPLE: usize = 4096;
const SLOT_BITS: u32 = 13;

/// The most frequent numbers, for look-ups that take no branch.
pub(super) struct Frequent<W> {
    /// Each number, and a row that holds it.
    pub(super) found: Vec<(W, usize)>,
    /// A position in `found` for each hash. Of two that collide, the rarer one is lost.
    slots: Vec<u8>,
}

impl<W: Word> Frequent<W> {
    /// Up to `limit` numbers that occur in more than one window of neighbouring rows.
    pub(super) fn find(numbers: &[W], window: usize, limit: usize) -> Self {
        struct Sighting {
            row: usize,
            count: u32,
            is_spread: bool,
        }
        let rows = (0..numbers.len()).step_by((numbers.len() / SAMPLE) | 1);
        let bits = (2 * rows.len()).next_power_of_two().ilog2();
        let mut table = vec![u16::MAX; 1 << bits];
        let mut seen = Vec::<Sighting>::with_capacity(rows.len());
        for row in rows {
            let mut slot = hash(numbers[row], bits);
            loop {
                match seen.get_mut(usize::from(table[slot])) {
                    Some(first) if numbers[first.row] == numbers[row] => {
                        first.count += 1;
                        first.is_spread |= row - first.row >= window;
                        break;
                    }
                    Some(_) => slot = (slot + 1) & (table.len() - 1),
                    None => {
                        table[slot] = seen.len() as u16;
                        seen.push(Sighting { row, count: 1, is_spread: false });
                        break;
                    }
                }
            }
        }
        seen.retain(|sighting| sighting.is_spread);
        seen.sort_by_key(|sighting| std::cmp::Reverse(sighting.count));
        let found: Vec<_> = seen.iter().take(limit).map(|at| (numbers[at.row], at.row)).collect();
        let mut slots = vec![0; if found.is_empty() { 0 } else { 1 << SLOT_BITS }];
        for (position, &(number, _)) in found.iter().enumerate().rev() {
            slots[hash(number, SLOT_BITS)] = position as u8;
        }
        Self { found, slots }
    }

    /// The place of a number in `found`, which must not be empty, and whether it really is there.
    #[inline(always)]
    pub(super) fn look_up(&self, number: W) -> (usize, bool) {
        let position = usize::from(self.slots[hash(number, SLOT_BITS)]);
        (position, self.found[position].0 == number)
    }
}

#[inline(always)]
fn hash<W: Word>(number: W, bits: u32) -> usize {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    let limbs = &number.limbs()[..size_of::<W>() / 8];
    let mixed = limbs.iter().fold(0_u64, |mixed, limb| (mixed ^ limb).wrapping_mul(GOLDEN_RATIO));
    (mixed >> (64 - bits)) as usize
}
