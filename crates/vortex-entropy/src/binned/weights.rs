//! The probabilities of symbols, as both entropy coders take them.

use vortex_array_core::{Result, ensure};

pub(crate) const SYMBOLS: usize = 256;
pub(crate) const MAX_STATE_BITS: u32 = 12;
pub(crate) const MAX_STATES: usize = 1 << MAX_STATE_BITS;

pub(crate) type Counts = [u32; SYMBOLS];

/// How many states each symbol has. They add up to a power of two.
#[derive(Clone, Debug)]
pub(crate) struct Weights {
    pub(super) of_symbol: [u16; SYMBOLS],
    pub(super) state_bits: u32,
}

impl Weights {
    pub(crate) fn new(of_symbol: [u16; SYMBOLS]) -> Result<Self> {
        let states: usize = of_symbol.iter().copied().map(usize::from).sum();
        ensure!(states.is_power_of_two() && states <= MAX_STATES, "the weights add up to {states}");
        Ok(Self { of_symbol, state_bits: states.ilog2() })
    }

    /// Weights in proportion to counts, in at most `max_states`, which are at least 1024.
    pub(crate) fn from_counts(counts: &Counts, max_states: usize) -> Self {
        let mut used: Vec<_> = (0..SYMBOLS).filter(|&symbol| counts[symbol] > 0).collect();
        let mut weights = Self { of_symbol: [0; SYMBOLS], state_bits: 0 };
        if used.len() <= 1 {
            weights.of_symbol[used.first().copied().unwrap_or(0)] = 1;
            return weights;
        }
        used.sort_by_key(|&symbol| counts[symbol]);
        let mut count_left: usize = counts.iter().map(|&count| count as usize).sum();
        // More states are more exact, but a reader has to set each one up.
        let wanted = (4 * used.len()).max(count_left / 16);
        let mut states_left = wanted.next_power_of_two().min(max_states);
        weights.state_bits = states_left.ilog2();
        // Rare symbols come first, so that the common ones absorb what rounding takes.
        for symbol in used {
            let count = counts[symbol] as usize;
            let weight = ((count * states_left + count_left / 2) / count_left).max(1);
            weights.of_symbol[symbol] = weight as u16;
            (count_left, states_left) = (count_left - count, states_left - weight);
        }
        weights
    }

    /// The bits of so many of each symbol under these weights, and of the weights themselves.
    pub(crate) fn bits(&self, counts: &Counts) -> f64 {
        const BITS_PER_WEIGHT: f32 = 11.0;
        let used = counts.iter().zip(self.of_symbol).filter(|&(&count, _)| count > 0);
        let bits = used.map(|(&count, weight)| {
            count as f32 * (self.state_bits as f32 - f32::from(weight).log2()) + BITS_PER_WEIGHT
        });
        bits.map(f64::from).sum()
    }
}
