//! `row = min + (centre + step * ((prefix << bits) + raw) - min) mod 2^span_bits`

mod bits;
mod contexts;
mod decode;
mod encode;
mod fit;
mod model;
#[cfg(target_arch = "x86_64")]
mod narrow;
mod plan;
mod plugin;
mod rans;
mod symbols;
mod tans;
mod varint;
mod weights;

use std::ops::Range;
use std::sync::Arc;

use vortex_array_core::compute::stream;
use vortex_array_core::simd::Level;
use vortex_array_core::{
    Array, ArrayId, ArrayView, BLOCK, Bitmap, DType, Deserializer, Interval, Plain, Reader, Result,
    Serialized, Slots, VTable, Validity, Values, Word, ensure, with_word,
};

use self::decode::Blocks;
pub use self::plan::Plan;
pub use self::plugin::BinnedPlugin;

/// Each row is an entropy-coded token that names a bin, and raw bits for its place in that bin.
#[derive(Clone, Copy, Debug)]
pub struct Binned;

/// What [`Binned::encode_v2`] favours, where it has to choose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// Fewer steps to decode, and shorter pages to take a row from.
    Speed,
    /// Fewer bytes.
    Size,
}

impl Goal {
    fn pick(self, for_speed: f64, for_size: f64) -> f64 {
        if self == Self::Speed { for_speed } else { for_size }
    }
}

impl Binned {
    /// `vxc.binned_v2`, whose tokens decode on vector instructions.
    pub const V2_ID: ArrayId = ArrayId::new("vxc.binned_v2");

    /// Whether the encoding takes a dtype: booleans, integers, floats and decimals.
    pub fn supports(dtype: &DType) -> bool {
        matches!(dtype, DType::Bool(_) | DType::Primitive(..) | DType::Decimal(..))
    }

    /// Encodes rows as `vxc.binned`. Any plan gives the same rows back, and one made for other rows
    /// only costs bytes.
    ///
    /// # Errors
    ///
    /// If there are no rows or about 2^32, or their dtype is not [supported](Self::supports).
    pub fn encode(rows: &Plain, plan: &Plan) -> Result<Array> {
        Self::array(rows, encode::blocks(rows, plan, None)?)
    }

    /// Like [`encode`](Self::encode), as `vxc.binned_v2`.
    pub fn encode_v2(rows: &Plain, plan: &Plan, goal: Goal) -> Result<Array> {
        Self::array(rows, encode::blocks(rows, plan, Some(goal))?)
    }

    fn array(rows: &Plain, blocks: Blocks) -> Result<Array> {
        Array::new::<Self>(rows.dtype().clone(), rows.len(), Arc::new(blocks), Slots::new())
    }
}

impl VTable for Binned {
    const ID: ArrayId = ArrayId::new("vxc.binned");
    type Data = Arc<Blocks>;

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        let (dtype, Blocks { model, bytes, starts, pages, len, .. }) =
            (array.dtype(), &**array.data());
        ensure!(Self::supports(dtype), "{dtype} is no boolean, primitive or decimal");
        ensure!(dtype.is_nullable() || !model.has_nulls, "nulls in the non-nullable dtype {dtype}");
        let count = starts.len() - 1;
        let suits = count == len.div_ceil(BLOCK) || (count == 0 && pages.is_some());
        ensure!(*len == array.len() && suits, "{count} blocks for {} rows", array.len());
        ensure!(
            starts[count] == bytes.len(),
            "blocks of {} bytes in {}",
            starts[count],
            bytes.len()
        );
        Ok(())
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        Ok(plugin::write(&array, array.data()))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        plugin::read(node)
    }

    fn nbytes(array: ArrayView<'_, Self>) -> usize {
        const TABLE_BYTES: usize = 48;
        let Blocks { bytes, starts, pages, .. } = &**array.data();
        let listed = |bytes: &[u8], starts: &[usize]| bytes.len() + size_of::<u16>() * starts.len();
        let pages = pages.as_ref().map_or(0, |pages| listed(&pages.bytes, &pages.starts));
        TABLE_BYTES + array.data().model_bytes() + listed(bytes, starts) + pages
    }

    fn validity(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Validity> {
        let null = array.data().model.null_token();
        null.map_or(Ok(Validity::ALL_VALID), |null| {
            array.data().validity(rows, null).map(Into::into)
        })
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        Ok(array.dtype().is_number().then(|| array.data().reader(Level::current())))
    }

    fn decode(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        if array.dtype().is_number() {
            return stream::decode(&array, rows);
        }
        array.check_size(rows.len(), 1)?;
        let mut numbers = vec![0_i8; rows.len()];
        array.data().reader(Level::current()).read(rows.start, &mut numbers)?;
        let bits = Values::Bool(Bitmap::from_values(&numbers, |number| number != 0));
        Plain::new(array.dtype().clone(), rows.len(), bits, Self::validity(array, rows)?)
    }

    fn take(array: ArrayView<'_, Self>, indices: &[usize]) -> Result<Plain> {
        let (blocks, dtype) = (array.data(), array.dtype());
        // A step says nothing without all those before it in its block.
        let is_direct = dtype.is_number() && !blocks.model.differences;
        if !(is_direct && stream::are_few(indices, &array) && indices.is_sorted()) {
            return stream::take(&array, indices);
        }
        with_word!(stream::decoded_width(&array), W => {
            let mut values = vec![W::ZERO; indices.len()];
            let validity = blocks.take(indices, &mut values)?;
            Plain::numbers(dtype.clone(), values, validity)
        })
    }

    /// Integers wrap at the width of their type, so bounds beyond that say nothing.
    fn bounds(array: ArrayView<'_, Self>) -> Option<Interval> {
        let all = array.dtype().ptype().map_or(Interval::ALL, Interval::of_ptype);
        array.data().bounds().filter(|&bounds| all.covers(bounds))
    }
}
