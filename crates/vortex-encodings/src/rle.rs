//! Row `j`, which lies in block `b`, is `values[starts[b] - starts[0] + indices[j]]`.

use std::ops::Range;

use vortex_array_core::arrays::slot_ptype;
use vortex_array_core::{
    Array, ArrayId, ArrayView, BLOCK, Bitmap, DType, Deserializer, EncodeChild, Interval, PType,
    Plain, Reader, Result, Serialized, Slots, VTable, Validity, Word, ensure, with_word,
};

use crate::codes::Codes;

/// `fastlanes.rle`: the value of each run, and for each row the index of its run within its block.
#[derive(Clone, Copy, Debug)]
pub struct Rle;

#[derive(Clone, PartialEq, prost::Message)]
struct Metadata {
    #[prost(uint64, tag = "1")]
    value_count: u64,
    #[prost(uint64, tag = "2")]
    index_count: u64,
    #[prost(uint32, tag = "3")]
    index_ptype: u32,
    #[prost(uint64, tag = "4")]
    block_count: u64,
    #[prost(uint32, tag = "5")]
    starts_ptype: u32,
    #[prost(uint64, tag = "6")]
    offset: u64,
}

impl Rle {
    /// The slot of the runs' values.
    pub const VALUES: &str = "values";
    /// The slot of each row's run, counted from the start of its block. It has the validity.
    pub const INDICES: &str = "indices";
    /// The slot of each block's first run.
    pub const STARTS: &str = "starts";

    /// Encodes integers or floats. `child` may narrow the indices and the starts.
    ///
    /// # Errors
    ///
    /// If the rows are not primitives, or `child` fails.
    pub fn encode(plain: &Plain, child: EncodeChild<'_>) -> Result<Array> {
        let (words, padded) = (plain.words()?, plain.len().next_multiple_of(BLOCK));
        let (mut indices, mut starts) = (Vec::with_capacity(padded), Vec::new());
        let values = with_word!(words.width(), W => {
            let mut values = Vec::<W>::new();
            for block in words.as_slice::<W>().chunks(BLOCK) {
                starts.push(values.len() as u64);
                for (index, run) in (0_u16..).zip(block.chunk_by(W::eq)) {
                    values.push(run[0]);
                    indices.extend(run.iter().map(|_| index));
                }
            }
            Plain::numbers(plain.dtype().non_nullable(), values, Validity::ALL_VALID)?
        });
        indices.resize(padded, 0);
        let pad = |valid: &Bitmap| Bitmap::from_words(valid.words().to_vec(), padded).into();
        let validity = plain.validity().bitmap().map_or(Validity::ALL_VALID, pad);
        let index_dtype = DType::Primitive(PType::U16, plain.dtype().nullability());
        let slots = Slots::new()
            .with(Self::VALUES, child(Self::VALUES, values)?)
            .with(
                Self::INDICES,
                child(Self::INDICES, Plain::numbers(index_dtype, indices, validity)?)?,
            )
            .with(Self::STARTS, child(Self::STARTS, Plain::primitive(starts))?);
        Array::new::<Self>(plain.dtype().clone(), plain.len(), 0, slots)
    }
}

impl VTable for Rle {
    const ID: ArrayId = ArrayId::new("fastlanes.rle");
    /// The rows of the indices that come before row 0.
    type Data = usize;

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        let (dtype, indices) = (array.dtype(), array.slot(Self::INDICES)?);
        ensure!(matches!(dtype, DType::Primitive(..)), "{dtype} is no primitive");
        array.check_slot(Self::VALUES, &dtype.non_nullable(), array.slot(Self::VALUES)?.len())?;
        let suits = |ptype| *indices.dtype() == DType::Primitive(ptype, dtype.nullability());
        ensure!(suits(PType::U8) || suits(PType::U16), "the indices are {}", indices.dtype());
        let (count, end) = (indices.len(), array.data().saturating_add(array.len()));
        ensure!(count.is_multiple_of(BLOCK) && end <= count, "{count} indices for {end} rows");
        array.check_integer_slot(Self::STARTS, count / BLOCK).map(drop)
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        Ok(Serialized::of(&array).with_protobuf(&Metadata {
            value_count: array.slot(Self::VALUES)?.len() as u64,
            index_count: array.slot(Self::INDICES)?.len() as u64,
            index_ptype: slot_ptype(&array, Self::INDICES)?,
            block_count: array.slot(Self::STARTS)?.len() as u64,
            starts_ptype: slot_ptype(&array, Self::STARTS)?,
            offset: *array.data() as u64,
        }))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        node.expect_children(3)?;
        let (meta, dtype) = (node.protobuf::<Metadata>()?, node.dtype());
        let index_dtype =
            DType::Primitive(PType::from_wire(meta.index_ptype)?, dtype.nullability());
        let slots = Slots::new()
            .with(Self::VALUES, node.child(0, &dtype.non_nullable(), meta.value_count as usize)?)
            .with(Self::INDICES, node.child(1, &index_dtype, meta.index_count as usize)?)
            .with(
                Self::STARTS,
                node.primitive_child(2, meta.starts_ptype, meta.block_count as usize)?,
            );
        node.build::<Self>(meta.offset as usize, slots)
    }

    fn validity(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Validity> {
        let offset = array.data();
        array.slot(Self::INDICES)?.slice(offset + rows.start..offset + rows.end)?.validity()
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        let (values, starts) = (array.slot(Self::VALUES)?, array.slot(Self::STARTS)?);
        let (value_count, block_count) = (values.len() as i64, starts.len());
        let (mut values, mut starts) = (values.reader::<W>()?, starts.reader::<i64>()?);
        let mut indices = Codes::new(array.slot(Self::INDICES)?)?;
        let base = if block_count == 0 { 0 } else { starts.get(0)? };
        let reader = Reader::new(move |start, out: &mut [W]| {
            let block = start / BLOCK;
            // One read for both ends, or reads would multiply where the starts are runs too.
            let ends = starts.block(block..block_count.min(block + 2))?;
            let first = ends[0].wrapping_sub(base);
            let end = ends.get(1).map_or(value_count, |end| end.wrapping_sub(base));
            ensure!(0 <= first && first < end, "block {block} has no values");
            let runs = values.block(first as usize..(end as usize).min(first as usize + BLOCK))?;
            if let [only] = runs {
                // The indices of such a block may be anything.
                out.fill(*only);
                return Ok(());
            }
            indices.look_up(runs, start, out)
        });
        Ok(Some(reader.skip(*array.data())))
    }

    fn bounds(array: ArrayView<'_, Self>) -> Option<Interval> {
        array.slots().get(Self::VALUES).map(Array::bounds)
    }
}
