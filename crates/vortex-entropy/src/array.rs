//! `row = min + (centre + step * ((prefix << bits) + raw) - min) mod 2^span_bits`

use std::ops::Range;
use std::sync::Arc;

use vortex_array_core::compute::stream;
use vortex_array_core::{
    Array, ArrayId, ArrayView, BLOCK, Bitmap, DType, Deserializer, Interval, Plain, Reader, Result,
    Serialized, Slots, VTable, Validity, Values, Width, Word, ensure,
};

use crate::decode::Blocks;
use crate::metadata_generated::{BinnedMetadata, BinnedMetadataArgs};
use crate::model::{Flags, Model};
use crate::symbols::TokenBits;
use crate::{Plan, encode};

/// `vxc.binned`: each row is an entropy-coded token that names a bin, and raw bits for its place in
/// that bin.
#[derive(Clone, Copy, Debug)]
pub struct Binned;

impl Binned {
    /// Whether the encoding takes a dtype: booleans, integers, floats and decimals.
    pub fn supports(dtype: &DType) -> bool {
        matches!(dtype, DType::Bool(_) | DType::Primitive(..) | DType::Decimal(..))
    }

    /// Encodes rows. Any plan gives the same rows back, and one made for other rows only costs bytes.
    ///
    /// # Errors
    ///
    /// If there are no rows, or their dtype is not [supported](Self::supports).
    pub fn encode(rows: &Plain, plan: &Plan) -> Result<Array> {
        let blocks = Arc::new(encode::blocks(rows, plan)?);
        Array::new::<Self>(rows.dtype().clone(), rows.len(), blocks, Slots::new())
    }
}

impl VTable for Binned {
    const ID: ArrayId = ArrayId::new("vxc.binned");
    type Data = Arc<Blocks>;

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        let (dtype, Blocks { model, bytes, starts, len, .. }) = (array.dtype(), &**array.data());
        ensure!(Self::supports(dtype), "{dtype} is no boolean, primitive or decimal");
        ensure!(dtype.is_nullable() || !model.has_nulls, "nulls in the non-nullable dtype {dtype}");
        let count = starts.len() - 1;
        ensure!(
            *len == array.len() && count == len.div_ceil(BLOCK),
            "{count} blocks for {} rows",
            array.len()
        );
        ensure!(
            starts[count] == bytes.len(),
            "blocks of {} bytes in {}",
            starts[count],
            bytes.len()
        );
        Ok(())
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        let Blocks { model, bytes, starts, .. } = &**array.data();
        let block_bytes = starts.array_windows().map(|[start, end]| (end - start) as u16);
        let node = Serialized::of(&array).with_flatbuffer(|builder| {
            let args = BinnedMetadataArgs {
                differences: model.differences,
                has_nulls: model.has_nulls,
                token_bits: model.token_bits.get(),
                span_bits: model.span_bits as u16,
                model: Some(builder.create_vector(&model.to_bytes())),
                block_bytes: Some(builder.create_vector_from_iter(block_bytes)),
            };
            BinnedMetadata::create(builder, &args)
        });
        Ok(node.with_buffer(bytes.clone(), Width::W8))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let metadata = node.flatbuffer::<BinnedMetadata<'_>>()?;
        let flags = Flags {
            span_bits: metadata.span_bits().into(),
            differences: metadata.differences(),
            has_nulls: metadata.has_nulls(),
            token_bits: TokenBits::new(metadata.token_bits())?,
        };
        let model = Model::from_bytes(flags, metadata.model().unwrap_or_default().bytes())?;
        let sizes = std::iter::once(0).chain(metadata.block_bytes().unwrap_or_default());
        let starts = sizes.scan(0, |start, size| {
            *start += usize::from(size);
            Some(*start)
        });
        node.expect_children(0)?;
        let blocks = Blocks::new(model, node.buffer(0)?, starts.collect(), node.rows());
        node.build::<Self>(Arc::new(blocks), Slots::new())
    }

    fn nbytes(array: ArrayView<'_, Self>) -> usize {
        const TABLE_BYTES: usize = 48;
        let Blocks { model, bytes, starts, .. } = &**array.data();
        TABLE_BYTES + model.to_bytes().len() + size_of::<u16>() * starts.len() + bytes.len()
    }

    fn validity(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Validity> {
        let null = array.data().model.null_token();
        Ok(null.map(|null| array.data().validity(rows, null).into()).unwrap_or_default())
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        Ok(array.dtype().is_number().then(|| array.data().reader()))
    }

    fn decode(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        if array.dtype().is_number() {
            return stream::decode(&array, rows);
        }
        array.check_size(rows.len(), 1)?;
        let mut numbers = vec![0_i8; rows.len()];
        array.data().reader().read(rows.start, &mut numbers)?;
        let bits = Values::Bool(Bitmap::from_values(&numbers, |number| number != 0));
        Plain::new(array.dtype().clone(), rows.len(), bits, Self::validity(array, rows)?)
    }

    /// Integers wrap at the width of their type, so bounds beyond that say nothing.
    fn bounds(array: ArrayView<'_, Self>) -> Option<Interval> {
        let all = array.dtype().ptype().map_or(Interval::ALL, Interval::of_ptype);
        array.data().bounds().filter(|&bounds| all.covers(bounds))
    }
}
