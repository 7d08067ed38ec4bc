//! Rows that jump from file to file. A window of them is read with one visit to each file, and
//! then put in order.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_select::interleave::interleave_record_batch;
use itertools::Itertools;
use vortex_array_core::{Error, Result};
use vortex_file::Predicate;

use super::file::Request;
use super::{FileRange, FileScan};
use crate::parallel;

const WINDOW_ROWS: u64 = 1 << 16;

pub(super) fn jumps_between_files(ranges: &[FileRange]) -> bool {
    !ranges.is_sorted_by_key(|(file, _)| file)
}

pub(super) fn batches(
    request: Arc<Request>,
    ranges: Vec<FileRange>,
) -> impl Iterator<Item = Result<RecordBatch>> {
    let mut remaining = VecDeque::from(ranges);
    std::iter::from_fn(move || {
        let (mut window, mut room) = (Vec::new(), WINDOW_ROWS);
        while room > 0
            && let Some((file, rows)) = remaining.pop_front()
        {
            let end = rows.start + room.min(rows.end - rows.start);
            if end < rows.end {
                remaining.push_front((file, end..rows.end));
            }
            room -= end - rows.start;
            window.push((file, rows.start..end));
        }
        (!window.is_empty()).then(|| read(&request, &window))
    })
}

fn read(request: &Arc<Request>, window: &[FileRange]) -> Result<RecordBatch> {
    let by_file = window.iter().cloned().sorted_by_key(|(file, _)| *file).collect();
    let files = FileScan::all(request, by_file, &Predicate::constant(true), None)?;
    let read = parallel::try_map(request.dataset.files_at_once(), files.len(), |index| {
        files[index].batches()?.try_collect::<_, Vec<_>, _>()
    })?;

    let (mut batches, mut places) = (Vec::new(), HashMap::<_, VecDeque<_>>::new());
    for (file, own) in files.iter().zip(&read) {
        for batch in own {
            let rows = (0..batch.num_rows()).map(|row| (batches.len(), row));
            places.entry(file.index).or_default().extend(rows);
            batches.push(batch);
        }
    }
    let mut order = Vec::new();
    for (file, rows) in window {
        order.extend(places.entry(*file).or_default().drain(..(rows.end - rows.start) as usize));
    }
    if request.columns.is_empty() {
        let options = arrow_array::RecordBatchOptions::new().with_row_count(Some(order.len()));
        return RecordBatch::try_new_with_options(request.schema.clone(), Vec::new(), &options)
            .map_err(Error::invalid);
    }
    interleave_record_batch(&batches, &order).map_err(Error::invalid)
}
