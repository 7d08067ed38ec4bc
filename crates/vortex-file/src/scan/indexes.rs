//! Looking up the values of a filter in the indexes of their columns.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use itertools::Itertools;
use vortex_array_core::Result;

use super::loader::Loader;
use super::walk::Part;
use crate::format::layout::{IndexLayout, Kind};
use crate::index::wanted_hashes;
use crate::open_file::OpenFile;
use crate::predicate::{Condition, Filter};
use crate::segment::Segment;

/// A scan holds the pages until it ends, so it does without those that would take more.
const MOST_PAGE_BYTES: u64 = 64 << 20;

/// The look-ups of one scan, which all its row groups share.
pub(super) struct Indexes {
    file: Arc<OpenFile>,
    loader: Loader,
    /// By the address of their condition.
    probes: HashMap<usize, Probe>,
}

struct Probe {
    /// The page and the slot of each value, ascending.
    slots: Vec<(usize, u64)>,
    /// The zones that they name, ascending.
    zones: OnceLock<Result<Vec<u64>>>,
}

impl Indexes {
    pub(super) fn new(file: &Arc<OpenFile>, filter: &Filter) -> Self {
        let (loader, probes) = (Loader::new(file, None), HashMap::default());
        let mut indexes = Self { file: file.clone(), loader, probes };
        if !file.layouts.indexes.is_empty() {
            indexes.add(filter);
        }
        indexes
    }

    fn add(&mut self, filter: &Filter) {
        let condition = match filter {
            Filter::Column(condition) => condition,
            Filter::All(parts) | Filter::Any(parts) => {
                return parts.iter().for_each(|it| self.add(it));
            }
        };
        let Some(layout) = self.file.layouts.indexes.get(&condition.column) else { return };
        let Some(hashes) = wanted_hashes(condition) else { return };
        let slots = hashes.into_iter().map(|hash| layout.index.locate(hash));
        let slots = slots.sorted_unstable().dedup().collect_vec();
        let pages = slots.iter().map(|&(page, _)| page).dedup();
        let segments = pages.filter_map(|page| match layout.pages[page].kind {
            Kind::Flat { segment } => Some(segment),
            _ => None,
        });
        let spans = &self.file.footer.segments;
        let bytes: u64 = segments.clone().map(|segment| u64::from(spans[segment].length)).sum();
        if self.loader.own_bytes() + bytes <= MOST_PAGE_BYTES {
            segments.for_each(|segment| self.loader.hold(Part::Segment(segment), None));
            self.probes.insert(address(condition), Probe { slots, zones: OnceLock::new() });
        }
    }

    pub(super) fn loader(&self) -> &Loader {
        &self.loader
    }

    pub(super) fn missing(&self) -> impl Iterator<Item = &Arc<Segment>> {
        self.loader.segments().filter(|segment| segment.is_missing())
    }

    /// Whether an index shows that none of some rows passes a condition.
    pub(super) fn rule_out(&self, condition: &Condition, rows: &Range<u64>) -> Result<bool> {
        let Some(probe) = self.probes.get(&address(condition)) else { return Ok(false) };
        let layout = &self.file.layouts.indexes[&condition.column];
        let zones = probe.zones.get_or_init(|| self.zones(layout, &probe.slots));
        let (zones, step) =
            (zones.as_ref().map_err(Clone::clone)?, u64::from(layout.index.zone_rows));
        let next = zones.get(zones.partition_point(|&zone| zone < rows.start / step));
        Ok(next.is_none_or(|&zone| zone >= rows.end.div_ceil(step)))
    }

    fn zones(&self, layout: &IndexLayout, slots: &[(usize, u64)]) -> Result<Vec<u64>> {
        let mut zones = Vec::new();
        for slots in slots.chunk_by(|a, b| a.0 == b.0) {
            let page = &layout.pages[slots[0].0];
            let entries = layout.index.entries(&self.loader.whole(page)?);
            let entries = entries.map_err(self.loader.at(page))?;
            zones.extend(slots.iter().flat_map(|&(_, slot)| layout.index.zones_of(&entries, slot)));
            zones.sort();
            zones.dedup();
        }
        self.loader.cache();
        Ok(zones)
    }
}

/// What tells the conditions of a scan apart. They stay in place for as long as it lives.
pub(super) fn address(condition: &Condition) -> usize {
    std::ptr::from_ref(condition).addr()
}
