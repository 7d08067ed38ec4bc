//! Counts small numbers directly, so that each is looked at only once thereafter.

use vortex_array_core::{Word, vectorized};

/// Rows as positions in a shorter list: every number near zero, and then each row that is not.
pub(super) struct Tally<W> {
    pub(super) numbers: Vec<W>,
    /// The rows at each position.
    pub(super) counts: Vec<u32>,
    pub(super) positions: Vec<u32>,
}

impl<W: Word> Tally<W> {
    /// The tally of numbers of so many bits without their sign, unless it would not be much shorter.
    pub(super) fn of(rows: &[W], magnitude_bits: u32) -> Option<Self> {
        const MAX_BITS: u32 = 12;
        let half = 1_usize << magnitude_bits.min(MAX_BITS).min((rows.len() / 16).checked_ilog2()?);
        let [offset, end] = [half, 2 * half].map(|bound| (bound as i64).resize::<W>());
        let is_small = move |number: W| number.wrapping_add(offset).is_below(end);
        let small: usize =
            vectorized!(rows.iter().map(|&number| usize::from(is_small(number))).sum());
        if rows.len() - small > rows.len() / 6 {
            return None;
        }
        let numbers: Vec<W> = (-(half as i64)..half as i64).map(Word::resize).collect();
        let counts = vec![0; numbers.len()];
        let mut positions = vec![0; rows.len()];
        vectorized!(for (position, &number) in positions.iter_mut().zip(rows) {
            let own = number.wrapping_add(offset).resize::<i32>() as u32;
            *position = if is_small(number) { own } else { u32::MAX };
        });
        let mut tally = Self { numbers, counts, positions };
        tally.count(rows);
        Some(tally)
    }

    /// Counts the rows that have a position, and gives the others a new one.
    fn count(&mut self, rows: &[W]) {
        let counts = &mut self.counts[..];
        for (position, &number) in self.positions.iter_mut().zip(rows) {
            if let Some(count) = counts.get_mut(*position as usize) {
                *count += 1;
            } else {
                *position = self.numbers.len() as u32;
                self.numbers.push(number);
            }
        }
        self.counts.resize(self.numbers.len(), 1);
    }
}
