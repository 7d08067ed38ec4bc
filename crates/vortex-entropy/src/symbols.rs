//! Short tokens share a byte, so that the entropy coder takes fewer steps, and sees runs.

use vortex_array_core::{Result, bail, vectorized};

use crate::ans::{LANES, SYMBOLS};

/// The bits of a token within a symbol: 1, 2, 4 or 8.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TokenBits(u8);

impl TokenBits {
    const WHOLE_BYTE: Self = Self(8);

    pub(crate) fn new(bits: u8) -> Result<Self> {
        match bits {
            1 | 2 | 4 | 8 => Ok(Self(bits)),
            _ => bail!("tokens of {bits} bits are not defined"),
        }
    }

    pub(crate) fn get(self) -> u8 {
        self.0
    }

    /// The rounds of the entropy coder that hold some rows.
    pub(crate) fn rounds(self, rows: usize) -> usize {
        (rows * usize::from(self.0)).div_ceil(8 * LANES)
    }

    /// The tokens of one symbol.
    pub(crate) fn tokens_of(self, symbol: u8) -> impl Iterator<Item = u8> {
        (0..8).step_by(self.0.into()).map(move |shift| symbol >> shift & u8::MAX >> (8 - self.0))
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

    /// Whole rounds of symbols. The last token fills what is left of the last round.
    fn pack(self, tokens: &[u8]) -> Vec<u8> {
        #[inline(always)]
        fn pack<const N: usize>(tokens: &[u8]) -> Vec<u8> {
            let join =
                |tokens: &[u8; N]| (0..N).fold(0, |all, at| all | tokens[at] << (at * 8 / N));
            tokens.as_chunks().0.iter().map(join).collect()
        }
        let mut tokens = tokens.to_vec();
        let padded = self.rounds(tokens.len()) * LANES * 8 / usize::from(self.0);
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
    pub(crate) counts: [usize; SYMBOLS],
}

impl Symbols {
    /// Packs tokens below `token_count` tightly, unless the weights of the many symbols that result
    /// cost more than the saved steps are worth.
    pub(crate) fn new(tokens: &[u8], token_count: usize) -> Self {
        let fits = |bits: &u8| token_count <= 1 << bits;
        let options = [1, 2, 4].into_iter().filter(fits).take(2).map(TokenBits);
        let options = options.map(|token_bits| Self::packed(tokens, token_bits));
        let cheapest = options.min_by(|a, b| a.cost().total_cmp(&b.cost()));
        match cheapest {
            Some(tight) if tight.token_bits.0 < 4 => tight,
            _ => {
                let loose = Self::packed(tokens, TokenBits::WHOLE_BYTE);
                cheapest.filter(|tight| tight.cost() < loose.cost()).unwrap_or(loose)
            }
        }
    }

    fn packed(tokens: &[u8], token_bits: TokenBits) -> Self {
        let bytes = token_bits.pack(tokens);
        // With a table for each lane, a run does not wait for its own count.
        let mut lanes = [[0_usize; SYMBOLS]; LANES / 2];
        for round in bytes.as_chunks::<{ LANES / 2 }>().0 {
            lanes.iter_mut().zip(round).for_each(|(lane, &symbol)| lane[usize::from(symbol)] += 1);
        }
        let counts = std::array::from_fn(|symbol| lanes.iter().map(|lane| lane[symbol]).sum());
        Self { token_bits, bytes, counts }
    }

    /// The bits of the symbols and of their weights, and a price for the time of each step.
    fn cost(&self) -> f64 {
        const BITS_PER_WEIGHT: f64 = 10.0;
        const BITS_PER_STEP: f64 = 0.15;
        let total = self.bytes.len() as f64;
        let counts = self.counts.iter().filter(|&&count| count > 0).map(|&count| count as f64);
        counts.map(|n| n * ((total / n).log2() + BITS_PER_STEP) + BITS_PER_WEIGHT).sum()
    }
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
            assert_eq!(symbols.len(), token_bits.rounds(200) * LANES);
            token_bits.unpack(&symbols, &mut unpacked);
            assert_eq!(unpacked, tokens);
            let plainly = symbols.iter().flat_map(|&symbol| token_bits.tokens_of(symbol));
            assert!(plainly.take(200).eq(tokens));
        }
    }
}
