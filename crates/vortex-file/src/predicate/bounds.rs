//! Decides a predicate for many files at once, from what a catalogue knows of their columns.

use arrow_array::ArrayRef;
use arrow_schema::Schema;
use vortex_array_core::{Bitmap, Nullability, Result, Scalar, ensure};
use vortex_arrow::{dtype_from_schema, from_arrow};

use super::filter::{Condition, Filter, Verdict};
use super::tree::Predicate;
use crate::stats::{FloatBits, Stats};

/// What is known of one column in each of some files, a row for each.
#[derive(Clone, Debug)]
pub struct Bounds {
    /// At most the smallest value, in the column's type, or null if that is unknown.
    pub min: ArrayRef,
    /// At least the largest value. NaN is larger than any number.
    pub max: ArrayRef,
    /// The number of nulls.
    pub nulls: Vec<u64>,
}

impl Predicate {
    /// For each of some files with so many `rows`: `Some(true)` if every row passes, `Some(false)`
    /// if none does, and `None` if only its rows can tell. `bounds` is asked about the tested
    /// columns, by their position in `schema`.
    ///
    /// # Errors
    ///
    /// As [`evaluate`](Self::evaluate), those of `bounds`, or if it tells of another number of files.
    pub fn check_bounds(
        &self,
        schema: &Schema,
        rows: &[u64],
        bounds: impl Fn(usize) -> Result<Bounds>,
    ) -> Result<Vec<Option<bool>>> {
        let dtype = dtype_from_schema(schema)?;
        let filter = self.resolve(dtype.fields().unwrap_or_default(), Some(schema))?;
        decide(&filter, rows, &bounds)
    }
}

fn decide(
    filter: &Filter,
    rows: &[u64],
    bounds: &impl Fn(usize) -> Result<Bounds>,
) -> Result<Vec<Option<bool>>> {
    let (parts, decisive) = match filter {
        Filter::Column(condition) if !condition.path.is_empty() => {
            return Ok(vec![None; rows.len()]);
        }
        Filter::Column(condition) => {
            return decide_condition(condition, rows, &bounds(condition.column)?);
        }
        Filter::All(parts) => (parts, Some(false)),
        Filter::Any(parts) => (parts, Some(true)),
    };
    let mut files = vec![decisive.map(|decisive| !decisive); rows.len()];
    for part in parts {
        for (file, verdict) in files.iter_mut().zip(decide(part, rows, bounds)?) {
            if *file != decisive && (verdict == decisive || verdict.is_none()) {
                *file = verdict;
            }
        }
    }
    Ok(files)
}

fn decide_condition(
    condition: &Condition,
    rows: &[u64],
    bounds: &Bounds,
) -> Result<Vec<Option<bool>>> {
    let lengths = [bounds.min.len(), bounds.max.len(), bounds.nulls.len()];
    ensure!(lengths == [rows.len(); 3], "the bounds are not those of {} files", rows.len());
    let dtype = condition.dtype.with_nullability(Nullability::Nullable);
    let (min, max) = (from_arrow(&bounds.min, &dtype)?, from_arrow(&bounds.max, &dtype)?);
    let min_passes =
        condition.select(&min.clone().into_array()?, &Bitmap::filled(true, rows.len()))?;
    let is_nan = |value: &Scalar| match (value, FloatBits::of(&dtype)) {
        (Scalar::Float(bits), Some(float)) => float.rank(*bits) == float.nan_rank(),
        _ => false,
    };
    let decide = |(file, (min, max)): (usize, (Scalar, Scalar))| {
        if min == max && min != Scalar::Null && bounds.nulls[file] == 0 {
            return Some(min_passes.get(file));
        }
        let (nulls, nans) = (Some(bounds.nulls[file]), (!is_nan(&max)).then_some(0));
        let stats = Stats { min: Some(min), max: Some(max), nulls, nans, ..Stats::default() };
        let verdict = condition.verdict(&stats, rows[file]);
        (verdict != Verdict::Open).then_some(verdict == Verdict::EveryRow)
    };
    Ok(min.scalars().zip(max.scalars()).enumerate().map(decide).collect())
}
