//! Short tokens share a byte, so that the entropy coder takes fewer steps, and sees runs.

use vortex_array_core::{Result, bail, vectorized};

use super::Goal;
use super::rans::LANE_BITS;
use super::tans::LANES;
use super::weights::{Counts, MAX_STATES, SYMBOLS, Weights};

/// The bits of a token within a symbol: 1, 2, 4 or 8.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TokenBits(u8);

impl TokenBits {
    pub(crate) const WHOLE_BYTE: Self = Self(8);

    pub(crate) fn new(bits: u8) -> Result<Self> {
        match bits {
            1 | 2 | 4 | 8 => Ok(Self(bits)),
            _ => bail!("tokens of {bits} bits are not defined"),
        }
    }

    pub(crate) fn get(self) -> u8 {
        self.0
    }

    /// The symbols that hold some rows, which are padded to a multiple of eight.
    pub(crate) fn symbols(self, rows: usize) -> usize {
        (rows * usize::from(self.0)).div_ceil(8 * LANES) * LANES
    }

    /// The highest of the tokens in one symbol.
    pub(crate) fn highest_token(self, symbol: u8) -> u8 {
        let token = |shift| symbol >> shift & u8::MAX >> (8 - self.0);
        (0..8).step_by(self.0.into()).map(token).fold(0, u8::max)
    }

    /// Fills `tokens` from the symbols, which hold at least as many.
    pub(crate) fn unpack(self, symbols: &[u8], tokens: &mut [u8]) {
        #[inline(always)]
        fn unpack<const N: usize>(symbols: &[u8], tokens: &mut [u8]) {
            for (tokens, symbol) in tokens.as_chunks_mut::<N>().0.iter_mut().zip(symbols) {
                *tokens = std::array::from_fn(|at| symbol >> (at * 8 / N) & u8::MAX >> (8 - 8 / N));
            }
        }
        vectorized!(match self.0 {
            1 => unpack::<8>(symbols, tokens),
            2 => unpack::<4>(symbols, tokens),
            4 => unpack::<2>(symbols, tokens),
            _ => unpack::<1>(symbols, tokens),
        });
    }

    /// The symbols of some tokens, the last of which is also the padding.
    pub(crate) fn pack(self, tokens: &[u8]) -> Vec<u8> {
        #[inline(always)]
        fn pack<const N: usize>(tokens: &[u8]) -> Vec<u8> {
            let join =
                |tokens: &[u8; N]| (0..N).fold(0, |all, at| all | tokens[at] << (at * 8 / N));
            tokens.as_chunks().0.iter().map(join).collect()
        }
        let mut tokens = tokens.to_vec();
        let padded = self.symbols(tokens.len()) * 8 / usize::from(self.0);
        tokens.resize(padded, tokens.last().copied().unwrap_or(0));
        vectorized!(match self.0 {
            1 => pack::<8>(&tokens),
            2 => pack::<4>(&tokens),
            4 => pack::<2>(&tokens),
            _ => tokens,
        })
    }
}

/// Tokens, packed into the bytes that the entropy coder takes.
pub(crate) struct Symbols {
    pub(crate) token_bits: TokenBits,
    pub(crate) bytes: Vec<u8>,
    /// For each context.
    pub(crate) weights: Vec<Weights>,
    /// The size of the symbols and of their weights.
    pub(crate) bits: f64,
}

/// About what the state of a lane takes beyond the symbols that it holds.
const BITS_PER_LANE: f64 = 24.0;

impl Symbols {
    /// Packs tokens below `token_count` tightly, unless the weights of the many symbols that result
    /// cost more than the saved steps are worth.
    pub(crate) fn new(tokens: &[u8], token_count: usize, goal: Goal) -> Self {
        let fitting = [1, 2, 4, 8].into_iter().filter(|bits| token_count <= 1 << bits);
        let mut options = fitting.map(|bits| Self::packed(tokens, TokenBits(bits)));
        let mut best = options.next().expect("a byte holds every token");
        // Looser symbols can save only on weights, which are nothing beside so many rows.
        if goal == Goal::Size || tokens.len() < 1 << 15 {
            while let Some(looser) =
                options.next().filter(|looser| looser.cost(goal) < best.cost(goal))
            {
                best = looser;
            }
        }
        best
    }

    fn packed(tokens: &[u8], token_bits: TokenBits) -> Self {
        let bytes = token_bits.pack(tokens);
        let counts = count(&bytes);
        let weights = Weights::from_counts(&counts, MAX_STATES);
        Self { token_bits, bytes, bits: weights.bits(&counts), weights: vec![weights] }
    }

    /// The shortest lanes whose states are a small share of the bits. A take decodes 32 of them.
    pub(crate) fn lane_bits(&self, goal: Goal) -> u32 {
        let share = goal.pick(1.0 / 28.0, 1.0 / 192.0);
        let symbols = BITS_PER_LANE * self.bytes.len() as f64 / (share * self.bits);
        (symbols.log2().ceil() as u32).clamp(*LANE_BITS.start(), *LANE_BITS.end())
    }

    /// The bits, and a price for the time of each step.
    pub(crate) fn cost(&self, goal: Goal) -> f64 {
        let of_lanes = BITS_PER_LANE / f64::from(1 << self.lane_bits(goal));
        self.bits + self.bytes.len() as f64 * (of_lanes + goal.pick(0.2, 0.01))
    }
}

pub(crate) fn count(symbols: &[u8]) -> Counts {
    // With several tables, a run does not wait for its own count.
    let (mut tables, (groups, rest)) = ([[0; SYMBOLS]; 4], symbols.as_chunks::<4>());
    for group in groups {
        tables.iter_mut().zip(group).for_each(|(table, &symbol)| table[usize::from(symbol)] += 1);
    }
    rest.iter().for_each(|&symbol| tables[0][usize::from(symbol)] += 1);
    std::array::from_fn(|symbol| tables.iter().map(|table| table[symbol]).sum())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_come_back_from_every_packing() {
        for token_bits in [1, 2, 4, 8].map(TokenBits) {
            let tokens: Vec<u8> =
                (0..200_u8).map(|i| i.wrapping_mul(37) >> (8 - token_bits.0)).collect();
            let (symbols, mut unpacked) = (token_bits.pack(&tokens), vec![0; 200]);
            assert_eq!(symbols.len(), token_bits.symbols(200));
            token_bits.unpack(&symbols, &mut unpacked);
            assert_eq!(unpacked, tokens);
            let highest = tokens.chunks(8 / usize::from(token_bits.0)).map(|all| all.iter().max());
            assert!(
                highest
                    .zip(symbols)
                    .all(|(token, symbol)| token == Some(&token_bits.highest_token(symbol)))
            );
        }
    }
}
