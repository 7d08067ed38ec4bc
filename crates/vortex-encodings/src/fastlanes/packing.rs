//! Packs and unpacks one block.
//!
//! The bit width is a run-time value: all lanes of a row shift by the same amount, which costs no
//! more than a constant does, and so one small loop serves every width.

use std::ops::{BitAnd, BitOr, Not, Shl, Shr};

use vortex_array_core::simd::Level;
use vortex_array_core::word::{Native, cast, cast_mut};
use vortex_array_core::{BLOCK, Width, Word};

use super::{GROUP_ORDER, row_start};

/// An unsigned integer, whose right shift brings in zeros.
trait Lane:
    Native
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + Shl<usize, Output = Self>
    + Shr<usize, Output = Self>
{
}

impl Lane for u8 {}
impl Lane for u16 {}
impl Lane for u32 {}
impl Lane for u64 {}

/// The words that a block takes at a bit width.
pub(super) fn packed_len<W: Word>(bit_width: usize) -> usize {
    128 * bit_width / size_of::<W>()
}

macro_rules! for_lanes {
    ($level:expr, $word:ty, $kernel:ident($input:expr, $bit_width:expr, $out:expr)) => {
        $level.run(
            #[inline(always)]
            || match <$word>::WIDTH {
                Width::W8 => $kernel::<u8, 128>(cast($input), $bit_width, cast_mut($out)),
                Width::W16 => $kernel::<u16, 64>(cast($input), $bit_width, cast_mut($out)),
                Width::W32 => $kernel::<u32, 32>(cast($input), $bit_width, cast_mut($out)),
                Width::W64 => $kernel::<u64, 16>(cast($input), $bit_width, cast_mut($out)),
                Width::W128 | Width::W256 => unreachable!("only primitives are bit-packed"),
            },
        )
    };
}

/// Writes the low `bit_width` bits of each value to `packed`, which holds [`packed_len`] words.
pub(super) fn pack<W: Word>(level: Level, block: &[W; BLOCK], bit_width: usize, packed: &mut [W]) {
    if bit_width > 0 {
        for_lanes!(level, W, pack_lanes(block, bit_width, packed));
    }
}

/// The inverse of [`pack`], with zeros for the bits that were dropped.
pub(super) fn unpack<W: Word>(
    level: Level,
    packed: &[W],
    bit_width: usize,
    block: &mut [W; BLOCK],
) {
    match bit_width {
        0 => block.fill(W::ZERO),
        _ => for_lanes!(level, W, unpack_lanes(packed, bit_width, block)),
    }
}

/// The value at one position of a block, without unpacking the rest.
#[inline(always)]
pub(super) fn unpack_one<W: Word>(packed: &[W], bit_width: usize, position: usize) -> W {
    let bits = W::WIDTH.bits() as usize;
    let (lanes, lane) = (BLOCK / bits, position % (BLOCK / bits));
    let row = 8 * GROUP_ORDER[(position - lane) % 128 / 16] + position / 128;
    let (word, shift) = (row * bit_width / bits, row * bit_width % bits);
    let word_at = |word: usize| {
        let found = packed.get(word * lanes + lane);
        found.map_or(0, |word| u128::from(word.extend::<i64>(true) as u64))
    };
    let value = (word_at(word + 1) << bits | word_at(word)) >> shift & ((1 << bit_width) - 1);
    (value as i64).resize()
}

#[inline(always)]
fn pack_lanes<T: Lane, const LANES: usize>(block: &[T], bit_width: usize, packed: &mut [T]) {
    let bits = BLOCK / LANES;
    let mask = !T::default() >> (bits - bit_width);
    let (rows, packed) = (block.as_chunks::<LANES>().0, packed.as_chunks_mut::<LANES>().0);
    let mut pending = [T::default(); LANES];
    for row in 0..bits {
        let (word, shift) = (row * bit_width / bits, row * bit_width % bits);
        let values = &rows[row_start(row) / LANES];
        for lane in 0..LANES {
            pending[lane] = pending[lane] | (values[lane] & mask) << shift;
        }
        if shift + bit_width >= bits {
            packed[word] = pending;
            for lane in 0..LANES {
                // Two steps, since one shift by all the bits would overflow.
                pending[lane] = (values[lane] & mask) >> 1 >> (bits - 1 - shift);
            }
        }
    }
}

#[inline(always)]
fn unpack_lanes<T: Lane, const LANES: usize>(packed: &[T], bit_width: usize, block: &mut [T]) {
    let bits = BLOCK / LANES;
    let mask = !T::default() >> (bits - bit_width);
    let (packed, rows) = (packed.as_chunks::<LANES>().0, block.as_chunks_mut::<LANES>().0);
    for row in 0..bits {
        let (word, shift) = (row * bit_width / bits, row * bit_width % bits);
        let mut values = packed[word];
        if shift + bit_width > bits {
            let rest = packed[word + 1];
            for lane in 0..LANES {
                values[lane] = (values[lane] >> shift | rest[lane] << (bits - shift)) & mask;
            }
        } else {
            for value in &mut values {
                *value = *value >> shift & mask;
            }
        }
        rows[row_start(row) / LANES] = values;
    }
}

#[cfg(test)]
mod tests {
    use ::fastlanes::BitPacking;

    use super::*;

    /// Holds every instruction set, at every bit width, against the `fastlanes` crate.
    #[allow(unsafe_code)]
    fn agrees_with_the_oracle<W: Word, T: Native + BitPacking>() {
        let value =
            |index: usize| (index as i64).wrapping_mul(0x5851_f42d_4c95_7f2d).rotate_left(29);
        let block: [W; BLOCK] = std::array::from_fn(|index| value(index).resize());
        for bit_width in 0..=W::WIDTH.bits() as usize {
            let mut expected = vec![W::ZERO; packed_len::<W>(bit_width)];
            let mut low_bits = [W::ZERO; BLOCK];
            // SAFETY: the slices are one block, and its packed length at this width.
            unsafe {
                T::unchecked_pack(bit_width, cast(&block), cast_mut(&mut expected));
                T::unchecked_unpack(bit_width, cast(&expected), cast_mut(&mut low_bits));
            }
            assert!((0..BLOCK).map(|at| unpack_one(&expected, bit_width, at)).eq(low_bits));
            for level in Level::available() {
                let (mut packed, mut unpacked) = (vec![W::MAX; expected.len()], [W::MAX; BLOCK]);
                pack(level, &block, bit_width, &mut packed);
                unpack(level, &packed, bit_width, &mut unpacked);
                assert_eq!((&packed, unpacked), (&expected, low_bits), "{level:?} at {bit_width}");
            }
        }
    }

    #[test]
    fn every_level_and_width_matches_fastlanes() {
        agrees_with_the_oracle::<i8, u8>();
        agrees_with_the_oracle::<i16, u16>();
        agrees_with_the_oracle::<i32, u32>();
        agrees_with_the_oracle::<i64, u64>();
    }
}
