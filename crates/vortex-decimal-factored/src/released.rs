//! The first release's encoders, whose callbacks were not told the slot. They stay for the programs
//! that call them, and each stands on the `encode_with` of its encoding.

use vortex_array_core::{Array, Plain, Result, Validity};

use crate::{Differences, Interleaved};

#[doc(hidden)]
impl Differences {
    pub fn encode(
        rows: &Plain,
        validity: Option<Array>,
        mut compress: impl FnMut(Plain) -> Result<Array>,
    ) -> Result<Array> {
        let values = rows.retyped(rows.dtype().clone(), Validity::ALL_VALID)?;
        let array = Self::encode_with(&values, &mut |_, child| compress(child))?;
        let slots = array.slots().clone().with_validity(validity);
        Array::new::<Self>(rows.dtype().clone(), rows.len(), (), slots)
    }
}

#[doc(hidden)]
impl Interleaved {
    pub fn encode(
        rows: &Plain,
        tags: Vec<u8>,
        stream_count: usize,
        mut compress: impl FnMut(Plain) -> Result<Array>,
    ) -> Result<Array> {
        Self::encode_with(rows, tags, stream_count, &mut |_, child| compress(child))
    }
}
