//! Each lane is a run of neighbouring rows: its base, plus the running sum of its deltas.

use vortex_array_core::edition::form;
use vortex_array_core::{
    Array, ArrayId, ArrayView, BLOCK, Deserializer, EncodeChild, Plain, Reader, Result, Serialized,
    Slots, VTable, Width, Word, Words, ensure, vectorized, with_word,
};

use super::{GROUP_ORDER, block_count, integer_ptype, row_start};

const BASES: &str = "bases";
const DELTAS: &str = "deltas";

/// `fastlanes.delta`: integers as their differences, wrapping.
#[derive(Clone, Copy, Debug)]
pub struct Delta;

#[derive(Clone, PartialEq, prost::Message)]
struct DeltaMetadata {
    #[prost(uint64, tag = "1")]
    delta_count: u64,
    #[prost(uint32, tag = "2")]
    offset: u32,
    /// Newer readers drop the nulls without this, and older ones count the children.
    #[prost(bool, tag = "3")]
    has_validity: bool,
}

impl Delta {
    /// Encodes integers.
    ///
    /// # Errors
    ///
    /// If the rows are no integers, or `child` fails.
    pub fn encode_with(rows: &Plain, child: EncodeChild<'_>) -> Result<Array> {
        let ptype = integer_ptype(rows.dtype())?;
        let (bases, deltas) = with_word!(ptype.width(), W => split::<W>(rows.words()?.as_slice()));
        let plain = |words| Plain::numbers(ptype.into(), words, Default::default());
        let slots = Slots::new()
            .with(BASES, child(BASES, plain(bases)?)?)
            .with(DELTAS, child(DELTAS, plain(deltas)?)?)
            .with_validity(rows.validity_child(child)?);
        Array::new::<Self>(rows.dtype().clone(), rows.len(), 0, slots)
    }
}

/// Where the rows of a lane start in their block.
#[inline(always)]
fn lane_start(lane: usize) -> usize {
    64 * (lane % 16) + 8 * GROUP_ORDER[lane / 16]
}

fn split<W: Word>(values: &[W]) -> (Words, Words) {
    let bits = W::WIDTH.bits() as usize;
    let (mut bases, mut deltas) = (Vec::new(), vec![W::ZERO; values.len().next_multiple_of(BLOCK)]);
    for (values, deltas) in values.chunks(BLOCK).zip(deltas.as_chunks_mut::<BLOCK>().0) {
        // The first step of a block, and the padding after the last, repeat a real step, so that
        // they do not widen the range of the deltas.
        let step = values.get(1).map_or(W::ZERO, |second| second.wrapping_sub(values[0]));
        let mut steps = [step; BLOCK];
        for (step, [before, value]) in steps[1..].iter_mut().zip(values.array_windows()) {
            *step = value.wrapping_sub(*before);
        }
        for lane in 0..BLOCK / bits {
            let first = lane_start(lane);
            bases.push(values[first.min(values.len() - 1)].wrapping_sub(steps[first]));
            (0..bits).for_each(|row| deltas[row_start(row) + lane] = steps[first + row]);
        }
    }
    (bases.into(), deltas.into())
}

/// Adds up one lane after another. For narrow words that is twice as fast as [`join`], whose tiles
/// the compiler turns value by value.
#[inline(always)]
fn join_by_lane<W: Word>(bases: &[W], deltas: &[W; BLOCK], block: &mut [W; BLOCK]) {
    let bits = W::WIDTH.bits() as usize;
    for (lane, mut sum) in bases[..BLOCK / bits].iter().copied().enumerate() {
        for (row, out) in block[lane_start(lane)..][..bits].iter_mut().enumerate() {
            sum = sum.wrapping_add(deltas[(row_start(row) + lane) % BLOCK]);
            *out = sum;
        }
    }
}

/// Adds up all lanes at once, and then turns them on their side in tiles that fit registers.
#[inline(always)]
fn join<W: Word>(bases: &[W], deltas: &[W; BLOCK], block: &mut [W; BLOCK]) {
    const TILE: usize = 8;
    let bits = W::WIDTH.bits() as usize;
    let (deltas, block) = (deltas.as_chunks::<TILE>().0, block.as_chunks_mut::<TILE>().0);
    for (lanes, mut sums) in
        bases.as_chunks::<TILE>().0.iter().copied().enumerate().take(BLOCK / bits / TILE)
    {
        for group in 0..bits / TILE {
            let first = (row_start(TILE * group) / TILE + lanes) % 16;
            let mut tile = [[W::ZERO; TILE]; TILE];
            for (row, tile) in tile.iter_mut().enumerate() {
                let deltas = deltas[first + 16 * row];
                sums = std::array::from_fn(|lane| sums[lane].wrapping_add(deltas[lane]));
                *tile = sums;
            }
            for lane in 0..TILE {
                block[lane_start(TILE * lanes + lane) / TILE + group] =
                    std::array::from_fn(|row| tile[row][lane]);
            }
        }
    }
}

impl VTable for Delta {
    const ID: ArrayId = ArrayId::new("fastlanes.delta");
    /// Where the first row lies in its block.
    type Data = usize;

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        let (ptype, count) = (integer_ptype(array.dtype())?, array.slot(DELTAS)?.len());
        let enough = count / BLOCK >= block_count(*array.data(), array.len())?;
        ensure!(enough && count.is_multiple_of(BLOCK), "{count} deltas for {} rows", array.len());
        array.check_slot(DELTAS, &ptype.into(), count)?;
        array.check_slot(BASES, &ptype.into(), count / ptype.width().bits() as usize).map(drop)
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        Ok(Serialized::of(&array).with_protobuf(&DeltaMetadata {
            delta_count: array.slot(DELTAS)?.len() as u64,
            offset: *array.data() as u32,
            has_validity: array.slots().get(Slots::VALIDITY).is_some(),
        }))
    }

    fn forms(array: ArrayView<'_, Self>) -> Result<Vec<ArrayId>> {
        Ok(Vec::from_iter(array.slots().get(Slots::VALIDITY).map(|_| form::DELTA_VALIDITY)))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let DeltaMetadata { delta_count, offset, .. } = node.protobuf()?;
        let (ptype, count) = (integer_ptype(node.dtype())?, delta_count as usize);
        let slots = Slots::new()
            .with(BASES, node.child(0, &ptype.into(), count / ptype.width().bits() as usize)?)
            .with(DELTAS, node.child(1, &ptype.into(), count)?)
            .with_validity(node.validity_after(2)?);
        node.build::<Self>(offset as usize, slots)
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        let (mut bases, mut deltas) =
            (array.slot(BASES)?.reader::<W>()?, array.slot(DELTAS)?.reader()?);
        let lanes = BLOCK / W::WIDTH.bits() as usize;
        let reader = Reader::from_blocks(move |index, block| {
            let deltas = deltas.block(index * BLOCK..(index + 1) * BLOCK)?;
            let bases = bases.block(index * lanes..(index + 1) * lanes)?;
            let deltas = &deltas.as_chunks().0[0];
            match W::WIDTH {
                Width::W8 | Width::W16 => join_by_lane(bases, deltas, block),
                _ => vectorized!(join(bases, deltas, block)),
            }
            Ok(())
        });
        Ok(Some(reader.skip(*array.data())))
    }
}
