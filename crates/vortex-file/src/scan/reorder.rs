//! Rows in any order and with repeats: each window of them is read ascending, and then arranged.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use itertools::Itertools;
use vortex_array_core::{ErrorKind, Plain, Result};

use super::query::Query;
use super::run::Runs;
use super::selected::Selected;
use super::waves::{Progress, Waves};
use crate::pipeline::CHUNK_ROWS;

/// The most rows of a window. The larger it is, the fewer times a segment is read.
pub(super) const WINDOW_ROWS: usize = 1 << 20;

/// Windows of rows, one after another.
pub(super) struct Windows {
    query: Arc<Query>,
    /// Rows that a window gave back, with the next one last. They come before the `later` ones.
    returned: Vec<u64>,
    later: Box<dyn Iterator<Item = u64> + Send>,
    window_rows: usize,
    rows_left: u64,
    window: Window,
}

struct Window {
    rows: Vec<u64>,
    waves: Waves,
    /// The distinct rows that have passed the filter so far, ascending.
    found: Vec<u64>,
    /// Their columns, for each run.
    parts: Vec<Vec<Plain>>,
    bytes: usize,
}

impl Windows {
    pub(super) fn new(
        query: Arc<Query>,
        rows: impl IntoIterator<Item = u64, IntoIter: Send + 'static>,
        window_rows: usize,
        limit: Option<u64>,
    ) -> Self {
        let mut later = Box::new(rows.into_iter());
        let window = Window::new(&query, later.by_ref().take(window_rows).collect());
        let rows_left = limit.unwrap_or(u64::MAX);
        Self { query, returned: Vec::new(), later, window_rows, rows_left, window }
    }

    pub(super) fn waves(&self) -> &Waves {
        &self.window.waves
    }

    pub(super) fn step(&mut self) -> Result<Progress> {
        while !self.window.rows.is_empty() {
            match self.window.read(&self.query) {
                Ok(None) => return Ok(Progress::Blocked),
                Ok(Some(columns)) => {
                    let arranged = self.arrange(columns);
                    self.begin_window();
                    return Ok(Progress::Selected(arranged));
                }
                Err(error) if error.kind() == ErrorKind::Limit && self.window.rows.len() > 1 => {
                    self.window_rows = self.window.rows.len() / 2;
                    self.returned.extend(self.window.rows.iter().rev());
                    self.begin_window();
                }
                Err(error) => return Err(error),
            }
        }
        Ok(Progress::Done)
    }

    fn begin_window(&mut self) {
        let rows = std::iter::from_fn(|| self.returned.pop().or_else(|| self.later.next()));
        let rows = rows.take(if self.rows_left > 0 { self.window_rows } else { 0 });
        self.window = Window::new(&self.query, rows.collect());
    }

    fn arrange(&mut self, columns: Arc<[Plain]>) -> Vec<Selected> {
        let Window { rows, found, .. } = &self.window;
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

impl Window {
    fn new(query: &Arc<Query>, rows: Vec<u64>) -> Self {
        let distinct = rows.iter().copied().sorted_unstable().dedup();
        let ranges: Vec<Range<u64>> = distinct.map(|row| row..row + 1).collect();
        let waves = Waves::new(query.clone(), Runs::new(query.clone(), ranges), None);
        Self { rows, waves, found: Vec::new(), parts: Vec::new(), bytes: 0 }
    }

    /// The columns of the rows that were found, unless segments are missing.
    fn read(&mut self, query: &Query) -> Result<Option<Arc<[Plain]>>> {
        loop {
            match self.waves.step()? {
                Progress::Blocked => return Ok(None),
                Progress::Selected(wave) => self.add(query, &wave)?,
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

    fn add(&mut self, query: &Query, wave: &[Selected]) -> Result<()> {
        let bytes = AtomicUsize::new(self.bytes);
        let parts = query.workers.map(wave.len(), |index| {
            query.file.check_decoded(bytes.load(Ordering::Relaxed))?;
            let selected = &wave[index];
            let columns = selected.map_columns(|_, array| selected.kept(&array))?;
            selected.cache_if_look_up();
            let size = columns.iter().map(Plain::nbytes).sum();
            bytes.fetch_add(size, Ordering::Relaxed);
            Ok(columns)
        })?;
        self.bytes = bytes.into_inner();
        self.parts.extend(parts);
        for selected in wave {
            let rows = selected.rows();
            match selected.indices() {
                Some(kept) => self.found.extend(kept.iter().map(|&row| rows.start + row as u64)),
                None => self.found.extend(rows),
            }
        }
        query.file.check_decoded(self.bytes)
    }
}
