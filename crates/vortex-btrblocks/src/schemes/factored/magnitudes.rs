//! What sorting values into classes needs to know of each: its size, and whether it is round.
//!
//! Both are only guides. A wrong answer puts a value in a stream that suits it less, and no more.

use vortex_array_core::word::inverse;
use vortex_array_core::{Word, vectorized};

/// The largest power of ten that a class can have: its twos must lie within the lowest limb.
pub(super) const MAX_EXPONENT: u32 = 63;

/// The most bits that the mantissa of a round value can have. The rest of its limb tells it from
/// chance.
pub(super) const MAX_MANTISSA_BITS: u32 = 52;

/// The distances of some values from a centre, without their signs.
#[derive(Default)]
pub(super) struct Magnitudes {
    /// The whole distance, roughly.
    pub(super) sizes: Vec<f64>,
    pub(super) low_limbs: Vec<u64>,
    pub(super) high_limbs: Vec<u64>,
}

impl Magnitudes {
    pub(super) fn measure<W: Word>(&mut self, values: &[W], centre: W) {
        const LIMB: f64 = (1_u128 << 64) as f64;
        self.sizes.resize(values.len(), 0.0);
        self.low_limbs.resize(values.len(), 0);
        self.high_limbs.resize(values.len(), 0);
        let outputs = self.sizes.iter_mut().zip(&mut self.low_limbs).zip(&mut self.high_limbs);
        vectorized!(for (((size, low), high), value) in outputs.zip(values) {
            let distance = value.wrapping_sub(centre);
            let sign = distance >> (W::WIDTH.bits() - 1);
            let limbs = (distance ^ sign).wrapping_sub(sign).limbs();
            let used = &limbs[..size_of::<W>().div_ceil(8)];
            *size = used.iter().rfold(0.0, |size, &limb| size * LIMB + limb as f64);
            (*low, *high) = (limbs[0], limbs[1]);
        });
    }

    /// The highest power of ten under which a value has a short mantissa, or zero.
    pub(super) fn exponent(&self, index: usize, tests: &[Roundness]) -> u32 {
        let (low, high) = (self.low_limbs[index], self.high_limbs[index]);
        let twos = if low == 0 && high == 0 { 0 } else { low.trailing_zeros().min(MAX_EXPONENT) };
        let mut possible = tests[..twos as usize].iter().rev();
        possible.find(|test| test.passes(low, high)).map_or(0, |test| test.exponent)
    }
}

/// Tells multiples of a power of ten by their two lowest limbs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Roundness {
    exponent: u32,
    inverse: u64,
}

impl Roundness {
    /// The test for an exponent from 1 to [`MAX_EXPONENT`].
    pub(super) fn new(exponent: u32) -> Self {
        Self { exponent, inverse: inverse(5_i64.wrapping_pow(exponent)) as u64 }
    }

    #[inline(always)]
    pub(super) fn passes(self, low: u64, high: u64) -> bool {
        let without_twos = low >> self.exponent | high << (64 - self.exponent);
        let mantissa = without_twos.wrapping_mul(self.inverse);
        low << (64 - self.exponent) | mantissa >> MAX_MANTISSA_BITS == 0
    }
}
