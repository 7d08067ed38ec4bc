//! Range asymmetric numeral systems, on 32 lanes that vector instructions decode side by side.
//!
//! A lane holds neighbouring symbols, so the one before can choose the weights of the next. The
//! lanes of a page take turns on one stream of 16-bit words.

mod encode;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::sync::OnceLock;

use bytes::Bytes;
use vortex_array_core::simd::Level;
use vortex_array_core::word::cast;
use vortex_array_core::{Result, ensure, vectorized};

use super::bits::{bytes_at, window, with_slack};
use super::weights::{MAX_STATES, Weights};

const LANES: usize = 32;
pub(crate) const MAX_CONTEXTS: usize = 16;
pub(crate) const LANE_BITS: std::ops::RangeInclusive<u32> = 6..=10;

/// The least that a state can be. Below it, a lane reads a word.
const MIN_STATE: u32 = 1 << 16;

/// Four symbols of each lane, the first in the lowest byte.
type Quads = [u32; LANES];

/// Entropy-coded symbols, in pages that decode alone.
#[derive(Debug)]
pub(crate) struct Pages {
    pub(crate) bytes: Bytes,
    /// Where each page starts in `bytes`, and where the last ends.
    pub(crate) starts: Vec<usize>,
    /// A full lane has `2^lane_bits` symbols.
    pub(crate) lane_bits: u32,
    /// The number of symbols, a multiple of four.
    len: usize,
    table: OnceLock<Table>,
}

impl Pages {
    pub(crate) fn new(
        bytes: Bytes,
        starts: Vec<usize>,
        lane_bits: u32,
        len: usize,
        weights: &[Weights],
    ) -> Result<Self> {
        ensure!(LANE_BITS.contains(&lane_bits), "lanes of 2^{lane_bits} symbols are not defined");
        let count = starts.len() - 1;
        ensure!(count == len.div_ceil(LANES << lane_bits), "{count} pages for {len} symbols");
        ensure!(
            starts[count] == bytes.len(),
            "pages of {} bytes in {}",
            starts[count],
            bytes.len()
        );
        let scale = scale(weights);
        let fits = |weights| scaled(weights, scale).all(|weight| weight < MAX_STATES as u32);
        ensure!(weights.iter().all(fits), "one symbol has all {MAX_STATES} states");
        Ok(Self { bytes, starts, lane_bits, len, table: OnceLock::new() })
    }

    fn page_symbols(&self) -> usize {
        LANES << self.lane_bits
    }

    fn decode(&self, level: Level, table: &Table, index: usize, page: &mut Page) -> Result<()> {
        let quads_per_lane = 1 << self.lane_bits >> 2;
        let quad_count = self.page_symbols().min(self.len - index * self.page_symbols()) / 4;
        let (full_lanes, rest) = (quad_count / quads_per_lane, quad_count % quads_per_lane);
        let lane_count = quad_count.div_ceil(quads_per_lane);
        let stored = self.starts[index + 1] - self.starts[index];
        let stream = with_slack(&self.bytes[self.starts[index]..], stored, &mut page.padded);
        let mut lanes = Lanes::new(stream, lane_count);

        page.by_round.resize(quads_per_lane.min(quad_count), [0; LANES]);
        let (early, late) = page.by_round.split_at_mut(rest);
        lanes.decode(level, table, lane_count, early);
        lanes.decode(level, table, full_lanes, late);
        let read = lanes.position;
        ensure!(read == stored, "the symbols of page {index} take {read} bytes, not {stored}");

        page.by_lane.resize(quad_count, 0);
        for (lane, quads) in page.by_lane.chunks_mut(quads_per_lane).enumerate() {
            quads.iter_mut().zip(&page.by_round).for_each(|(quad, all)| *quad = all[lane % LANES]);
        }
        Ok(())
    }
}

/// The page that a reader decoded last.
#[derive(Default)]
pub(crate) struct Page {
    index: Option<usize>,
    by_round: Vec<Quads>,
    by_lane: Vec<u32>,
    padded: Vec<u8>,
}

impl Page {
    /// The symbols from one that exists to the end of its page.
    pub(crate) fn symbols_from(
        &mut self,
        pages: &Pages,
        weights: &[Weights],
        symbol: usize,
    ) -> Result<&[u8]> {
        let index = symbol / pages.page_symbols();
        if self.index.take() != Some(index) {
            let table = pages.table.get_or_init(|| Table::new(weights));
            pages.decode(Level::current(), table, index, self)?;
        }
        self.index = Some(index);
        Ok(&cast(&self.by_lane)[symbol % pages.page_symbols()..])
    }
}

/// The bits of a state that choose its symbol. The encoder's division is exact from ten on.
fn scale(weights: &[Weights]) -> u32 {
    weights.iter().map(|weights| weights.state_bits).fold(10, u32::max)
}

fn scaled(weights: &Weights, scale: u32) -> impl Iterator<Item = u32> {
    let shift = scale - weights.state_bits;
    weights.of_symbol.iter().map(move |&weight| u32::from(weight) << shift)
}

#[derive(Debug)]
struct Table {
    /// `(last_context + 1) << scale` of them, each `weight << 20 | place << 8 | symbol`, where
    /// `place` counts the symbol's earlier entries.
    entries: Vec<u32>,
    scale: u32,
    last_context: u32,
}

impl Table {
    fn new(weights: &[Weights]) -> Self {
        let scale = scale(weights);
        let mut entries = vec![0; weights.len() << scale];
        for (weights, entries) in weights.iter().zip(entries.chunks_mut(1 << scale)) {
            let mut start = 0;
            vectorized!(for (symbol, weight) in (0..).zip(scaled(weights, scale)) {
                for (place, entry) in entries[start..][..weight as usize].iter_mut().enumerate() {
                    *entry = weight << 20 | (place as u32) << 8 | symbol;
                }
                start += weight as usize;
            });
        }
        Self { entries, scale, last_context: weights.len() as u32 - 1 }
    }
}

/// A page that is being decoded.
struct Lanes<'a> {
    states: [u32; LANES],
    /// The last symbols of each lane.
    quads: Quads,
    stream: &'a [u8],
    position: usize,
}

impl<'a> Lanes<'a> {
    fn new(stream: &'a [u8], count: usize) -> Self {
        let states = std::array::from_fn(|lane| u32::from_le_bytes(bytes_at(stream, 4 * lane)));
        Self { states, quads: [0; LANES], stream, position: 4 * count }
    }

    /// Decodes the first `active` lanes. What the others give is arbitrary.
    #[allow(unsafe_code)]
    fn decode(&mut self, level: Level, table: &Table, active: usize, out: &mut [Quads]) {
        /// A round on vectors takes as long as so many lanes do by themselves.
        #[cfg(target_arch = "x86_64")]
        const MIN_LANES: usize = 8;
        #[cfg(target_arch = "x86_64")]
        if active >= MIN_LANES && level.has_avx512() {
            // SAFETY: the level has the instructions.
            return unsafe { self.decode_avx512(table, active, out) };
        } else if active >= MIN_LANES && level.has_avx2() {
            // SAFETY: the level has the instructions.
            return unsafe { self.decode_avx2(table, active, out) };
        }
        level.run(
            #[inline(always)]
            || self.decode_plainly(table, active, out),
        );
    }

    #[inline(always)]
    fn decode_plainly(&mut self, table: &Table, active: usize, out: &mut [Quads]) {
        let &Table { ref entries, scale, last_context } = table;
        let (entries, stream, mut position) = (&entries[..], self.stream, self.position);
        for out in out {
            for _ in 0..4 {
                for (state, quad) in self.states.iter_mut().zip(&mut self.quads).take(active) {
                    let context = last_context.min(*quad >> 24);
                    let entry = entries[(context << scale | *state & ((1 << scale) - 1)) as usize];
                    *quad = *quad >> 8 | entry << 24;
                    let rest = (entry >> 20) * (*state >> scale) + (entry >> 8 & 0xfff);
                    let word = window(stream, position).map_or(0, |&word| u16::from_le_bytes(word));
                    *state = std::hint::select_unpredictable(
                        rest < MIN_STATE,
                        rest << 16 | u32::from(word),
                        rest,
                    );
                    position += 2 * usize::from(rest < MIN_STATE);
                }
            }
            *out = self.quads;
        }
        self.position = position;
    }
}

#[cfg(test)]
mod tests {
    use super::super::weights::SYMBOLS;
    use super::*;

    #[test]
    fn every_level_gives_the_symbols_back_from_about_their_entropy() {
        let noise = |index: u32| index.wrapping_pow(2).wrapping_mul(0x9e37_79b9).rotate_left(13);
        let shapes: [fn(u32) -> u8; 3] =
            [|_| 7, |bits| bits.leading_zeros() as u8, |bits| bits as u8];
        let sizes = [(4, 6, 1), (1000, 6, 3), (2048, 6, 1), (20_036, 8, 16), (40_000, 10, 1)];
        for (shape, (len, lane_bits, contexts)) in
            shapes.into_iter().flat_map(|shape| sizes.map(|size| (shape, size)))
        {
            let symbols: Vec<u8> = (0..len).map(noise).map(shape).collect();
            let mut counts = vec![[0; SYMBOLS]; contexts];
            for lane in symbols.chunks(1 << lane_bits) {
                for (&before, &symbol) in [0].iter().chain(lane).zip(lane) {
                    counts[usize::from(before).min(contexts - 1)][usize::from(symbol)] += 1;
                }
            }
            let states = if contexts == 1 { MAX_STATES } else { 1024 };
            let weights: Vec<_> =
                counts.iter().map(|counts| Weights::from_counts(counts, states)).collect();
            let pages = Pages::encode(&symbols, &weights, lane_bits).unwrap();

            let bits: f64 =
                weights.iter().zip(&counts).map(|(weights, counts)| weights.bits(counts)).sum();
            let lanes = symbols.len().div_ceil(1 << lane_bits);
            assert!(pages.bytes.len() <= (1.01 * bits / 8.0) as usize + 4 * lanes);
            for level in Level::available() {
                let (table, mut page) = (Table::new(&weights), Page::default());
                for (index, expected) in symbols.chunks(pages.page_symbols()).enumerate() {
                    pages.decode(level, &table, index, &mut page).unwrap();
                    assert_eq!(cast::<u32, u8>(&page.by_lane), expected, "{}", level.name());
                }
            }
        }
    }
}
