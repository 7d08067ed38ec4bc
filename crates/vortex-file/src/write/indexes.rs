//! The indexes of a file that is being written.

use std::collections::BTreeMap;
use std::io::Write;

use vortex_array_core::edition::Member;
use vortex_array_core::{Plain, Result};

use super::encoder::Encoder;
use super::sink::Sink;
use crate::format::layout_ids::INDEXED;
use crate::format::layout_plan::LayoutPlan;
use crate::index::{Index, IndexBuilder};
use crate::names::index_of;

/// An index and the layouts of its pages.
pub(super) type StoredIndex = (Index, Vec<LayoutPlan>);

/// By the position of their column.
#[derive(Default)]
pub(super) struct Indexes(BTreeMap<usize, IndexBuilder>);

impl Indexes {
    pub(super) fn new(encoder: &Encoder, names: &[String], zone_rows: u32) -> Result<Self> {
        let columns = index_of(&encoder.columns);
        let builders = names.iter().map(|name| {
            let column = columns.position(name)?;
            let builder = IndexBuilder::new(&encoder.columns[column].dtype, zone_rows);
            Ok((column, builder.map_err(encoder.in_column(column))?))
        });
        builders.collect::<Result<_>>().map(Self)
    }

    /// Adds the next rows of the file.
    pub(super) fn push(&mut self, encoder: &Encoder, rows: &Plain) -> Result<()> {
        let mut builders = self.0.iter_mut();
        builders.try_for_each(|(&column, builder)| builder.push(encoder.column_of(rows, column)))
    }

    pub(super) fn store(
        self,
        encoder: &Encoder,
        sink: &mut Sink<impl Write>,
    ) -> Result<BTreeMap<usize, StoredIndex>> {
        let stored = self.0.into_iter().map(|(column, builder)| {
            sink.needs.note(Member::Layout, INDEXED, Some(column));
            let (index, pages) = builder.finish()?;
            let pages = pages.map(|page| sink.append(&encoder.encode(&page?)?, column));
            Ok((column, (index, pages.collect::<Result<_>>()?)))
        });
        stored.collect()
    }
}
