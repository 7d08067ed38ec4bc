//! `row[i] = pieces[offsets[i]] + ... + pieces[offsets[i + 1] - 1]`

use std::ops::Range;

use vortex_array_core::arrays::{OFFSETS, decode_offsets, slot_ptype};
use vortex_array_core::{
    Array, ArrayId, ArrayView, Deserializer, Offsets, PType, Plain, Result, Serialized, Slots,
    VTable, Validity, ensure,
};

use crate::metadata_generated::{PiecesMetadata, PiecesMetadataArgs};
use crate::rows::{self, BYTES};

const PIECES: &str = "pieces";

/// `vxc.pieces`: strings that are cut into pieces, with the pieces of all rows in one column.
#[derive(Clone, Copy, Debug)]
pub struct Pieces;

impl Pieces {
    /// Cuts each row into pieces of the widths that `widths` gives for its length.
    ///
    /// `compress` makes each child: the offsets, which may come back as any integers, and then the
    /// pieces.
    ///
    /// # Errors
    ///
    /// If a row is null or no string, the widths do not add up to it, or `compress` fails or changes
    /// the dtype of the pieces.
    pub fn encode<W: Iterator<Item = usize>>(
        rows: &Plain,
        widths: impl Fn(usize) -> W,
        mut compress: impl FnMut(Plain) -> Result<Array>,
    ) -> Result<Array> {
        let strings = rows::valid_strings(rows)?;
        let (mut all_widths, mut counts) = (Vec::new(), Vec::with_capacity(rows.len()));
        for row in strings.offsets().ranges() {
            let before = all_widths.len();
            all_widths.extend(widths(row.len()));
            let total: usize = all_widths[before..].iter().sum();
            ensure!(total == row.len(), "pieces of {total} bytes for a row of {}", row.len());
            counts.push(all_widths.len() - before);
        }
        let offsets = Offsets::from_lengths(counts)?.positions().clone();
        let offsets = Plain::numbers(PType::U32.into(), offsets, Validity::ALL_VALID)?;
        let bytes = strings.bytes().slice(strings.offsets().span());
        let pieces = rows::strings(&BYTES, Offsets::from_lengths(all_widths)?, bytes)?;
        let slots = Slots::new().with(OFFSETS, compress(offsets)?).with(PIECES, compress(pieces)?);
        Array::new::<Self>(rows.dtype().clone(), rows.len(), (), slots)
    }
}

/// Rows of `array`, each of which is the pieces that `groups` gives it.
fn join(array: &Array, groups: &Offsets, pieces: &Plain) -> Result<Plain> {
    let pieces = pieces.strings()?;
    let starts = &pieces.offsets().positions()[..];
    let offsets = groups.positions().iter().map(|&piece| starts[piece as usize]).collect();
    rows::strings(array.dtype(), Offsets::new(offsets)?, pieces.bytes().clone())
}

/// The rows of `items` that belong to some groups of them, and the offsets of those groups.
pub(crate) fn take_groups(
    items: &Array,
    groups: impl Iterator<Item = Range<usize>> + Clone,
) -> Result<(Offsets, Plain)> {
    let offsets = Offsets::from_lengths(groups.clone().map(|group| group.len()))?;
    items.check_size(offsets.span().end, size_of::<usize>())?;
    Ok((offsets, items.take(&groups.flatten().collect::<Vec<_>>())?))
}

impl VTable for Pieces {
    const ID: ArrayId = ArrayId::new("vxc.pieces");
    type Data = ();

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        rows::check_string(array.dtype())?;
        array.check_integer_slot(OFFSETS, array.len() + 1)?;
        array.check_slot(PIECES, &BYTES, array.slot(PIECES)?.len()).map(drop)
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        let metadata = PiecesMetadataArgs {
            piece_count: array.slot(PIECES)?.len() as u64,
            offsets_type: slot_ptype(&array, OFFSETS)? as u8,
        };
        Ok(Serialized::of(&array)
            .with_flatbuffer(|builder| PiecesMetadata::create(builder, &metadata)))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let metadata = node.flatbuffer::<PiecesMetadata<'_>>()?;
        node.expect_children(2)?;
        let offsets = node.primitive_child(0, metadata.offsets_type().into(), node.rows() + 1)?;
        let pieces = node.child(1, &BYTES, metadata.piece_count() as usize)?;
        node.build::<Self>((), Slots::new().with(OFFSETS, offsets).with(PIECES, pieces))
    }

    fn decode(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        let pieces = array.slot(PIECES)?;
        let (groups, span) = decode_offsets(array.slot(OFFSETS)?, rows, pieces.len())?;
        join(&array, &groups, &pieces.slice(span)?.decode()?)
    }

    fn take(array: ArrayView<'_, Self>, indices: &[usize]) -> Result<Plain> {
        let pieces = array.slot(PIECES)?;
        array.check_size(indices.len(), 2 * size_of::<usize>())?;
        let ends: Vec<_> = indices.iter().flat_map(|&row| [row, row + 1]).collect();
        let ends = array.slot(OFFSETS)?.take(&ends)?;
        let ends = ends.words()?.to_buffer::<i64>(ends.dtype().is_unsigned());
        let groups = ends.as_chunks().0.iter().map(|&[start, end]| start as usize..end as usize);
        let in_order = |group: Range<usize>| group.start <= group.end && group.end <= pieces.len();
        ensure!(groups.clone().all(in_order), "offsets decrease, or reach past the pieces");
        let (groups, taken) = take_groups(pieces, groups)?;
        join(&array, &groups, &taken)
    }
}
