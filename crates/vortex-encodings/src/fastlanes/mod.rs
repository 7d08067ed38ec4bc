//! The FastLanes encodings of integers.
//!
//! A block of 1024 values of `T` bits is `T` rows of `1024 / T` lanes. Each row is 128 bytes, and
//! every lane of it takes the same step, so plain loops over lanes vectorise.

mod bit_packed;
mod delta;
mod frame_of_reference;
mod packing;

pub use self::bit_packed::BitPacked;
pub use self::delta::Delta;
pub use self::frame_of_reference::FrameOfReference;
use vortex_array_core::{BLOCK, DType, PType, Result, bail, ensure};

/// The order of the groups of eight rows. It is its own inverse.
const GROUP_ORDER: [usize; 8] = [0, 4, 2, 6, 1, 5, 3, 7];

/// Where lane 0 of a row lies in its block.
#[inline(always)]
fn row_start(row: usize) -> usize {
    16 * GROUP_ORDER[row / 8 % 8] + 128 * (row % 8)
}

fn integer_ptype(dtype: &DType) -> Result<PType> {
    match dtype {
        DType::Primitive(ptype, _) if !ptype.is_float() => Ok(*ptype),
        _ => bail!("{dtype} is no integer"),
    }
}

/// The blocks that hold `len` rows, the first of which is at `offset` in its block.
fn block_count(offset: usize, len: usize) -> Result<usize> {
    ensure!(offset < BLOCK, "offset {offset} is not within a block");
    Ok((offset + len).div_ceil(BLOCK))
}
