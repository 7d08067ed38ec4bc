//! What a look-up would take, from counting the values that its keys have.
//!
//! A sample of rows cannot tell how long the lists get. So this takes all rows of some keys.

use std::cmp::Reverse;

use itertools::Itertools;
use vortex_array_core::{Bitmap, Plain, Result};

use super::entropy;
use crate::Chunk;
use crate::keys::Keys;

pub(super) struct LookupCount {
    /// About the number of keys.
    pub(super) keys: f64,
    /// About the bits that a row takes.
    pub(super) bits: f64,
}

/// For a target that takes `bits_per_value` wherever it changes. The first key column should be
/// the one with the most values.
pub(super) fn count(
    chunk: &Chunk,
    key_columns: &[usize],
    target: usize,
    bits_per_value: f64,
) -> Result<LookupCount> {
    const BITS_PER_LENGTH: f64 = 2.0;
    let columns = key_columns.iter().chain([&target]).map(|&column| chunk.keys(&[column]));
    let columns: Vec<_> = columns.try_collect()?;
    let (first, values) = (&columns[0], &columns[key_columns.len()]);
    let mask = (first.count() / 16).clamp(1, 8).next_power_of_two() as u32 - 1;
    let sampled = Bitmap::from_values(&first.codes, |code| code & mask == mask);
    // A run of equal rows has a run of ranks, and so counts once.
    let starts = columns.iter().map(|column| run_starts(column)).collect_vec();
    let any_starts = starts[1..].iter().fold(starts[0].clone(), |all, starts| &all | starts);
    let (rows, sampled) =
        ((&sampled & &any_starts).ones().collect_vec(), sampled.count_ones() as f64);
    let mut of_rows = columns.iter().map(|column| {
        Keys::of_rows(&Plain::primitive(rows.iter().map(|&row| column.codes[row]).collect()))
    });
    let keys = Keys::combine(of_rows.by_ref().take(key_columns.len()).map_ok(Into::into))?;
    let pairs = of_rows.try_fold(Keys::clone(&keys), |keys, values| keys.and(&values?))?;

    let (scale, all_rows) = (f64::from(mask + 1), chunk.rows() as f64);
    let (key_count, entries) = (scale * keys.count() as f64, scale * pairs.count() as f64);
    let code_bits = (values.count() as f64).log2();
    let changes = starts[key_columns.len()].count_ones() as f64;
    // What the column takes beyond its codes is the distinct values, which a table needs too.
    let plain_bits = 8.0 * chunk.columns()[target].rows.nbytes() as f64 / all_rows;
    let distinct_values =
        (changes * (bits_per_value - code_bits)).clamp(0.0, values.count() as f64 * plain_bits);
    let table_and_ranks = if pairs.count() == keys.count() {
        entries * code_bits.min(bits_per_value)
    } else {
        let (rank_bits, run_share) = (rank_entropy(&keys, &pairs), rows.len() as f64 / sampled);
        let ranks = rank_bits.min(run_share * rank_bits + entropy(run_share));
        entries * code_bits + key_count * BITS_PER_LENGTH + all_rows * ranks
    };
    Ok(LookupCount { keys: key_count, bits: (distinct_values + table_and_ranks) / all_rows })
}

/// The rows whose key is not that of the row before.
fn run_starts(Keys { codes, .. }: &Keys) -> Bitmap {
    let steps = codes.array_windows().map(|[before, code]| before ^ code);
    Bitmap::from_values(&std::iter::once(1).chain(steps).collect_vec(), |step| step != 0)
}

/// The bits of a value's place in the list of its key, where the most frequent comes first.
fn rank_entropy(keys: &Keys, pairs: &Keys) -> f64 {
    let entries = pairs.first_rows.iter().zip(pairs.row_counts());
    let entries = entries.map(|(&row, count)| (keys.codes[row], Reverse(count)));
    let mut by_rank = Vec::new();
    for list in entries.sorted_unstable().as_slice().chunk_by(|a, b| a.0 == b.0) {
        by_rank.resize(by_rank.len().max(list.len()), 0);
        by_rank.iter_mut().zip(list).for_each(|(total, (_, Reverse(count)))| *total += count);
    }
    let shares = by_rank.iter().map(|&count| f64::from(count) / pairs.codes.len() as f64);
    shares.map(|share| -share * share.log2()).sum()
}
