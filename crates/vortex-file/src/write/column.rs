//! What a writer remembers of a column until the file ends.

use vortex_array_core::edition::Member;
use vortex_array_core::{DType, Result};

use super::encoder::{Encoded, EncodedColumn, Encoder};
use crate::format::layout_ids::{STATS, ZONED};
use crate::format::layout_plan::LayoutPlan;
use crate::format::zone_map::ZoneMap;
use crate::stats::{Stats, Tally};

#[derive(Default)]
pub(super) struct ColumnState {
    pub(super) chunks: Vec<LayoutPlan>,
    zones: Vec<Tally>,
    pub(super) beyond_precision: bool,
    pub(super) wide_and_plain: bool,
}

impl ColumnState {
    pub(super) fn add(&mut self, chunk: EncodedColumn, layout: LayoutPlan, starts_zone: bool) {
        self.chunks.push(layout);
        self.beyond_precision |= chunk.beyond_precision;
        self.wide_and_plain |= chunk.wide_and_plain;
        match self.zones.last_mut().filter(|_| !starts_zone) {
            Some(zone) => zone.add(&chunk.tally),
            None => self.zones.push(chunk.tally),
        }
    }

    pub(super) fn stats(&self, dtype: &DType) -> Stats {
        let mut total = Tally::default();
        self.zones.iter().for_each(|zone| total.add(zone));
        total.stats(dtype)
    }

    /// The zone map and its table, unless they would say no more than the file's statistics.
    pub(super) fn zone_map(
        &self,
        dtype: &DType,
        zone_rows: u32,
        encoder: &Encoder,
    ) -> Result<Option<(ZoneMap, Encoded)>> {
        let zones: Vec<_> = self.zones.iter().map(|zone| zone.stats(dtype)).collect();
        let informative = zones.windows(2).any(|pair| pair[0] != pair[1]) && *dtype != DType::Null;
        let id = if encoder.edition.contains(Member::Layout, ZONED) { ZONED } else { STATS };
        let Some(map) = ZoneMap::for_column(id, zone_rows, dtype).filter(|_| informative) else {
            return Ok(None);
        };
        let table = encoder.encode(&map.table(&zones)?)?;
        Ok(Some((map, table)))
    }
}
