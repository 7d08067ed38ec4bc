//! The layout `vxc.indexed`, which the README specifies.

mod builder;
mod hash;
#[rustfmt::skip]
#[allow(clippy::all, clippy::undocumented_unsafe_blocks, nonstandard_style, unsafe_code, unreachable_pub, unused)]
mod index_generated;

use flatbuffers::FlatBufferBuilder;
use vortex_array_core::{Array, Limits, Result, bail, ensure};

pub(crate) use self::builder::IndexBuilder;
pub(crate) use self::hash::wanted_hashes;
use self::index_generated::{IndexMetadata, IndexMetadataArgs};
use crate::format::{finished, verified};

/// The shape of an index: where the entry of a hash lies, and what an entry means.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Index {
    pub(crate) zone_rows: u32,
    zones: u64,
    pages: usize,
    page_slots: u64,
}

impl Index {
    /// Reads the metadata of a layout of so many rows and pages.
    pub(crate) fn from_metadata(
        bytes: &[u8],
        rows: u64,
        pages: usize,
        limits: &Limits,
    ) -> Result<Self> {
        let metadata = verified::<IndexMetadata>(bytes, "index", limits)?;
        Self::new(rows, metadata.zone_rows(), pages, metadata.page_slots())
    }

    fn new(rows: u64, zone_rows: u32, pages: usize, page_slots: u64) -> Result<Self> {
        ensure!(zone_rows > 0 && pages > 0 && page_slots > 0, "an index has no zone, page or slot");
        let zones = rows.div_ceil(zone_rows.into()).max(1);
        ensure!(page_slots.checked_mul(zones).is_some(), "an index has too many slots");
        Ok(Self { zone_rows, zones, pages, page_slots })
    }

    pub(crate) fn to_metadata(self) -> Vec<u8> {
        let mut builder = FlatBufferBuilder::new();
        let args = IndexMetadataArgs { zone_rows: self.zone_rows, page_slots: self.page_slots };
        let root = IndexMetadata::create(&mut builder, &args);
        finished(builder, root)
    }

    /// The page of a hash, and its slot there. Both ascend with the hash.
    pub(crate) fn locate(&self, hash: u64) -> (usize, u64) {
        let scaled = u128::from(hash) * self.pages as u128;
        let slot = (u128::from(scaled as u64) * u128::from(self.page_slots)) >> u64::BITS;
        ((scaled >> u64::BITS) as usize, slot as u64)
    }

    /// The entries of a stored page.
    pub(crate) fn entries(&self, page: &Array) -> Result<Vec<u64>> {
        let (end, mut last) = (self.page_slots * self.zones, 0_u64);
        let differences = page.to_buffer::<i64>()?;
        let entries = differences.iter().map(|&difference| {
            last = last.saturating_add(difference as u64);
            last
        });
        let entries = entries.collect();
        if last >= end {
            bail!("an entry of an index is past its last slot");
        }
        Ok(entries)
    }

    /// The zones that the entries of a page name for one of its slots.
    pub(crate) fn zones_of<'a>(
        &self,
        entries: &'a [u64],
        slot: u64,
    ) -> impl Iterator<Item = u64> + use<'a> {
        let (first, zones) = (slot * self.zones, self.zones);
        let later = &entries[entries.partition_point(|&entry| entry < first)..];
        later.iter().map(move |entry| entry - first).take_while(move |&zone| zone < zones)
    }
}

#[cfg(test)]
mod tests {
    use vortex_array_core::Plain;

    use super::*;

    #[test]
    fn metadata_that_cannot_be_used_is_refused() {
        let read = |zone_rows, page_slots, pages| {
            let bytes = Index { zone_rows, zones: 0, pages, page_slots }.to_metadata();
            Index::from_metadata(&bytes, 1000, pages, &Limits::default())
        };
        assert_eq!(read(300, 8, 2).unwrap().zones, 4);
        for (zone_rows, page_slots, pages) in [(0, 8, 2), (1, 0, 2), (1, 8, 0), (1, 1 << 60, 2)] {
            assert!(read(zone_rows, page_slots, pages).is_err());
        }
    }

    #[test]
    fn a_page_names_the_zones_of_a_slot() {
        let index = Index::new(1000, 250, 2, 8).unwrap();
        assert_eq!(index.locate(0b1011 << 60), (1, 3));
        assert_eq!(index.locate(u64::MAX), (1, 7));

        let page = |differences: Vec<u64>| Plain::primitive(differences).into_array().unwrap();
        let entries = index.entries(&page(vec![11, 1, 3, 1])).unwrap();
        assert_eq!(Vec::from_iter(index.zones_of(&entries, 3)), [0, 3]);
        assert_eq!(index.zones_of(&entries, 1).count(), 0);
        assert!(index.entries(&page(vec![11, 21])).is_err());
        assert!(index.entries(&page(vec![11, u64::MAX])).is_err());
    }
}
