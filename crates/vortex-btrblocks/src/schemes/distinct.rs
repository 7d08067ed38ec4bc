//! The distinct values of an input, and of its sample.

use std::sync::Arc;

use vortex_array_core::{Distinct, Plain, Result};

use crate::Input;

/// [`Distinct::at_most`], with a value for the codes to name even if all rows are null.
pub(super) fn at_most(rows: &Plain, limit: usize) -> Result<Option<Distinct>> {
    Ok(Distinct::at_most(rows, limit)?.map(|mut distinct| {
        if distinct.first_rows.is_empty() && !rows.is_empty() {
            distinct.first_rows.push(0);
        }
        distinct
    }))
}

/// The distinct values of all rows, unless they are more than `limit`.
pub(super) fn of_rows(input: &Input, limit: usize) -> Result<Option<Arc<Distinct>>> {
    if input.distinct().get().is_none()
        && let Some(distinct) = at_most(input.rows(), limit)?
    {
        input.distinct().get_or_init(|| distinct.into());
    }
    Ok(input.distinct().get().filter(|known| known.first_rows.len() <= limit).cloned())
}

/// The distinct values of the sample.
pub(super) fn of_sample(input: &Input) -> Result<Arc<Distinct>> {
    input.cached(|| Ok(at_most(input.sample()?, usize::MAX)?.unwrap_or_default()))
}

/// How many distinct values all rows have: exactly if that is known, and else going by the sample.
pub(super) fn count(input: &Input) -> Result<f64> {
    Ok(match input.distinct().get() {
        Some(known) if known.codes.len() == input.row_count() => known.first_rows.len() as f64,
        _ => extrapolate(&*of_sample(input)?, input.row_count()),
    })
}

fn extrapolate(sample: &Distinct, row_count: usize) -> f64 {
    let found = sample.first_rows.len() as f64;
    if row_count <= sample.codes.len() {
        return found;
    }
    // A run of equal rows counts as one occurrence, since it does not show that the value also
    // occurs elsewhere in the column.
    let occurrences = runs_of_values(sample);
    let [once, twice] =
        [1, 2].map(|n| occurrences.iter().filter(|&&seen| seen == n).count() as f64);
    // Chao's estimator puts the number of values that the sample missed at no less than
    // `once^2 / (2 * twice)`. Real columns have many rare values, so we take double that. The rows
    // outside the sample bring about `further` draws of those, which hit `1 - e^(-draws / unseen)`
    // of them.
    let unseen = once * once / (twice + 0.5);
    let further = once * (row_count as f64 / sample.codes.len() as f64 - 1.0);
    found + unseen * (1.0 - (-further / unseen.max(1.0)).exp())
}

/// How many runs each value has.
pub(super) fn runs_of_values(distinct: &Distinct) -> Vec<u32> {
    let (mut runs, mut before) = (vec![0; distinct.first_rows.len()], u32::MAX);
    for &code in &distinct.codes {
        runs[code as usize] += u32::from(std::mem::replace(&mut before, code) != code);
    }
    runs
}
