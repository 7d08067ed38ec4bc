//! The schemes that turn floats into integers.

use vortex_array_core::{Array, DType, PType, Plain, Result, VTable};
use vortex_encodings::{Alp, AlpRd, EncodeChild, Patches};

use super::position_bytes;
use crate::cascade::NODE_BYTES;
use crate::{Cascade, Input, Output, Scheme, SchemeId};

/// Finds the decimals that floats were made from.
#[derive(Clone, Copy, Debug)]
pub struct AlpScheme;

impl Scheme for AlpScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new("alp")
    }

    fn produces(&self) -> Vec<Output> {
        vec![Alp::ID.into()]
    }

    fn matches(&self, dtype: &DType) -> bool {
        is_wide_float(dtype)
    }

    fn estimate(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<f64>> {
        estimate(Alp::encode_with, input, cascade)
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        Alp::encode_with(input.rows(), &mut |slot, child| cascade.compress_slot(slot, child))
            .map(Some)
    }
}

/// Puts the sign, the exponent and the first bits of floats of full precision into a dictionary.
#[derive(Clone, Copy, Debug)]
pub struct AlpRdScheme;

impl Scheme for AlpRdScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new("alp_rd")
    }

    fn produces(&self) -> Vec<Output> {
        vec![AlpRd::ID.into()]
    }

    fn matches(&self, dtype: &DType) -> bool {
        is_wide_float(dtype)
    }

    fn estimate(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<f64>> {
        estimate(AlpRd::encode_with, input, cascade)
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        AlpRd::encode_with(input.rows(), &mut |slot, child| cascade.compress_slot(slot, child))
            .map(Some)
    }
}

fn is_wide_float(dtype: &DType) -> bool {
    matches!(dtype, DType::Primitive(PType::F32 | PType::F64, _))
}

/// Encodes the sample, and adds up what its children and its patches would take for all rows.
fn estimate(
    encode: fn(&Plain, EncodeChild<'_>) -> Result<Array>,
    input: &Input,
    cascade: &Cascade<'_>,
) -> Result<Option<f64>> {
    let scale = input.row_count() as f64 / input.sample()?.len() as f64;
    let mut patches = 0.0;
    let children = cascade.estimate_children(input, |sample, child| {
        encode(sample, &mut |slot, rows| {
            patches += match slot {
                Patches::INDICES => position_bytes(scale * rows.len() as f64, input.row_count()),
                Patches::VALUES => scale * rows.nbytes() as f64 + 2.0 * NODE_BYTES,
                _ => return child(slot, rows),
            };
            rows.into_array()
        })
    })?;
    Ok(Some(children + patches))
}
