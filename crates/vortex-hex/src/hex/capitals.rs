//! Which letters of a row of hex digits are capitals: a bit for each letter, or a checksum.

use vortex_array_core::simd::Level;

/// The most digits whose letters surely have a bit each in a non-negative `i64`.
pub(super) const MAX_DIGITS: usize = 62;

/// Stands for the capitals of EIP-55.
pub(super) const CHECKSUM: i64 = -1;

/// The digits of an address, to which alone the checksum applies.
pub(super) const ADDRESS_DIGITS: usize = 40;

/// In each byte, the bit that a small letter has and its capital lacks.
const CASE_BITS: u64 = 0x2020_2020_2020_2020;

/// The case bits of those of eight digits that are letters.
#[inline(always)]
fn letters(digits: u64) -> u64 {
    digits >> 1 & CASE_BITS
}

/// A bit for each letter of at most [`MAX_DIGITS`] digits, from the first: whether it is a capital.
#[inline(always)]
pub(super) fn read(level: Level, digits: &[u8]) -> i64 {
    let (words, rest) = digits.as_chunks();
    let mut last = [0; 8];
    last.iter_mut().zip(rest).for_each(|(to, from)| *to = *from);
    let mut capitals = 0;
    for &word in [&last].into_iter().chain(words.iter().rev()) {
        let word = u64::from_le_bytes(word);
        capitals =
            capitals << letters(word).count_ones() | level.extract_bits(!word, letters(word));
    }
    capitals.cast_signed()
}

/// Turns those small letters into capitals that [`read`] gave a bit.
#[inline(always)]
pub(super) fn apply(level: Level, mut capitals: u64, digits: &mut [u8]) {
    let (words, rest) = digits.as_chunks_mut();
    for eight in words {
        let word = u64::from_le_bytes(*eight);
        *eight = (word ^ level.deposit_bits(capitals, letters(word))).to_le_bytes();
        capitals >>= letters(word).count_ones();
    }
    for letter in rest.iter_mut().filter(|digit| digit.is_ascii_alphabetic()) {
        *letter ^= (capitals as u8 & 1) << 5;
        capitals >>= 1;
    }
}

/// Gives an address in lower case the capitals of EIP-55.
pub(super) fn apply_checksum(digits: &mut [u8; ADDRESS_DIGITS]) {
    // The digits are less than one block of Keccak-256, whose 17 lanes end in the padding.
    let mut state = [0; 25];
    for (lane, &eight) in state.iter_mut().zip(digits.as_chunks().0) {
        *lane = u64::from_le_bytes(eight);
    }
    state[ADDRESS_DIGITS / 8] = 1;
    state[16] = 1 << 63;
    keccak::f1600(&mut state);

    let hash = state.iter().flat_map(|lane| lane.to_le_bytes());
    for (pair, byte) in digits.as_chunks_mut::<2>().0.iter_mut().zip(hash) {
        for (digit, top_bit) in pair.iter_mut().zip([byte >> 7, byte >> 3 & 1]) {
            *digit ^= (top_bit & *digit >> 6) << 5;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_level_gives_each_letter_a_bit() {
        let digits = b"A0b1C2dEf99aaFF0eeeeeeeeEEEEEEEE0123456789aBcDeFAbCdEf0a1B2c3F";
        for level in Level::available() {
            for digits in (0..=MAX_DIGITS).map(|len| &digits[..len]) {
                let letters = digits.iter().filter(|digit| digit.is_ascii_alphabetic());
                let expected = letters
                    .rfold(0, |bits, letter| 2 * bits + i64::from(letter.is_ascii_uppercase()));
                assert_eq!(read(level, digits), expected);
                let mut restored = digits.to_ascii_lowercase();
                apply(level, expected.cast_unsigned(), &mut restored);
                assert_eq!(restored, digits);
            }
        }
    }

    #[test]
    fn the_checksum_is_that_of_the_examples_in_eip_55() {
        for address in [
            b"5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed",
            b"fB6916095ca1df60bB79Ce92cE3Ea74c37c5d359",
            b"52908400098527886E0F7030069857D2E4169EE7",
            b"de709f2102306220921060314715629080e2fb77",
        ] {
            let mut digits = address.map(|digit| digit.to_ascii_lowercase());
            apply_checksum(&mut digits);
            assert_eq!(&digits, address);
        }
    }
}
