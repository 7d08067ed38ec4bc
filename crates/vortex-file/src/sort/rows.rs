//! Sorting plain rows of any dtype.

use std::path::PathBuf;
use std::sync::Arc;

use itertools::Either;
use vortex_array_core::{DType, Plain, Result};

use super::FAN_IN;
use super::keys::{KeyEncoder, sorted_positions};
use super::merge::{Merge, Permuted};
use super::spill::Spill;

const DEFAULT_MEMORY: usize = 256 << 20;
/// More would not keep the strings of a column within the 2 GiB of one array.
const MAX_MEMORY: usize = 2 << 30;
/// What sorting takes for each row besides the row's values: its key's padding, and its position.
const ROW_OVERHEAD: usize = 64;
/// What a column of a batch takes besides its values.
const COLUMN_OVERHEAD: usize = 256;

/// [`Sorter`](super::Sorter) for [`Plain`] rows.
pub(crate) struct RowSorter {
    dtype: DType,
    keys: Arc<KeyEncoder>,
    memory: usize,
    folder: PathBuf,
    /// The rows of the next run, and the memory that sorting them will take.
    parts: Vec<Plain>,
    bytes: usize,
    spill: Option<Spill>,
}

impl RowSorter {
    pub(crate) fn new(dtype: DType, by: &[impl AsRef<str>]) -> Result<Self> {
        let (keys, folder) = (KeyEncoder::new(&dtype, by)?.into(), std::env::temp_dir());
        let memory = DEFAULT_MEMORY;
        Ok(Self { dtype, keys, memory, folder, parts: Vec::new(), bytes: 0, spill: None })
    }

    pub(crate) fn with_memory(self, bytes: usize) -> Self {
        Self { memory: bytes.min(MAX_MEMORY), ..self }
    }

    pub(crate) fn with_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), ..self }
    }

    /// The most bytes that are added in one step.
    pub(super) fn largest_part(&self) -> usize {
        self.memory / 8
    }

    /// A merge holds a page of each run, their keys, and a copy of them all.
    fn page_bytes(&self) -> usize {
        self.memory / (4 * FAN_IN)
    }

    pub(crate) fn push(&mut self, rows: Plain) -> Result<()> {
        // The values are held twice: while the parts are joined, and then at worst as keys.
        let (len, bytes) = (rows.len(), 2 * rows.nbytes() + ROW_OVERHEAD * rows.len());
        if len > 1 && bytes > 2 * self.largest_part() {
            self.push(rows.slice(0..len / 2)?)?;
            return self.push(rows.slice(len / 2..len)?);
        }
        if self.bytes + bytes > self.memory {
            self.spill_run()?;
        }
        self.bytes += bytes + COLUMN_OVERHEAD * self.dtype.fields().map_or(1, <[_]>::len);
        self.parts.push(rows);
        Ok(())
    }

    /// All rows in order, in parts that are not empty.
    pub(crate) fn finish(mut self) -> Result<impl Iterator<Item = Result<Plain>> + Send + use<>> {
        let page_bytes = self.page_bytes();
        if self.spill.is_some() {
            self.spill_run()?;
        }
        let Some(spill) = self.spill.take() else {
            return Ok(Either::Left(self.sort_parts()?.pages(page_bytes)));
        };
        let mut runs = spill.into_runs()?;
        while runs.len() > FAN_IN {
            let mut longer = Spill::new(&self.dtype, &self.folder)?;
            while !runs.is_empty() {
                let group = runs.drain(..FAN_IN.min(runs.len())).collect();
                longer.write_run(Merge::new(self.keys.clone(), group).pages(page_bytes))?;
            }
            runs = longer.into_runs()?;
        }
        Ok(Either::Right(Merge::new(self.keys, runs).pages(page_bytes)))
    }

    fn sort_parts(&mut self) -> Result<Permuted> {
        let rows = Plain::concat(&self.dtype, &std::mem::take(&mut self.parts))?;
        self.bytes = 0;
        let keys = self.keys.encode(&rows)?;
        Ok(Permuted { order: sorted_positions(rows.len(), |row| keys.row(row).data()), rows })
    }

    fn spill_run(&mut self) -> Result<()> {
        let pages = self.sort_parts()?.pages(self.page_bytes());
        let spill = match &mut self.spill {
            Some(spill) => spill,
            none => none.insert(Spill::new(&self.dtype, &self.folder)?),
        };
        spill.write_run(pages)
    }
}
