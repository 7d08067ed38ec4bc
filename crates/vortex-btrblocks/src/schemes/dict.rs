use std::sync::Arc;

use vortex_array_core::edition::form;
use vortex_array_core::{
    Array, BLOCK, DType, Distinct, Interval, PType, Plain, Result, VTable, Validity, Word, i256,
    with_word,
};
use vortex_encodings::Dict;

use super::distinct;
use crate::cascade::NODE_BYTES;
use crate::input::with_words;
use crate::{Cascade, Input, Output, Scheme, SchemeId};

/// Stores each distinct number or string once, and a code for each row.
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
        estimate(input, cascade, |_, _| f64::INFINITY)
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        let Some(distinct) = number(input)? else { return Ok(None) };
        let codes = compress_codes(
            input.rows(),
            distinct.codes.clone(),
            distinct.first_rows.len(),
            cascade,
        )?;
        Dict::array(codes, cascade.compress(values_at(input.rows(), &distinct.first_rows)?)?)
            .map(Some)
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
    let values = cascade.estimate(values_at(sample, &distinct.first_rows)?, count as usize)?;
    let padding = row_count.next_multiple_of(BLOCK) as f64 / row_count as f64;
    let packed_bits = (count.log2().ceil() * padding).min((count.log2() / 8.0).ceil() * 8.0);
    Ok(Some(
        values + input.bytes_at(packed_bits.min(code_bits(&distinct, count))) + 2.0 * NODE_BYTES,
    ))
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

pub(super) fn compress_codes(
    rows: &Plain,
    codes: Vec<u32>,
    value_count: usize,
    cascade: &Cascade<'_>,
) -> Result<Array> {
    let codes = with_words(rows, DType::Primitive(PType::U32, rows.dtype().nullability()), codes)?;
    // Vortex 0.42 and 0.54 read a zero for the number whose code is the largest of its type.
    let fills_a_type = rows.dtype().is_number() && matches!(value_count, 0x100 | 0x1_0000);
    if fills_a_type { cascade.compress(codes) } else { cascade.compress_narrowed(codes) }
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
