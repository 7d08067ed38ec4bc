//! Literals, and copies of earlier rows, as in LZ77.

mod parse;
mod trace;

use std::sync::OnceLock;

use vortex_array_core::arrays::slot_ptype;
use vortex_array_core::compute::stream;
use vortex_array_core::{
    Array, ArrayId, ArrayView, Buffer, DType, Deserializer, EncodeChild, Interval, Plain, Reader,
    Result, Serialized, Slots, VTable, Word, Words, ensure, with_word,
};

pub use self::parse::Parse;
use crate::metadata_generated::{MatchesMetadata, MatchesMetadataArgs};

const LITERALS: &str = "literals";
const LISTS: [&str; 3] = ["gaps", "lengths", "distances"];

/// `vxc.matches`: numbers whose sequences repeat, such as the keys of snapshots.
#[derive(Clone, Copy, Debug)]
pub struct Matches;

impl Matches {
    /// The slot of the rows that no match covers.
    pub const LITERALS: &str = LITERALS;

    /// Encodes the rows that a parse was made of. `child` may narrow all but the literals.
    ///
    /// # Errors
    ///
    /// If `child` fails.
    pub fn encode(rows: &Plain, parse: &Parse, child: EncodeChild<'_>) -> Result<Array> {
        let mut slots = Slots::new().with(LITERALS, child(LITERALS, parse.literals.clone())?);
        for (slot, list) in LISTS.into_iter().zip([&parse.gaps, &parse.lengths, &parse.distances]) {
            slots = slots.with(slot, child(slot, Plain::primitive(list.clone()))?);
        }
        let slots = slots.with_validity(rows.validity_child(child)?);
        Array::new::<Self>(rows.dtype().clone(), rows.len(), OnceLock::new(), slots)
    }
}

impl VTable for Matches {
    const ID: ArrayId = ArrayId::new("vxc.matches");
    /// All rows, once a reader has been asked for, as each may depend on all before it.
    type Data = OnceLock<Words>;

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        let (dtype, len) = (array.dtype(), array.len());
        ensure!(matches!(dtype, DType::Primitive(..) | DType::Decimal(..)), "{dtype} is no number");
        let (literals, matches) = (array.slot(LITERALS)?.len(), array.slot(LISTS[0])?.len());
        let fits = u32::try_from(len).is_ok() && literals + matches <= len;
        ensure!(fits, "{literals} literals and {matches} matches cannot be {len} rows");
        array.check_slot(LITERALS, &dtype.non_nullable(), literals)?;
        LISTS.into_iter().try_for_each(|slot| array.check_integer_slot(slot, matches).map(drop))
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        let [gaps, lengths, distances] = LISTS.map(|slot| slot_ptype(&array, slot));
        let args = MatchesMetadataArgs {
            literal_count: array.slot(LITERALS)?.len() as u32,
            match_count: array.slot(LISTS[0])?.len() as u32,
            gaps_type: gaps? as u8,
            lengths_type: lengths? as u8,
            distances_type: distances? as u8,
        };
        Ok(Serialized::of(&array)
            .with_flatbuffer(|builder| MatchesMetadata::create(builder, &args)))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let metadata = node.flatbuffer::<MatchesMetadata<'_>>()?;
        let (dtype, matches) = (node.dtype().non_nullable(), metadata.match_count() as usize);
        node.reserve(node.rows(), dtype.min_row_bytes())?;
        let literals = node.child(0, &dtype, metadata.literal_count() as usize)?;
        let mut slots = Slots::new().with(LITERALS, literals);
        let ptypes = [metadata.gaps_type(), metadata.lengths_type(), metadata.distances_type()];
        for ((index, slot), ptype) in (1..).zip(LISTS).zip(ptypes) {
            slots = slots.with(slot, node.primitive_child(index, ptype.into(), matches)?);
        }
        node.build::<Self>(OnceLock::new(), slots.with_validity(node.validity_after(4)?))
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        let words = match array.data().get() {
            Some(words) => words,
            None => {
                let words = with_word!(array.width(), V => expand::<V>(&array)?.into());
                array.data().get_or_init(|| words)
            }
        };
        Ok(Some(
            with_word!(words.width(), V => Reader::from(words.to_buffer::<V>(false)).convert(false)),
        ))
    }

    fn take(array: ArrayView<'_, Self>, indices: &[usize]) -> Result<Plain> {
        let are_few = array.data().get().is_none() && indices.len() <= array.len() / 256;
        let traced = are_few.then(|| trace::to_literals(&array, indices)).transpose()?;
        let Some(literals) = traced.flatten() else { return stream::take(&array, indices) };
        let validity = stream::take_validity(&array, indices)?;
        array.slot(LITERALS)?.take(&literals)?.retyped(array.dtype().clone(), validity)
    }

    fn bounds(array: ArrayView<'_, Self>) -> Option<Interval> {
        array.slots().get(LITERALS).map(Array::bounds)
    }
}

fn expand<W: Word>(array: &Array) -> Result<Buffer<W>> {
    const SHORT: usize = 8;
    array.check_size(array.len(), size_of::<W>())?;
    let [gaps, lengths, distances] = LISTS.map(|slot| array.slot(slot)?.to_buffer::<i64>());
    let (gaps, lengths, distances) = (gaps?, lengths?, distances?);
    let literals = array.slot(LITERALS)?.to_buffer::<W>()?;
    Buffer::filled(array.len(), |out| {
        let (mut literals, mut row) = (&literals[..], 0);
        for ((&gap, &length), &distance) in gaps.iter().zip(&*lengths).zip(&*distances) {
            let (gap, length, distance) = (gap as usize, length as usize, distance as usize);
            let room = out.len() - row;
            let fits = gap <= literals.len().min(room) && length <= room - gap;
            ensure!(
                fits && (1..=row + gap).contains(&distance),
                "a match at row {row} is out of bounds"
            );
            // Most copies are short, and one of fixed size needs no call. What it writes too much
            // is overwritten by the rows that follow.
            if let Some((to, from)) =
                out[row..].first_chunk_mut::<SHORT>().zip(literals.first_chunk())
            {
                *to = *from;
            }
            if gap > SHORT || literals.len().min(room) < SHORT {
                out[row..row + gap].copy_from_slice(&literals[..gap]);
            }
            (literals, row) = (&literals[gap..], row + gap);
            // Where a match overlaps its source, each copy doubles what the next may take.
            let (source, end) = (row - distance, row + length);
            if length <= SHORT.min(distance) && row + SHORT <= out.len() {
                out.copy_within(source..source + SHORT, row);
                row = end;
            }
            while row < end {
                let count = (row - source).min(end - row);
                out.copy_within(source..source + count, row);
                row += count;
            }
        }
        let (left, room) = (literals.len(), out.len() - row);
        ensure!(left == room, "{left} literals are left for {room} rows");
        out[row..].copy_from_slice(literals);
        Ok(())
    })
}
