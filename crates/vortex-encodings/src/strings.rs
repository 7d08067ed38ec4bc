//! What the encodings of text and byte strings share.

use bytes::Bytes;
use vortex_array_core::{
    Array, Buffer, DType, Offsets, Plain, Result, Strings, Validity, Values, Word, ensure,
    vectorized, with_word,
};

/// The slot of each row's decoded length.
pub(crate) const LENGTHS: &str = "lengths";

pub(crate) fn check_dtype(dtype: &DType) -> Result<()> {
    ensure!(matches!(dtype, DType::Utf8(_) | DType::Binary(_)), "{dtype} is no string");
    Ok(())
}

/// The bytes of each row, with none for a null row.
pub(crate) fn rows(plain: &Plain) -> Result<Vec<&[u8]>> {
    let mut rows: Vec<_> = plain.strings()?.iter().collect();
    if let Some(valid) = plain.validity().bitmap() {
        (!valid).ones().for_each(|null| rows[null] = &[]);
    }
    Ok(rows)
}

/// The rows of the [`LENGTHS`] child.
pub(crate) fn lengths(rows: &[&[u8]]) -> Plain {
    Plain::primitive(rows.iter().map(|row| row.len() as i32).collect())
}

/// The offsets of rows with these lengths, once the array is known to have room for their bytes.
pub(crate) fn offsets_of(array: &Array, lengths: &Plain) -> Result<Offsets> {
    let (words, unsigned) = (lengths.words()?, lengths.dtype().is_unsigned());
    let offsets = with_word!(words.width(), W => {
        let lengths = words.as_slice::<W>();
        let all_bits = vectorized!(lengths.iter().fold(W::ZERO, |bits, &length| bits | length));
        let all_bits = all_bits.extend::<i64>(unsigned);
        ensure!(all_bits >> 31 == 0, "a string's length is negative, or 2^31 or more");
        Offsets::from_exact_lengths(lengths.iter().map(|length| length.extend::<i64>(true) as usize))?
    });
    array.check_size(offsets.span().end, 1)?;
    Ok(offsets)
}

/// Decoded rows of `array`.
pub(crate) fn assemble(
    array: &Array,
    offsets: Offsets,
    bytes: impl Into<Bytes>,
    validity: Validity,
) -> Result<Plain> {
    let strings = Strings::new(offsets, bytes.into())?;
    Plain::new(array.dtype().clone(), strings.len(), Values::Strings(strings), validity)
}

/// Memory of a known size that is filled with short pieces, each of which is stored as `N` bytes.
/// A copy of fixed size is one instruction, and the next piece overwrites what was too much.
pub(crate) struct PieceWriter<'a, const N: usize> {
    bytes: &'a mut [u8],
    len: usize,
}

/// How many pieces [`PieceWriter::push_group`] takes.
pub(crate) const GROUP: usize = 8;

impl<const N: usize> PieceWriter<'_, N> {
    const WINDOW: usize = (GROUP + 1) * N;

    /// The bytes that `write` appends, which have to be as many as `expected`.
    #[inline(always)]
    pub(crate) fn collect(
        expected: usize,
        write: impl FnOnce(&mut PieceWriter<'_, N>) -> Result<()>,
    ) -> Result<Bytes> {
        let bytes = Buffer::filled(expected + Self::WINDOW, |bytes| {
            let mut writer = PieceWriter { bytes, len: 0 };
            write(&mut writer)?;
            let len = writer.len;
            ensure!(len == expected, "the codes give {len} bytes, and the lengths {expected}");
            Ok(())
        })?;
        Ok(bytes.bytes().slice(..expected))
    }

    /// Appends the first `len` bytes of a piece.
    #[inline(always)]
    pub(crate) fn push(&mut self, piece: &[u8; N], len: u8) -> Result<()> {
        self.window()?[..N].copy_from_slice(piece);
        self.len += usize::from(len);
        Ok(())
    }

    /// Appends the pieces of several codes, of at most `N` bytes each, for one check of the bounds.
    #[inline(always)]
    pub(crate) fn push_group<'a, C: Copy>(
        &mut self,
        codes: &[C; GROUP],
        piece: impl Fn(C) -> (&'a [u8; N], u8),
    ) -> Result<()> {
        let (window, mut at) = (self.window()?, 0);
        for &code in codes {
            let (piece, len) = piece(code);
            // The remainder changes nothing, but shows the compiler that the copy is in bounds.
            window[at % (GROUP * N)..][..N].copy_from_slice(piece);
            at += usize::from(len);
        }
        self.len += at;
        Ok(())
    }

    #[inline(always)]
    fn window(&mut self) -> Result<&mut [u8]> {
        let window = self.bytes.get_mut(self.len..self.len + Self::WINDOW);
        window.ok_or_else(|| {
            vortex_array_core::Error::invalid("the codes give more bytes than the lengths")
        })
    }
}
