//! Codes symbols from the last to the first, in loops over the lanes that compilers vectorise.

use vortex_array_core::word::cast;
use vortex_array_core::{Result, vectorized};

use super::{LANES, MAX_CONTEXTS, MIN_STATE, Pages, scale, scaled};
use crate::binned::weights::{SYMBOLS, Weights};

impl Pages {
    /// Codes a multiple of four symbols, each of which has a weight in its context.
    pub(crate) fn encode(symbols: &[u8], weights: &[Weights], lane_bits: u32) -> Result<Self> {
        let (encoder, lane_len) = (Encoder::new(weights), 1 << lane_bits);
        let (mut bytes, mut starts) = (Vec::with_capacity(symbols.len()), vec![0]);
        let mut rounds = vec![[0; LANES]; lane_len.min(symbols.len())];
        let mut words = vec![0; (LANES * lane_len).min(symbols.len()) + 1];
        for page in symbols.chunks(LANES * lane_len) {
            encoder.look_up(page, lane_len, &mut rounds);
            let (states, first_word) = vectorized!(encoder.code(&rounds, &mut words));
            bytes.extend_from_slice(cast(&states[..page.len().div_ceil(lane_len)]));
            bytes.extend_from_slice(cast(&words[first_word..]));
            starts.push(bytes.len());
        }
        Self::new(bytes.into(), starts, lane_bits, symbols.len(), weights)
    }
}

struct Encoder {
    /// For each context and symbol, the sum of the weights before it `<< 16`, and its own weight.
    ranges: Vec<[u32; SYMBOLS]>,
    scale: u32,
}

impl Encoder {
    fn new(weights: &[Weights]) -> Self {
        let (scale, mut ranges) = (scale(weights), Vec::with_capacity(MAX_CONTEXTS));
        for weights in weights {
            let (mut own, mut start) = ([0; SYMBOLS], 0);
            for (range, weight) in own.iter_mut().zip(scaled(weights, scale)) {
                (*range, start) = (start << 16 | weight, start + weight);
            }
            ranges.push(own);
        }
        Self { ranges, scale }
    }

    /// Finds the range of each symbol. A lane that has none gets the whole, which leaves a state as it is.
    fn look_up(&self, page: &[u8], lane_len: usize, rounds: &mut [[u32; LANES]]) {
        if page.len() < LANES * lane_len {
            rounds.fill([1 << self.scale; LANES]);
        }
        for (lane, symbols) in page.chunks(lane_len).enumerate() {
            let places = rounds.iter_mut().map(|round| &mut round[lane % LANES]).zip(symbols);
            if let [only] = &self.ranges[..] {
                places.for_each(|(place, &symbol)| *place = only[usize::from(symbol)]);
                continue;
            }
            let mut context = 0;
            for (place, &symbol) in places {
                *place = self.ranges[context][usize::from(symbol)];
                context = usize::from(symbol).min(self.ranges.len() - 1);
            }
        }
    }

    /// Fills `words` from the end. Returns the first states, and where the words start.
    #[inline(always)]
    fn code(&self, rounds: &[[u32; LANES]], words: &mut [u16]) -> ([u32; LANES], usize) {
        let (scale, mut states, mut start) = (self.scale, [MIN_STATE; LANES], words.len());
        for ranges in rounds.iter().rev() {
            let (before, mut sheds) = (states, [0_u32; LANES]);
            for lane in 0..LANES {
                let (state, weight) = (before[lane], ranges[lane] & 0xffff);
                sheds[lane] = u32::from(state >> (32 - scale) >= weight);
                let (quotient, remainder) = divide(state >> (16 * sheds[lane]), weight);
                states[lane] = (quotient << scale) + remainder + (ranges[lane] >> 16);
            }
            for lane in (0..LANES).rev() {
                words[start - 1] = before[lane] as u16;
                start -= sheds[lane] as usize;
            }
        }
        (states, start)
    }
}

/// Division with a quotient below 2^22. Vectors divide only floats, whose result is then within one.
#[inline(always)]
fn divide(value: u32, divisor: u32) -> (u32, u32) {
    /// Adding this leaves a small float's nearest integer in the low bits.
    const ROUNDER: f32 = (1 << 23) as f32;
    let divisor = divisor as i32;
    let estimate = 2.0 * (value >> 1) as i32 as f32 / divisor as f32;
    let quotient = ((estimate + ROUNDER).to_bits() & 0x7f_ffff) as i32;
    let remainder = (value as i32).wrapping_sub(quotient.wrapping_mul(divisor));
    let error = i32::from(remainder >= divisor) - i32::from(remainder < 0);
    ((quotient + error) as u32, (remainder - error * divisor) as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn division_is_exact_up_to_the_largest_quotient() {
        for divisor in 1..=4096_u32 {
            let largest = ((u64::from(divisor) << 22) - 1).min(u32::MAX.into()) as u32;
            for near in [largest, largest / 2 + 9, largest / 3 / divisor * divisor + 2, 7] {
                for value in near - 7..=near {
                    assert_eq!(divide(value, divisor), (value / divisor, value % divisor));
                }
            }
        }
    }
}
