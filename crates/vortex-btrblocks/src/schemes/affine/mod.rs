//! The third generation of the decimal scheme, which looks for structure in whole values.

mod factor;

use std::sync::Arc;

use vortex_array_core::{Array, Bitmap, DType, Plain, Result, VTable};
use vortex_decimal_byte_parts::{
    decimal_byte_parts_flatbuffers_v2_id, decimal_byte_parts_frozen_id, lower_parts_needed,
};
use vortex_decimal_factored::{Affine, Interleaved, integer_dtype};

use self::factor::Factor;
use super::{WideDecimalScheme, is_decimal};
use crate::cascade::NODE_BYTES;
use crate::input::with_words;
use crate::{Cascade, Input, Output, Scheme, SchemeId};

/// Divides out a common factor, or subtracts a wide base, before what is left is cut into parts.
/// Where neither pays, it does as [`WideDecimalScheme`], which it replaces.
#[derive(Clone, Copy, Debug)]
pub struct AffineDecimalScheme;

/// How many steps may be stacked before the values are cut into parts.
const MAX_STEPS: usize = 6;

/// The [slowness](Scheme::slowness) of adding a base, and of merging multiples with exceptions.
const OFFSET_SLOWNESS: f64 = 0.25;
const EXCEPTIONS_SLOWNESS: f64 = 2.0;

/// The bytes of a node with FlatBuffers metadata.
const STEP_BYTES: f64 = 2.0 * NODE_BYTES;

impl Scheme for AffineDecimalScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new("decimal.affine")
    }

    fn replaces(&self) -> Vec<SchemeId> {
        vec![WideDecimalScheme.id()]
    }

    fn produces(&self) -> Vec<Output> {
        let parts = [decimal_byte_parts_frozen_id(), decimal_byte_parts_flatbuffers_v2_id()];
        parts.into_iter().chain([Affine::ID, Interleaved::ID]).map(Output::from).collect()
    }

    fn matches(&self, dtype: &DType) -> bool {
        is_decimal(dtype)
    }

    fn max_nesting(&self) -> usize {
        MAX_STEPS + 1
    }

    fn estimate(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<f64>> {
        Ok(Some(Step::of(input, cascade)?.bytes))
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        match Step::of(input, cascade)?.factor {
            Some(factor) => {
                compress_multiples(input, factor, &cascade.hidden_from_vortex()).map(Some)
            }
            None => WideDecimalScheme.compress(input, cascade),
        }
    }
}

/// What is done next to some values, and the bytes that they would need in the end.
#[derive(Debug)]
struct Step {
    /// Without one, the values are cut into parts.
    factor: Option<Factor>,
    bytes: f64,
}

impl Step {
    fn of(input: &Input, cascade: &Cascade<'_>) -> Result<Arc<Self>> {
        input.cached(|| Self::best(input, cascade))
    }

    fn best(input: &Input, cascade: &Cascade<'_>) -> Result<Self> {
        let (range, hidden) = (input.range(), cascade.hidden_from_vortex());
        let may_step = cascade.own_nesting() <= MAX_STEPS;
        // A factor always comes first: every other step works as well on the multiples, and faster.
        let pays = |factor: &Factor| factor.bits() * input.row_count() as f64 / 8.0 > STEP_BYTES;
        if may_step && let Some(factor) = Factor::find(input.sample()?.words()?, range).filter(pays)
        {
            let bytes = estimate_multiples(input, factor, &hidden)?;
            return Ok(Self { factor: Some(factor), bytes });
        }
        let parts = WideDecimalScheme.estimate(input, cascade)?.unwrap_or(f64::INFINITY);
        let price = cascade.time_price(OFFSET_SLOWNESS, input);
        if may_step
            && lower_parts_needed(range) > 0
            && parts > price + input.bytes_at(range.span_bits().into())
            && let Some(ahead) = hidden.considering(OFFSET_SLOWNESS)
        {
            let offset = Factor::offset(range.min());
            let bytes = price + estimate_multiples(input, offset, &ahead)?;
            if bytes < parts {
                return Ok(Self { factor: Some(offset), bytes });
            }
        }
        Ok(Self { factor: None, bytes: parts })
    }
}

fn integers(rows: &Plain) -> DType {
    integer_dtype(rows.dtype().nullability())
}

fn estimate_multiples(input: &Input, factor: Factor, cascade: &Cascade<'_>) -> Result<f64> {
    let sample = input.sample()?;
    let (multiples, exact) = factor.divide(sample.words()?, input.range());
    let mut multiples = with_words(sample, integers(sample), multiples)?;
    let mut exceptions = 0.0;
    if let Some(exact) = exact {
        let share = 1.0 - exact.count_ones() as f64 / exact.len() as f64;
        let bits = share * f64::from(input.range().span_bits() + 16);
        exceptions =
            bits * input.row_count() as f64 / 8.0 + cascade.time_price(EXCEPTIONS_SLOWNESS, input);
        multiples = multiples.filter(&exact)?;
    }
    Ok(STEP_BYTES
        + exceptions
        + cascade.after_saving(factor.bits()).estimate(multiples, input.row_count())?)
}

/// If some rows are no multiples, they go to a stream of their own, and the rest come back here.
fn compress_multiples(input: &Input, factor: Factor, cascade: &Cascade<'_>) -> Result<Array> {
    let rows = input.rows();
    match factor.divide(rows.words()?, input.range()) {
        (multiples, None) => {
            let multiples = with_words(rows, integers(rows), multiples)?;
            let multiples = cascade.after_saving(factor.bits()).compress(multiples)?;
            Affine::array(rows.dtype().clone(), factor.base, factor.factor, multiples)
        }
        (_, Some(exact)) => {
            cascade.charge(cascade.time_price(EXCEPTIONS_SLOWNESS, input));
            with_exceptions(rows, &exact, cascade)
        }
    }
}

fn with_exceptions(rows: &Plain, exact: &Bitmap, cascade: &Cascade<'_>) -> Result<Array> {
    const STREAMS: u8 = 2;
    let mut tags: Vec<_> = exact.iter().map(|exact| u8::from(!exact)).collect();
    let nulls = rows.validity().bitmap().map(|valid| !valid);
    nulls.iter().flat_map(Bitmap::ones).for_each(|row| tags[row] = STREAMS);
    Interleaved::encode_with(rows, tags, STREAMS.into(), &mut |_, child| {
        if child.dtype().is_integer() {
            cascade.compress_narrowed(child)
        } else {
            cascade.compress(child)
        }
    })
}
