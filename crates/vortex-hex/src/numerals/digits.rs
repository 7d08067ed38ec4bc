//! Magnitudes of up to 256 bits to their digits, and back.

use crate::hex::digits as hex;

/// Room for the 78 decimal digits of 256 bits, in whole groups of 16.
pub(super) const MAX_DIGITS: usize = 80;

/// An unsigned integer, from its least significant 64 bits.
pub(super) type Limbs = [u64; 4];

const GROUP: usize = 16;
const TEN_TO_THE_8: u64 = 100_000_000;
const TEN_TO_THE_16: u64 = TEN_TO_THE_8 * TEN_TO_THE_8;
const ZEROS: u128 = u128::from_le_bytes([b'0'; GROUP]);

/// Writes the digits so that they end at [`MAX_DIGITS`], over zeros. Returns how many are significant.
#[inline(always)]
pub(super) fn print_decimal(mut rest: Limbs, digits: &mut [u8]) -> usize {
    let mut count = 0;
    for group in digits[..MAX_DIGITS].as_chunks_mut::<GROUP>().0.iter_mut().rev() {
        let values = sixteen_digits(divide(&mut rest));
        *group = (values | ZEROS).to_le_bytes();
        if rest == [0; 4] {
            return count + GROUP - values.trailing_zeros() as usize / 8;
        }
        count += GROUP;
    }
    count
}

/// Divides by 10^16, and returns the remainder.
#[inline(always)]
fn divide(limbs: &mut Limbs) -> u64 {
    if let [low, 0, 0, 0] = *limbs {
        limbs[0] = low / TEN_TO_THE_16;
        return low % TEN_TO_THE_16;
    }
    limbs.iter_mut().rev().skip_while(|limb| **limb == 0).fold(0, |remainder, limb| {
        let low = *limb;
        *limb =
            ((u128::from(remainder) << 64 | u128::from(low)) / u128::from(TEN_TO_THE_16)) as u64;
        low.wrapping_sub(limb.wrapping_mul(TEN_TO_THE_16))
    })
}

/// The value of a digit in each byte, the most significant in the lowest.
#[inline(always)]
fn sixteen_digits(value: u64) -> u128 {
    if value < TEN_TO_THE_8 {
        return u128::from(eight_digits(value)) << 64;
    }
    u128::from(eight_digits(value % TEN_TO_THE_8)) << 64
        | u128::from(eight_digits(value / TEN_TO_THE_8))
}

/// Halves the digits three times, dividing all parts at once by multiplying with a reciprocal.
#[inline(always)]
fn eight_digits(value: u64) -> u64 {
    let fours = (value / 10_000) | ((value % 10_000) << 32);
    let hundreds = ((fours * 10_486) >> 20) & 0x7f_0000_007f;
    let twos = hundreds | ((fours - 100 * hundreds) << 16);
    let tens = ((twos * 103) >> 10) & 0x000f_000f_000f_000f;
    tens | ((twos - 10 * tens) << 8)
}

/// Like [`print_decimal`]. `ten` is the digit for ten.
#[inline(always)]
pub(super) fn print_hex(limbs: Limbs, ten: u8, digits: &mut [u8]) -> usize {
    let bytes = [3, 2, 1, 0].map(|limb| limbs[limb].to_be_bytes());
    hex::print(bytes.as_flattened(), ten, &mut digits[MAX_DIGITS - 64..MAX_DIGITS]);
    let top = limbs.iter().rposition(|&limb| limb != 0);
    top.map_or(0, |top| GROUP * top + limbs[top].ilog2() as usize / 4 + 1)
}

/// Appends digits to a magnitude, unless one is no digit or the result needs over 256 bits.
#[inline(always)]
pub(super) fn append(
    magnitude: &mut Limbs,
    digits: &[u8],
    radix: u64,
    value_of: impl Fn(u8) -> u8,
) -> Option<()> {
    // So many digits of either radix fit 64 bits, and so does their weight.
    for group in digits.chunks(15) {
        let (mut carry, mut weight, mut largest) = (0_u64, 1, 0);
        for value in group.iter().map(|&digit| u64::from(value_of(digit))) {
            carry = carry.wrapping_mul(radix).wrapping_add(value);
            weight *= radix;
            largest = largest.max(value);
        }
        for limb in &mut *magnitude {
            (*limb, carry) = limb.carrying_mul(weight, carry);
        }
        if largest >= radix || carry != 0 {
            return None;
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use vortex_array_core::{Word, i256};

    use super::*;

    #[test]
    fn every_four_digits_are_split_rightly_in_either_half() {
        for value in (0..10_000).map(|low| low * 10_000 + (9_999 - low)) {
            let digits = (eight_digits(value) | ZEROS as u64).to_le_bytes();
            assert_eq!(digits, format!("{value:08}").as_bytes());
        }
    }

    #[test]
    fn magnitudes_around_every_power_agree_with_formatting() {
        let powers = (0..=76).map(|n| i256::new(10).pow(n)).chain((0..255).map(|n| i256::ONE << n));
        for value in
            powers.flat_map(|power| [power - 1, power, power + 1]).filter(|&value| value > 0)
        {
            let mut digits = [b'0'; MAX_DIGITS];
            let count = print_decimal(value.limbs(), &mut digits);
            assert_eq!(&digits[MAX_DIGITS - count..], value.to_string().as_bytes());

            let mut back = [0; 4];
            append(&mut back, &digits, 10, |digit| digit.wrapping_sub(b'0')).unwrap();
            assert_eq!(back, value.limbs());

            let count = print_hex(value.limbs(), b'a', &mut digits);
            assert_eq!(&digits[MAX_DIGITS - count..], format!("{value:x}").as_bytes());
        }
    }
}
