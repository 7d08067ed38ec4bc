//! The statistics of a whole column, as engines take them.

use vortex_array_core::{DType, Scalar};

use super::{Stats, is_float};

/// What a file says of a column. `None` says nothing.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ColumnStatistics {
    /// No value is smaller.
    pub min: Option<Extreme>,
    /// No value is larger. Floats have none unless they are known to hold no NaN.
    pub max: Option<Extreme>,
    /// The exact number of nulls.
    pub nulls: Option<u64>,
    /// The exact number of NaNs among floats.
    pub nans: Option<u64>,
}

/// A bound on the values of a column.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Extreme {
    /// A value of the column's dtype, never null.
    pub value: Scalar,
    /// Whether some row is known to have this very value. Bounds of strings may be cut short.
    pub exact: bool,
}

impl ColumnStatistics {
    pub(crate) fn new(stats: Option<&Stats>, dtype: &DType) -> Self {
        let unknown = Stats::default();
        let stats = stats.unwrap_or(&unknown);
        let extreme = |bound: &Option<Scalar>, exact| {
            let value = bound.clone().filter(|value| *value != Scalar::Null)?;
            Some(Extreme { value, exact })
        };
        let has_no_nan = !is_float(dtype) || stats.nans == Some(0);
        Self {
            min: extreme(&stats.min, stats.min_is_exact),
            max: extreme(&stats.max, stats.max_is_exact).filter(|_| has_no_nan),
            nulls: if dtype.is_nullable() { stats.nulls } else { Some(0) },
            nans: stats.nans,
        }
    }
}
