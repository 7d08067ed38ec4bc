//! Building an index in bounded memory.

use itertools::Itertools;
use vortex_array_core::{DType, Field, PType, Plain, Result, Validity, Values, ensure};

use super::Index;
use super::hash::{hash_rows, is_hashable};
use crate::format::schema::table_dtype;
use crate::sort::RowSorter;

const MEMORY: usize = 32 << 20;
/// The mean number of entries in a page, which makes it some tens of kilobytes.
const PAGE_ENTRIES: u64 = 1 << 14;
/// One value in so many names a zone in vain. Each doubling costs a bit for each entry.
const SLOTS_PER_ENTRY: u64 = 1 << 10;

/// Gathers each zone's distinct hashes, and sorts them all into pages.
pub(crate) struct IndexBuilder {
    zone_rows: u32,
    rows: u64,
    /// Those of the zone that is being filled.
    hashes: Vec<u64>,
    /// The pairs of a hash and a zone, and their number.
    pairs: RowSorter,
    count: u64,
}

impl IndexBuilder {
    pub(crate) fn new(dtype: &DType, zone_rows: u32) -> Result<Self> {
        ensure!(is_hashable(dtype), "only numbers, text and bytes can be indexed, not {dtype}");
        let pairs = RowSorter::new(pair_dtype(), &["hash"])?.with_memory(MEMORY);
        Ok(Self { zone_rows, rows: 0, hashes: Vec::new(), pairs, count: 0 })
    }

    /// Adds the column's next rows.
    pub(crate) fn push(&mut self, rows: &Plain) -> Result<()> {
        let (zone_rows, mut start) = (u64::from(self.zone_rows), 0);
        while start < rows.len() {
            let room = (zone_rows - self.rows % zone_rows) as usize;
            let count = room.min(rows.len() - start);
            hash_rows(&rows.slice(start..start + count)?, &mut self.hashes)?;
            (start, self.rows) = (start + count, self.rows + count as u64);
            if count == room {
                self.end_zone()?;
            }
        }
        Ok(())
    }

    fn end_zone(&mut self) -> Result<()> {
        let mut hashes = std::mem::take(&mut self.hashes);
        hashes.sort_unstable();
        hashes.dedup();
        hashes.shrink_to_fit();
        let (len, zone) = (hashes.len(), self.rows.saturating_sub(1) / u64::from(self.zone_rows));
        let columns = vec![Plain::primitive(hashes), Plain::primitive(vec![zone; len])];
        self.count += len as u64;
        self.pairs.push(Plain::new(
            pair_dtype(),
            len,
            Values::Struct(columns),
            Validity::ALL_VALID,
        )?)
    }

    /// The index and its pages, as they are stored.
    pub(crate) fn finish(mut self) -> Result<(Index, impl Iterator<Item = Result<Plain>> + use<>)> {
        self.end_zone()?;
        let pages = self.count.div_ceil(PAGE_ENTRIES).max(1);
        let page_slots = self.count.div_ceil(pages).max(1) * SLOTS_PER_ENTRY;
        let index = Index::new(self.rows, self.zone_rows, pages as usize, page_slots)?;
        let pages = self.into_entries(index)?.map_ok(|entries| {
            let before = std::iter::once(&0).chain(&entries);
            Plain::primitive(entries.iter().zip(before).map(|(entry, last)| entry - last).collect())
        });
        Ok((index, pages))
    }

    /// The entries that each page of an index must have for these rows.
    pub(crate) fn into_entries(
        mut self,
        index: Index,
    ) -> Result<impl Iterator<Item = Result<Vec<u64>>>> {
        self.end_zone()?;
        let placed = self.pairs.finish()?.map(move |pairs| place(&index, &pairs?));
        let mut placed = placed.flatten_ok().peekable();
        Ok((0..index.pages).map(move |page| {
            let own = placed.peeking_take_while(|next| !matches!(next, Ok((at, _)) if *at > page));
            let mut entries: Vec<_> = own.map_ok(|(_, entry)| entry).try_collect::<_, _, _>()?;
            // Hashes that share a slot bring their zones in no order.
            entries.sort();
            entries.dedup();
            Ok(entries)
        }))
    }
}

fn pair_dtype() -> DType {
    table_dtype(["hash", "zone"].map(|name| Field::new(name, PType::U64.into())))
}

/// The page and the entry of each pair.
fn place(index: &Index, pairs: &Plain) -> Result<Vec<(usize, u64)>> {
    let Values::Struct(columns) = pairs.values() else { unreachable!("pairs are a struct") };
    let (hashes, zones) = (columns[0].words()?, columns[1].words()?);
    let placed = hashes.as_slice().iter().zip(zones.as_slice::<u64>()).map(|(&hash, zone)| {
        let (page, slot) = index.locate(hash);
        (page, slot * index.zones + zone)
    });
    Ok(placed.collect())
}
