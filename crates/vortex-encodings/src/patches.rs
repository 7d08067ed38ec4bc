//! A few rows whose values are stored apart from the rest.

use std::ops::Range;

use vortex_array_core::edition::form;
use vortex_array_core::{
    Array, DType, Deserializer, EncodeChild, Plain, Reader, Result, Slots, Word, ensure,
};

use crate::positions::Positions;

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
    /// The slot of the patched rows.
    pub const INDICES: &str = "patch_indices";
    /// The slot of their values.
    pub const VALUES: &str = "patch_values";

    /// The patches that give these rows these values, if there are any.
    pub(crate) fn encode(
        rows: &[usize],
        values: Plain,
        child: EncodeChild<'_>,
    ) -> Result<Option<Self>> {
        if rows.is_empty() {
            return Ok(None);
        }
        let rows = Plain::primitive(rows.iter().map(|&row| row as u64).collect());
        Self::new(child(Self::INDICES, rows)?, child(Self::VALUES, values)?).map(Some)
    }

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
        let [indices, values] =
            [Self::INDICES, Self::VALUES].map(|name| array.slots().get(name).cloned());
        Some(Self { indices: indices?, values: values?, offset })
    }

    /// Adds the children of any patches to an array's slots.
    pub(crate) fn add_to(patches: Option<&Self>, slots: Slots) -> Slots {
        slots
            .with_all(Self::INDICES, patches.map(|patches| patches.indices.clone()))
            .with_all(Self::VALUES, patches.map(|patches| patches.values.clone()))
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
        ensure!(self.offset <= Array::MAX_LEN, "patch offset {} is too large", self.offset);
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

    fn positions(&self) -> Result<Positions> {
        Positions::decode(&self.indices, "patch indices")
    }

    /// The patched rows among `rows`, counted from its start, and their values.
    pub(crate) fn within(&self, rows: Range<usize>) -> Result<(Vec<usize>, Array)> {
        let (patched, found) = self.find(rows)?;
        Ok((patched, self.values.slice(found)?))
    }

    /// The same rows, and where their values lie.
    pub(crate) fn find(&self, rows: Range<usize>) -> Result<(Vec<usize>, Range<usize>)> {
        let mut patched = Vec::new();
        let found = find(&self.positions()?, self.offset, rows, &mut patched);
        Ok((patched, found))
    }

    /// A reader of `base` with the patched rows overwritten.
    pub(crate) fn over<W: Word>(&self, mut base: Reader<W>) -> Result<Reader<W>> {
        let (positions, offset, mut patched) = (self.positions()?, self.offset, Vec::new());
        let mut values = self.values.reader::<W>()?;
        Ok(Reader::new(move |start, out| {
            base.read(start, out)?;
            let found = find(&positions, offset, start..start + out.len(), &mut patched);
            if !found.is_empty() {
                patched
                    .iter()
                    .zip(values.block(found)?)
                    .for_each(|(&row, &value)| out[row] = value);
            }
            Ok(())
        }))
    }

    /// Overwrites each value in `out` whose row is patched, and decodes no other patch's value.
    pub(crate) fn over_rows<W: Word>(&self, rows: &[usize], out: &mut [W]) -> Result<()> {
        let positions = self.positions()?;
        let found = positions.before_each(rows, self.offset).into_iter().enumerate();
        let hits =
            found.filter(|&(at, patch)| positions.get(patch) == Some(rows[at] + self.offset));
        let (places, patches): (Vec<_>, Vec<_>) = hits.unzip();
        if !patches.is_empty() {
            let values = self.values.take(&patches)?.words()?.to_buffer::<W>(false);
            places.into_iter().zip(values.iter()).for_each(|(at, &value)| out[at] = value);
        }
        Ok(())
    }
}

/// Which patches lie among `rows`. `patched` gets their rows, counted from the start of those.
fn find(
    positions: &Positions,
    offset: usize,
    rows: Range<usize>,
    patched: &mut Vec<usize>,
) -> Range<usize> {
    let found = positions.before(rows.start + offset)..positions.before(rows.end + offset);
    positions.counted_from(rows.start + offset, found.clone(), patched);
    found
}
