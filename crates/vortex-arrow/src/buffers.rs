//! Our buffers as Arrow's, without a copy.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, Buffer, NullBuffer, ScalarBuffer};
use arrow_schema::ArrowError;
use bytes::Bytes;
use vortex_array_core::{Bitmap, Error, Result, Validity};

/// Shares aligned bytes. Empty ones may point anywhere, which Arrow would refuse.
pub(crate) fn scalars<T: ArrowNativeType>(bytes: &Bytes) -> ScalarBuffer<T> {
    if bytes.is_empty() { Vec::new().into() } else { Buffer::from(bytes.clone()).into() }
}

pub(crate) fn bits(bits: &Bitmap) -> BooleanBuffer {
    BooleanBuffer::new(bits.bytes().into(), 0, bits.len())
}

pub(crate) fn nulls(validity: &Validity) -> Option<NullBuffer> {
    validity.bitmap().map(|valid| bits(valid).into())
}

pub(crate) fn shared(array: Result<impl Array + 'static, ArrowError>) -> Result<ArrayRef> {
    Ok(Arc::new(array.map_err(Error::invalid)?))
}
