//! The third and fourth generations of the decimal scheme, which look for structure in whole values.

mod classes;
mod factor;
mod magnitudes;

use std::sync::Arc;

use vortex_array_core::{
    Array, BLOCK, Bitmap, DType, Interval, Nullability, Plain, Result, VTable, Validity, Word,
    Words, i256, with_word,
};
use vortex_decimal_byte_parts::{
    decimal_byte_parts_flatbuffers_v2_id, decimal_byte_parts_frozen_id, lower_parts_needed,
};
use vortex_decimal_factored::{Affine, Differences, Interleaved, integer_dtype};
use vortex_entropy::Binned;

use self::classes::Classes;
use self::factor::Factor;
use super::{WideDecimalScheme, is_decimal};
use crate::cascade::NODE_BYTES;
use crate::input::with_words;
use crate::{Cascade, Input, Output, Scheme, SchemeId, sample};

/// Divides out a common factor, takes differences, and sorts mixed values into streams, before what
/// is left is cut into parts. Where none of that pays, it does as [`WideDecimalScheme`], which it
/// replaces.
#[derive(Clone, Copy, Debug)]
pub struct FactoredDecimalScheme;

/// How many steps may be stacked before the values are cut into parts.
const MAX_STEPS: usize = 6;

/// The [slowness](Scheme::slowness) of the steps that take each row in turn.
const OFFSET_SLOWNESS: f64 = 0.25;
const DIFFERENCES_SLOWNESS_PER_LIMB: f64 = 0.8;
const CLASSES_SLOWNESS: f64 = 2.0;

/// The bytes of a node with FlatBuffers metadata.
const STEP_BYTES: f64 = 2.0 * NODE_BYTES;

impl Scheme for FactoredDecimalScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new("decimal.factored")
    }

    fn replaces(&self) -> Vec<SchemeId> {
        vec![WideDecimalScheme.id()]
    }

    fn produces(&self) -> Vec<Output> {
        let parts = [decimal_byte_parts_frozen_id(), decimal_byte_parts_flatbuffers_v2_id()];
        parts
            .into_iter()
            .chain([Affine::ID, Differences::ID, Interleaved::ID])
            .map(Output::from)
            .collect()
    }

    fn matches(&self, dtype: &DType) -> bool {
        is_decimal(dtype)
    }

    fn max_nesting(&self) -> usize {
        MAX_STEPS + 1
    }

    fn estimate(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<f64>> {
        Ok(Some(Plan::of(input, cascade, Steps::All)?.bytes))
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        Plan::of(input, cascade, Steps::All)?.compress(input, cascade)
    }
}

/// Divides out a common factor as [`FactoredDecimalScheme`] does, which it replaces. It leaves
/// differences and mixed values to [`BinnedScheme`](super::BinnedScheme), which stores them in fewer
/// bytes and steps.
#[derive(Clone, Copy, Debug)]
pub struct AffineDecimalScheme;

impl Scheme for AffineDecimalScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new("decimal.affine")
    }

    fn replaces(&self) -> Vec<SchemeId> {
        vec![FactoredDecimalScheme.id()]
    }

    /// `vxc.binned` is among them, as without it the older scheme does better.
    fn produces(&self) -> Vec<Output> {
        [FactoredDecimalScheme.produces(), vec![Binned::ID.into()]].concat()
    }

    fn matches(&self, dtype: &DType) -> bool {
        is_decimal(dtype)
    }

    fn max_nesting(&self) -> usize {
        MAX_STEPS + 1
    }

    fn estimate(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<f64>> {
        Ok(Some(Plan::of(input, cascade, Steps::Multiples)?.bytes))
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        Plan::of(input, cascade, Steps::Multiples)?.compress(input, cascade)
    }
}

/// The steps that a plan may take before the values are cut into parts.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Steps {
    Multiples,
    All,
}

/// The next step for some values, and the bytes that they would need in the end.
#[derive(Debug)]
struct Plan {
    step: Step,
    bytes: f64,
}

#[derive(Debug)]
enum Step {
    Parts,
    Multiples(Factor),
    Differences,
    Classes(Classes),
}

impl Plan {
    fn of(input: &Input, cascade: &Cascade<'_>, steps: Steps) -> Result<Arc<Self>> {
        input.cached(|| best_step(input, cascade, steps).map(|(bytes, step)| Self { step, bytes }))
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        let (rows, hidden) = (input.rows(), &cascade.hidden_from_vortex());
        match &self.step {
            Step::Parts => return WideDecimalScheme.compress(input, cascade),
            Step::Multiples(factor) => compress_multiples(input, *factor, hidden),
            Step::Differences => {
                Differences::encode_with(rows, &mut |_, child| hidden.compress(child))
            }
            Step::Classes(classes) => {
                interleave(rows, classes.tags(rows.words()?), classes.count(), hidden)
            }
        }
        .map(Some)
    }
}

fn best_step(input: &Input, cascade: &Cascade<'_>, allowed: Steps) -> Result<(f64, Step)> {
    let (range, sample, hidden) = (input.range(), input.sample()?, cascade.hidden_from_vortex());
    let may_step = cascade.own_nesting() <= MAX_STEPS;
    // A factor always comes first: every other step works as well on the multiples, and faster.
    let pays = |factor: &Factor| factor.bits() * input.row_count() as f64 / 8.0 > STEP_BYTES;
    if may_step && let Some(factor) = Factor::find(sample.words()?, range).filter(pays) {
        return Ok((estimate_multiples(input, factor, &hidden)?, Step::Multiples(factor)));
    }
    let parts = WideDecimalScheme.estimate(input, cascade)?.unwrap_or(f64::INFINITY);
    let mut steps = vec![(parts, Step::Parts)];
    if may_step && let Some(ahead) = hidden.considering(CLASSES_SLOWNESS) {
        let price = cascade.time_price(OFFSET_SLOWNESS, input);
        if lower_parts_needed(range) > 0 && parts > price + input.bytes_at(range.span_bits().into())
        {
            let offset = Factor::offset(range.min());
            steps.push((
                price + estimate_multiples(input, offset, &ahead)?,
                Step::Multiples(offset),
            ));
        }
        if allowed == Steps::All {
            steps.extend(
                estimate_differences(input, &ahead)?.map(|bytes| (bytes, Step::Differences)),
            );
            let price = cascade.time_price(CLASSES_SLOWNESS, input);
            let to_beat = steps.iter().map(|(bytes, _)| bytes - price).fold(parts, f64::min);
            let classes = Classes::choose(sample, range, input.row_count(), to_beat)?;
            steps.extend(classes.map(|(bytes, classes)| (bytes + price, Step::Classes(classes))));
        }
    }
    Ok(steps.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((parts, Step::Parts)))
}

fn integers(rows: &Plain) -> DType {
    integer_dtype(rows.dtype().nullability())
}

fn estimate_multiples(input: &Input, factor: Factor, cascade: &Cascade<'_>) -> Result<f64> {
    let sample = input.sample()?;
    let (multiples, exact) = factor.divide(sample.words()?, input.range());
    let mut multiples = with_words(sample, integers(sample), multiples)?;
    let mut exception_bits = 0.0;
    if let Some(exact) = exact {
        let share = 1.0 - exact.count_ones() as f64 / exact.len() as f64;
        exception_bits = share * f64::from(input.range().span_bits() + 16);
        multiples = multiples.filter(&exact)?;
    }
    let exceptions = exception_bits * input.row_count() as f64 / 8.0;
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
            interleave(rows, exact.iter().map(|exact| u8::from(!exact)).collect(), 2, cascade)
        }
    }
}

fn estimate_differences(input: &Input, cascade: &Cascade<'_>) -> Result<Option<f64>> {
    let (words, span_bits) = (input.sample()?.words()?, input.range().span_bits());
    let steps =
        with_word!(words.width(), W => drifting_steps::<W>(words.as_slice()).map(Words::from));
    let Some(steps) = steps else { return Ok(None) };
    let typical =
        with_word!(steps.width(), W => sample::median(steps.as_slice::<W>()).resize::<i256>());
    let limbs = 1 + lower_parts_needed(Interval::point(typical));
    let price = cascade.time_price(DIFFERENCES_SLOWNESS_PER_LIMB * limbs as f64, input);
    let steps =
        Plain::numbers(integer_dtype(Nullability::NonNullable), steps, Validity::ALL_VALID)?;
    let anchors = input.bytes_at(f64::from(span_bits.next_multiple_of(64)) / BLOCK as f64);
    let overhead = 2.0 * STEP_BYTES + anchors + price;
    Ok(Some(overhead + cascade.estimate(steps, input.row_count())?))
}

/// The steps of a sample, if neighbours are clearly closer than rows from different windows.
fn drifting_steps<W: Word>(sample: &[W]) -> Option<Vec<W>> {
    const MIN_BITS_SAVED: i64 = 2;
    let bits =
        |a: W, b: W| i64::from(Interval::point(a.wrapping_sub(b).resize::<i256>()).signed_bits());
    let far = sample.iter().cycle().skip(sample.len() / 2);
    let pairs = sample.array_windows().zip(far).step_by(3);
    let saved = pairs
        .map(|(&[before, value], &far)| bits(value, far) - bits(value, before) - MIN_BITS_SAVED);
    (saved.sum::<i64>() > 0).then(|| sample::steps(sample))
}

fn interleave(
    rows: &Plain,
    mut tags: Vec<u8>,
    stream_count: usize,
    cascade: &Cascade<'_>,
) -> Result<Array> {
    let nulls = rows.validity().bitmap().map(|valid| !valid);
    nulls.iter().flat_map(Bitmap::ones).for_each(|row| tags[row] = stream_count as u8);
    Interleaved::encode_with(rows, tags, stream_count, &mut |_, child| match child
        .dtype()
        .is_integer()
    {
        true => cascade.compress_narrowed(child),
        false => cascade.compress(child),
    })
}
