//! What the encodings of this crate share to check and to build rows of strings.

use bytes::Bytes;
use vortex_array_core::{
    Array, Buffer, DType, DecimalType, Error, ErrorKind, Nullability, Offsets, Plain, Result,
    Strings, Validity, Values, ensure,
};

/// The dtype of a child that holds bytes.
pub(crate) const BYTES: DType = DType::Binary(Nullability::NonNullable);

/// The dtype of a child that holds integers of up to 256 bits.
pub(crate) const INTEGERS: DType =
    DType::Decimal(DecimalType::WIDEST_INTEGER, Nullability::NonNullable);

pub(crate) fn check_string(dtype: &DType) -> Result<()> {
    ensure!(matches!(dtype, DType::Utf8(_) | DType::Binary(_)), "{dtype} is no string");
    Ok(())
}

/// The strings of rows of which none is null.
pub(crate) fn valid_strings(rows: &Plain) -> Result<&Strings> {
    ensure!(rows.validity().bitmap().is_none(), "this encoding holds no nulls");
    rows.strings()
}

/// Fails unless one decoded array may hold so many bytes, and offsets can count them.
pub(crate) fn check_bytes(array: &Array, bytes: usize) -> Result<()> {
    array.check_size(bytes, 1)?;
    if i32::try_from(bytes).is_err() {
        let message = format_args!("the strings of one array take {bytes} bytes, over 2^31 - 1");
        return Err(Error::new(ErrorKind::Limit, message));
    }
    Ok(())
}

/// Memory of which `fill` writes every byte.
pub(crate) fn filled(len: usize, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<Bytes> {
    Ok(Buffer::filled(len, fill)?.bytes().clone())
}

/// Rows of which none is null.
pub(crate) fn strings(dtype: &DType, offsets: Offsets, bytes: Bytes) -> Result<Plain> {
    let strings = Strings::new(offsets, bytes)?;
    Plain::new(dtype.clone(), strings.len(), Values::Strings(strings), Validity::ALL_VALID)
}

/// [`slice::copy_from_slice`], without the call that would take most of the time for a hash or an
/// address.
#[inline(always)]
pub(crate) fn copy_short(source: &[u8], target: &mut [u8]) {
    #[inline(always)]
    fn both_ends<const N: usize>(source: &[u8], target: &mut [u8]) {
        let last = source.len() - N;
        target[..N].copy_from_slice(&source[..N]);
        target[last..][..N].copy_from_slice(&source[last..][..N]);
    }

    match source.len() {
        4..8 => both_ends::<4>(source, target),
        8..16 => both_ends::<8>(source, target),
        16..32 => both_ends::<16>(source, target),
        32..64 => both_ends::<32>(source, target),
        64..128 => both_ends::<64>(source, target),
        _ => target.copy_from_slice(source),
    }
}
