//! Arrow's string views: a length, then up to 12 bytes inline, or a prefix, a buffer and an offset.

use std::ops::Range;

use bytes::Bytes;
use vortex_array_core::compute::stream::take_validity;
use vortex_array_core::{
    Array, ArrayId, ArrayView, Deserializer, Error, Offsets, Plain, Result, Serialized, Slots,
    VTable, Validity, Width, bail, ensure,
};

use crate::strings;

const VIEW: usize = 16;
const MAX_INLINE: usize = 12;

/// `vortex.varbinview`: a view of 16 bytes for each string.
#[derive(Clone, Copy, Debug)]
pub struct VarBinView;

/// The views of a [`VarBinView`], and the buffers that they point into.
#[derive(Debug)]
pub struct VarBinViewData {
    views: Bytes,
    buffers: Vec<Bytes>,
}

impl VarBinView {
    /// Makes views of strings, which share their memory.
    ///
    /// # Errors
    ///
    /// If the rows are not strings.
    pub fn encode(plain: &Plain) -> Result<Array> {
        let strings = plain.strings()?;
        let mut views = vec![[0; VIEW]; plain.len()];
        for (view, range) in views.iter_mut().zip(strings.offsets().ranges()) {
            let row = &strings.bytes()[range.clone()];
            view[..4].copy_from_slice(&(row.len() as u32).to_le_bytes());
            if row.len() <= MAX_INLINE {
                view[4..][..row.len()].copy_from_slice(row);
            } else {
                view[4..8].copy_from_slice(&row[..4]);
                view[12..].copy_from_slice(&(range.start as u32).to_le_bytes());
            }
        }
        let buffers = vec![strings.bytes().clone()];
        let data = VarBinViewData { views: views.into_flattened().into(), buffers };
        let validity = plain.validity_child(&mut |_, valid| valid.into_array())?;
        let slots = Slots::new().with_validity(validity);
        Array::new::<Self>(plain.dtype().clone(), plain.len(), data, slots)
    }
}

impl VarBinViewData {
    fn row(&self, row: usize) -> Result<&[u8]> {
        let view = &self.views.as_chunks::<VIEW>().0[row];
        let [len, _, buffer, offset] =
            std::array::from_fn(|at| u32::from_le_bytes(view.as_chunks().0[at]) as usize);
        if len <= MAX_INLINE {
            return Ok(&view[4..][..len]);
        }
        let bytes = self.buffers.get(buffer).and_then(|buffer| buffer.get(offset..)?.get(..len));
        bytes.ok_or_else(|| Error::invalid(format_args!("the view of row {row} is out of bounds")))
    }
}

impl VTable for VarBinView {
    const ID: ArrayId = ArrayId::new("vortex.varbinview");
    type Data = VarBinViewData;

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        let bytes = array.data().views.len();
        ensure!(bytes == VIEW * array.len(), "{bytes} bytes of views for {} rows", array.len());
        strings::check_dtype(array.dtype())
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        let VarBinViewData { views, buffers } = array.data();
        let add = |node: Serialized, buffer: &Bytes| node.with_buffer(buffer.clone(), Width::W8);
        Ok(buffers.iter().fold(Serialized::of(&array), add).with_buffer(views.clone(), Width::W128))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let buffers = (0..node.buffer_count()).map(|index| node.buffer(index));
        let mut buffers = buffers.collect::<Result<Vec<_>>>()?;
        let Some(views) = buffers.pop() else { bail!("the views are missing") };
        let slots = Slots::new().with_validity(node.validity_after(0)?);
        node.build::<Self>(VarBinViewData { views, buffers }, slots)
    }

    fn nbytes(array: ArrayView<'_, Self>) -> usize {
        array.data().views.len() + array.data().buffers.iter().map(Bytes::len).sum::<usize>()
    }

    fn decode(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        gather(array, rows.clone(), array.slice(rows)?.validity()?)
    }

    fn take(array: ArrayView<'_, Self>, indices: &[usize]) -> Result<Plain> {
        gather(array, indices.iter().copied(), take_validity(&array, indices)?)
    }
}

fn gather(
    array: ArrayView<'_, VarBinView>,
    rows: impl Iterator<Item = usize>,
    validity: Validity,
) -> Result<Plain> {
    let bytes_of =
        |(at, row)| if validity.is_valid(at) { array.data().row(row) } else { Ok(&[][..]) };
    let rows = rows.enumerate().map(bytes_of).collect::<Result<Vec<_>>>()?;
    let offsets = Offsets::from_lengths(rows.iter().map(|row| row.len()))?;
    array.check_size(offsets.span().end, 1)?;
    strings::assemble(&array, offsets, rows.concat(), validity)
}
