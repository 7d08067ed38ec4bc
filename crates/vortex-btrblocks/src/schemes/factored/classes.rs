//! Sorts mixed values into classes, each of which becomes a stream.
//!
//! A class holds the values of the form `centre + mantissa * 10^exponent` whose mantissa fits a given
//! number of bits. This describes round amounts (a high exponent), small values among large ones
//! (exponent zero), and one dominant value (no bits). Each row stores a tag that names its class.

use std::sync::LazyLock;

use itertools::Itertools;
use vortex_array_core::word::cast;
use vortex_array_core::{BLOCK, Interval, Plain, Result, Word, Words, i256, vectorized, with_word};

use super::STEP_BYTES;
use super::magnitudes::{MAX_EXPONENT, MAX_MANTISSA_BITS, Magnitudes, Roundness};
use crate::sample;

/// With more classes, the fifth bit of each tag costs more than they save.
const MAX_TAGS: usize = 16;

/// `ROUNDNESS[e - 1]` tests whether a value is a multiple of `10^e`.
static ROUNDNESS: LazyLock<Vec<Roundness>> =
    LazyLock::new(|| (1..=MAX_EXPONENT).map(Roundness::new).collect());

#[derive(Clone, Copy, Debug)]
struct Class {
    exponent: u32,
    bits: u32,
}

/// Classes around one centre. Values that fit no class get tag 0.
#[derive(Debug)]
pub(super) struct Classes {
    centre: i256,
    /// From the most bits to the fewest, with tags from 1 on.
    classes: Vec<Class>,
}

impl Classes {
    /// The best classes for `row_count` rows like a sample, and the bytes that they would need.
    /// It gives up early if they cannot need less than `to_beat`.
    pub(super) fn choose(
        sample: &Plain,
        range: Interval,
        row_count: usize,
        to_beat: f64,
    ) -> Result<Option<(f64, Self)>> {
        let nulls = sample.validity().null_count();
        let valid =
            sample.validity().bitmap().map_or(Ok(sample.clone()), |valid| sample.filter(valid))?;
        if valid.is_empty() || to_beat <= 0.0 {
            return Ok(None);
        }
        let words = valid.words()?;
        let median = with_word!(words.width(), W => sample::median(words.as_slice::<W>()).resize());
        let profiles = [i256::ZERO, median].into_iter().dedup().map(|centre| {
            let profile =
                with_word!(words.width(), W => Profile::of::<W>(words.as_slice(), centre));
            (profile.least_bits(), centre, profile)
        });
        let rows_each = row_count as f64 / sample.len() as f64;
        let promising = profiles.min_by_key(|(bits, ..)| *bits);
        let promising = promising.filter(|(bits, ..)| f64::from(*bits) * rows_each / 8.0 < to_beat);
        Ok(promising.and_then(|(_, centre, profile)| {
            let (bytes, classes) = profile.plan(range.span_bits(), nulls, rows_each)?;
            Some((bytes, Self { centre, classes }))
        }))
    }

    /// The number of streams.
    pub(super) fn count(&self) -> usize {
        self.classes.len() + 1
    }

    /// The tag of each value: that of the class with the fewest bits which holds it.
    pub(super) fn tags(&self, values: &Words) -> Vec<u8> {
        let (mut tags, mut magnitudes) = (vec![0; values.len()], Magnitudes::default());
        with_word!(values.width(), W => {
            for (values, tags) in values.as_slice::<W>().chunks(BLOCK).zip(tags.chunks_mut(BLOCK)) {
                magnitudes.measure(values, self.centre.resize());
                self.classes.iter().zip(1..).for_each(|(class, tag)| class.mark(&magnitudes, tag, tags));
            }
        });
        tags
    }
}

impl Class {
    fn mark(self, magnitudes: &Magnitudes, tag: u8, tags: &mut [u8]) {
        // The limit is slightly low, so that float rounding cannot admit a mantissa that is too wide.
        let limit = 2_f64.powi(self.bits as i32) * power_of_ten(self.exponent) * (1.0 - 1e-12);
        let members = tags.iter_mut().zip(&magnitudes.sizes);
        match self.exponent.checked_sub(1).map(|index| ROUNDNESS[index as usize]) {
            None => vectorized!(
                members.for_each(move |(old, &size)| *old = if size < limit { tag } else { *old })
            ),
            Some(round) => {
                let limbs = magnitudes.low_limbs.iter().zip(&magnitudes.high_limbs);
                vectorized!(members.zip(limbs).for_each(move |((old, &size), (&low, &high))| {
                    *old = if (size < limit) & round.passes(low, high) { tag } else { *old };
                }));
            }
        }
    }
}

fn power_of_ten(exponent: u32) -> f64 {
    10_f64.powi(exponent as i32)
}

/// The bits of the integer part of a number.
fn bits_of(size: f64) -> u32 {
    ((size.to_bits() >> 52) as u32).saturating_sub(1022)
}

/// For each value of a sample, its trailing decimal zeros and its distance from the centre.
struct Profile {
    values: Vec<(u32, f64)>,
    /// 1 if values lie on both sides of the centre.
    sign_bits: u32,
}

impl Profile {
    fn of<W: Word>(values: &[W], centre: i256) -> Self {
        let (centre, mut magnitudes) = (centre.resize::<W>(), Magnitudes::default());
        magnitudes.measure(values, centre);
        let both_sides = values.iter().any(|&v| v < centre) && values.iter().any(|&v| v > centre);
        let tests = &ROUNDNESS[..];
        let values = magnitudes
            .sizes
            .iter()
            .enumerate()
            .map(|(at, &size)| (magnitudes.exponent(at, tests), size));
        Self { values: values.collect(), sign_bits: both_sides.into() }
    }

    /// The exponents worth trying: zero, and each that is common. Among random values an exponent is a
    /// tenth as frequent as the one below it, so it has to be clearly more frequent than that.
    fn exponents(&self) -> Vec<u32> {
        let mut counts = [0; MAX_EXPONENT as usize + 1];
        self.values.iter().for_each(|&(exponent, _)| counts[exponent as usize] += 1);
        let common = |&exponent: &u32| {
            let (count, fewer) = (counts[exponent as usize], counts[exponent as usize - 1]);
            64 * count > self.values.len() && 4 * count > fewer
        };
        std::iter::once(0).chain((1..=MAX_EXPONENT).filter(common)).collect()
    }

    /// An optimistic size in bits: each value takes just the bits of its own mantissa, and two for its
    /// tag. Tags count nothing if most values equal the centre, as they are then sparse.
    fn least_bits(&self) -> u32 {
        let bits = |&(exponent, size)| self.cost(bits_of(size).saturating_sub(exponent * 10 / 3));
        let tag_bits = if self.values.iter().filter(|(_, size)| *size == 0.0).count() * 2
            > self.values.len()
        {
            0
        } else {
            2
        };
        self.values.iter().map(|value| bits(value) + tag_bits).sum()
    }

    /// Greedily adds the class that saves most, and keeps the number of classes with the smallest
    /// total. `costs` holds the bits that each value takes under the classes so far.
    fn plan(&self, span_bits: u32, nulls: usize, rows_each: f64) -> Option<(f64, Vec<Class>)> {
        let (exponents, count) = (self.exponents(), self.values.len());
        let mantissas: Vec<_> =
            exponents.iter().map(|&exponent| self.mantissas(exponent)).collect();
        let mut costs = vec![span_bits; count];
        let (mut classes, mut best) = (Vec::new(), None::<(f64, usize)>);
        for tags in 1 + usize::from(nulls > 0)..=MAX_TAGS {
            let bits = costs.iter().sum::<u32>() as usize + tag_bits(tags, &costs, nulls);
            let bytes = bits as f64 * rows_each / 8.0
                + (classes.len() + 2) as f64 * stream_bytes(&costs, rows_each);
            if tags > 1 && best.is_none_or(|(smallest, _)| bytes < smallest) {
                best = Some((bytes, classes.len()));
            }
            let options = mantissas.iter().zip(&exponents).map(|(mantissas, &exponent)| {
                let (saved, bits) = self.best_bits(mantissas, &costs);
                (saved, Class { exponent, bits }, mantissas)
            });
            let (_, class, mantissas) = match options.max_by_key(|(saved, ..)| *saved) {
                Some(option) if option.0 as usize * 16 > count => option,
                _ => break,
            };
            for &(index, _) in mantissas.iter().filter(|(_, bits)| *bits <= class.bits) {
                costs[index] = costs[index].min(self.cost(class.bits));
            }
            classes.push(class);
        }
        let (bytes, kept) = best?;
        classes.truncate(kept);
        classes.sort_by_key(|class| std::cmp::Reverse(class.bits));
        Some((bytes, classes))
    }

    /// The values that are multiples of a power of ten, and the bits of each one's mantissa.
    fn mantissas(&self, exponent: u32) -> Vec<(usize, u32)> {
        let (scale, most) =
            (1.0 / power_of_ten(exponent), if exponent == 0 { 256 } else { MAX_MANTISSA_BITS });
        let multiples =
            self.values.iter().enumerate().filter(|(_, (highest, _))| *highest >= exponent);
        let mantissas =
            multiples.map(|(index, (_, size))| (index, bits_of(size * scale * (1.0 + 1e-9))));
        mantissas.filter(|(_, bits)| *bits <= most).collect()
    }

    fn cost(&self, bits: u32) -> u32 {
        if bits == 0 { 0 } else { bits + self.sign_bits }
    }

    /// The bits that the best class for these mantissas saves, and that class's number of bits.
    fn best_bits(&self, mantissas: &[(usize, u32)], costs: &[u32]) -> (i32, u32) {
        // A class of `b` bits helps a value if `b` is at least its mantissa's bits and less than its
        // present cost. `changes` marks where each such range of `b` starts and ends, so that a running
        // sum gives, for every `b`, how many values it helps and what they cost now.
        let mut changes = [(0_i32, 0_i32); 258];
        let (mut low, mut high) = (usize::MAX, 0);
        for &(index, bits) in mantissas {
            let (from, cost) = (bits as usize, costs[index]);
            let to = cost.saturating_sub(self.sign_bits) as usize;
            if from < to {
                changes[from] = (changes[from].0 + 1, changes[from].1 + cost as i32);
                changes[to] = (changes[to].0 - 1, changes[to].1 - cost as i32);
                (low, high) = (low.min(from), high.max(from));
            }
        }
        let (mut helped, mut total) = (0, 0);
        let savings = (low..=high).map(|bits| {
            (helped, total) = (helped + changes[bits].0, total + changes[bits].1);
            (total - helped * self.cost(bits as u32) as i32, bits as u32)
        });
        savings.max().unwrap_or_default()
    }
}

/// The bits of all tags. They are bit-packed, or stored as patches if nearly all rows have the same.
fn tag_bits(tags: usize, costs: &[u32], nulls: usize) -> usize {
    const PATCH_BITS: usize = 20;
    let rows = costs.len() + nulls;
    let packed = rows * tags.next_power_of_two().ilog2() as usize;
    if tags > 3 {
        return packed;
    }
    let commonest = sample::median::<i32>(cast(costs)) as u32;
    let usual = costs.iter().filter(|&&cost| cost == commonest).count().max(nulls);
    packed.min((rows - usual + 1) * PATCH_BITS)
}

/// The overhead of one more stream: its array nodes, about 24 bytes a block for its start offset and
/// its decoding time, and half a block of padding after its last value.
fn stream_bytes(costs: &[u32], rows_each: f64) -> f64 {
    let average_bits = f64::from(costs.iter().sum::<u32>()) / costs.len() as f64;
    let blocks = costs.len() as f64 * rows_each / BLOCK as f64;
    2.0 * STEP_BYTES + 24.0 * blocks + average_bits.min(16.0) * (BLOCK / 2 / 8) as f64
}
