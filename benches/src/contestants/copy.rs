//! No compression: chunks are copied, and queried where they lie.

use std::sync::Arc;

use anyhow::Result;
use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, UInt64Array, make_array};
use arrow_data::transform::MutableArrayData;
use vortex_array_core::Array;
use vortex_arrow::from_arrow;

use super::codec::{Codec, ColumnType};

pub(super) struct PlainCopy;

impl Codec for PlainCopy {
    type Written = ArrayRef;
    type Opened = ArrayRef;

    fn compress(&self, chunk: &ArrayRef, _: &ColumnType) -> Result<ArrayRef> {
        copy(chunk)
    }

    fn open(&self, chunk: ArrayRef, _: usize, _: &ColumnType) -> Result<(ArrayRef, usize)> {
        let size = chunk.to_data().get_slice_memory_size()?;
        Ok((chunk, size))
    }

    fn decode(&self, chunk: &ArrayRef, _: &ColumnType) -> Result<ArrayRef> {
        copy(chunk)
    }

    fn take(&self, chunk: &ArrayRef, rows: &[usize], _: &ColumnType) -> Result<ArrayRef> {
        take(chunk, rows)
    }

    fn operand(&self, chunk: &ArrayRef, of: &ColumnType) -> Result<Array> {
        Ok(from_arrow(chunk, &of.dtype)?.into_array()?)
    }
}

fn copy(chunk: &ArrayRef) -> Result<ArrayRef> {
    // Arrow's general copy would share the text behind views.
    if let Some(views) = chunk.as_string_view_opt() {
        return Ok(Arc::new(views.gc()));
    }
    let data = chunk.to_data();
    let mut copy = MutableArrayData::new(vec![&data], false, data.len());
    copy.try_extend(0, 0, data.len())?;
    Ok(make_array(copy.freeze()))
}

/// Arrow's own take.
pub(crate) fn take(chunk: &ArrayRef, rows: &[usize]) -> Result<ArrayRef> {
    let rows = UInt64Array::from_iter_values(rows.iter().map(|&row| row as u64));
    Ok(arrow_select::take::take(chunk, &rows, None)?)
}
