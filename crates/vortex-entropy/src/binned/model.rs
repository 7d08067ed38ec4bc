//! What the blocks of an array share, and its serialized form.

use vortex_array_core::{Result, Word, ensure, i256};

use crate::binned::rans::MAX_CONTEXTS;
use crate::binned::symbols::TokenBits;
use crate::binned::varint;
use crate::binned::weights::{SYMBOLS, Weights};

/// The numbers `step * ((prefix << bits) + raw)`, for each `raw` of so many bits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bin {
    pub(crate) step: i256,
    pub(crate) prefix: i256,
    pub(crate) bits: u8,
}

impl Bin {
    /// The multiple of the step for a `raw` of zero, in the low bits that a word holds.
    pub(crate) fn first<W: Word>(&self) -> W {
        let bits = u32::from(self.bits);
        if bits < W::WIDTH.bits() { self.prefix.resize::<W>() << bits } else { W::ZERO }
    }

    /// The multiple that follows the last one.
    fn end(&self) -> i256 {
        self.prefix.wrapping_add(i256::ONE) << self.bits
    }
}

#[derive(Debug)]
pub(crate) struct Model {
    /// Each row is this plus a number of `span_bits` bits.
    pub(crate) min: i256,
    pub(crate) span_bits: u32,
    /// Whether bins hold the steps between rows, rather than the rows.
    pub(crate) differences: bool,
    /// What is added to the number of each bin.
    pub(crate) centre: i256,
    /// The bin of each token.
    pub(crate) bins: Vec<Bin>,
    /// Whether the token after those of the bins stands for null.
    pub(crate) has_nulls: bool,
    pub(crate) token_bits: TokenBits,
    /// For each context.
    pub(crate) weights: Vec<Weights>,
}

/// The part of a [`Model`] that the metadata has fields for.
pub(crate) struct Flags {
    pub(crate) span_bits: u32,
    pub(crate) differences: bool,
    pub(crate) has_nulls: bool,
    pub(crate) token_bits: TokenBits,
    pub(crate) contexts: usize,
}

impl Model {
    #[cfg(target_arch = "x86_64")]
    pub(crate) fn token_count(&self) -> usize {
        self.bins.len() + usize::from(self.has_nulls)
    }

    pub(crate) fn null_token(&self) -> Option<u8> {
        self.has_nulls.then_some(self.bins.len() as u8)
    }

    /// The integers that the flags leave out.
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut out = Vec::new();
        varint::write(&mut out, self.min);
        varint::write(&mut out, self.centre);
        for class in self.bins.chunk_by(|a, b| a.step == b.step) {
            varint::write(&mut out, class.len() as u64);
            varint::write(&mut out, class[0].step);
            let mut end = i256::ZERO;
            for bin in class {
                varint::write(&mut out, bin.bits);
                varint::write(&mut out, bin.prefix.wrapping_sub(end >> bin.bits));
                end = bin.end();
            }
        }
        varint::write(&mut out, 0);
        let lists = self.weights.iter().map(|weights| &weights.of_symbol);
        for run in lists.flat_map(|list| list.chunk_by(|a, b| *a == 0 && *b == 0)) {
            varint::write(&mut out, if run[0] == 0 { -(run.len() as i32) } else { run[0].into() });
        }
        out
    }

    pub(crate) fn from_bytes(flags: Flags, mut bytes: &[u8]) -> Result<Self> {
        let Flags { span_bits, differences, has_nulls, token_bits, contexts } = flags;
        ensure!((1..=MAX_CONTEXTS).contains(&contexts), "there cannot be {contexts} contexts");
        ensure!(span_bits <= 256, "a span of {span_bits} bits is too wide");
        let (min, centre) = (varint::read(&mut bytes)?, varint::read(&mut bytes)?);
        let bins = read_bins(&mut bytes)?;
        let weights =
            (0..contexts).map(|_| read_weights(&mut bytes)).collect::<Result<Vec<_>>>()?;
        ensure!(bytes.is_empty(), "{} bytes follow the model", bytes.len());
        let tokens = bins.len() + usize::from(has_nulls);
        ensure!(tokens <= SYMBOLS, "{tokens} tokens are too many");
        let listed = weights.iter().flat_map(|weights| (0..=u8::MAX).zip(&weights.of_symbol));
        let used = listed.filter(|(_, weight)| **weight > 0);
        let highest = used.map(|(symbol, _)| token_bits.highest_token(symbol)).max().unwrap_or(0);
        ensure!(usize::from(highest) < tokens, "token {highest} has no bin");
        Ok(Self { min, span_bits, differences, centre, bins, has_nulls, token_bits, weights })
    }
}

fn read_bins(bytes: &mut &[u8]) -> Result<Vec<Bin>> {
    let mut bins = Vec::new();
    while let count @ 1.. = usize::from(varint::read_as::<u16>(bytes)?) {
        ensure!(bins.len() + count <= SYMBOLS, "there are more than {SYMBOLS} bins");
        let (step, mut end) = (varint::read(bytes)?, i256::ZERO);
        for _ in 0..count {
            let bits: u8 = varint::read_as(bytes)?;
            let bin = Bin { step, prefix: varint::read(bytes)?.wrapping_add(end >> bits), bits };
            end = bin.end();
            bins.push(bin);
        }
    }
    Ok(bins)
}

fn read_weights(bytes: &mut &[u8]) -> Result<Weights> {
    let (mut weights, mut symbol) = ([0; SYMBOLS], 0);
    while symbol < SYMBOLS {
        let weight: i16 = varint::read_as(bytes)?;
        weights[symbol] = weight.max(0).unsigned_abs();
        symbol += usize::from(weight.min(-1).unsigned_abs());
    }
    ensure!(symbol == SYMBOLS, "there are weights for {symbol} symbols");
    Weights::new(weights)
}
