//! Evens out the batch sizes that the writer of a file chose.

use std::iter::{self, Peekable};

use anyhow::Result;
use arrow_array::RecordBatch;
use arrow_schema::{DataType, Schema};
use arrow_select::concat::concat_batches;
use itertools::Itertools;

use crate::formats::{BATCH_BYTES, Batches, batch_rows};

/// Slices long batches and joins tiny ones. Those between are not worth a copy.
pub(super) fn resized(schema: &Schema, batches: Batches) -> Batches {
    let rows = batch_rows(schema);
    // The union of two dictionaries may not fit their key type.
    let fields = schema.flattened_fields();
    let can_join = !fields.iter().any(|f| matches!(f.data_type(), DataType::Dictionary(..)));

    let mut batches = batches.peekable();
    let joined = iter::from_fn(move || {
        Some(batches.next()?.and_then(|first| {
            if can_join { join_tiny(first, &mut batches, rows) } else { Ok(first) }
        }))
    });
    Box::new(joined.map_ok(move |batch| slices(batch, rows)).flatten_ok())
}

fn join_tiny(first: RecordBatch, rest: &mut Peekable<Batches>, rows: usize) -> Result<RecordBatch> {
    let is_tiny = |batch: &RecordBatch| batch.num_rows() <= rows / 16;
    if !is_tiny(&first) {
        return Ok(first);
    }
    let (mut length, mut bytes) = (first.num_rows(), byte_size(&first));
    let mut run = vec![first];
    while length < rows && bytes < BATCH_BYTES {
        let Some(Ok(next)) = rest.next_if(|next| {
            next.as_ref().is_ok_and(|next| is_tiny(next) && length + next.num_rows() <= rows)
        }) else {
            break;
        };
        length += next.num_rows();
        bytes += byte_size(&next);
        run.push(next);
    }
    Ok(concat_batches(run[0].schema_ref(), &run)?)
}

fn slices(batch: RecordBatch, rows: usize) -> impl Iterator<Item = RecordBatch> {
    let length = batch.num_rows();
    (0..length).step_by(rows).map(move |start| batch.slice(start, rows.min(length - start)))
}

fn byte_size(batch: &RecordBatch) -> usize {
    batch.columns().iter().filter_map(|column| column.to_data().get_slice_memory_size().ok()).sum()
}
