//! Reads the values that totals are made of.

use arrow_array::Array as ArrowArray;
use arrow_schema::Field;
use vortex_array_core::{Array, DType, Nullability, Result, Sum, Validity, Word, blocks};
use vortex_arrow::{UInt256, dtype_of};

/// A key or an extreme can be null whatever its column allows.
pub(crate) fn nullable_dtype(field: &Field) -> Result<DType> {
    Ok(dtype_of(field)?.with_nullability(Nullability::Nullable))
}

/// The values of an Arrow array that has the type of a field.
pub(crate) fn import(values: &dyn ArrowArray, field: &Field) -> Result<Array> {
    vortex_arrow::from_arrow(values, &nullable_dtype(field)?)?.into_array()
}

/// Calls `visit` with the group and the number of each counted row, a decoded block at a time.
#[inline]
pub(crate) fn for_each_number<W: Word>(
    numbers: &Array,
    groups: &[u32],
    counted: &Validity,
    mut visit: impl FnMut(usize, W),
) -> Result<()> {
    let mut reader = numbers.reader::<W>()?;
    for block in blocks(0..numbers.len()) {
        let (groups, values) = (&groups[block.clone()], reader.block(block.clone())?);
        match counted.slice(block).bitmap() {
            None => groups.iter().zip(values).for_each(|(&id, &value)| visit(id as usize, value)),
            Some(rows) => rows.ones().for_each(|row| visit(groups[row] as usize, values[row])),
        }
    }
    Ok(())
}

/// Calls `visit` with each counted row of a `uint256` column, and its number.
pub(crate) fn for_each_uint256(
    numbers: &Array,
    counted: &Validity,
    mut visit: impl FnMut(usize, Sum),
) -> Result<()> {
    let numbers = numbers.decode()?;
    let rows = numbers.strings()?.iter().enumerate();
    for (row, bytes) in rows.filter(|&(row, _)| counted.is_valid(row)) {
        visit(row, UInt256::term(bytes)?);
    }
    Ok(())
}
