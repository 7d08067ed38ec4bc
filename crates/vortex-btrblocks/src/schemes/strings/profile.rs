//! A cheap model of how well strings compress. Training a codec on a sample costs about as much as
//! training it on all rows, so estimates come from two statistics instead.

use vortex_array_core::Result;

use crate::Input;

/// How many bytes of the sample are looked at.
const PROFILED_BYTES: usize = 16 << 10;
/// A stretch this long seldom repeats by chance, even among digits.
const GRAM: usize = 6;
const TABLE_BITS: u32 = 13;

/// What a sample shows of the bytes of all rows.
pub(super) struct Profile {
    /// The bytes of all rows.
    pub(super) bytes: f64,
    /// The bytes that one byte needs, going by how often each occurs.
    entropy: f64,
    /// The share of stretches that repeat nothing before them.
    fresh: f64,
}

impl Profile {
    pub(super) fn of(input: &Input) -> Result<Self> {
        let (all, sample) = (input.rows().strings()?, input.sample()?.strings()?);
        let bytes = all.offsets().span().len() as f64 * input.row_count() as f64 / all.len() as f64;
        let sample = &sample.bytes()[sample.offsets().span()];
        // Evenly spread pieces, so that the first rows do not speak for all.
        let pieces = sample.chunks(PROFILED_BYTES / 32).step_by(sample.len() / PROFILED_BYTES + 1);
        let text = pieces.collect::<Vec<_>>().concat();
        // A codec learns from far more text than this, and so meets fewer fresh stretches.
        let fresh = (1.0 - repeated(&text)).powi(2);
        Ok(Self { bytes, entropy: entropy(&text), fresh })
    }

    /// The bytes under a codec that shrinks repeated stretches to `repeat_ratio`, and needs `waste`
    /// times the entropy for the rest.
    pub(super) fn coded_bytes(&self, repeat_ratio: f64, waste: f64) -> f64 {
        self.bytes * (self.fresh * self.entropy * waste + (1.0 - self.fresh) * repeat_ratio)
    }
}

fn entropy(text: &[u8]) -> f64 {
    let mut counts = [0_u32; 256];
    text.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
    let shares = counts.iter().filter(|&&count| count > 0);
    let shares = shares.map(|&count| f64::from(count) / text.len() as f64);
    shares.map(|share| -share * share.log2() / 8.0).sum()
}

/// The share of the text's stretches that it has had before.
fn repeated(text: &[u8]) -> f64 {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    let mut seen = vec![u16::MAX; 1 << TABLE_BITS];
    let hits = text.array_windows::<8>().filter(|&&word| {
        let hash = (u64::from_le_bytes(word) << (64 - 8 * GRAM) >> (64 - 8 * GRAM))
            .wrapping_mul(GOLDEN_RATIO);
        let (slot, tag) = ((hash >> (64 - TABLE_BITS)) as usize, (hash >> 32) as u16);
        std::mem::replace(&mut seen[slot], tag) == tag
    });
    hits.count() as f64 / text.len().max(1) as f64
}
