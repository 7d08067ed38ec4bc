//! A few rows whose values are stored apart from the rest.

use std::ops::Range;

use vortex_array_core::edition::form;
use vortex_array_core::{Array, DType, Deserializer, Reader, Result, Slots, Word, ensure};

const INDICES: &str = "patch_indices";
const VALUES: &str = "patch_values";

/// Ascending rows, and the value that each takes. An array keeps them in two slots.
#[derive(Clone, Debug)]
pub struct Patches {
    indices: Array,
    values: Array,
    offset: usize,
}

/// The description of patches within an encoding's metadata.
#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct PatchesMetadata {
    #[prost(uint64, tag = "1")]
    count: u64,
    #[prost(uint64, tag = "2")]
    offset: u64,
    #[prost(uint32, tag = "3")]
    indices_ptype: u32,
    /// Set if a third child follows. It only speeds up look-ups, and the oldest readers lack it, so
    /// it is skipped and never written.
    #[prost(uint32, optional, tag = "5")]
    chunk_offsets_ptype: Option<u32>,
}

impl PatchesMetadata {
    /// How many children the patches take.
    pub(crate) fn child_count(&self) -> usize {
        2 + usize::from(self.chunk_offsets_ptype.is_some())
    }

    /// Restores patches with values of `dtype`, whose children start at `first`.
    pub(crate) fn restore(
        &self,
        node: &Deserializer<'_>,
        first: usize,
        dtype: &DType,
    ) -> Result<Patches> {
        if self.chunk_offsets_ptype.is_some() {
            node.note_form(form::PATCH_CHUNK_OFFSETS);
        }
        let count = self.count as usize;
        node.reserve(count, dtype.min_row_bytes().saturating_add(size_of::<usize>()))?;
        let indices = node.primitive_child(first, self.indices_ptype, count)?;
        let patches = Patches::new(indices, node.child(first + 1, dtype, count)?)?;
        Ok(Patches { offset: self.offset as usize, ..patches })
    }
}

impl Patches {
    /// Row `indices[j]` takes `values[j]`.
    ///
    /// # Errors
    ///
    /// Unless the indices are non-nullable unsigned integers, one for each value, and at least one.
    pub fn new(indices: Array, values: Array) -> Result<Self> {
        let dtype = indices.dtype();
        ensure!(dtype.is_unsigned() && !dtype.is_nullable(), "patch indices are {dtype}");
        let (count, values_count) = (indices.len(), values.len());
        ensure!(
            count == values_count && count > 0,
            "{count} patch indices for {values_count} values"
        );
        Ok(Self { indices, values, offset: 0 })
    }

    /// The patches in an array's slots, given the [`offset`](Self::offset) kept in its data.
    pub(crate) fn of(array: &Array, offset: usize) -> Option<Self> {
        let [indices, values] = [INDICES, VALUES].map(|name| array.slots().get(name).cloned());
        Some(Self { indices: indices?, values: values?, offset })
    }

    /// Adds the children of any patches to an array's slots.
    pub(crate) fn add_to(patches: Option<&Self>, slots: Slots) -> Slots {
        slots
            .with_all(INDICES, patches.map(|patches| patches.indices.clone()))
            .with_all(VALUES, patches.map(|patches| patches.values.clone()))
    }

    /// What is subtracted from each index.
    pub(crate) fn offset(&self) -> usize {
        self.offset
    }

    pub(crate) fn values(&self) -> &Array {
        &self.values
    }

    /// Checks that the patches suit `len` rows of `dtype`.
    pub(crate) fn validate(&self, dtype: &DType, len: usize) -> Result<()> {
        ensure!(
            self.values.dtype() == dtype,
            "patch values are {}, not {dtype}",
            self.values.dtype()
        );
        ensure!(self.values.len() <= len, "{} patches for {len} rows", self.values.len());
        Self::new(self.indices.clone(), self.values.clone()).map(drop)
    }

    pub(crate) fn metadata(&self) -> PatchesMetadata {
        PatchesMetadata {
            count: self.values.len() as u64,
            offset: self.offset as u64,
            indices_ptype: self.indices.dtype().ptype().map_or(0, |ptype| ptype as u32),
            chunk_offsets_ptype: None,
        }
    }

    /// The patched rows among `rows`, counted from its start, and their values.
    pub(crate) fn within(&self, rows: Range<usize>) -> Result<(Vec<usize>, Array)> {
        let indices = self.indices.to_buffer::<i64>()?;
        let all: Vec<_> =
            indices.iter().map(|&index| (index as usize).wrapping_sub(self.offset)).collect();
        ensure!(all.is_sorted_by(|a, b| a < b), "patch indices do not ascend");
        let found = find(&all, rows.clone());
        Ok((
            all[found.clone()].iter().map(|row| row - rows.start).collect(),
            self.values.slice(found)?,
        ))
    }

    /// A reader of `base` with the patched rows overwritten.
    pub(crate) fn over<W: Word>(&self, mut base: Reader<W>) -> Result<Reader<W>> {
        let (rows, values) = self.within(0..usize::MAX)?;
        let values = values.to_buffer::<W>()?;
        Ok(Reader::new(move |start, out| {
            base.read(start, out)?;
            let found = find(&rows, start..start + out.len());
            for (row, &value) in rows[found.clone()].iter().zip(&values[found]) {
                out[row - start] = value;
            }
            Ok(())
        }))
    }
}

/// The positions of the sorted rows that lie in a range.
fn find(sorted: &[usize], rows: Range<usize>) -> Range<usize> {
    sorted.partition_point(|&row| row < rows.start)..sorted.partition_point(|&row| row < rows.end)
}
