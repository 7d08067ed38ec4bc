//! One bit for each row, handled 64 at a time.

use std::fmt;
use std::ops::{BitAnd, BitOr, Not, Range};

use bytes::Bytes;

use crate::simd::{Level, set_bits};
use crate::word::cast_mut;
use crate::{Buffer, Result, ensure, vectorized};

/// An immutable sequence of bits, least significant first.
///
/// ```
/// use vortex_array_core::Bitmap;
///
/// let bits = Bitmap::from_iter([true, false, true]);
/// assert_eq!(bits.ones().collect::<Vec<_>>(), [0, 2]);
/// assert_eq!((!&bits).count_ones(), 1);
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Bitmap {
    /// The bits past `len` are zero.
    words: Buffer<u64>,
    len: usize,
}

impl Bitmap {
    /// The first `len` bits of `words`, which are padded with zeros if they are too few.
    pub fn from_words(mut words: Vec<u64>, len: usize) -> Self {
        words.resize(len.div_ceil(64), 0);
        if let Some(partial) = words.get_mut(len / 64) {
            *partial &= (1 << (len % 64)) - 1;
        }
        Self { words: words.into(), len }
    }

    /// A range of the bits in `bytes`.
    ///
    /// # Errors
    ///
    /// If the bytes are too few.
    pub fn from_bytes(bytes: &[u8], bits: Range<usize>) -> Result<Self> {
        let (have, want) = (bytes.len(), bits.end);
        ensure!(bits.start <= want && want.div_ceil(8) <= have, "{have} bytes hold no {want} bits");
        Ok(Self::copy(bytes, bits))
    }

    fn copy(bytes: &[u8], bits: Range<usize>) -> Self {
        let bytes = &bytes[bits.start / 8..bits.end.div_ceil(8)];
        let mut words = vec![0_u64; bytes.len() / 8 + 2];
        cast_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        let shift = bits.start % 8;
        if shift != 0 {
            words =
                words.windows(2).map(|pair| pair[0] >> shift | pair[1] << (64 - shift)).collect();
        }
        Self::from_words(words, bits.len())
    }

    /// `len` equal bits.
    pub fn filled(bit: bool, len: usize) -> Self {
        Self::from_words(vec![if bit { u64::MAX } else { 0 }; len.div_ceil(64)], len)
    }

    /// The result of a test on each value.
    pub fn from_values<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> Self {
        let mut words = vec![0; values.len().div_ceil(64)];
        Self::pack(values, &mut words, test);
        Self::from_words(words, values.len())
    }

    /// Writes the result of a test on each value into `words`, to build a bitmap block by block.
    pub fn pack<T: Copy>(values: &[T], words: &mut [u64], test: impl Fn(T) -> bool) {
        let level = Level::current();
        vectorized!(for (values, words) in values.chunks(1024).zip(words.chunks_mut(16)) {
            let mut flags = [0_u8; 1024];
            for (flag, &value) in flags.iter_mut().zip(values) {
                *flag = if test(value) { u8::MAX } else { 0 };
            }
            for (word, flags) in words.iter_mut().zip(flags.as_chunks().0) {
                *word = level.top_bits(flags);
            }
        });
    }

    /// `len` bits, of which those in the given ranges are set.
    ///
    /// # Panics
    ///
    /// If a range is out of bounds.
    pub fn from_ranges(ranges: impl IntoIterator<Item = Range<usize>>, len: usize) -> Self {
        let mut words = vec![0_u64; len.div_ceil(64)];
        for range in ranges.into_iter().filter(|range| !range.is_empty()) {
            let (first, last) = (range.start / 64, (range.end - 1) / 64);
            let (head, tail) =
                (u64::MAX << (range.start % 64), u64::MAX >> (63 - (range.end - 1) % 64));
            if first == last {
                words[first] |= head & tail;
            } else {
                words[first] |= head;
                words[first + 1..last].fill(u64::MAX);
                words[last] |= tail;
            }
        }
        Self::from_words(words, len)
    }

    /// The bits of several bitmaps, one after another.
    pub fn concat<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let (mut words, mut len) = (Vec::<u64>::new(), 0_usize);
        for part in parts {
            let (first, shift) = (len / 64, len % 64);
            words.resize(first + part.words.len() + 1, 0);
            for (at, &word) in (first..).zip(part.words()) {
                words[at] |= word << shift;
                words[at + 1] = word.unbounded_shr(64 - shift as u32);
            }
            len += part.len;
        }
        Self::from_words(words, len)
    }

    /// The number of bits.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no bits.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The bits in groups of 64. Those past the end are zero.
    #[inline]
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// The bits in as few bytes as hold them.
    pub fn bytes(&self) -> Bytes {
        self.words.bytes().slice(..self.len.div_ceil(8))
    }

    /// Whether a bit is set. None past the end is.
    #[inline]
    pub fn get(&self, index: usize) -> bool {
        self.words.bytes().get(index / 8).is_some_and(|byte| byte >> (index % 8) & 1 == 1)
    }

    /// The number of set bits.
    pub fn count_ones(&self) -> usize {
        vectorized!(self.words().iter().map(|word| word.count_ones() as usize).sum())
    }

    /// Every bit, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = bool> + '_ {
        (0..self.len).map(|index| self.get(index))
    }

    /// The positions of the set bits, ascending.
    pub fn ones(&self) -> impl Iterator<Item = usize> + '_ {
        let words = self.words().iter().enumerate();
        words.flat_map(|(index, &word)| set_bits(word).map(move |bit| index * 64 + bit))
    }

    /// A range of the bits.
    ///
    /// # Panics
    ///
    /// If the range is out of bounds.
    #[must_use]
    pub fn slice(&self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len, "bit range out of bounds");
        if range.len() == self.len { self.clone() } else { Self::copy(self.words.bytes(), range) }
    }

    /// The bits at the given positions.
    #[must_use]
    pub fn take(&self, indices: &[usize]) -> Self {
        Self::from_values(indices, |index| self.get(index))
    }

    /// The bits at the places that `mask` sets.
    #[must_use]
    pub fn filter(&self, mask: &Self) -> Self {
        let (level, len) = (Level::current(), mask.count_ones());
        let (mut words, mut at) = (vec![0; len / 64 + 2], 0);
        vectorized!(for (&word, &mask) in self.words().iter().zip(mask.words()) {
            let bits = u128::from(level.extract_bits(word, mask)) << (at % 64);
            words[at / 64] |= bits as u64;
            words[at / 64 + 1] = (bits >> 64) as u64;
            at += mask.count_ones() as usize;
        });
        Self::from_words(words, len)
    }

    /// The inverse of [`filter`](Self::filter): these bits at the places that `mask` sets, and
    /// zeros elsewhere.
    #[must_use]
    pub fn spread(&self, mask: &Self) -> Self {
        let (level, bits) = (Level::current(), self.words());
        let word = |index: usize| u128::from(bits.get(index).copied().unwrap_or(0));
        let (mut words, mut at) = (mask.words().to_vec(), 0);
        vectorized!(for mask in &mut words {
            let next = (word(at / 64 + 1) << 64 | word(at / 64)) >> (at % 64);
            at += mask.count_ones() as usize;
            *mask = level.deposit_bits(next as u64, *mask);
        });
        Self::from_words(words, mask.len)
    }

    fn zip_with(&self, other: &Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        assert_eq!(self.len, other.len, "bitmaps of different lengths");
        let words = self.words().iter().zip(other.words()).map(|(&a, &b)| combine(a, b));
        Self { words: words.collect(), len: self.len }
    }
}

impl BitAnd for &Bitmap {
    type Output = Bitmap;

    fn bitand(self, other: Self) -> Bitmap {
        self.zip_with(other, |a, b| a & b)
    }
}

impl BitOr for &Bitmap {
    type Output = Bitmap;

    fn bitor(self, other: Self) -> Bitmap {
        self.zip_with(other, |a, b| a | b)
    }
}

impl Not for &Bitmap {
    type Output = Bitmap;

    fn not(self) -> Bitmap {
        Bitmap::from_words(self.words().iter().map(|word| !word).collect(), self.len)
    }
}

impl FromIterator<bool> for Bitmap {
    fn from_iter<I: IntoIterator<Item = bool>>(bits: I) -> Self {
        Self::from_values(&Vec::from_iter(bits), |bit| bit)
    }
}

impl fmt::Debug for Bitmap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{} of {} bits set]", self.count_ones(), self.len)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_and_joins_agree_with_booleans() {
        let bools: Vec<bool> =
            (0..2100_u32).map(|i| i.wrapping_mul(0x9e37_79b9) >> 31 == 1).collect();
        let bits = Bitmap::from_iter(bools.clone());
        assert!(bits.iter().eq(bools.iter().copied()));
        let mask: Bitmap = (0..2100).map(|i| i % 3 > 0).collect();
        assert!(bits.filter(&mask).iter().eq(mask.ones().map(|i| bools[i])));
        assert_eq!(bits.filter(&mask).spread(&mask), &bits & &mask);
        for cut in [0, 1, 7, 63, 64, 65, 1029, 2100] {
            let (head, tail) = (bits.slice(0..cut), bits.slice(cut..2100));
            assert!(tail.iter().eq(bools[cut..].iter().copied()));
            assert_eq!(Bitmap::concat([&head, &tail]), bits);
        }
    }

    #[test]
    fn ranges_set_exactly_their_bits() {
        let ranges = [0..1, 5..5, 60..64, 70..200];
        assert!(Bitmap::from_ranges(ranges.clone(), 201).ones().eq(ranges.into_iter().flatten()));
    }
}
