//! Sizes batches by the bytes that they take once they are decoded.

use std::iter::{self, Peekable};
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use arrow_array::cast::AsArray;
use arrow_array::{Array, GenericListViewArray, OffsetSizeTrait, RecordBatch};
use arrow_schema::{DataType, Schema};
use arrow_select::concat::concat_batches;
use itertools::Itertools;
use vortex_array_core::Limits;

use super::in_column;
use super::source::Batches;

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

/// Passes each batch through `finish`, in halves wherever it is too large or `finish` fails.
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
            if decoded_bytes(&batch) <= BATCH_BYTES
                && let Ok(finished) = finish(&batch)
            {
                return Some(Ok(finished));
            }
            halves.extend([batch.slice(rows / 2, rows - rows / 2), batch.slice(0, rows / 2)]);
        }
    }))
}

fn check_row(row: &RecordBatch) -> Result<()> {
    let mut columns = row.schema_ref().fields().iter().zip(row.columns());
    columns.try_for_each(|(field, column)| {
        check_value_size(measure(column)(0..row.num_rows()))
            .with_context(|| in_column(field.name()))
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
    Ok(concat_batches(run[0].schema_ref(), &run)?)
}

fn slices(batch: RecordBatch, rows: usize) -> impl Iterator<Item = RecordBatch> {
    let length = batch.num_rows();
    (0..length).step_by(rows).map(move |start| batch.slice(start, rows.min(length - start)))
}

fn decoded_bytes(batch: &RecordBatch) -> usize {
    total(batch.columns().iter().map(|column| measure(column)(0..batch.num_rows())))
}

fn total(sizes: impl Iterator<Item = usize>) -> usize {
    sizes.fold(0, usize::saturating_add)
}

/// The bytes of the values in some rows of an array, with every repeat written out.
type Measure<'a> = Box<dyn Fn(Range<usize>) -> usize + 'a>;

fn measure(array: &dyn Array) -> Measure<'_> {
    use DataType::*;
    let each = |width: usize| Box::new(move |rows: Range<usize>| rows.len() * width) as Measure;
    match array.data_type() {
        Utf8 => spans(array.as_string::<i32>().value_offsets(), each(1)),
        LargeUtf8 => spans(array.as_string::<i64>().value_offsets(), each(1)),
        Binary => spans(array.as_binary::<i32>().value_offsets(), each(1)),
        LargeBinary => spans(array.as_binary::<i64>().value_offsets(), each(1)),
        Utf8View => views(array.as_string_view().views()),
        BinaryView => views(array.as_binary_view().views()),
        FixedSizeBinary(width) => each(*width as usize),
        List(_) => {
            let lists = array.as_list::<i32>();
            spans(lists.value_offsets(), measure(lists.values()))
        }
        LargeList(_) => {
            let lists = array.as_list::<i64>();
            spans(lists.value_offsets(), measure(lists.values()))
        }
        Map(..) => spans(array.as_map().value_offsets(), measure(array.as_map().entries())),
        ListView(_) => list_views(array.as_list_view::<i32>()),
        LargeListView(_) => list_views(array.as_list_view::<i64>()),
        FixedSizeList(_, size) => {
            let (items, size) = (measure(array.as_fixed_size_list().values()), *size as usize);
            Box::new(move |rows| items(rows.start * size..rows.end * size))
        }
        Struct(_) => {
            let fields = array.as_struct().columns().iter().map(|c| measure(c)).collect_vec();
            Box::new(move |rows| total(fields.iter().map(|field| field(rows.clone()))))
        }
        Dictionary(..) if !array.as_any_dictionary().values().is_empty() => {
            let dictionary = array.as_any_dictionary();
            let (keys, values) = (dictionary.normalized_keys(), measure(dictionary.values()));
            Box::new(move |rows| total(keys[rows].iter().map(|&key| values(key..key + 1))))
        }
        other => each(other.primitive_width().unwrap_or(1)),
    }
}

fn spans<'a, O: OffsetSizeTrait>(offsets: &'a [O], items: Measure<'a>) -> Measure<'a> {
    Box::new(move |rows| items(offsets[rows.start].as_usize()..offsets[rows.end].as_usize()))
}

fn views(views: &[u128]) -> Measure<'_> {
    Box::new(move |rows| views[rows].iter().map(|&view| view as u32 as usize).sum())
}

fn list_views<O: OffsetSizeTrait>(lists: &GenericListViewArray<O>) -> Measure<'_> {
    let items = measure(lists.values());
    Box::new(move |rows| {
        total(rows.map(|row| {
            let start = lists.value_offset(row).as_usize();
            items(start..start + lists.value_size(row).as_usize())
        }))
    })
}
