//! Compares two columns.

use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::Field;
use arrow_select::interleave::interleave;
use itertools::Itertools;
use vortex_array_core::{Error, Result};

use crate::cast;
use vortex_arrow::fields::without_dictionary;

/// The position of a batch, and a row of it.
pub(super) type BatchRow = (usize, usize);

/// At least one row of a column, with its field. Dictionaries are unpacked, as their keys might not
/// number the values of several batches.
pub(super) fn gather(
    batches: &[RecordBatch],
    column: usize,
    rows: &[BatchRow],
) -> Result<(ArrayRef, Field)> {
    let stored = batches[0].schema_ref().field(column);
    let field = without_dictionary(stored);
    let unpack = |values: &ArrayRef| cast::column(values, stored, &field, 0);
    let (batch, start) = rows[0];
    if rows.iter().zip(start..).all(|(&place, row)| place == (batch, row)) {
        return Ok((unpack(&batches[batch].column(column).slice(start, rows.len()))?, field));
    }
    let parts: Vec<_> = batches.iter().map(|batch| unpack(batch.column(column))).try_collect()?;
    let parts = parts.iter().map(ArrayRef::as_ref).collect_vec();
    Ok((interleave(&parts, rows).map_err(Error::invalid)?, field))
}

/// The first row of `expected` that is not that of `found`, or has no value of its type.
pub(super) fn first_difference(
    found: &ArrayRef,
    field: &Field,
    expected: &ArrayRef,
    source: &Field,
) -> Option<usize> {
    let field = field.clone().with_nullable(true);
    let agree = |len: usize| {
        let (found, expected) = (found.slice(0, len), expected.slice(0, len));
        let all_null = [&found, &expected].iter().all(|side| side.logical_null_count() == len);
        all_null || cast::column(&expected, source, &field, 0).is_ok_and(|cast| *cast == *found)
    };
    (!agree(found.len())).then(|| longest(found.len(), agree))
}

/// The longest prefix that passes a test which the empty one passes and that of `len` fails.
pub(super) fn longest(len: usize, passes: impl Fn(usize) -> bool) -> usize {
    let (mut good, mut bad) = (0, len);
    while good + 1 < bad {
        let middle = good.midpoint(bad);
        *if passes(middle) { &mut good } else { &mut bad } = middle;
    }
    good
}
