//! Merging sorted runs.

use std::iter;
use std::sync::Arc;

use arrow_row::Rows;
use itertools::Itertools;
use vortex_array_core::{Plain, Result};

use super::keys::{KeyEncoder, sorted_positions};
use super::spill::Run;
use crate::pipeline::CHUNK_ROWS;

/// Rows, and the order in which to take them.
pub(super) struct Permuted {
    pub(super) rows: Plain,
    pub(super) order: Vec<usize>,
}

impl Permuted {
    /// The rows in that order, in parts of about `page_bytes`.
    pub(super) fn pages(self, page_bytes: usize) -> impl Iterator<Item = Result<Plain>> {
        // Each row of a page gets a key and a position when it is merged.
        let row_bytes = self.rows.nbytes() / self.rows.len().max(1) + size_of::<u128>();
        let (page_rows, mut start) = ((page_bytes / row_bytes).clamp(1, CHUNK_ROWS), 0);
        let mut count = page_rows;
        iter::from_fn(move || {
            let left = self.order.get(start..).filter(|left| !left.is_empty())?;
            count = left.len().min(page_rows).min(2 * count);
            loop {
                match self.rows.take(&left[..count]) {
                    // Long values may have come together.
                    Ok(page) if page.nbytes() > 2 * page_bytes && count > 1 => count /= 2,
                    page => {
                        start += count;
                        return Some(page);
                    }
                }
            }
        })
    }
}

/// Merges runs by whole columns: each step sorts all rows that nothing unread can come before.
pub(super) struct Merge {
    keys: Arc<KeyEncoder>,
    /// In the order in which their rows came, which settles ties.
    cursors: Vec<Cursor>,
}

struct Cursor {
    run: Run,
    page: Option<Page>,
}

struct Page {
    rows: Plain,
    keys: Rows,
    /// The first row that has not been merged.
    start: usize,
}

impl Merge {
    pub(super) fn new(keys: Arc<KeyEncoder>, runs: Vec<Run>) -> Self {
        Self { keys, cursors: runs.into_iter().map(|run| Cursor { run, page: None }).collect() }
    }

    /// All rows in order. They end after an error.
    pub(super) fn pages(mut self, page_bytes: usize) -> impl Iterator<Item = Result<Plain>> {
        iter::from_fn(move || self.step().transpose())
            .map_ok(move |merged| merged.pages(page_bytes))
            .flatten_ok()
            .map(Result::flatten)
            .take_while_inclusive(Result::is_ok)
    }

    fn step(&mut self) -> Result<Option<Permuted>> {
        for Cursor { run, page } in &mut self.cursors {
            if page.as_ref().is_none_or(|page| page.start == page.rows.len()) {
                let with_keys =
                    |rows| self.keys.encode(&rows).map(|keys| Page { rows, keys, start: 0 });
                *page = run.next_page()?.map(with_keys).transpose()?;
            }
        }
        let pages: Vec<_> = self.cursors.iter().filter_map(|cursor| cursor.page.as_ref()).collect();
        let last_keys = pages.iter().map(|page| page.keys.row(page.rows.len() - 1));
        let Some(bound) = last_keys.zip(0..).min() else { return Ok(None) };

        let (mut parts, mut keys) = (Vec::new(), Vec::new());
        for (page, run) in pages.into_iter().zip(0..) {
            let before = keys.len();
            let left = (page.start..page.rows.len()).map(|row| page.keys.row(row));
            keys.extend(left.take_while(|key| (*key, run) <= bound).map(|key| key.data()));
            parts.push(page.rows.slice(page.start..page.start + keys.len() - before)?);
        }
        let order = sorted_positions(keys.len(), |row| keys[row]);
        let pages = self.cursors.iter_mut().filter_map(|cursor| cursor.page.as_mut());
        pages.zip(&parts).for_each(|(page, part)| page.start += part.len());
        Ok(Some(Permuted { rows: Plain::concat(parts[0].dtype(), &parts)?, order }))
    }
}
