//! Tabled asymmetric numeral systems: the entropy coder of `vxc.binned`.
//!
//! Eight states take turns on one stream of bits, so that their table look-ups overlap.

use super::bits::{BitReader, BitWriter, SHORT};
use super::weights::{MAX_STATE_BITS, MAX_STATES, SYMBOLS, Weights};

pub(crate) const LANES: usize = 8;

/// The lanes whose bits one load is sure to hold.
const LANES_PER_LOAD: usize = (SHORT / MAX_STATE_BITS) as usize;

impl Weights {
    /// The symbol of each state. A stride near the golden ratio spreads each symbol evenly.
    fn spread(&self) -> Vec<u8> {
        let states = 1 << self.state_bits;
        let (stride, mut state) = ((states * 633 / 1024) | 1, 0);
        let mut symbols = vec![0; states];
        for (symbol, &weight) in self.of_symbol.iter().enumerate() {
            for _ in 0..weight {
                symbols[state] = symbol as u8;
                state = (state + stride) & (states - 1);
            }
        }
        symbols
    }
}

/// A state gives `symbol`, and moves to `next` plus the following `bits` bits of the stream.
#[derive(Clone, Copy, Debug, Default)]
struct State {
    next: u16,
    bits: u8,
    symbol: u8,
}

#[derive(Debug)]
pub(crate) struct Decoder {
    states: Box<[State; MAX_STATES]>,
    state_bits: u32,
}

impl Decoder {
    pub(crate) fn new(weights: &Weights) -> Self {
        let Weights { of_symbol: mut ranks, state_bits } = *weights;
        let mut states = Box::new([State::default(); MAX_STATES]);
        for (state, symbol) in states.iter_mut().zip(weights.spread()) {
            let rank = ranks[usize::from(symbol)];
            ranks[usize::from(symbol)] += 1;
            let bits = state_bits - (rank | 1).ilog2();
            *state = State { next: (rank << bits) - (1 << state_bits), bits: bits as u8, symbol };
        }
        Self { states, state_bits }
    }

    /// Reads a symbol for each lane of each round, of which there is at least one.
    #[inline(always)]
    pub(crate) fn read(&self, reader: &mut BitReader<'_>, rounds: &mut [[u8; LANES]]) {
        let Some((last, rounds)) = rounds.split_last_mut() else { return };
        let (states, mut stream) = (&*self.states, *reader);
        let mut lanes = [0; LANES];
        for lane in &mut lanes {
            *lane = stream.peek_short() as usize & !(usize::MAX << self.state_bits);
            stream.skip(self.state_bits);
        }
        for round in rounds {
            let mut window = 0;
            for lane in 0..LANES {
                if lane % LANES_PER_LOAD == 0 {
                    window = stream.peek_short();
                }
                let State { next, bits, symbol } = states[lanes[lane] % MAX_STATES];
                round[lane] = symbol;
                lanes[lane] = usize::from(next) + (window & !(u64::MAX << bits)) as usize;
                window >>= bits;
                stream.skip(bits.into());
            }
        }
        *last = lanes.map(|state| states[state % MAX_STATES].symbol);
        *reader = stream;
    }
}

/// How a symbol leads back to the state before it. Here states count from the size of the table.
#[derive(Clone, Copy, Default)]
struct Transition {
    max_bits: u8,
    /// States below this one shed one bit fewer.
    threshold: u16,
    /// Added to what is left of a state, it gives the place in `Encoder::states`.
    offset: u16,
}

pub(crate) struct Encoder {
    transitions: [Transition; SYMBOLS],
    /// The states of each symbol in turn.
    states: Box<[u16; MAX_STATES]>,
    first_state: [u16; SYMBOLS],
    state_bits: u32,
    /// The bits of half a round, and their number. They are found last to first.
    pieces: Vec<(u64, u32)>,
}

impl Encoder {
    pub(crate) fn new(weights: &Weights) -> Self {
        let state_bits = weights.state_bits;
        let (mut transitions, mut starts) = ([Transition::default(); SYMBOLS], [0; SYMBOLS]);
        let mut start = 0_u16;
        for (symbol, &weight) in weights.of_symbol.iter().enumerate() {
            let max_bits = (state_bits - (weight | 1).ilog2()) as u8;
            let (threshold, offset) = (weight << max_bits, start.wrapping_sub(weight));
            transitions[symbol] = Transition { max_bits, threshold, offset };
            starts[symbol] = usize::from(start);
            start += weight;
        }
        let (mut states, mut ends) = (Box::new([0; MAX_STATES]), starts);
        for (symbol, state) in weights.spread().into_iter().zip(1 << state_bits..) {
            states[ends[usize::from(symbol)]] = state;
            ends[usize::from(symbol)] += 1;
        }
        let first_state = starts.map(|start| states[start % MAX_STATES]);
        Self { transitions, states, first_state, state_bits, pieces: Vec::new() }
    }

    /// Writes what [`Decoder::read`] reads. Each symbol must have a weight.
    #[inline(always)]
    pub(crate) fn write(&mut self, writer: &mut BitWriter<'_>, rounds: &[[u8; LANES]]) {
        let Some((last, rounds)) = rounds.split_last() else { return };
        let mut lanes = last.map(|symbol| self.first_state[usize::from(symbol)]);
        for round in rounds.iter().rev() {
            let mut piece = (0, 0);
            for lane in (0..LANES).rev() {
                let (state, back) = (lanes[lane], self.transitions[usize::from(round[lane])]);
                let bits = u32::from(back.max_bits) - u32::from(state < back.threshold);
                piece = (piece.0 << bits | u64::from(state) & !(u64::MAX << bits), piece.1 + bits);
                let place = (state >> bits).wrapping_add(back.offset);
                lanes[lane] = self.states[usize::from(place) % MAX_STATES];
                if lane % LANES_PER_LOAD == 0 {
                    self.pieces.push(std::mem::take(&mut piece));
                }
            }
        }
        for state in lanes {
            writer.write_short(state.into(), self.state_bits);
        }
        while let Some((bits, count)) = self.pieces.pop() {
            writer.write_short(bits, count);
        }
    }
}

#[cfg(test)]
mod tests {
    use vortex_array_core::simd::Level;

    use super::*;

    /// The decoder as the specification words it.
    fn read_plainly(weights: &Weights, bytes: &[u8], count: usize) -> Vec<u8> {
        let (spread, mut stream) = (weights.spread(), BitReader::new(bytes));
        let mut lanes = [(); LANES].map(|()| stream.read::<i64>(weights.state_bits) as usize);
        let next = |index: usize| {
            let state = &mut lanes[index % LANES];
            let symbol = spread[*state];
            let earlier = spread[..*state].iter().filter(|&&other| other == symbol).count();
            let rank = usize::from(weights.of_symbol[usize::from(symbol)]) + earlier;
            let bits = weights.state_bits - rank.ilog2();
            *state = (rank << bits) - spread.len() + stream.read::<i64>(bits) as usize;
            symbol
        };
        (0..count).map(next).collect()
    }

    #[test]
    fn symbols_come_back_in_about_their_entropy() {
        let noise = |index: u32| index.pow(2).wrapping_mul(0x9e37_79b9).rotate_left(13);
        let shapes: [fn(u32) -> u8; 3] =
            [|_| 7, |bits| bits.leading_zeros() as u8, |bits| bits as u8];
        for shape in shapes {
            let symbols: Vec<u8> = (0..1024).map(noise).map(shape).collect();
            let mut counts = [0; SYMBOLS];
            symbols.iter().for_each(|&symbol| counts[usize::from(symbol)] += 1);
            let (weights, mut buffer) = (Weights::from_counts(&counts, MAX_STATES), [0; 2048]);
            let mut writer = BitWriter::new(&mut buffer);
            Encoder::new(&weights).write(&mut writer, symbols.as_chunks().0);
            let bytes = writer.finish();

            let bits = |&symbol: &u8| (1024.0 / f64::from(counts[usize::from(symbol)])).log2();
            assert!(
                bytes.len() as f64 <= 1.05 * symbols.iter().map(bits).sum::<f64>() / 8.0 + 12.0
            );
            assert_eq!(read_plainly(&weights, bytes, 1024), symbols);
            for level in Level::available() {
                let mut rounds = [[0; LANES]; 1024 / LANES];
                level.run(|| Decoder::new(&weights).read(&mut BitReader::new(bytes), &mut rounds));
                assert_eq!(rounds.as_flattened(), symbols);
            }
        }
    }
}
