use vortex_array_core::{Array, BLOCK, DType, Plain, Result, VTable};
use vortex_entropy::Recent;

use super::{is_integer, is_worth_a_pass};
use crate::cascade::NODE_BYTES;
use crate::{Cascade, Input, Output, Scheme, SchemeId};

/// Names dictionary codes as the next new one or as a recent row, which suits keys that come in
/// bursts, such as addresses.
#[derive(Clone, Copy, Debug)]
pub struct RecentScheme;

impl Scheme for RecentScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new("recent")
    }

    fn produces(&self) -> Vec<Output> {
        vec![Recent::ID.into()]
    }

    fn matches(&self, dtype: &DType) -> bool {
        is_integer(dtype) && dtype.is_unsigned()
    }

    fn slowness(&self) -> f64 {
        1.0
    }

    /// The windows of a sample are too short for this, so a few whole blocks are tried.
    fn estimate(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<f64>> {
        const BLOCKS: usize = 6;
        /// Fewer values get a token each, and contexts do more for them.
        const MIN_BITS: u32 = 6;
        let (rows, blocks) = (input.rows(), input.rows().len() / BLOCK);
        if !is_worth_a_pass(input, cascade) || !suits(input) || input.range().span_bits() < MIN_BITS
        {
            return Ok(None);
        }
        let starts = (0..BLOCKS.min(blocks))
            .map(|at| (2 * at + 1) * blocks / (2 * BLOCKS.min(blocks)) * BLOCK);
        let parts =
            starts.map(|start| rows.slice(start..start + BLOCK)).collect::<Result<Vec<_>>>()?;
        let references = Recent::references(&Plain::concat(rows.dtype(), &parts)?)?;
        let references = Input::new(references)?.standing_for(input.row_count());
        Ok(Some(
            cascade.hidden_from_vortex().estimate_input(&references)?
                + input.bytes_at(0.0)
                + 2.0 * NODE_BYTES,
        ))
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        let hidden = cascade.hidden_from_vortex();
        let encode =
            || Recent::encode(input.rows(), &mut |_, child| hidden.compress_narrowed(child));
        suits(input).then(encode).transpose()
    }
}

fn suits(input: &Input) -> bool {
    input.range().max() <= i128::from(Recent::MAX_VALUE)
}
