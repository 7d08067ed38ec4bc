//! The centre that numbers are measured from, and the steps that they are multiples of.

use vortex_array_core::word::{gcd, inverse};
use vortex_array_core::{Word, i256};

/// Each step needs bins of its own, and more than this leave too few for frequent values.
pub(super) const MAX_STEPS: usize = 24;

/// A number is `centre + step * multiple`, for the largest of the steps that allows it.
#[derive(Clone, Debug)]
pub(crate) struct Grid {
    pub(crate) centre: i256,
    /// Ascending from one. Each divides the next.
    steps: Vec<i256>,
}

impl Grid {
    /// The common factor of a sample, the powers of ten that make many of its numbers round, and
    /// the centre around which they gather most closely.
    pub(crate) fn choose<W: Word>(sample: &[W]) -> Self {
        let (median, one) = (median(sample), 1_i8.resize::<W>());
        let factor = common_factor(sample, median);
        let mut steps = vec![one, factor];
        let remainder = median.resize::<i256>().rem_euclid(factor.resize());
        if remainder == 0 {
            steps.extend(round_steps(sample, factor));
        }
        steps.dedup();
        let steps: Vec<i256> = steps.into_iter().map(Word::resize).collect();

        // A centre must not spoil any step, and so differs from the remainder by a multiple of all.
        let coarsest = steps[steps.len() - 1];
        let on_grid = |value: W| {
            let value = value.resize::<i256>();
            value.wrapping_sub(value.wrapping_sub(remainder).rem_euclid(coarsest)).resize::<W>()
        };
        let min = sample.iter().copied().min().unwrap_or(W::ZERO);
        let centres = [remainder.resize(), on_grid(min), on_grid(median)];
        let centre = centres.into_iter().min_by_key(|&centre| distance_bits(sample, centre));
        Self { centre: centre.unwrap_or(W::ZERO).resize(), steps }
    }

    /// The steps that fit a word.
    pub(super) fn divisors<W: Word>(&self) -> Vec<Divisor<W>> {
        let fitting = self.steps.iter().filter(|step| step.bit_length() < W::WIDTH.bits());
        fitting.map(|step| Divisor::new(step.resize())).collect()
    }
}

/// The mean bits of the distance between a number of a sample and its median.
pub(crate) fn spread_bits<W: Word>(sample: &[W]) -> f64 {
    f64::from(distance_bits(sample, median(sample))) / spaced(sample).len() as f64
}

/// A few numbers from all over a sample.
fn spaced<W: Word>(sample: &[W]) -> impl ExactSizeIterator<Item = W> {
    sample.iter().copied().step_by((sample.len() / 128) | 1)
}

fn distance_bits<W: Word>(sample: &[W], centre: W) -> u32 {
    spaced(sample).map(|value| value.wrapping_sub(centre).bit_length()).sum()
}

fn median<W: Word>(sample: &[W]) -> W {
    let mut few: Vec<W> = spaced(sample).step_by(4).collect();
    let middle = few.len() / 2;
    *few.select_nth_unstable(middle).1
}

/// What divides the distance of every number from `origin`.
fn common_factor<W: Word>(sample: &[W], origin: W) -> W {
    let one = 1_i8.resize::<W>();
    let mut divisor: Option<Divisor<W>> = None;
    for distance in sample.iter().map(|value| value.wrapping_sub(origin)) {
        if distance == W::ZERO || divisor.is_some_and(|known| known.divide(distance).is_some()) {
            continue;
        }
        let magnitude = distance.max(W::ZERO.wrapping_sub(distance));
        if magnitude < W::ZERO {
            return one;
        }
        let factor = gcd(divisor.map_or(W::ZERO, |known| known.step), magnitude);
        if factor == one {
            return one;
        }
        divisor = Some(Divisor::new(factor));
    }
    divisor.map_or(one, |divisor| divisor.step)
}

/// The factor times each power of ten that divides more numbers than it would by chance.
fn round_steps<W: Word>(sample: &[W], factor: W) -> Vec<W> {
    /// Smaller multiples repeat, and then bins for single values do better.
    const MIN_BITS: u32 = 10;
    let (by_factor, by_ten) = (Divisor::new(factor), Divisor::new(10_i8.resize::<W>()));
    let multiples = spaced(sample).filter_map(|value| by_factor.divide(value));
    let mut counts = [0; 78];
    for multiple in multiples.filter(|multiple| multiple.bit_length() > MIN_BITS) {
        counts[std::iter::successors(by_ten.divide(multiple), |&m| by_ten.divide(m)).count()] += 1;
    }
    let least = (spaced(sample).len() / 64).max(2);
    let steps = std::iter::successors(Some(factor), |step| Some(step.wrapping_mul(by_ten.step)));
    let common = counts.array_windows().zip(steps.skip(1));
    let common = common.filter(|&(&[fewer, count], _)| count >= least && 4 * count > fewer);
    common.map(|(_, step)| step).take(MAX_STEPS - 2).collect()
}

/// Exact division by a positive step: a shift for its twos, and a multiplication by the inverse of
/// the rest. That maps words to words one to one, so what lands among the possible multiples is one.
#[derive(Clone, Copy)]
pub(super) struct Divisor<W> {
    pub(super) step: W,
    pub(super) twos: u32,
    inverse: W,
    max_multiple: W,
}

impl<W: Word> Divisor<W> {
    fn new(step: W) -> Self {
        let twos = step.trailing_zeros();
        let odd = step >> twos;
        let max_multiple = (W::MAX.resize::<i256>() / odd.resize::<i256>()).resize();
        Self { step, twos, inverse: inverse(odd), max_multiple }
    }

    #[inline(always)]
    pub(super) fn divide(&self, value: W) -> Option<W> {
        let multiple = (value >> self.twos).wrapping_mul(self.inverse);
        let possible = !(self.max_multiple << 1).is_below(multiple.wrapping_add(self.max_multiple));
        (possible & (value.trailing_zeros() >= self.twos)).then_some(multiple)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn division_is_exact_or_refused() {
        for step in [2_i16, 3, 10, 96, 625, i16::MAX] {
            let divisor = Divisor::new(step);
            for value in i16::MIN..=i16::MAX {
                assert_eq!(divisor.divide(value), (value % step == 0).then_some(value / step));
            }
        }
    }

    #[test]
    fn a_factor_and_its_round_multiples_are_found() {
        let amount = |i: i64| 7 * (100_003 + 10 * i * i) * if i % 2 == 0 { 1000 } else { 1 };
        let grid = Grid::choose(&(0..128).map(amount).collect::<Vec<_>>());
        assert_eq!(grid.steps, [1, 7, 7000].map(i256::new));
        assert_eq!(grid.centre % 7000, 0);
    }
}
