//! Totals that neither wrap nor round.

use std::fmt::{self, Write};
use std::num::NonZeroU64;
use std::ops::{Add, AddAssign, Mul, Neg};

use crate::{Word, i256};

const LIMBS: usize = 6;

/// Appends `unscaled * 10^-scale` in plain digits. `unscaled` displays as an integer.
pub fn write_decimal(out: &mut String, unscaled: impl fmt::Display, scale: i8) {
    let (start, places) = (out.len(), usize::from(scale.unsigned_abs()));
    write!(out, "{unscaled}").expect("an integer displays");
    let first_digit = start + usize::from(out[start..].starts_with('-'));
    if scale > 0 {
        for _ in out.len() - first_digit..=places {
            out.insert(first_digit, '0');
        }
        out.insert(out.len() - places, '.');
    } else if &out[first_digit..] != "0" {
        out.extend(std::iter::repeat_n('0', places));
    }
}

/// A signed 384-bit integer: room for the sum of 2^128 values of 256 bits.
///
/// ```
/// use vortex_array_core::{Sum, i256};
///
/// let total = Sum::from(i256::MAX) + Sum::from(i256::MAX);
/// assert_eq!(total.to_i256(), None);
/// assert_eq!(total.to_string().len(), 78);
/// assert_eq!(Sum::from(i256::new(-5)).to_decimal_string(2), "-0.05");
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Sum([u64; LIMBS]);

impl Sum {
    /// The total, if it fits 256 bits.
    pub fn to_i256(self) -> Option<i256> {
        let low = i256::from_limbs(std::array::from_fn(|limb| self.0[limb]));
        (Self::from(low) == self).then_some(low)
    }

    /// The total as a plain number, when it counts units of `10^-scale`.
    pub fn to_decimal_string(self, scale: i8) -> String {
        let mut text = String::new();
        write_decimal(&mut text, self, scale);
        text
    }

    /// The number with these 64-bit limbs of two's complement, from the least significant.
    pub fn from_limbs(limbs: [u64; LIMBS]) -> Self {
        Self(limbs)
    }

    /// The inverse of [`from_limbs`](Self::from_limbs).
    pub fn limbs(self) -> [u64; LIMBS] {
        self.0
    }

    /// The nearest whole quotient. One that is halfway is rounded away from zero.
    pub fn div_rounded(self, divisor: NonZeroU64) -> Self {
        let (quotient, remainder) = self.magnitude().div_rem(divisor.get());
        let rounded = quotient + Self::from(usize::from(remainder >= divisor.get() - remainder));
        if self.is_negative() { -rounded } else { rounded }
    }

    fn is_negative(self) -> bool {
        (self.0[LIMBS - 1] as i64) < 0
    }

    fn magnitude(self) -> Self {
        if self.is_negative() { -self } else { self }
    }

    /// Divides the limbs, read as an unsigned number.
    fn div_rem(mut self, divisor: u64) -> (Self, u64) {
        let significant = self.0.iter_mut().rev().skip_while(|limb| **limb == 0);
        let remainder = significant.fold(0, |remainder, limb| {
            let value = u128::from(remainder) << 64 | u128::from(*limb);
            *limb = (value / u128::from(divisor)) as u64;
            (value as u64).wrapping_sub(limb.wrapping_mul(divisor))
        });
        (self, remainder)
    }

    fn write_unsigned(self, digits: &mut String) -> fmt::Result {
        match self.div_rem(10_u64.pow(19)) {
            (high, low) if high == Self::default() => write!(digits, "{low}"),
            (high, low) => high.write_unsigned(digits).and_then(|()| write!(digits, "{low:019}")),
        }
    }
}

impl From<i256> for Sum {
    fn from(value: i256) -> Self {
        let sign = if value < 0 { u64::MAX } else { 0 };
        let [a, b, c, d] = value.limbs();
        Self([a, b, c, d, sign, sign])
    }
}

impl From<usize> for Sum {
    fn from(count: usize) -> Self {
        i256::from(count as u64).into()
    }
}

impl Add for Sum {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let mut carry = false;
        Self(std::array::from_fn(|limb| {
            let sum;
            (sum, carry) = self.0[limb].carrying_add(other.0[limb], carry);
            sum
        }))
    }
}

impl AddAssign for Sum {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Neg for Sum {
    type Output = Self;

    fn neg(self) -> Self {
        Self(self.0.map(|limb| !limb)) + Self::from(1)
    }
}

impl Mul for Sum {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let mut product = [0; LIMBS];
        for (shift, left) in self.0.into_iter().enumerate() {
            let mut carry = 0;
            for (limb, right) in product[shift..].iter_mut().zip(other.0) {
                (*limb, carry) = left.carrying_mul_add(right, *limb, carry);
            }
        }
        Self(product)
    }
}

impl std::iter::Sum for Sum {
    fn sum<I: Iterator<Item = Self>>(totals: I) -> Self {
        totals.fold(Self::default(), Add::add)
    }
}

impl fmt::Display for Sum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut digits = String::new();
        self.magnitude().write_unsigned(&mut digits)?;
        f.pad_integral(!self.is_negative(), "", &digits)
    }
}

impl fmt::Debug for Sum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use num_bigint::BigInt;

    use super::*;

    #[test]
    fn arithmetic_agrees_with_big_integers() {
        let big = |value: i256| value.to_string().parse::<BigInt>().unwrap();
        for left in [i256::MIN, i256::new(-7), i256::ZERO, i256::MAX] {
            for right in [i128::MIN, -1, 0, 3, i128::MAX].map(i256::new) {
                let found = Sum::from(left) * Sum::from(right) + Sum::from(left);
                assert_eq!(found.to_string(), (big(left) * big(right) + big(left)).to_string());
            }
        }
    }

    #[test]
    fn halves_are_rounded_away_from_zero() {
        for (value, divisor, nearest) in
            [(5, 2, 3), (-5, 2, -3), (4, 3, 1), (-5, 3, -2), (-1, 3, 0)]
        {
            let found = Sum::from(i256::new(value)).div_rounded(NonZeroU64::new(divisor).unwrap());
            assert_eq!(found, i256::new(nearest).into());
        }
        let product = Sum::from(i256::MIN) * Sum::from(i256::from(u64::MAX));
        assert_eq!(product.div_rounded(NonZeroU64::MAX), i256::MIN.into());
    }

    #[test]
    fn text_keeps_sign_and_scale() {
        for (value, scale, text) in
            [(-5, 2, "-0.05"), (5, 3, "0.005"), (1, -5, "100000"), (0, -2, "0")]
        {
            assert_eq!(Sum::from(i256::new(value)).to_decimal_string(scale), text);
        }
    }
}
