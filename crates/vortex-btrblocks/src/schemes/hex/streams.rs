//! Sets nulls and odd rows aside, so that an encoding gets only the rows that suit it.

use vortex_array_core::{Array, Bitmap, DType, Plain, Result};
use vortex_hex::Streams;

use crate::Cascade;

/// Turns strings, of which none is null, into an array of their dtype.
pub(super) type Encode<'a> = &'a dyn Fn(&Plain) -> Result<Array>;

/// Deals rows into streams by their tags, and has `encode` make each from its tag and its rows. Null
/// rows need no tag of their own.
pub(super) fn compress(
    rows: &Plain,
    mut tags: Vec<u8>,
    stream_count: usize,
    cascade: &Cascade<'_>,
    encode: impl Fn(usize, &Plain) -> Result<Array>,
) -> Result<Array> {
    let nulls = rows.validity().bitmap().map(|valid| !valid);
    if nulls.is_none() && stream_count == 1 {
        return encode(0, rows);
    }
    nulls.iter().flat_map(Bitmap::ones).for_each(|row| tags[row] = stream_count as u8);
    let streams = Streams::deal(rows, &tags, stream_count)?;
    let streams = streams.iter().enumerate().map(|(tag, stream)| match stream.is_empty() {
        true => stream.clone().into_array(),
        false => encode(tag, stream),
    });
    let streams = streams.collect::<Result<_>>()?;
    Streams::array(rows.dtype().clone(), cascade.compress(Plain::primitive(tags))?, streams)
}

/// Has `encode` make the rows that are not null.
pub(super) fn without_nulls(
    rows: &Plain,
    cascade: &Cascade<'_>,
    encode: Encode<'_>,
) -> Result<Array> {
    compress(rows, vec![0; rows.len()], 1, cascade, |_, valid| encode(valid))
}

/// Has `regular` make the rows that `fits` sets, under a given dtype. The others go to the cascade.
pub(super) fn with_exceptions(
    rows: &Plain,
    fits: &Bitmap,
    cascade: &Cascade<'_>,
    regular: impl FnOnce(DType) -> Result<Array>,
) -> Result<Array> {
    if fits.count_ones() == rows.len() {
        return regular(rows.dtype().clone());
    }
    let dtype = rows.dtype().non_nullable();
    let odd = rows.filter(&!fits)?;
    let odd = cascade.compress(odd.retyped(dtype.clone(), odd.validity().clone())?)?;
    let tags =
        cascade.compress(Plain::primitive(fits.iter().map(|fits| u8::from(!fits)).collect()))?;
    Streams::array(rows.dtype().clone(), tags, vec![regular(dtype)?, odd])
}

/// Compresses a child that may be narrowed if it holds integers.
pub(super) fn compress_child(child: Plain, cascade: &Cascade<'_>) -> Result<Array> {
    if child.dtype().is_integer() {
        cascade.compress_narrowed(child)
    } else {
        cascade.compress(child)
    }
}
