//! Fixed-width values as signed integers of 8 to 256 bits.
//!
//! Every number is decoded as a [`Word`]. Unsigned integers and floats are the same bits under
//! another type, which [`cast`] gives without a copy.

use std::fmt::Debug;
use std::hash::Hash;
use std::ops::{BitAnd, BitOr, BitXor, Not, Shl, Shr};

use crate::{Result, ensure, i256, vectorized};

mod sealed {
    pub trait Sealed {}
}

/// A number without padding, for which any bytes are a value.
pub trait Native: sealed::Sealed + Copy + Debug + Default + Send + Sync + 'static {}

macro_rules! native {
    ($($type:ty),+) => {$(
        impl sealed::Sealed for $type {}
        impl Native for $type {}
    )+};
}
native!(u8, u16, u32, u64, i8, i16, i32, i64, i128, i256, f32, f64);

/// Views numbers as numbers of another type.
///
/// # Panics
///
/// If the slice is not aligned for `T`, or is no whole number of them.
#[inline(always)]
#[allow(unsafe_code)]
pub fn cast<S: Native, T: Native>(values: &[S]) -> &[T] {
    // SAFETY: `Native` is sealed, and its types have no padding and no invalid bit pattern.
    let (before, cast, after) = unsafe { values.align_to() };
    assert!(before.is_empty() && after.is_empty(), "misaligned cast");
    cast
}

/// The mutable form of [`cast`], which panics in the same cases.
#[inline(always)]
#[allow(unsafe_code)]
pub fn cast_mut<S: Native, T: Native>(values: &mut [S]) -> &mut [T] {
    // SAFETY: as in `cast`, and whatever is written as a `T` is a valid `S`.
    let (before, cast, after) = unsafe { values.align_to_mut() };
    assert!(before.is_empty() && after.is_empty(), "misaligned cast");
    cast
}

/// The size of a [`Word`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Width {
    /// 8 bits.
    W8,
    /// 16 bits.
    W16,
    /// 32 bits.
    W32,
    /// 64 bits.
    W64,
    /// 128 bits.
    W128,
    /// 256 bits.
    W256,
}

impl Width {
    /// Every width, narrowest first.
    pub const ALL: [Self; 6] = [Self::W8, Self::W16, Self::W32, Self::W64, Self::W128, Self::W256];

    /// The size in bytes.
    #[inline(always)]
    pub const fn bytes(self) -> usize {
        1 << self as usize
    }

    /// The size in bits.
    #[inline(always)]
    pub const fn bits(self) -> u32 {
        8 << self as u32
    }
}

/// A two's-complement integer of one of the six [`Width`]s.
pub trait Word:
    Native
    + Ord
    + Hash
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    /// The size of this type.
    const WIDTH: Width;
    /// Zero.
    const ZERO: Self;
    /// The smallest value: the sign bit alone.
    const MIN: Self;
    /// The largest value.
    const MAX: Self;

    /// The value, sign-extended to 256 bits, as 64-bit limbs from the least significant.
    fn limbs(self) -> [u64; 4];
    /// The value with these [limbs](Self::limbs), without the bits that do not fit.
    fn from_limbs(limbs: [u64; 4]) -> Self;
    /// Addition modulo the width.
    fn wrapping_add(self, other: Self) -> Self;
    /// Subtraction modulo the width.
    fn wrapping_sub(self, other: Self) -> Self;
    /// Multiplication modulo the width.
    fn wrapping_mul(self, other: Self) -> Self;

    /// Whether this is the smaller, with both read as unsigned. It takes no branch at any width.
    #[inline(always)]
    fn is_below(self, other: Self) -> bool {
        if size_of::<Self>() <= size_of::<i128>() {
            return self ^ Self::MIN < other ^ Self::MIN;
        }
        let ([a, b, c, d], [e, f, g, h]) = (self.limbs(), other.limbs());
        let borrow = |left: u64, right: u64, borrow: bool| left.borrowing_sub(right, borrow).1;
        borrow(d, h, borrow(c, g, borrow(b, f, a < e)))
    }

    /// The zeros below the lowest set bit, which for zero is the whole width.
    #[inline(always)]
    fn trailing_zeros(self) -> u32 {
        let limbs = &self.limbs()[..size_of::<Self>().div_ceil(8)];
        let above = |zeros, &limb: &u64| if limb == 0 { zeros + 64 } else { limb.trailing_zeros() };
        limbs.iter().rfold(0, above).min(Self::WIDTH.bits())
    }

    /// The bits up to the highest one that differs from the sign: none for 0 and -1.
    #[inline(always)]
    fn bit_length(self) -> u32 {
        let magnitude = (self ^ self >> (Self::WIDTH.bits() - 1)).limbs();
        let limbs = magnitude[..size_of::<Self>().div_ceil(8)].iter().zip(1..);
        limbs.fold(0, |bits, (&limb, end)| match limb {
            0 => bits,
            _ => 64 * end - limb.leading_zeros(),
        })
    }

    /// The value in another width: sign-extended, or cut to its low bits.
    #[inline(always)]
    fn resize<W: Word>(self) -> W {
        W::from_limbs(self.limbs())
    }

    /// Like [`resize`](Self::resize), but zero-extended if the word stands for an `unsigned` integer.
    #[inline(always)]
    fn extend<W: Word>(self, unsigned: bool) -> W {
        if unsigned && Self::WIDTH <= Width::W64 {
            let mask = u64::MAX >> 64_u32.saturating_sub(Self::WIDTH.bits());
            W::from_limbs([self.limbs()[0] & mask, 0, 0, 0])
        } else {
            self.resize()
        }
    }
}

macro_rules! word {
    ($type:ty, $width:ident, |$value:ident| $limbs:expr, |$parts:ident| $join:expr) => {
        impl Word for $type {
            const WIDTH: Width = Width::$width;
            const ZERO: Self = Self::from_le_bytes([0; size_of::<Self>()]);
            const MIN: Self = Self::MIN;
            const MAX: Self = Self::MAX;

            #[inline(always)]
            fn limbs(self) -> [u64; 4] {
                let $value = self;
                $limbs
            }
            #[inline(always)]
            fn from_limbs($parts: [u64; 4]) -> Self {
                $join
            }
            #[inline(always)]
            fn wrapping_add(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
            #[inline(always)]
            fn wrapping_sub(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }
            #[inline(always)]
            fn wrapping_mul(self, other: Self) -> Self {
                self.wrapping_mul(other)
            }
        }
    };
}

#[inline(always)]
fn sign_extend(value: i64) -> [u64; 4] {
    let sign = (value >> 63) as u64;
    [value as u64, sign, sign, sign]
}

#[inline(always)]
fn split(low: i128, high: i128) -> [u64; 4] {
    [low as u64, (low >> 64) as u64, high as u64, (high >> 64) as u64]
}

#[inline(always)]
fn join(low: u64, high: u64) -> i128 {
    i128::from(high) << 64 | i128::from(low)
}

word!(i8, W8, |value| sign_extend(value.into()), |limbs| limbs[0] as i8);
word!(i16, W16, |value| sign_extend(value.into()), |limbs| limbs[0] as i16);
word!(i32, W32, |value| sign_extend(value.into()), |limbs| limbs[0] as i32);
word!(i64, W64, |value| sign_extend(value), |limbs| limbs[0] as i64);
word!(i128, W128, |value| split(value, value >> 127), |limbs| join(limbs[0], limbs[1]));
word!(i256, W256, |value| split(*value.low(), *value.high()), |limbs| {
    i256::from_words(join(limbs[2], limbs[3]), join(limbs[0], limbs[1]))
});

/// Evaluates an expression with a type name bound to the [`Word`] of a run-time [`Width`].
///
/// ```
/// use vortex_array_core::{Width, with_word};
///
/// assert_eq!(with_word!(Width::W128, W => size_of::<W>()), 16);
/// ```
#[macro_export]
macro_rules! with_word {
    ($width:expr, $word:ident => $body:expr) => {
        $crate::with_word!(@arms $width, $word, $body,
            W8 i8, W16 i16, W32 i32, W64 i64, W128 i128, W256 $crate::i256)
    };
    (@arms $width:expr, $word:ident, $body:expr, $($variant:ident $type:ty),+) => {
        match $width {
            $($crate::Width::$variant => {
                type $word = $type;
                $body
            })+
        }
    };
}

/// Fills `out` with `value(item)` for each item, in a form that vectorises for wide words too.
#[inline(always)]
pub fn write_limbs<T, W: Word>(
    out: &mut [W],
    items: impl IntoIterator<Item = T>,
    value: impl Fn(T) -> [u64; 4],
) {
    #[inline(always)]
    fn write<const N: usize>(out: &mut [u64], values: impl Iterator<Item = [u64; 4]>) {
        for (out, limbs) in out.as_chunks_mut::<N>().0.iter_mut().zip(values) {
            *out = std::array::from_fn(|limb| limbs[limb]);
        }
    }

    // LLVM has no vectors of 128-bit integers, but it does interleave 64-bit stores.
    let values = items.into_iter().map(value);
    match W::WIDTH {
        Width::W128 => write::<2>(cast_mut(out), values),
        Width::W256 => write::<4>(cast_mut(out), values),
        _ => out.iter_mut().zip(values).for_each(|(out, limbs)| *out = W::from_limbs(limbs)),
    }
}

/// An integer as little-endian two's complement, in the fewest bytes.
pub fn to_signed_bytes(value: i256) -> Vec<u8> {
    value.to_le_bytes()[..=value.bit_length() as usize / 8].to_vec()
}

/// The integer that [`to_signed_bytes`] gives these bytes for. No bytes are zero.
///
/// # Errors
///
/// If there are more than 32.
pub fn from_signed_bytes(bytes: &[u8]) -> Result<i256> {
    ensure!(bytes.len() <= 32, "an integer has {} bytes", bytes.len());
    let mut extended = [bytes.last().map_or(0, |&top| (top as i8 >> 7) as u8); 32];
    extended[..bytes.len()].copy_from_slice(bytes);
    Ok(i256::from_le_bytes(extended))
}

/// The greatest common divisor of two words that are not negative, by Stein's algorithm.
pub fn gcd<W: Word>(a: W, b: W) -> W {
    if a == W::ZERO || b == W::ZERO {
        return a | b;
    }
    let twos = (a | b).trailing_zeros();
    let (mut odd, mut other) = (a >> a.trailing_zeros(), b);
    while other != W::ZERO {
        other = other >> other.trailing_zeros();
        (odd, other) = (odd.min(other), odd.max(other).wrapping_sub(odd.min(other)));
    }
    odd << twos
}

/// The inverse of an odd word, modulo its width. Multiplying a multiple by it divides exactly.
pub fn inverse<W: Word>(odd: W) -> W {
    // Each round of Newton's method doubles the bits that are right.
    let two = 2_i8.resize::<W>();
    (1..W::WIDTH.bits().ilog2())
        .fold(odd, |x, _| x.wrapping_mul(two.wrapping_sub(odd.wrapping_mul(x))))
}

/// Copies values into another width, as [`Word::extend`] does.
pub(crate) fn convert<V: Word, W: Word>(values: &[V], unsigned: bool, out: &mut [W]) {
    // One function without type parameters, so that the 36 kernels are compiled in this crate alone.
    fn dispatch(values: &[u8], from: Width, unsigned: bool, out: &mut [u8], to: Width) {
        with_word!(from, V => with_word!(to, W => kernel::<V, W>(cast(values), unsigned, cast_mut(out))));
    }

    fn kernel<V: Word, W: Word>(values: &[V], unsigned: bool, out: &mut [W]) {
        if const { size_of::<V>() < size_of::<W>() && size_of::<V>() <= 8 } && unsigned {
            vectorized!(write_limbs(out, values, |value| [
                value.extend::<i64>(true) as u64,
                0,
                0,
                0
            ]));
        } else {
            vectorized!(write_limbs(out, values, |value| value.limbs()));
        }
    }

    dispatch(cast(values), V::WIDTH, unsigned, cast_mut(out), W::WIDTH);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bits_are_counted_across_limbs() {
        assert_eq!([0_i8, -1, 4, -128].map(Word::trailing_zeros), [8, 0, 2, 7]);
        assert_eq!([0_i8, -1, 4, -128].map(Word::bit_length), [0, 0, 3, 7]);
        let wide = [i256::ZERO, i256::new(5) << 130_u32, i256::MIN];
        assert_eq!(wide.map(Word::trailing_zeros), [256, 130, 255]);
        assert_eq!(wide.map(Word::bit_length), [0, 133, 255]);
    }

    #[test]
    fn divisors_and_inverses() {
        assert_eq!([gcd(0_i64, 6), gcd(84, 360), gcd(i64::MAX, 2)], [6, 12, 1]);
        let odd = i256::new(7).pow(80);
        assert_eq!(odd.wrapping_mul(inverse(odd)), 1);
    }

    #[test]
    fn conversion_extends_or_truncates() {
        let mut wide = [i256::ZERO; 3];
        convert(&[-1_i8, 0, 127], false, &mut wide);
        assert_eq!(wide, [-1, 0, 127].map(i256::new));
        convert(&[-1_i64, 0, i64::MIN], true, &mut wide);
        assert_eq!(wide, [(1 << 64) - 1, 0, 1 << 63].map(i256::new));

        let mut narrow = [0_i16; 2];
        convert(&[i256::MIN + 5, i256::new(-2)], false, &mut narrow);
        assert_eq!(narrow, [5, -2]);
    }
}
