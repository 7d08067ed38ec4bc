//! Sizes batches by the bytes that they take once they are decoded.

use std::iter::{self, Peekable};

use arrow_array::{RecordBatch, StructArray};
use arrow_schema::{DataType, Schema};
use arrow_select::concat::concat_batches;
use itertools::Itertools;
use vortex_array_core::{ErrorKind, Limits};
use vortex_arrow::{decoded_size, in_column};

use super::source::Batches;
use crate::error::{Result, ensure, foreign};

/// The size past which a batch of long values ends early.
pub(super) const BATCH_BYTES: usize = 64 << 20;

/// The rows in a batch: a power of two, smaller for very wide tables.
pub(super) fn batch_rows(schema: &Schema) -> usize {
    const BATCH_VALUES: usize = 1 << 22;
    let columns = schema.flattened_fields().len().max(1);
    (BATCH_VALUES / columns.next_power_of_two()).clamp(1 << 6, 1 << 16)
}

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
    bounded(joined.map_ok(move |batch| slices(batch, rows)).flatten_ok(), |batch| Ok(batch.clone()))
}

/// Passes each batch through `finish`, in halves wherever it is too large or meets a limit there.
///
/// Dictionaries and views let a small batch stand for any number of bytes.
pub(super) fn bounded(
    mut batches: impl Iterator<Item = Result<RecordBatch>> + Send + 'static,
    finish: impl Fn(&RecordBatch) -> Result<RecordBatch> + Send + 'static,
) -> Batches {
    let mut halves = Vec::new();
    Box::new(iter::from_fn(move || {
        loop {
            let batch = match halves.pop().map(Ok).or_else(|| batches.next())? {
                Ok(batch) => batch,
                Err(error) => return Some(Err(error)),
            };
            let rows = batch.num_rows();
            if rows <= 1 {
                return Some(check_row(&batch).and_then(|()| finish(&batch)));
            }
            if decoded_bytes(&batch) <= BATCH_BYTES {
                match finish(&batch) {
                    Err(error) if error.kind() == ErrorKind::Limit => {}
                    finished => return Some(finished),
                }
            }
            halves.extend([batch.slice(rows / 2, rows - rows / 2), batch.slice(0, rows / 2)]);
        }
    }))
}

fn check_row(row: &RecordBatch) -> Result<()> {
    let mut columns = row.schema_ref().fields().iter().zip(row.columns());
    columns.try_for_each(|(field, column)| {
        check_value_size(decoded_size(column)).map_err(in_column(field.name()))
    })
}

/// Refuses a value that no Vortex file could hold.
pub(super) fn check_value_size(bytes: usize) -> Result<()> {
    let limit = Limits::default().max_decoded_bytes;
    ensure!(bytes <= limit, "one value takes {bytes} bytes, and the limit is {limit}");
    Ok(())
}

fn join_tiny(first: RecordBatch, rest: &mut Peekable<Batches>, rows: usize) -> Result<RecordBatch> {
    let is_tiny = |batch: &RecordBatch| {
        batch.num_rows() <= rows / 16 && decoded_bytes(batch) <= BATCH_BYTES / 16
    };
    if !is_tiny(&first) {
        return Ok(first);
    }
    let (mut length, mut bytes) = (first.num_rows(), decoded_bytes(&first));
    let mut run = vec![first];
    while length < rows && bytes < BATCH_BYTES / 2 {
        let Some(Ok(next)) = rest.next_if(|next| {
            next.as_ref().is_ok_and(|next| is_tiny(next) && length + next.num_rows() <= rows)
        }) else {
            break;
        };
        length += next.num_rows();
        bytes += decoded_bytes(&next);
        run.push(next);
    }
    concat_batches(run[0].schema_ref(), &run).map_err(foreign)
}

fn slices(batch: RecordBatch, rows: usize) -> impl Iterator<Item = RecordBatch> {
    let length = batch.num_rows();
    (0..length).step_by(rows).map(move |start| batch.slice(start, rows.min(length - start)))
}

fn decoded_bytes(batch: &RecordBatch) -> usize {
    decoded_size(&StructArray::from(batch.clone()))
}
