//! Rows in any order and with repeats: many at a time are read ascending, and then arranged.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use itertools::Itertools;
use vortex_array_core::{ErrorKind, Plain, Result};

use super::query::Query;
use super::row_group::RowGroups;
use super::selected::Selected;
use super::sequential::{Progress, Sequential};
use crate::pipeline::CHUNK_ROWS;

/// The more rows are read at once, the fewer times a segment is read.
pub(super) const MOST_ROWS_AT_ONCE: usize = 1 << 20;

/// Reads rows in the order in which they were asked for.
pub(super) struct Reordered {
    query: Arc<Query>,
    /// Rows that were too large together, with the next one last. They come before the `later` ones.
    returned: Vec<u64>,
    later: Box<dyn Iterator<Item = u64> + Send>,
    rows_at_once: usize,
    rows_left: u64,
    take: Take,
}

/// The rows that are being read.
struct Take {
    rows: Vec<u64>,
    reader: Sequential,
    /// The distinct rows that have passed the filter so far, ascending.
    found: Vec<u64>,
    /// Their columns, for each row group.
    parts: Vec<Vec<Plain>>,
    bytes: usize,
}

impl Reordered {
    pub(super) fn new(
        query: Arc<Query>,
        rows: impl IntoIterator<Item = u64, IntoIter: Send + 'static>,
        rows_at_once: usize,
        limit: Option<u64>,
    ) -> Self {
        let mut later = Box::new(rows.into_iter());
        let take = Take::new(&query, later.by_ref().take(rows_at_once).collect());
        let rows_left = limit.unwrap_or(u64::MAX);
        Self { query, returned: Vec::new(), later, rows_at_once, rows_left, take }
    }

    pub(super) fn sequential(&self) -> &Sequential {
        &self.take.reader
    }

    pub(super) fn step(&mut self) -> Result<Progress> {
        while !self.take.rows.is_empty() {
            match self.take.read(&self.query) {
                Ok(None) => return Ok(Progress::Blocked),
                Ok(Some(columns)) => {
                    let arranged = self.arrange(columns);
                    self.start_take();
                    return Ok(Progress::Selected(arranged));
                }
                Err(error) if error.kind() == ErrorKind::Limit && self.take.rows.len() > 1 => {
                    self.rows_at_once = self.take.rows.len() / 2;
                    self.returned.extend(self.take.rows.iter().rev());
                    self.start_take();
                }
                Err(error) => return Err(error),
            }
        }
        Ok(Progress::Done)
    }

    fn start_take(&mut self) {
        let rows = std::iter::from_fn(|| self.returned.pop().or_else(|| self.later.next()));
        let rows = rows.take(if self.rows_left > 0 { self.rows_at_once } else { 0 });
        self.take = Take::new(&self.query, rows.collect());
    }

    fn arrange(&mut self, columns: Arc<[Plain]>) -> Vec<Selected> {
        let Take { rows, found, .. } = &self.take;
        let order = rows.iter().filter_map(|row| found.binary_search(row).ok());
        let order: Vec<_> = order.take(self.rows_left.min(rows.len() as u64) as usize).collect();
        self.rows_left -= order.len() as u64;
        let batch = |order: &[usize]| {
            let span = found[0]..found[found.len() - 1] + 1;
            Selected::arranged(self.query.clone(), span, columns.clone(), order.to_vec())
        };
        order.chunks(CHUNK_ROWS).map(batch).collect()
    }
}

impl Take {
    fn new(query: &Arc<Query>, rows: Vec<u64>) -> Self {
        let distinct = rows.iter().copied().sorted_unstable().dedup();
        let ranges: Vec<Range<u64>> = distinct.map(|row| row..row + 1).collect();
        let reader = Sequential::new(query.clone(), RowGroups::new(query.clone(), ranges), None);
        Self { rows, reader, found: Vec::new(), parts: Vec::new(), bytes: 0 }
    }

    /// The columns of the rows that were found, unless segments are missing.
    fn read(&mut self, query: &Query) -> Result<Option<Arc<[Plain]>>> {
        loop {
            match self.reader.step()? {
                Progress::Blocked => return Ok(None),
                Progress::Selected(groups) => self.add(query, &groups)?,
                Progress::Done => break,
            }
        }
        let fields = query.dtype.fields().unwrap_or_default().iter().enumerate();
        let columns = fields.map(|(index, field)| {
            let parts: Vec<_> = self.parts.iter().map(|part| part[index].clone()).collect();
            Plain::concat(&field.dtype, &parts)
        });
        columns.collect::<Result<_>>().map(Some)
    }

    fn add(&mut self, query: &Query, groups: &[Selected]) -> Result<()> {
        let bytes = AtomicUsize::new(self.bytes);
        let parts = query.workers.map(groups.len(), |index| {
            query.file.check_decoded(bytes.load(Ordering::Relaxed))?;
            let selected = &groups[index];
            let columns = selected.map_columns(|column| selected.decode(column))?;
            selected.cache_if_look_up();
            let size = columns.iter().map(Plain::nbytes).sum();
            bytes.fetch_add(size, Ordering::Relaxed);
            Ok(columns)
        })?;
        self.bytes = bytes.into_inner();
        self.parts.extend(parts);
        for selected in groups {
            let rows = selected.rows();
            match selected.indices() {
                Some(kept) => self.found.extend(kept.iter().map(|&row| rows.start + row as u64)),
                None => self.found.extend(rows),
            }
        }
        query.file.check_decoded(self.bytes)
    }
}
