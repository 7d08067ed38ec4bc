//! The batches of one file after another.

use std::iter::Peekable;
use std::vec;

use arrow_array::RecordBatch;
use itertools::Itertools;
use vortex_array_core::Result;

use super::FileScan;
use crate::parallel;

/// A file within both has too little work to share out, so several are read whole at once.
const SMALL_BYTES: u64 = 1 << 20;
const SMALL_ROWS: u64 = 1 << 16;
/// Each thread gets a few small files, so that starting it pays.
const FILES_FOR_A_THREAD: usize = 8;

type Current = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

pub(super) struct InOrder {
    files: Peekable<vec::IntoIter<FileScan>>,
    current: Current,
    /// The rows that the limit still allows.
    left: Option<u64>,
}

impl InOrder {
    pub(super) fn new(files: Vec<FileScan>, limit: Option<u64>) -> Self {
        Self {
            files: files.into_iter().peekable(),
            current: Box::new(std::iter::empty()),
            left: limit,
        }
    }

    fn start(&mut self, mut first: FileScan) -> Result<Current> {
        let threads = first.request.dataset.files_at_once();
        let is_small =
            |file: &FileScan| file.entry().size() <= SMALL_BYTES && file.rows() <= SMALL_ROWS;
        first.limit = self.left;
        if threads == 1 || self.left.is_some() || !is_small(&first) {
            return Ok(Box::new(first.batches()?));
        }
        let (mut rows, mut files) = (first.rows(), vec![first]);
        while files.len() < threads * FILES_FOR_A_THREAD
            && rows < threads as u64 * SMALL_ROWS
            && let Some(file) = self.files.next_if(is_small)
        {
            rows += file.rows();
            files.push(file);
        }
        let batches = parallel::try_map(threads, files.len(), |index| {
            files[index].batches()?.try_collect::<_, Vec<_>, _>()
        })?;
        Ok(Box::new(batches.into_iter().flatten().map(Ok)))
    }
}

impl Iterator for InOrder {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.left != Some(0) {
            match self.current.next() {
                Some(Ok(batch)) if batch.num_rows() == 0 => {}
                Some(Ok(batch)) => {
                    let Some(left) = &mut self.left else { return Some(Ok(batch)) };
                    let rows = (batch.num_rows() as u64).min(*left);
                    *left -= rows;
                    return Some(Ok(batch.slice(0, rows as usize)));
                }
                Some(failed) => return Some(failed),
                None => {
                    let file = self.files.next()?;
                    match self.start(file) {
                        Ok(current) => self.current = current,
                        Err(error) => return Some(Err(error)),
                    }
                }
            }
        }
        None
    }
}
