use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;
use vortex_array_core::edition::form;
use vortex_array_core::{
    Array, BLOCK, DType, Distinct, Error, Interval, PType, Plain, Result, VTable, Validity, Width,
    Word, i256, with_word,
};
use vortex_encodings::Dict;

use super::distinct;
use crate::cascade::NODE_BYTES;
use crate::input::with_words;
use crate::{Cascade, Input, Output, Scheme, SchemeId};

/// Stores each distinct number or string once, and a code for each row. If a few values have most
/// rows, they get the codes that pack in few bits.
#[derive(Clone, Copy, Debug)]
pub struct DictScheme;

impl Scheme for DictScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new("dict")
    }

    fn produces(&self) -> Vec<Output> {
        vec![Dict::ID.into()]
    }

    fn matches(&self, dtype: &DType) -> bool {
        matches!(
            dtype,
            DType::Primitive(..) | DType::Decimal(..) | DType::Utf8(_) | DType::Binary(_)
        )
    }

    fn max_nesting(&self) -> usize {
        2
    }

    fn slowness(&self) -> f64 {
        1.25
    }

    fn estimate(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<f64>> {
        estimate(input, cascade, |sample, count| patched_bits(sample, count, input.row_count()))
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        let Some(distinct) = number(input)? else { return Ok(None) };
        let (count, len) = (distinct.first_rows.len() as f64, input.row_count());
        let mut orders = vec![(distinct.clone(), 0.0)];
        if patched_bits(&distinct, count, len) < count.log2().ceil() {
            let uses = uses(&distinct);
            let order = (0..uses.len()).sorted_by_key(|&code| Reverse(uses[code]));
            // Numbers that no longer ascend take about a byte more.
            orders.push((renumbered(&distinct, order).into(), count));
        }
        let (codes, first_rows) = compress_codes(input.rows(), orders, cascade)?;
        Dict::array(codes, cascade.compress(values_at(input.rows(), &first_rows)?)?).map(Some)
    }
}

/// The bytes of a dictionary whose codes are packed, or take `code_bits(sample, value_count)` each
/// if that is less.
pub(super) fn estimate(
    input: &Input,
    cascade: &Cascade<'_>,
    code_bits: impl FnOnce(&Distinct, f64) -> f64,
) -> Result<Option<f64>> {
    let rows = input.rows();
    let null_decimals = rows.dtype().decimal().is_some() && rows.validity().bitmap().is_some();
    if null_decimals && !cascade.permits(form::NULL_DECIMAL_CODES) {
        return Ok(None);
    }
    let (sample, row_count) = (input.sample()?, input.row_count());
    let count = distinct::count(input)?;
    if count > max_distinct(input) as f64 {
        return Ok(None);
    }
    let distinct = distinct::of_sample(input)?;
    let mut values = cascade.estimate(values_at(sample, &distinct.first_rows)?, count as usize)?;
    // Once sorted, wide amounts that repeat often have few different steps. No sample shows that, so
    // the estimate is low enough for a trial.
    if input.range().width() > Width::W64 && 2.0 * count < row_count as f64 {
        values /= 3.0;
    }
    let padding = row_count.next_multiple_of(BLOCK) as f64 / row_count as f64;
    let packed_bits = (count.log2().ceil() * padding).min((count.log2() / 8.0).ceil() * 8.0);
    let mut bits = packed_bits.min(code_bits(&distinct, count));
    // Numbers have a scheme for their runs, but strings have only that of their codes.
    if !rows.dtype().is_number() {
        const BITS_PER_RUN_END: f64 = 8.0;
        let runs = distinct.codes.chunk_by(|a, b| a == b).count() as f64;
        bits = bits.min(runs / sample.len() as f64 * (packed_bits + BITS_PER_RUN_END));
    }
    Ok(Some(values + input.bytes_at(bits) + 2.0 * NODE_BYTES))
}

/// The bits of a code if frequent values get short ones, and the rest are patches.
fn patched_bits(distinct: &Distinct, value_count: f64, row_count: usize) -> f64 {
    /// The position of a patch and the time to apply it, beside its code.
    const BITS_PER_PATCH: f64 = 24.0;
    // Packing pads to whole blocks, and patches are two more arrays.
    if row_count < 4 * BLOCK {
        return f64::INFINITY;
    }
    let mut uses = uses(distinct);
    // A value that a sample has once is no more frequent than those that it lacks.
    uses.retain(|&uses| uses > 1);
    uses.sort_unstable_by_key(|&uses| Reverse(uses));
    let (whole, rows) = (value_count.log2().ceil(), distinct.codes.len() as f64);
    let bits = |width: u32| {
        let covered: u32 = uses.iter().take(1 << width).sum();
        f64::from(width) + (1.0 - f64::from(covered) / rows) * (whole + BITS_PER_PATCH)
    };
    (1..whole as u32).map(bits).fold(f64::INFINITY, f64::min)
}

/// How many rows have each value.
fn uses(distinct: &Distinct) -> Vec<u32> {
    let mut uses = vec![0; distinct.first_rows.len()];
    distinct.codes.iter().for_each(|&code| uses[code as usize] += 1);
    uses
}

/// The distinct rows, unless they are too many: numbers ascending, and strings as they appear.
pub(super) fn number(input: &Input) -> Result<Option<Arc<Distinct>>> {
    let rows = input.rows();
    let Some(distinct) = distinct::of_rows(input, max_distinct(input))? else { return Ok(None) };
    Ok(Some(match rows.words() {
        Ok(words) => {
            with_word!(words.width(), W => sorted(&distinct, words.as_slice::<W>(), input.range()))
                .into()
        }
        Err(_) => distinct,
    }))
}

/// Compresses the codes under the best of some orders of the values, each of which comes with the
/// bytes that it adds to those. Returns the first row of each value too.
pub(super) fn compress_codes(
    rows: &Plain,
    orders: Vec<(Arc<Distinct>, f64)>,
    cascade: &Cascade<'_>,
) -> Result<(Array, Vec<usize>)> {
    /// Up to this length estimates mislead often, and trying every order takes little time.
    const SHORT: usize = 8192;
    let dtype = DType::Primitive(PType::U32, rows.dtype().nullability());
    let estimates = orders.len() > 1 && rows.len() > SHORT;
    let mut options = Vec::new();
    for (order, penalty) in orders {
        let codes = with_words(rows, dtype.clone(), order.codes.clone())?;
        let estimate = if estimates { cascade.estimate_narrowed(codes.clone())? } else { 0.0 };
        options.push((estimate + penalty, penalty, codes, order));
    }
    options.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut smallest, mut best) = (f64::INFINITY, None);
    for (estimate, penalty, codes, order) in options {
        if estimate >= smallest * cascade.worth_trying() {
            break;
        }
        // Vortex 0.42 and 0.54 read a zero for the number whose code is the largest of its type.
        let fills_a_type =
            rows.dtype().is_number() && matches!(order.first_rows.len(), 0x100 | 0x1_0000);
        let codes =
            if fills_a_type { cascade.attempt(codes) } else { cascade.attempt_narrowed(codes) }?;
        if codes.cost() + penalty < smallest {
            (smallest, best) = (codes.cost() + penalty, Some((codes, order.first_rows.clone())));
        }
    }
    let (codes, first_rows) = best.ok_or_else(|| Error::invalid("a dictionary has no order"))?;
    Ok((cascade.keep(codes), first_rows))
}

/// The same rows, with the values in the order of the given old codes.
pub(super) fn renumbered(
    distinct: &Distinct,
    order: impl Iterator<Item = usize> + Clone,
) -> Distinct {
    let mut new_codes = vec![0; distinct.first_rows.len()];
    order.clone().zip(0..).for_each(|(old, new)| new_codes[old] = new);
    Distinct {
        codes: distinct.codes.iter().map(|&old| new_codes[old as usize]).collect(),
        first_rows: order.map(|old| distinct.first_rows[old]).collect(),
    }
}

/// Codes pay only if values repeat, and must be shorter than the numbers that they stand for.
fn max_distinct(input: &Input) -> usize {
    let repeating = input.row_count() - input.row_count() / 5;
    let shorter = 1 << input.range().span_bits().saturating_sub(1).min(31);
    if input.rows().dtype().is_number() { repeating.min(shorter) } else { repeating }
}

/// The codes carry the nulls, so every value is valid.
pub(super) fn values_at(rows: &Plain, indices: &[usize]) -> Result<Plain> {
    rows.take(indices)?.retyped(rows.dtype().clone(), Validity::ALL_VALID)
}

/// Renumbers the values in ascending order, in which they compress far better, and in which a range
/// of values is a range of codes. Only their leading bits are compared, beside their old number.
fn sorted<W: Word>(distinct: &Distinct, values: &[W], range: Interval) -> Distinct {
    let code_bits = usize::BITS - distinct.first_rows.len().leading_zeros();
    let shift = range.span_bits().saturating_sub(u64::BITS - code_bits);
    let min = range.min().resize::<W>();
    let keys = distinct.first_rows.iter().zip(0_u64..).map(|(&row, code)| {
        let leading = (values[row].wrapping_sub(min).extend::<i256>(true) >> shift).as_u64();
        leading << code_bits | code
    });
    let mut keys: Vec<u64> = keys.collect();
    keys.sort_unstable();
    renumbered(distinct, keys.iter().map(|key| (key & ((1 << code_bits) - 1)) as usize))
}
