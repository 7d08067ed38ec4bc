//! Bytes to hex digits and back, a vector at a time.
//!
//! A row is worked in chunks of fixed size, of which the last may overlap the one before it.

/// The bytes that fill a 256-bit vector with their digits.
const CHUNK: usize = 16;

/// The kinds of character that [`parse`] has met.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Seen {
    pub(super) lower: bool,
    pub(super) upper: bool,
    pub(super) other: bool,
}

const LOWER: u8 = 1;
const UPPER: u8 = 2;
const OTHER: u8 = 4;

/// Writes two digits for each byte. `ten` is the digit for ten: `a` or `A`.
#[inline(always)]
pub(crate) fn print(bytes: &[u8], ten: u8, digits: &mut [u8]) {
    let (Some(last), Some(last_digits)) = (bytes.last_chunk(), digits.last_chunk_mut()) else {
        for (&byte, pair) in bytes.iter().zip(digits.as_chunks_mut().0) {
            *pair = print_pair(byte, ten);
        }
        return;
    };
    print_chunk(*last, ten, last_digits);
    let before_last = bytes[..bytes.len() - 1].as_chunks().0;
    for (chunk, digits) in before_last.iter().zip(digits.as_chunks_mut().0) {
        print_chunk(*chunk, ten, digits);
    }
}

#[inline(always)]
fn print_chunk(bytes: [u8; CHUNK], ten: u8, digits: &mut [u8; 2 * CHUNK]) {
    let mut pairs = [[0; 2]; CHUNK];
    for index in 0..CHUNK {
        pairs[index] = print_pair(bytes[index], ten);
    }
    digits.copy_from_slice(pairs.as_flattened());
}

#[inline(always)]
fn print_pair(byte: u8, ten: u8) -> [u8; 2] {
    let nibbles = (u16::from(byte) >> 4 | u16::from(byte) << 8) & 0x0f0f;
    // Adding six carries out of the nibbles that are letters.
    let letters = (nibbles + 0x0606) >> 4 & 0x0101;
    (nibbles + 0x3030 + letters * u16::from(ten - b'0' - 10)).to_le_bytes()
}

/// Writes a byte for each two digits. What another character gives is arbitrary.
#[inline(always)]
pub(super) fn parse(digits: &[u8], bytes: &mut [u8]) -> Seen {
    let mut kinds = [0; 2 * CHUNK];
    if let (Some(last), Some(last_bytes)) = (digits.last_chunk(), bytes.last_chunk_mut()) {
        *last_bytes = parse_chunk(*last, &mut kinds);
        let before_last = digits[..digits.len() - 1].as_chunks().0;
        for (chunk, bytes) in before_last.iter().zip(bytes.as_chunks_mut().0) {
            *bytes = parse_chunk(*chunk, &mut kinds);
        }
    } else {
        let mut padded = [b'0'; 2 * CHUNK];
        padded[..digits.len()].copy_from_slice(digits);
        bytes.copy_from_slice(&parse_chunk(padded, &mut kinds)[..bytes.len()]);
    }
    let kinds = kinds.iter().fold(0, |all, kind| all | kind);
    Seen { lower: kinds & LOWER != 0, upper: kinds & UPPER != 0, other: kinds & OTHER != 0 }
}

#[inline(always)]
fn parse_chunk(digits: [u8; 2 * CHUNK], kinds: &mut [u8; 2 * CHUNK]) -> [u8; CHUNK] {
    for index in 0..2 * CHUNK {
        let within = |first: u8, count| digits[index].wrapping_sub(first) < count;
        let flag = |set: bool, flag| if set { flag } else { 0 };
        let (number, lower, upper) = (within(b'0', 10), within(b'a', 6), within(b'A', 6));
        kinds[index] |=
            flag(lower, LOWER) | flag(upper, UPPER) | flag(!(number | lower | upper), OTHER);
    }
    let mut bytes = [0; CHUNK];
    for (byte, &pair) in bytes.iter_mut().zip(digits.as_chunks().0) {
        let pair = u16::from_le_bytes(pair);
        // Letters, and no numbers, have the bit 0x40.
        let nibbles = (pair & 0x0f0f) + 9 * (pair >> 6 & 0x0101);
        *byte = (nibbles << 4 | nibbles >> 8) as u8;
    }
    bytes
}

#[cfg(test)]
mod tests {
    use vortex_array_core::simd::Level;

    use super::*;

    #[test]
    fn every_level_agrees_with_formatting_at_every_length() {
        let all: Vec<u8> = (0..=255_u8).map(|byte| byte.wrapping_mul(167)).collect();
        for (level, len) in Level::available()
            .into_iter()
            .flat_map(|level| (0..=70).chain([256]).map(move |len| (level, len)))
        {
            let bytes = &all[..len];
            let lower: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
            for (ten, expected) in [(b'A', lower.to_uppercase()), (b'a', lower)] {
                let (mut digits, mut back) = (vec![0; 2 * len], vec![0; len]);
                level.run(
                    #[inline(always)]
                    || print(bytes, ten, &mut digits),
                );
                assert_eq!(digits, expected.as_bytes());
                let seen = level.run(
                    #[inline(always)]
                    || parse(&digits, &mut back),
                );
                assert_eq!((&back[..], seen.other), (bytes, false));
            }
        }
    }

    #[test]
    fn every_character_is_classed_at_every_place() {
        for len in [2, 32, 40] {
            for (place, character) in (0..len).flat_map(|at| (0..=255).map(move |c: u8| (at, c))) {
                let mut digits = vec![b'7'; len];
                digits[place] = character;
                let expected = Seen {
                    lower: matches!(character, b'a'..=b'f'),
                    upper: matches!(character, b'A'..=b'F'),
                    other: !character.is_ascii_hexdigit(),
                };
                assert_eq!(parse(&digits, &mut vec![0; len / 2]), expected);
            }
        }
    }
}
