//! A predicate, resolved against the columns of a file.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use vortex_array_core::{Array, Bitmap, DType, ErrorKind, Plain, Result};

use super::wanted::Wanted;
use crate::parts::nested_field;
use crate::stats::Stats;

/// With fewer than one candidate in so many rows, taking them costs less than testing all.
const FEW_CANDIDATES: usize = 256;

/// As it has no negation above the columns, it only ever needs to know where a part is true.
#[derive(Clone, Debug)]
pub(crate) enum Filter {
    Column(Arc<Condition>),
    All(Vec<Filter>),
    Any(Vec<Filter>),
}

/// A test of one column, or of a field within it.
#[derive(Debug)]
pub(crate) struct Condition {
    pub(crate) column: usize,
    /// The position of each field on the way down from the column.
    pub(super) path: Vec<usize>,
    pub(super) dtype: DType,
    /// `None` stands for the nulls.
    pub(super) wanted: Option<Arc<Wanted>>,
    pub(super) negated: bool,
}

/// For which rows statistics show a condition to be true.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    NoRow,
    EveryRow,
    Open,
}

impl Filter {
    pub(crate) fn constant(value: bool) -> Self {
        if value { Self::All(Vec::new()) } else { Self::Any(Vec::new()) }
    }

    pub(crate) fn as_constant(&self) -> Option<bool> {
        match self {
            Self::All(parts) if parts.is_empty() => Some(true),
            Self::Any(parts) if parts.is_empty() => Some(false),
            _ => None,
        }
    }

    /// The columns that are tested, ascending.
    pub(crate) fn columns(&self) -> Vec<usize> {
        match self {
            Self::Column(condition) => vec![condition.column],
            Self::All(parts) | Self::Any(parts) => {
                parts.iter().flat_map(Self::columns).sorted_unstable().dedup().collect()
            }
        }
    }

    /// What is left of the filter, given a verdict on each condition.
    pub(crate) fn prune(&self, verdict: &impl Fn(&Condition) -> Result<Verdict>) -> Result<Self> {
        let (parts, decisive) = match self {
            Self::Column(condition) if !condition.path.is_empty() => return Ok(self.clone()),
            Self::Column(condition) => {
                return Ok(match verdict(condition)? {
                    Verdict::Open => self.clone(),
                    settled => Self::constant(settled == Verdict::EveryRow),
                });
            }
            Self::All(parts) => (parts, false),
            Self::Any(parts) => (parts, true),
        };
        let mut open = Vec::new();
        for part in parts {
            let part = part.prune(verdict)?;
            match part.as_constant() {
                Some(value) if value == decisive => return Ok(part),
                Some(_) => {}
                None => open.push(part),
            }
        }
        Ok(if decisive { Self::Any(open) } else { Self::All(open) })
    }

    /// Those of the `candidates` that pass, given those of any candidates that pass a condition.
    /// Once no row is left undecided, further conditions are not asked for.
    pub(crate) fn select(
        &self,
        candidates: Bitmap,
        select: &impl Fn(&Condition, &Bitmap) -> Result<Bitmap>,
    ) -> Result<Bitmap> {
        match self {
            _ if candidates.count_ones() == 0 => Ok(candidates),
            Self::Column(condition) => select(condition, &candidates),
            Self::All(parts) => {
                parts.iter().try_fold(candidates, |left, part| part.select(left, select))
            }
            Self::Any(parts) => {
                let none = Bitmap::filled(false, candidates.len());
                parts.iter().try_fold(none, |passed, part| {
                    Ok(&passed | &part.select(&candidates & &!&passed, select)?)
                })
            }
        }
    }
}

impl Condition {
    /// The values of the column that pass, unless the condition is negated, nested or for nulls.
    pub(crate) fn wanted_values(&self) -> Option<&Wanted> {
        self.wanted.as_deref().filter(|_| !self.negated && self.path.is_empty())
    }

    /// Those of the `candidates` among the rows of its column for which the condition is true.
    pub(crate) fn select(&self, column: &Array, candidates: &Bitmap) -> Result<Bitmap> {
        let passed = if candidates.count_ones() * FEW_CANDIDATES < candidates.len() {
            let picked = column.filter(candidates).and_then(Plain::into_array);
            picked.and_then(|rows| self.test(&rows)).map(|passed| passed.spread(candidates))
        } else {
            self.test(column).map(|passed| &passed & candidates)
        };
        match passed {
            Err(error) if error.kind() == ErrorKind::Limit && column.len() > 1 => {
                let half = |rows: Range<usize>| {
                    self.select(&column.slice(rows.clone())?, &candidates.slice(rows))
                };
                let middle = column.len() / 2;
                Ok(Bitmap::concat([&half(0..middle)?, &half(middle..column.len())?]))
            }
            passed => passed,
        }
    }

    fn test(&self, column: &Array) -> Result<Bitmap> {
        let array = &nested_field(column, &self.path)?;
        let valid = array.validity()?.to_bitmap(array.len());
        Ok(match (&self.wanted, self.negated) {
            (None, false) => !&valid,
            (None, true) => valid,
            (Some(wanted), false) => &valid & &wanted.select(array)?,
            (Some(wanted), true) => &valid & &!&wanted.select(array)?,
        })
    }

    /// The verdict for so many rows with these statistics.
    pub(crate) fn verdict(&self, stats: &Stats, rows: u64) -> Verdict {
        let nulls = if self.dtype.is_nullable() { stats.nulls } else { Some(0) };
        let (none_null, all_null) = (nulls == Some(0), nulls == Some(rows));
        let (no_row, every_row) = match (&self.wanted, self.negated) {
            (None, false) => (none_null, all_null),
            (None, true) => (all_null, none_null),
            (Some(wanted), negated) => {
                let overlap = wanted.overlap(stats, &self.dtype);
                let (none, all) = (!overlap.possible, overlap.certain);
                let (none, all) = if negated { (all, none) } else { (none, all) };
                (none || all_null, all && none_null)
            }
        };
        match (no_row, every_row) {
            (true, _) => Verdict::NoRow,
            (_, true) => Verdict::EveryRow,
            _ => Verdict::Open,
        }
    }
}
