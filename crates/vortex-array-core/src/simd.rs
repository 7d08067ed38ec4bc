//! Vector instructions chosen at run time.
//!
//! A kernel is a plain loop, written once. [`vectorized!`](crate::vectorized) compiles it for each
//! [`Level`] and runs the best copy. Whatever the loop calls must be `#[inline(always)]`, or it stays
//! on the baseline instructions.

use std::sync::LazyLock;

use crate::word::{Native, cast};

pub(crate) const CACHE_LINE: usize = 64;

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level(Instructions);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Instructions {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl Level {
    /// Every level that this processor has, from the portable one to the widest.
    pub fn available() -> Vec<Self> {
        let wider = [
            #[cfg(target_arch = "x86_64")]
            x86::has_avx2().then_some(Instructions::Avx2),
            #[cfg(target_arch = "x86_64")]
            x86::has_avx512().then_some(Instructions::Avx512),
        ];
        std::iter::once(Some(Instructions::Portable)).chain(wider).flatten().map(Self).collect()
    }

    /// The level that kernels use: the widest, unless the environment variable `VXC_SIMD` holds the
    /// [name](Self::name) of another available one.
    #[inline]
    pub fn current() -> Self {
        static CURRENT: LazyLock<Level> = LazyLock::new(|| {
            let levels = Level::available();
            let wanted = std::env::var("VXC_SIMD").unwrap_or_default();
            let named = levels.iter().find(|level| level.name() == wanted);
            named.or(levels.last()).copied().unwrap_or(Level(Instructions::Portable))
        });
        *CURRENT
    }

    /// `portable`, `avx2` or `avx512`.
    pub fn name(self) -> &'static str {
        match self.0 {
            Instructions::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2 => "avx2",
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx512 => "avx512",
        }
    }

    /// Whether the level has AVX2, BMI1, BMI2, LZCNT and POPCNT, for a kernel written with intrinsics.
    #[cfg(target_arch = "x86_64")]
    #[inline]
    pub fn has_avx2(self) -> bool {
        self.0 != Instructions::Portable
    }

    /// Whether the level also has AVX-512 F, BW, CD, DQ, VL and VBMI2.
    #[cfg(target_arch = "x86_64")]
    #[inline]
    pub fn has_avx512(self) -> bool {
        self.0 == Instructions::Avx512
    }

    /// Runs a kernel, which must be an `#[inline(always)]` closure, compiled for this level.
    #[inline]
    #[allow(unsafe_code)]
    pub fn run<R>(self, kernel: impl FnOnce() -> R) -> R {
        match self.0 {
            Instructions::Portable => kernel(),
            // SAFETY: only `available` creates this level, after `has_avx2`.
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2 => unsafe { x86::avx2(kernel) },
            // SAFETY: only `available` creates this level, after `has_avx512`.
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx512 => unsafe { x86::avx512(kernel) },
        }
    }
}

/// Ways to move bits that compilers do not turn into their single instruction.
#[allow(unsafe_code)]
impl Level {
    /// The top bit of each byte.
    #[inline(always)]
    pub(crate) fn top_bits(self, bytes: &[u8; 64]) -> u64 {
        #[cfg(target_arch = "x86_64")]
        use std::arch::x86_64::{
            _mm256_loadu_si256, _mm256_movemask_epi8, _mm512_loadu_si512, _mm512_movepi8_mask,
        };
        // Multiplying by this moves the top bit of each of eight bytes into the top byte.
        const GATHER: u64 = 0x0002_0408_1020_4081;
        match self.0 {
            Instructions::Portable => bytes.as_chunks().0.iter().rfold(0, |word, &eight| {
                let tops = u64::from_le_bytes(eight) & 0x8080_8080_8080_8080;
                word << 8 | tops.wrapping_mul(GATHER) >> 56
            }),
            // SAFETY: this level has AVX2, and each load is of 32 of the 64 bytes.
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2 => unsafe {
                let low = _mm256_movemask_epi8(_mm256_loadu_si256(bytes.as_ptr().cast()));
                let high = _mm256_movemask_epi8(_mm256_loadu_si256(bytes[32..].as_ptr().cast()));
                u64::from(high as u32) << 32 | u64::from(low as u32)
            },
            // SAFETY: this level has AVX-512BW, and the load is of the 64 bytes.
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx512 => unsafe {
                _mm512_movepi8_mask(_mm512_loadu_si512(bytes.as_ptr().cast()))
            },
        }
    }

    /// The bits of `word` under `mask`, packed into the low end.
    #[inline(always)]
    pub fn extract_bits(self, word: u64, mask: u64) -> u64 {
        match self.0 {
            Instructions::Portable => {
                set_bits(mask).enumerate().fold(0, |out, (to, from)| out | (word >> from & 1) << to)
            }
            // SAFETY: every other level has BMI2.
            #[cfg(target_arch = "x86_64")]
            _ => unsafe { std::arch::x86_64::_pext_u64(word, mask) },
        }
    }

    /// The low bits of `word`, spread over the places that `mask` sets.
    #[inline(always)]
    pub fn deposit_bits(self, word: u64, mask: u64) -> u64 {
        match self.0 {
            Instructions::Portable => {
                set_bits(mask).enumerate().fold(0, |out, (from, to)| out | (word >> from & 1) << to)
            }
            // SAFETY: every other level has BMI2.
            #[cfg(target_arch = "x86_64")]
            _ => unsafe { std::arch::x86_64::_pdep_u64(word, mask) },
        }
    }
}

/// Asks for memory that will be read soon, so that it arrives while other work goes on. It
/// pays where decoding takes turns among several buffers, which the processor fails to foresee.
#[inline]
#[allow(unsafe_code)]
pub fn prefetch<T: Native>(values: &[T]) {
    #[cfg(target_arch = "x86_64")]
    for byte in cast::<T, u8>(values).iter().step_by(CACHE_LINE) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: every x86-64 processor has SSE, and a prefetch changes no memory.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(byte).cast()) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = cast::<T, u8>(values);
}

/// The positions of the set bits of a word, ascending.
#[inline(always)]
pub(crate) fn set_bits(mut word: u64) -> impl Iterator<Item = usize> {
    (0..word.count_ones()).map(move |_| {
        let bit = word.trailing_zeros() as usize;
        word &= word - 1;
        bit
    })
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    /// Names the features once, so that detection and compilation cannot disagree.
    macro_rules! level {
        ($detect:ident, $run:ident: $($feature:tt),+) => {
            pub(super) fn $detect() -> bool {
                $(std::arch::is_x86_feature_detected!($feature))&&+
            }

            $(#[target_feature(enable = $feature)])+
            pub(super) fn $run<R>(kernel: impl FnOnce() -> R) -> R {
                kernel()
            }
        };
    }

    level!(has_avx2, avx2: "avx2", "bmi1", "bmi2", "lzcnt", "popcnt");
    // VBMI2 rules out the early processors that slow down under 512-bit instructions.
    level!(has_avx512, avx512: "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl",
        "avx512vbmi2", "bmi1", "bmi2", "lzcnt", "popcnt");
}

/// Evaluates an expression with the best vector instructions of this processor.
///
/// ```
/// let mut values = [1_u32, 2, 3];
/// vortex_array_core::vectorized!(values.iter_mut().for_each(|value| *value += 10));
/// assert_eq!(values, [11, 12, 13]);
/// ```
#[macro_export]
macro_rules! vectorized {
    ($kernel:expr) => {
        $crate::simd::Level::current().run(
            #[inline(always)]
            || $kernel,
        )
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_level_moves_bits_alike() {
        let mask = 0x8000_0000_0f00_0011;
        let bytes = std::array::from_fn(|bit| if mask >> bit & 1 == 1 { 0x81 } else { 0x7f });
        for level in Level::available() {
            assert_eq!(level.top_bits(&bytes), mask);
            assert_eq!(level.extract_bits(0x8765_4321_0a00_0001, mask), 0b110_1001);
            assert_eq!(level.deposit_bits(0xff00 | 0b110_1001, mask), 0x8000_0000_0a00_0001);
        }
    }
}
