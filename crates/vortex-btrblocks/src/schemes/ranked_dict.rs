use std::cmp::Reverse;

use itertools::Itertools;
use vortex_array_core::{Array, DType, Distinct, Result, VTable};
use vortex_encodings::Dict;
use vortex_entropy::Binned;

use super::dict::{compress_codes, estimate, number, renumbered, values_at};
use super::distinct::runs_of_values;
use super::{BinnedScheme, DictScheme};
use crate::{Cascade, Input, Output, Scheme, SchemeId};

/// A dictionary for codes that are entropy-coded. It replaces [`DictScheme`], expects frequent
/// values to cost fewer bits, and gives them neighbouring codes so that they share a bin.
#[derive(Clone, Copy, Debug)]
pub struct RankedDictScheme;

/// Up to so many values each get a bin, in whatever order they are.
const FEW_VALUES: usize = 200;

impl Scheme for RankedDictScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new("dict.ranked")
    }

    fn replaces(&self) -> Vec<SchemeId> {
        vec![DictScheme.id()]
    }

    /// `vxc.binned` is among them, as without it the older scheme does better.
    fn produces(&self) -> Vec<Output> {
        vec![Dict::ID.into(), Binned::ID.into()]
    }

    fn matches(&self, dtype: &DType) -> bool {
        DictScheme.matches(dtype)
    }

    fn max_nesting(&self) -> usize {
        DictScheme.max_nesting()
    }

    fn slowness(&self) -> f64 {
        DictScheme.slowness()
    }

    fn estimate(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<f64>> {
        let is_v2 = cascade.may_choose(BinnedScheme::V2.id());
        let price =
            cascade.price_of(if is_v2 { &BinnedScheme::V2 } else { &BinnedScheme::V1 }, input);
        let price_bits = 8.0 * price / input.row_count() as f64;
        estimate(input, cascade, |sample, value_count| entropy(sample, value_count) + price_bits)
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        /// What numbers lose when they ascend only within each rank.
        const BYTES_PER_RANKED_NUMBER: f64 = 0.3;
        let Some(distinct) = number(input)? else { return Ok(None) };
        let (rows, count) = (input.rows(), distinct.first_rows.len());
        let mut orders = vec![(distinct.clone(), 0.0)];
        if count > FEW_VALUES {
            let penalty = if rows.dtype().is_number() { BYTES_PER_RANKED_NUMBER } else { 0.0 };
            orders.extend(ranked(&distinct).map(|ranked| (ranked.into(), penalty * count as f64)));
            // Rows that are sorted for a stretch then have codes that ascend in small steps.
            if let (Ok(strings), true) = (rows.strings(), cascade.is_compact()) {
                let order =
                    (0..count).sorted_by_key(|&code| strings.get(distinct.first_rows[code]));
                orders.push((renumbered(&distinct, order).into(), 0.0));
            }
        }
        let (codes, first_rows) = compress_codes(rows, orders, cascade)?;
        Dict::array(codes, cascade.compress(values_at(rows, &first_rows)?)?).map(Some)
    }
}

/// The bits of a code, if `value_count` values are as skewed as in a sample. The values that it has
/// only once stand for all that it lacks.
fn entropy(sample: &Distinct, value_count: f64) -> f64 {
    let (repeated, once): (Vec<_>, Vec<_>) =
        runs_of_values(sample).into_iter().partition(|&n| n > 1);
    let total = f64::from(repeated.iter().sum::<u32>()) + once.len() as f64;
    let of_repeated = repeated.iter().map(|&n| f64::from(n) * (total / f64::from(n)).log2());
    let (once, rare_values) = (once.len() as f64, (value_count - repeated.len() as f64).max(1.0));
    (of_repeated.sum::<f64>() + once * (rare_values * total / once.max(1.0)).log2()) / total
}

/// The values from the most frequent down, unless they are about equally frequent. Those whose
/// counts have the same length keep their order.
fn ranked(distinct: &Distinct) -> Option<Distinct> {
    const MIN_BITS_SAVED: f64 = 0.25;
    let runs = runs_of_values(distinct);
    let total = f64::from(runs.iter().sum::<u32>());
    let bits = runs.iter().map(|&n| f64::from(n) * (total / f64::from(n)).log2()).sum::<f64>();
    let is_skewed = bits / total + MIN_BITS_SAVED < (runs.len() as f64).log2();
    let order = || (0..runs.len()).sorted_by_key(|&code| Reverse(runs[code].ilog2()));
    is_skewed.then(|| renumbered(distinct, order()))
}
