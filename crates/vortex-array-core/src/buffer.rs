//! Shared, aligned, sliceable memory.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, Range};

use bytes::Bytes;

use crate::word::{Native, cast, cast_mut, convert};
use crate::{Result, Width, Word, ensure, with_word};

/// Immutable numbers in [`Bytes`] that are aligned for them. Cloning and slicing copy nothing.
///
/// ```
/// use vortex_array_core::Buffer;
///
/// let buffer = Buffer::from(vec![1_u16, 2, 3]).slice(1..3);
/// assert_eq!(*buffer, [2, 3]);
/// assert_eq!(buffer.bytes()[..], [2, 0, 3, 0]);
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Buffer<T> {
    bytes: Bytes,
    element: PhantomData<T>,
}

impl<T: Native> Buffer<T> {
    /// Reads bytes as numbers, with a copy only if they are misaligned.
    ///
    /// # Errors
    ///
    /// If the bytes are no whole number of values.
    pub fn from_bytes(bytes: Bytes) -> Result<Self> {
        let (len, size) = (bytes.len(), size_of::<T>());
        ensure!(len.is_multiple_of(size), "{len} bytes are no whole number of {size}-byte values");
        if bytes.as_ptr().cast::<T>().is_aligned() {
            return Ok(Self { bytes, element: PhantomData });
        }
        let mut values = vec![T::default(); len / size];
        cast_mut(&mut values).copy_from_slice(&bytes);
        Ok(values.into())
    }

    /// The underlying bytes.
    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    /// A range of the values.
    ///
    /// # Panics
    ///
    /// If the range is out of bounds.
    #[must_use]
    pub fn slice(&self, range: Range<usize>) -> Self {
        let bytes = self.bytes.slice(range.start * size_of::<T>()..range.end * size_of::<T>());
        Self { bytes, element: PhantomData }
    }
}

impl<T: Native> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        cast(&self.bytes)
    }
}

impl<T: Native> From<Vec<T>> for Buffer<T> {
    fn from(values: Vec<T>) -> Self {
        struct Owner<T>(Vec<T>);

        impl<T: Native> AsRef<[u8]> for Owner<T> {
            fn as_ref(&self) -> &[u8] {
                cast(&self.0)
            }
        }

        Self { bytes: Bytes::from_owner(Owner(values)), element: PhantomData }
    }
}

impl<T: Native> FromIterator<T> for Buffer<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Vec::from_iter(values).into()
    }
}

impl<T: Native> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}; {}]", std::any::type_name::<T>(), self.len())
    }
}

/// A [`Buffer`] of numbers whose [`Width`] is known only at run time.
#[derive(Clone)]
pub struct Words {
    bytes: Bytes,
    width: Width,
}

impl Words {
    /// Like [`Buffer::from_bytes`], with the same errors.
    pub fn from_bytes(bytes: Bytes, width: Width) -> Result<Self> {
        with_word!(width, W => Buffer::<W>::from_bytes(bytes).map(Self::from))
    }

    /// The size of each value.
    pub fn width(&self) -> Width {
        self.width
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.bytes.len() / self.width.bytes()
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The underlying bytes.
    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    /// The values as any type of their width.
    ///
    /// # Panics
    ///
    /// If `T` has another width.
    pub fn as_slice<T: Native>(&self) -> &[T] {
        assert_eq!(size_of::<T>(), self.width.bytes(), "words viewed at another width");
        cast(&self.bytes)
    }

    /// The values in any width, as [`Word::extend`] gives them. Their own width needs no copy.
    pub fn to_buffer<W: Word>(&self, unsigned: bool) -> Buffer<W> {
        if W::WIDTH == self.width {
            return Buffer { bytes: self.bytes.clone(), element: PhantomData };
        }
        let mut out = vec![W::ZERO; self.len()];
        with_word!(self.width, V => convert(self.as_slice::<V>(), unsigned, &mut out));
        out.into()
    }

    /// [`to_buffer`](Self::to_buffer) for a width known only at run time.
    #[must_use]
    pub fn resize(&self, width: Width, unsigned: bool) -> Self {
        with_word!(width, W => self.to_buffer::<W>(unsigned).into())
    }

    /// A range of the values.
    ///
    /// # Panics
    ///
    /// If the range is out of bounds.
    #[must_use]
    pub fn slice(&self, range: Range<usize>) -> Self {
        let size = self.width.bytes();
        Self { bytes: self.bytes.slice(range.start * size..range.end * size), width: self.width }
    }

    /// The values at positions that exist.
    pub(crate) fn take(&self, indices: &[usize]) -> Self {
        with_word!(self.width, W => {
            let values = self.as_slice::<W>();
            indices.iter().map(|&index| values[index]).collect::<Vec<_>>().into()
        })
    }
}

impl<T: Native> From<Buffer<T>> for Words {
    fn from(buffer: Buffer<T>) -> Self {
        Self { bytes: buffer.bytes, width: Width::ALL[size_of::<T>().ilog2() as usize] }
    }
}

impl<T: Native> From<Vec<T>> for Words {
    fn from(values: Vec<T>) -> Self {
        Buffer::from(values).into()
    }
}

impl fmt::Debug for Words {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{} bits; {}]", self.width.bits(), self.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn misaligned_bytes_are_copied() {
        let aligned = Buffer::from(vec![0x0403_0201_u32, 0x0807_0605]);
        let shifted = Buffer::<u32>::from_bytes(aligned.bytes().slice(1..5)).unwrap();
        assert_eq!(*shifted, [0x0504_0302]);
        assert!(Buffer::<u32>::from_bytes(aligned.bytes().slice(..7)).is_err());
    }
}
