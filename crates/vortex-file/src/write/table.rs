//! Stores what has been compressed, and remembers it for the layouts and statistics at the end.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;

use itertools::Itertools;
use vortex_array_core::edition::Member;
use vortex_array_core::{DType, PType, Result};

use super::encoder::{Encoded, Encoder};
use super::indexes::StoredIndex;
use super::sink::Sink;
use super::stages::{EncodedColumn, Output};
use crate::format::layout_ids::{SHARED_DICT, STATS, ZONED};
use crate::format::layout_plan::LayoutPlan;
use crate::format::narrow;
use crate::format::zone_map::ZoneMap;
use crate::stats::{Stats, Tally};

pub(super) struct TableState<W: Write> {
    encoder: Arc<Encoder>,
    zone_rows: u32,
    pub(super) sink: Sink<W>,
    pub(super) rows: u64,
    pub(super) columns: Vec<ColumnState>,
    /// The pages of each dictionary, by its number.
    pages: BTreeMap<usize, Vec<LayoutPlan>>,
}

#[derive(Default)]
pub(super) struct ColumnState {
    /// Each with the dictionary whose codes it holds, if any.
    chunks: Vec<(Option<(usize, PType)>, LayoutPlan)>,
    zones: Vec<Tally>,
    pub(super) beyond_precision: bool,
    pub(super) wide_and_plain: bool,
}

impl<W: Write> TableState<W> {
    pub(super) fn new(encoder: Arc<Encoder>, zone_rows: u32, sink: Sink<W>) -> Self {
        let columns = encoder.columns.iter().map(|_| ColumnState::default()).collect();
        Self { encoder, zone_rows, sink, rows: 0, columns, pages: BTreeMap::new() }
    }

    pub(super) fn store(&mut self, output: Output) -> Result<()> {
        match output {
            Output::Page { dictionary, column, values } => {
                let page = self.sink.append(&values, column)?;
                self.pages.entry(dictionary).or_default().push(page);
            }
            Output::Chunk { rows, columns } => {
                columns
                    .into_iter()
                    .enumerate()
                    .try_for_each(|(at, it)| self.store_column(at, it))?;
                self.rows += rows as u64;
            }
        }
        Ok(())
    }

    fn store_column(&mut self, index: usize, chunk: EncodedColumn) -> Result<()> {
        let (EncodedColumn { stored, dictionary, summary }, column) =
            (chunk, &mut self.columns[index]);
        column.chunks.push((dictionary, self.sink.append_chunk(&stored, index)?));
        column.beyond_precision |= summary.beyond_precision;
        column.wide_and_plain |=
            summary.has_wide_decimals && self.encoder.left_decimals_plain(&stored);
        let starts_zone = self.rows.is_multiple_of(self.zone_rows.into());
        match column.zones.last_mut().filter(|_| !starts_zone) {
            Some(zone) => zone.add(&summary.tally),
            None => column.zones.push(summary.tally),
        }
        Ok(())
    }

    /// Writes the zone maps, and returns the layout of each column.
    pub(super) fn finish_columns(
        &mut self,
        mut indexes: BTreeMap<usize, StoredIndex>,
    ) -> Result<Vec<LayoutPlan>> {
        let (encoder, columns, zone_rows) = (&*self.encoder, &self.columns, self.zone_rows);
        let zone_maps = encoder.each_column(|index| {
            columns[index].zone_map(&encoder.columns[index].dtype, zone_rows, encoder)
        })?;
        let (mut layouts, mut positions) = (Vec::new(), BTreeMap::new());
        for (index, zone_map) in zone_maps.into_iter().enumerate() {
            let mut layout = self.data_layout(index, &mut positions)?;
            if let Some((map, table)) = zone_map {
                self.sink.needs.note(Member::Layout, map.layout_id, Some(index));
                layout = layout.zoned(&map, self.sink.append(&table, index)?);
            }
            if let Some((metadata, pages)) = indexes.remove(&index) {
                layout = layout.indexed(metadata, pages);
            }
            layouts.push(layout);
        }
        Ok(layouts)
    }

    /// The chunks of a column, those with the same dictionary under one layout. The first such
    /// layout of the file gets the values, and later ones name it by its place in `positions`.
    fn data_layout(
        &mut self,
        index: usize,
        positions: &mut BTreeMap<usize, u32>,
    ) -> Result<LayoutPlan> {
        let (chunks, mut parts) = (std::mem::take(&mut self.columns[index].chunks), Vec::new());
        for (dictionary, run) in &chunks.into_iter().chunk_by(|(dictionary, _)| *dictionary) {
            let run = run.map(|(_, chunk)| chunk);
            let Some((number, code_type)) = dictionary else {
                parts.extend(run);
                continue;
            };
            let codes = LayoutPlan::chunked(run.collect());
            parts.push(if let Some(pages) = self.pages.remove(&number) {
                positions.insert(number, narrow(positions.len(), "dictionaries")?);
                LayoutPlan::dict(LayoutPlan::chunked(pages), codes, code_type)
            } else {
                self.sink.needs.note(Member::Layout, SHARED_DICT, Some(index));
                LayoutPlan::shared_dict(positions[&number], codes)
            });
        }
        Ok(LayoutPlan::chunked(parts))
    }
}

impl ColumnState {
    pub(super) fn stats(&self, dtype: &DType) -> Stats {
        let mut total = Tally::default();
        self.zones.iter().for_each(|zone| total.add(zone));
        total.stats(dtype)
    }

    /// The zone map and its table, unless they would say no more than the file's statistics.
    fn zone_map(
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
