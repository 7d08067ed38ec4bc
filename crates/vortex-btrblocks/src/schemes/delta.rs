use vortex_array_core::{Array, BLOCK, DType, Plain, Result, VTable, Validity, Words};
use vortex_encodings::{Delta, Masked};

use super::bit_packing::bit_length;
use super::is_integer;
use crate::cascade::NODE_BYTES;
use crate::{Cascade, Input, Output, Scheme, SchemeId, sample};

/// Compresses the steps between integers that are sorted or drift.
#[derive(Clone, Copy, Debug)]
pub struct DeltaScheme;

impl Scheme for DeltaScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new("delta")
    }

    fn produces(&self) -> Vec<Output> {
        vec![Delta::ID.into(), Masked::ID.into()]
    }

    fn matches(&self, dtype: &DType) -> bool {
        is_integer(dtype)
    }

    fn slowness(&self) -> f64 {
        1.0
    }

    fn estimate(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<f64>> {
        let (span_bits, width) = (input.range().span_bits(), input.rows().words()?.width());
        let steps = sample::steps(input.sample_integers()?);
        let bits: u32 = steps.iter().map(|step| bit_length(step.unsigned_abs())).sum();
        let small = f64::from(bits) / steps.len() as f64 + 3.0 < f64::from(span_bits);
        // The low word of sorted multiples of a wide factor takes large steps, but few kinds.
        let repeats = steps.array_windows().filter(|[before, step]| before == step).count();
        if input.row_count() < BLOCK / 2 || !(small || repeats > steps.len() / 8) {
            return Ok(None);
        }
        let steps = Words::from(steps).resize(width, false);
        let steps =
            Plain::numbers(input.rows().dtype().non_nullable(), steps, Validity::ALL_VALID)?;
        let padded_rows = input.row_count().next_multiple_of(BLOCK);
        let steps = cascade.hidden_from_vortex().estimate(steps, padded_rows)?;
        let packs_bases = input.row_count() >= BLOCK * width.bits() as usize;
        let bases = input.bytes_at(if packs_bases {
            f64::from(span_bits) / f64::from(width.bits())
        } else {
            1.0
        });
        Ok(Some(steps + bases + 2.0 * NODE_BYTES))
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        let hidden = cascade.hidden_from_vortex();
        let encode =
            |rows: &Plain| Delta::encode_with(rows, &mut |_, child| hidden.compress(child));
        let rows = input.rows();
        let Some(validity) = cascade.validity(rows)? else { return encode(rows).map(Some) };
        // Vortex before 0.90 refuses deltas with a validity of their own.
        let values = rows.retyped(rows.dtype().non_nullable(), Validity::ALL_VALID)?;
        Masked::array(encode(&values)?, Some(validity)).map(Some)
    }
}
