//! Finds a common factor, and divides by it without a division for each value.

use vortex_array_core::word::{gcd, inverse};
use vortex_array_core::{Bitmap, Interval, Width, Word, Words, i256, vectorized, with_word};

/// Values of the form `base + factor * multiple`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Factor {
    pub(super) base: i256,
    pub(super) factor: i256,
}

impl Factor {
    /// A frame of reference.
    pub(super) fn offset(base: i256) -> Self {
        Self { base, factor: i256::ONE }
    }

    /// The bits that each value saves, rounded down.
    pub(super) fn bits(self) -> f64 {
        f64::from(255 - self.factor.leading_zeros())
    }

    /// A factor above one that suits all but a few of a sample, whose values lie in `range`.
    ///
    /// It starts from small groups, so that an exception spoils only one guess, and so that it gives
    /// up after a few greatest common divisors when there is no factor.
    pub(super) fn find(sample: &Words, range: Interval) -> Option<Self> {
        const GUESSES: usize = 3;
        const MAX_EXCEPTION_SHARE: usize = 32;
        // Beyond this, a distance between two values, or from a base, could overflow.
        if range.signed_bits() > 254 {
            return None;
        }
        let value = |row: usize| with_word!(sample.width(), W => sample.as_slice::<W>()[row].resize::<i256>());
        let starts = (0..GUESSES).map(|guess| guess * sample.len() / GUESSES);
        let (origin, mut factor) =
            starts.into_iter().find_map(|start| guess((start..sample.len()).map(value)))?;
        while factor > 1 {
            let candidate = Self { base: origin.rem_euclid(factor), factor };
            let (_, Some(exact)) = candidate.divide(sample, range) else { return Some(candidate) };
            let exceptions: Vec<_> = (!&exact).ones().collect();
            // The share is of the rows that differ from the origin, lest one dominant value make
            // everything else an exception.
            let others = (0..sample.len()).filter(|&row| value(row) != origin).count();
            if exceptions.len() <= others / MAX_EXCEPTION_SHARE {
                return Some(candidate);
            }
            factor = gcd(factor, (value(exceptions[exceptions.len() / 2]) - origin).abs());
        }
        None
    }

    /// The multiple of each value in `range`, and, unless they all are multiples, which ones are.
    pub(super) fn divide(self, values: &Words, range: Interval) -> (Words, Option<Bitmap>) {
        // A distance that overflows lies outside this interval, so its value counts as no multiple.
        let distances = Interval::new(
            range.min().saturating_sub(self.base),
            range.max().saturating_sub(self.base),
        );
        let (low, high) = (distances.min(), distances.max());
        let first = low.div_euclid(self.factor) + i128::from(low.rem_euclid(self.factor) != 0);
        let multiples = Interval::new(first, high.div_euclid(self.factor));
        let width = distances.hull(Interval::point(self.factor)).width().max(Width::W64);
        with_word!(width, W => {
            let values = values.to_buffer::<W>(false);
            let divisor = Divisor::<W>::new(self, multiples);
            let (quotients, all_exact) = match multiples.width() {
                Width::W128 | Width::W256 => divisor.divide_all::<W>(&values),
                _ => divisor.divide_all::<i64>(&values),
            };
            (quotients, (!all_exact).then(|| Bitmap::from_values(&values, |value| divisor.divide(value).1)))
        })
    }
}

/// The first value, and what divides its distance from the next few other ones, if that is above one.
fn guess(mut values: impl Iterator<Item = i256>) -> Option<(i256, i256)> {
    const GROUP: usize = 8;
    let origin = values.next()?;
    let mut distances =
        values.filter(|&value| value != origin).take(GROUP).map(|value| (value - origin).abs());
    let factor = distances
        .try_fold(i256::ZERO, |factor, next| Some(gcd(factor, next)).filter(|&gcd| gcd > 1))?;
    (factor > 1).then_some((origin, factor))
}

/// Exact division is a shift for the factor's twos, and a multiplication by the inverse of the rest.
/// That maps words to words one to one, so what lands among the possible multiples was one.
#[derive(Clone, Copy)]
struct Divisor<W> {
    base: W,
    twos: u32,
    low_bits: W,
    inverse: W,
    first: W,
    span: W,
}

impl<W: Word> Divisor<W> {
    fn new(Factor { base, factor }: Factor, multiples: Interval) -> Self {
        let twos = factor.trailing_zeros();
        Self {
            base: base.resize(),
            twos,
            low_bits: !(!W::ZERO << twos),
            inverse: inverse((factor >> twos).resize()),
            first: multiples.min().resize(),
            span: multiples.max().wrapping_sub(multiples.min()).resize(),
        }
    }

    #[inline(always)]
    fn divide(self, value: W) -> (W, bool) {
        let distance = value.wrapping_sub(self.base);
        let multiple = (distance >> self.twos).wrapping_mul(self.inverse);
        let exact = (distance & self.low_bits == W::ZERO)
            & !self.span.is_below(multiple.wrapping_sub(self.first));
        (multiple, exact)
    }

    fn divide_all<Q: Word>(self, values: &[W]) -> (Words, bool) {
        let mut quotients = vec![Q::ZERO; values.len()];
        let all_exact = vectorized!({
            let (divisor, mut all_exact) = (self, true);
            for (quotient, &value) in quotients.iter_mut().zip(values) {
                let (multiple, exact) = divisor.divide(value);
                *quotient = multiple.resize();
                all_exact &= exact;
            }
            all_exact
        });
        (quotients.into(), all_exact)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn range(values: &[i128]) -> Interval {
        values.iter().map(|&value| Interval::point(value.into())).reduce(Interval::hull).unwrap()
    }

    #[test]
    fn any_divisor_is_found_despite_an_exception() {
        let factor = 3 * 512 * 7_i128.pow(20);
        let mut values: Vec<i128> = (0..256).map(|i| 5 + factor * (i * i % 1009 - 500)).collect();
        values[2] += 1;
        let (words, range) = (Words::from(values.clone()), range(&values));

        let found = Factor::find(&words, range).unwrap();
        assert_eq!(found, Factor { base: i256::new(5), factor: i256::new(factor) });
        let (multiples, exact) = found.divide(&words, range);
        assert_eq!((!&exact.unwrap()).ones().collect::<Vec<_>>(), [2]);
        assert_eq!(multiples.as_slice::<i64>()[..2], [-500, -499]);
    }

    #[test]
    fn arbitrary_values_have_none() {
        let values: Vec<i128> =
            (1..256_i128).map(|i| i.pow(9).wrapping_mul(0x2545_f491_4f6c_dd1d) >> 20).collect();
        assert_eq!(Factor::find(&values.clone().into(), range(&values)), None);
    }
}
