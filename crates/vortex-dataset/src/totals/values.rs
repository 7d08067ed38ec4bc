//! Reads the values that totals are made of.

use arrow_schema::Field;
use vortex_array_core::{Array, DType, Error, Result, Sum, Validity, Word, bail, blocks};
use vortex_arrow::UInt256;

use crate::fields::dtype_of;

/// The scale of a column that has an exact sum.
pub(crate) fn scale_of_sum(field: &Field) -> Result<i8> {
    match dtype_of(field)? {
        DType::Decimal(decimal, _) => Ok(decimal.scale()),
        DType::Primitive(ptype, _) if !ptype.is_float() => Ok(0),
        _ if UInt256::marks(field) => Ok(0),
        other => bail!(
            "column {:?} is {}, and only integers and decimals have an exact sum",
            field.name(),
            other.non_nullable()
        ),
    }
}

/// Calls `visit` with the group and the number of each counted row, a decoded block at a time.
#[inline]
pub(super) fn for_each_number<W: Word>(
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
pub(super) fn for_each_uint256(
    numbers: &Array,
    counted: &Validity,
    mut visit: impl FnMut(usize, Sum),
) -> Result<()> {
    let numbers = numbers.decode()?;
    let rows = numbers.strings()?.iter().enumerate();
    for (row, bytes) in rows.filter(|&(row, _)| counted.is_valid(row)) {
        let (&[d, c, b, a], []) = bytes.as_chunks() else {
            return Err(Error::invalid(format_args!("a uint256 has {} bytes", bytes.len())));
        };
        visit(row, Sum::from_limbs([a, b, c, d, [0; 8], [0; 8]].map(u64::from_be_bytes)));
    }
    Ok(())
}
