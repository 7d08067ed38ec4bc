//! The first two generations of the decimal scheme, which cut values into integers.

use vortex_array_core::{Array, DType, PType, Plain, Result, bail};
use vortex_decimal_byte_parts::{
    DecimalBytePartsArray, decimal_byte_parts_flatbuffers_v2_id, decimal_byte_parts_frozen_id,
    decimal_byte_parts_v2_id, lower_parts_needed, max_lower_parts_in_vortex, split,
};

use super::is_decimal;
use crate::cascade::NODE_BYTES;
use crate::{Cascade, Input, Output, Scheme, SchemeId};

/// Compresses decimals that fit 64 bits as one integer, which every Vortex reads. It leaves wider
/// ones plain.
#[derive(Clone, Copy, Debug)]
pub struct DecimalScheme;

impl Scheme for DecimalScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new("decimal")
    }

    fn produces(&self) -> Vec<Output> {
        vec![decimal_byte_parts_frozen_id().into()]
    }

    fn matches(&self, dtype: &DType) -> bool {
        is_decimal(dtype)
    }

    fn estimate(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<f64>> {
        if is_narrow(input) { estimate_parts(input, cascade) } else { Ok(None) }
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        if is_narrow(input) { compress_parts(input, cascade) } else { Ok(None) }
    }
}

/// Cuts decimals of any width into the fewest parts that they need, and compresses each by itself.
/// Narrow values still get the frozen format. It replaces [`DecimalScheme`].
#[derive(Clone, Copy, Debug)]
pub struct WideDecimalScheme;

impl Scheme for WideDecimalScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new("decimal.wide")
    }

    fn replaces(&self) -> Vec<SchemeId> {
        vec![DecimalScheme.id()]
    }

    fn produces(&self) -> Vec<Output> {
        let v2 =
            Output::any_of([decimal_byte_parts_flatbuffers_v2_id(), decimal_byte_parts_v2_id()]);
        vec![decimal_byte_parts_frozen_id().into(), v2]
    }

    fn matches(&self, dtype: &DType) -> bool {
        is_decimal(dtype)
    }

    fn estimate(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<f64>> {
        estimate_parts(input, cascade)
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        compress_parts(input, cascade)
    }
}

fn is_narrow(input: &Input) -> bool {
    lower_parts_needed(input.range()) == 0
}

/// The MSP and the lower parts of the rows or of their sample, if the writer has a format for them.
fn parts(
    rows: &Plain,
    input: &Input,
    cascade: &Cascade<'_>,
) -> Result<Option<(Plain, Vec<Plain>)>> {
    let count = lower_parts_needed(input.range());
    if count == 0 {
        let ptype = PType::SIGNED[rows.words()?.width() as usize];
        let dtype = DType::Primitive(ptype, rows.dtype().nullability());
        return Ok(Some((rows.retyped(dtype, rows.validity().clone())?, Vec::new())));
    }
    let writable = cascade.permits(decimal_byte_parts_flatbuffers_v2_id())
        || rows
            .dtype()
            .decimal()
            .is_some_and(|decimal| count <= max_lower_parts_in_vortex(decimal));
    writable.then(|| split(rows, count)).transpose()
}

fn estimate_parts(input: &Input, cascade: &Cascade<'_>) -> Result<Option<f64>> {
    let Some((msp, lower)) = parts(input.sample()?, input, cascade)? else { return Ok(None) };
    let mut bytes = NODE_BYTES
        + cascade
            .estimate_input(&Input::new(msp)?.narrowed()?.extrapolated_to(input.row_count()))?;
    for part in lower {
        bytes += NODE_BYTES + cascade.estimate(part, input.row_count())?;
    }
    Ok(Some(bytes))
}

fn compress_parts(input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
    let Some(decimal) = input.rows().dtype().decimal() else { bail!("the rows are no decimals") };
    let Some((msp, lower)) = parts(input.rows(), input, cascade)? else { return Ok(None) };
    let may_narrow = cascade.permits(decimal_byte_parts_flatbuffers_v2_id());
    let compress =
        |part| if may_narrow { cascade.compress_narrowed(part) } else { cascade.compress(part) };
    let lower = lower.into_iter().map(compress).collect::<Result<_>>()?;
    Ok(Some(
        DecimalBytePartsArray::try_new(decimal, cascade.compress_narrowed(msp)?, lower)?.into(),
    ))
}
