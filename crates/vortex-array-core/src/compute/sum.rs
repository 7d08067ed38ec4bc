//! Totals that neither wrap nor round.

use std::fmt;
use std::ops::{Add, AddAssign, Mul, Neg};

use crate::{Word, i256};

const LIMBS: usize = 6;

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
        let text = self.to_string();
        let places = usize::from(scale.unsigned_abs());
        if scale <= 0 {
            return if text == "0" { text } else { text + &"0".repeat(places) };
        }
        let (sign, digits) = text.split_at(text.starts_with('-').into());
        let padded = format!("{digits:0>width$}", width = places + 1);
        let (whole, fraction) = padded.split_at(padded.len() - places);
        format!("{sign}{whole}.{fraction}")
    }

    fn is_negative(self) -> bool {
        (self.0[LIMBS - 1] as i64) < 0
    }

    /// Divides the limbs, read as an unsigned number, by ten, and returns the remainder.
    fn pop_digit(&mut self) -> u8 {
        self.0.iter_mut().rev().fold(0, |remainder, limb| {
            let value = u128::from(remainder) << 64 | u128::from(*limb);
            *limb = (value / 10) as u64;
            (value % 10) as u8
        })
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
        let mut rest = if self.is_negative() { -*self } else { *self };
        let mut digits = vec![rest.pop_digit()];
        while rest != Self::default() {
            digits.push(rest.pop_digit());
        }
        let digits: String = digits.iter().rev().map(|digit| char::from(b'0' + digit)).collect();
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
    fn text_keeps_sign_and_scale() {
        for (value, scale, text) in
            [(-5, 2, "-0.05"), (5, 3, "0.005"), (1, -5, "100000"), (0, -2, "0")]
        {
            assert_eq!(Sum::from(i256::new(value)).to_decimal_string(scale), text);
        }
    }
}
