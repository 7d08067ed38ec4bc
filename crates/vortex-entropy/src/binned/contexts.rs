//! Gives the most frequent tokens weights of their own for the token that follows them.

use std::cmp::Reverse;

use vortex_array_core::{Distinct, Plain, Result, vectorized};

use super::Goal;
use super::model::Bin;
use super::rans::MAX_CONTEXTS;
use super::symbols::{Symbols, TokenBits, count};
use super::weights::{Counts, SYMBOLS, Weights};

/// Fewer rows do not pay for several lists of weights.
const MIN_ROWS: usize = 2048;

/// The bytes of `row_count` rows like a sample of few values, each coded by the one before it.
///
/// A sample is too small to count pairs, so this only tells a repeat from a change.
pub(super) fn estimate(sample: &Plain, window: usize, row_count: usize) -> Result<Option<f64>> {
    const MAX_VALUES: usize = 2 * MAX_CONTEXTS;
    const BYTES_PER_WEIGHT: f64 = 1.4;
    const BYTES_PER_BIN: f64 = 4.0;
    const LANE_BITS_PER_ROW: f64 = 0.06;
    if row_count < MIN_ROWS || sample.validity().null_count() > sample.len() / 8 {
        return Ok(None);
    }
    let Some(distinct) = Distinct::at_most(sample, MAX_VALUES)? else { return Ok(None) };
    let (mut rows, mut arrivals, mut departures) =
        ([0.0; MAX_VALUES], [0.0; MAX_VALUES], [0.0; MAX_VALUES]);
    for &[before, code] in distinct.codes.chunks(window).flat_map(<[u32]>::array_windows) {
        rows[before as usize] += 1.0;
        departures[before as usize] += f64::from(before != code);
        arrivals[code as usize] += f64::from(before != code);
    }
    let bits = |count: f64, of: f64| if count > 0.0 { count * (of / count).log2() } else { 0.0 };
    let changes: f64 = arrivals.iter().sum();
    let of_values = (0..distinct.first_rows.len()).map(|value| {
        let (rows, arrivals, departures) = (rows[value], arrivals[value], departures[value]);
        // A change never leads to the value that it leaves.
        let excluded = departures * (changes / (changes - arrivals).max(1.0)).max(1.0).log2();
        bits(departures, rows) + bits(rows - departures, rows) + bits(arrivals, changes) - excluded
    });
    let bits_per_row = of_values.sum::<f64>().max(0.0) / rows.iter().sum::<f64>().max(1.0);
    let values = distinct.first_rows.len() as f64;
    let weights = BYTES_PER_WEIGHT * values * values.min(MAX_CONTEXTS as f64);
    Ok(Some(
        (bits_per_row + LANE_BITS_PER_ROW) * row_count as f64 / 8.0
            + weights
            + BYTES_PER_BIN * values,
    ))
}

/// Tokens that are coded by the one before, under new numbers.
pub(super) struct Contexts {
    pub(super) symbols: Symbols,
    /// The old number of each token.
    order: Vec<usize>,
}

impl Contexts {
    /// The best number of contexts, unless the tokens are unlikely to gain from any.
    pub(super) fn fit(tokens: &[u8], bin_count: usize, goal: Goal) -> Option<Self> {
        /// How much more often than by chance a token must repeat, where the search has to be quick.
        const MIN_STICKINESS: f64 = 0.08;
        if tokens.len() < MIN_ROWS {
            return None;
        }
        if goal == Goal::Speed
            && repeats(tokens, 1) - repeats(tokens, MIN_ROWS / 2) < MIN_STICKINESS
        {
            return None;
        }
        // A token's context is its own number, up to the last. So the frequent ones come first.
        let counts = count(tokens);
        let mut order: Vec<_> = (0..SYMBOLS).collect();
        order[..bin_count].sort_by_key(|&token| Reverse(counts[token]));
        order[bin_count.min(MAX_CONTEXTS - 1)..bin_count].sort_unstable();
        let mut renumbered = [0; SYMBOLS];
        order.iter().enumerate().for_each(|(new, &old)| renumbered[old] = new as u8);
        let tokens: Vec<_> = tokens.iter().map(|&old| renumbered[usize::from(old)]).collect();
        let bytes = TokenBits::WHOLE_BYTE.pack(&tokens);

        let mut counts = vec![[0; SYMBOLS]; MAX_CONTEXTS];
        for &[before, token] in bytes.array_windows() {
            counts[usize::from(before).min(MAX_CONTEXTS - 1)][usize::from(token)] += 1;
        }
        let most = (bin_count + 1).min(MAX_CONTEXTS);
        let options = [2, 4, 8, 16].into_iter().filter(|&count| count / 2 < most);
        let options = options.map(|count| merged(&counts, count.min(most))).map(|counts| {
            let bits =
                counts.iter().zip(weights(&counts)).map(|(counts, weights)| weights.bits(counts));
            (bits.sum::<f64>(), counts)
        });
        let (bits, mut counts) = options.min_by(|a, b| a.0.total_cmp(&b.0))?;
        let mut symbols =
            Symbols { token_bits: TokenBits::WHOLE_BYTE, bytes, weights: Vec::new(), bits };
        // A lane starts in the first context.
        let firsts = symbols.bytes.iter().step_by(1 << symbols.lane_bits(goal));
        firsts.for_each(|&token| counts[0][usize::from(token)] += 1);
        symbols.weights = weights(&counts).collect();
        Some(Self { symbols, order })
    }

    /// The bins in the order of the new tokens.
    pub(super) fn reorder(&self, bins: &[Bin]) -> Vec<Bin> {
        self.order[..bins.len()].iter().map(|&old| bins[old]).collect()
    }
}

/// The share of tokens that equal the one so many rows before.
fn repeats(tokens: &[u8], lag: usize) -> f64 {
    let pairs = tokens.iter().zip(&tokens[lag..]);
    let equal: u32 = vectorized!(pairs.map(|(before, token)| u32::from(before == token)).sum());
    f64::from(equal) / (tokens.len() - lag) as f64
}

/// The counts with all contexts from the last of `count` on as one.
fn merged(counts: &[Counts], count: usize) -> Vec<Counts> {
    let mut kept = counts[..count].to_vec();
    for other in &counts[count..] {
        kept[count - 1].iter_mut().zip(other).for_each(|(kept, other)| *kept += other);
    }
    kept
}

/// The tables of all contexts should fit the first-level cache.
fn weights(counts: &[Counts]) -> impl Iterator<Item = Weights> {
    let states = if counts.len() <= 4 { 2048 } else { 1024 };
    counts.iter().map(move |counts| Weights::from_counts(counts, states))
}
