//! `row[i] = row[i + reference]` if that is negative, a new value if it is zero, and else `reference - 1`

use vortex_array_core::arrays::slot_ptype;
use vortex_array_core::{
    Array, ArrayId, ArrayView, BLOCK, Deserializer, EncodeChild, Plain, Reader, Result, Serialized,
    Slots, VTable, Word, ensure, vectorized,
};

use crate::metadata_generated::{RecentMetadata, RecentMetadataArgs};

const REFERENCES: &str = "references";

/// `vxc.recent`: dictionary codes in the order of first use, each as the next new code, as a row
/// shortly before it, or as itself.
#[derive(Clone, Copy, Debug)]
pub struct Recent;

impl Recent {
    /// The slot of each row's reference.
    pub const REFERENCES: &str = REFERENCES;
    /// The largest value that a row can have.
    pub const MAX_VALUE: u32 = i32::MAX as u32 - 1;

    /// Encodes integers. `child` may narrow the references.
    ///
    /// # Errors
    ///
    /// If the rows are not integers from zero to [`MAX_VALUE`](Self::MAX_VALUE), or `child` fails.
    pub fn encode(rows: &Plain, child: EncodeChild<'_>) -> Result<Array> {
        let references = child(REFERENCES, Self::references(rows)?)?;
        let slots =
            Slots::new().with(REFERENCES, references).with_validity(rows.validity_child(child)?);
        Array::new::<Self>(rows.dtype().clone(), rows.len(), (), slots)
    }

    /// The references that [`encode`](Self::encode) stores, with the same errors.
    pub fn references(rows: &Plain) -> Result<Plain> {
        ensure!(rows.dtype().is_integer(), "{} is no integer", rows.dtype());
        let mut values = rows.words()?.to_buffer::<i64>(rows.dtype().is_unsigned()).to_vec();
        rows.validity().fill_nulls(&mut values);
        let largest =
            vectorized!(values.iter().fold(0, |largest, &value| largest.max(value as u64)));
        ensure!(largest <= Self::MAX_VALUE.into(), "{} is no code", largest as i64);
        Ok(Plain::primitive(references(&values)))
    }
}

/// Chooses the cheapest way to name each value. Counts and last rows are kept by a value's low
/// bits, and a collision costs only bytes.
fn references(values: &[i64]) -> Vec<i32> {
    /// A value that comes back within this share of its mean distance is named by that row.
    const NEAR_SHARE: usize = 8;
    let slots = values.len().next_power_of_two().min(1 << 14);
    let (mut counts, mut last_rows) = (vec![0_u32; slots], vec![0_u16; slots]);
    let mut before = -1;
    for &value in values {
        let count = &mut counts[value as usize & (slots - 1)];
        *count = count.saturating_add(u32::from(std::mem::replace(&mut before, value) != value));
    }
    let mut references = vec![0; values.len()];
    for (block, references) in values.chunks(BLOCK).zip(references.chunks_mut(BLOCK)) {
        let mut next = 0;
        for (row, (&value, reference)) in block.iter().zip(references).enumerate() {
            let slot = value as usize & (slots - 1);
            let last = usize::from(std::mem::replace(&mut last_rows[slot], row as u16));
            let distance = row.wrapping_sub(last) % BLOCK;
            let is_cheaper =
                (distance == 1) | (distance * NEAR_SHARE * (counts[slot] as usize) < values.len());
            let is_near = (last < row) & (block.get(last) == Some(&value)) & is_cheaper;
            let known =
                std::hint::select_unpredictable(is_near, -(distance as i32), value as i32 + 1);
            *reference = std::hint::select_unpredictable(value == next, 0, known);
            next = next.max(value + 1);
        }
    }
    references
}

impl VTable for Recent {
    const ID: ArrayId = ArrayId::new("vxc.recent");
    type Data = ();

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        ensure!(array.dtype().is_integer(), "{} is no integer", array.dtype());
        let references = array.check_integer_slot(REFERENCES, array.len())?;
        let is_signed = !references.dtype().is_unsigned() && references.width().bits() <= 32;
        ensure!(is_signed, "references cannot be {}", references.dtype());
        Ok(())
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        let args = RecentMetadataArgs { references_type: slot_ptype(&array, REFERENCES)? as u8 };
        Ok(Serialized::of(&array).with_flatbuffer(|builder| RecentMetadata::create(builder, &args)))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let ptype = node.flatbuffer::<RecentMetadata<'_>>()?.references_type();
        let references = node.primitive_child(0, ptype.into(), node.rows())?;
        let slots = Slots::new().with(REFERENCES, references);
        node.build::<Self>((), slots.with_validity(node.validity_after(1)?))
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        let (mut references, len) = (array.slot(REFERENCES)?.reader::<i32>()?, array.len());
        let reader = Reader::from_blocks(move |index, out| {
            let start = index * BLOCK;
            resolve(references.block(start..len.min(start + BLOCK))?, out)
        });
        Ok(Some(reader.convert(false)))
    }
}

fn resolve(references: &[i32], out: &mut [i32; BLOCK]) -> Result<()> {
    let reaches = |(row, &reference): (usize, &i32)| reference.min(0) + row as i32;
    let earliest = vectorized!(references.iter().enumerate().map(reaches).fold(0, i32::min));
    ensure!(earliest == 0, "a reference leads to a row before its block");
    let mut next = 0_i32;
    for (row, &reference) in references.iter().enumerate().take(BLOCK) {
        // Earlier rows never raise `next`, so it need not wait for their loads.
        let own = std::hint::select_unpredictable(reference == 0, next, reference.wrapping_sub(1));
        next = next.max(reference).wrapping_add(i32::from(reference == 0));
        out[row] = own;
        out[row] = out[row.wrapping_add_signed(reference.min(0) as isize) % BLOCK];
    }
    Ok(())
}
