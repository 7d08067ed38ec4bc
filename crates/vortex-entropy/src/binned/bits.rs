//! Streams of bits, from the lowest bit of each byte up.

use vortex_array_core::Word;

/// The bits that one 64-bit load holds, wherever in a byte they start.
pub(crate) const SHORT: u32 = 56;

/// A word whose lowest `count` bits are set, or all of them if it has no more.
#[inline(always)]
pub(crate) fn low_mask<W: Word>(count: u32) -> W {
    if count < W::WIDTH.bits() { !(!W::ZERO << count) } else { !W::ZERO }
}

/// Reads bits. Past the end it reads zeros, so that loops need no error path: the caller checks the
/// [`position`](Self::position) afterwards.
#[derive(Clone, Copy)]
pub(crate) struct BitReader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> BitReader<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    pub(crate) fn position(&self) -> usize {
        self.position
    }

    #[inline(always)]
    pub(crate) fn skip(&mut self, count: u32) {
        self.position += count as usize;
    }

    /// A word whose lowest [`SHORT`] bits are the next ones.
    #[inline(always)]
    pub(crate) fn peek_short(&self) -> u64 {
        u64::from_le_bytes(bytes_at(self.bytes, self.position / 8)) >> (self.position % 8)
    }

    /// As many of the next bits as a word holds.
    #[inline(always)]
    pub(crate) fn peek<W: Word>(&self) -> W {
        let mut limbs = [0; 4];
        for (index, limb) in limbs.iter_mut().enumerate().take(size_of::<W>().div_ceil(8)) {
            let pair = u128::from_le_bytes(bytes_at(self.bytes, self.position / 8 + 8 * index));
            *limb = (pair >> (self.position % 8)) as u64;
        }
        W::from_limbs(limbs)
    }

    /// The next `count` bits, less those that do not fit the word.
    #[inline(always)]
    pub(crate) fn read<W: Word>(&mut self, count: u32) -> W {
        let value = self.peek::<W>() & low_mask(count);
        self.skip(count);
        value
    }

    /// The bytes from the one that holds the next bit, if there are so many.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub(crate) fn window<const N: usize>(&self) -> Option<&'a [u8; N]> {
        window(self.bytes, self.position / 8)
    }
}

/// Bytes with at least 64 more after their first `len`, which are copied to `scratch` if need be.
///
/// A vector kernel can then stop at the first load that fails, as only damaged rows get that far. A
/// call to pad the load would make it keep its registers in memory.
pub(crate) fn with_slack<'a>(bytes: &'a [u8], len: usize, scratch: &'a mut Vec<u8>) -> &'a [u8] {
    const SLACK: usize = 64;
    if bytes.len() >= len + SLACK {
        return bytes;
    }
    scratch.clear();
    scratch.extend(bytes);
    scratch.resize(len + SLACK, 0);
    scratch
}

/// `N` bytes from `start` on, if there are so many.
#[inline(always)]
pub(crate) fn window<const N: usize>(bytes: &[u8], start: usize) -> Option<&[u8; N]> {
    bytes.get(start..start + N)?.try_into().ok()
}

/// `N` bytes from `start` on, with zeros past the end.
#[inline(always)]
pub(crate) fn bytes_at<const N: usize>(bytes: &[u8], start: usize) -> [u8; N] {
    #[cold]
    #[inline(never)]
    fn padded<const N: usize>(bytes: &[u8], start: usize) -> [u8; N] {
        std::array::from_fn(|index| bytes.get(start + index).copied().unwrap_or(0))
    }
    match window(bytes, start) {
        Some(bytes) => *bytes,
        None => padded(bytes, start),
    }
}

/// Writes bits into a buffer that has room for them and for eight more bytes.
pub(crate) struct BitWriter<'a> {
    bytes: &'a mut [u8],
    whole_bytes: usize,
    pending: u64,
    pending_bits: u32,
}

impl<'a> BitWriter<'a> {
    pub(crate) fn new(bytes: &'a mut [u8]) -> Self {
        Self { bytes, whole_bytes: 0, pending: 0, pending_bits: 0 }
    }

    /// Writes the lowest `count` bits, of which there are at most [`SHORT`].
    #[inline(always)]
    pub(crate) fn write_short(&mut self, value: u64, count: u32) {
        self.pending |= (value & !(u64::MAX << count)) << self.pending_bits;
        self.pending_bits += count;
        self.bytes[self.whole_bytes..][..8].copy_from_slice(&self.pending.to_le_bytes());
        self.whole_bytes += self.pending_bits as usize / 8;
        self.pending >>= self.pending_bits & !7;
        self.pending_bits &= 7;
    }

    /// Writes the lowest `count` bits of a word of at least 64.
    #[inline(always)]
    pub(crate) fn write<W: Word>(&mut self, mut value: W, mut count: u32) {
        while count > SHORT {
            self.write_short(value.limbs()[0], SHORT);
            (value, count) = (value >> SHORT, count - SHORT);
        }
        self.write_short(value.limbs()[0], count);
    }

    /// The bytes written, with zeros in the rest of the last.
    pub(crate) fn finish(self) -> &'a [u8] {
        &self.bytes[..self.whole_bytes + usize::from(self.pending_bits > 0)]
    }
}

#[cfg(test)]
mod tests {
    use vortex_array_core::i256;

    use super::*;

    #[test]
    fn every_width_comes_back_at_every_offset() {
        let value = i256::new(-0x1234_5678_9abc_def1).wrapping_pow(5);
        let mut buffer = vec![0xff; 8192];
        let mut writer = BitWriter::new(&mut buffer);
        (0..=256).for_each(|count| writer.write(value, count));
        let mut reader = BitReader::new(writer.finish());
        for count in 0..=256 {
            assert_eq!(reader.read::<i256>(count), value & low_mask::<i256>(count));
        }
        assert_eq!(reader.peek_short(), 0);
    }
}
