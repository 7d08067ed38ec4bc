//! What is known of some rows without reading them.

mod column;
mod floats;
mod tally;

use vortex_array_core::{DType, PType, Scalar};

pub use self::column::{ColumnStatistics, Extreme};
pub(crate) use self::floats::FloatBits;
pub(crate) use self::tally::Tally;

/// The longest bound of a string column that is written.
pub(crate) const BOUND_BYTES: usize = 64;

/// The statistics of a zone or of a whole column. `None` and a null say nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Stats {
    /// At most the smallest value, NaNs apart.
    pub(crate) min: Option<Scalar>,
    /// At least the largest value, NaNs apart.
    pub(crate) max: Option<Scalar>,
    /// Whether the file that was read says that a row has the very value of the bound.
    pub(crate) min_is_exact: bool,
    pub(crate) max_is_exact: bool,
    pub(crate) nulls: Option<u64>,
    pub(crate) nans: Option<u64>,
}

pub(crate) fn is_float(dtype: &DType) -> bool {
    dtype.ptype().is_some_and(PType::is_float)
}

pub(crate) fn is_string(dtype: &DType) -> bool {
    matches!(dtype.storage(), DType::Utf8(_) | DType::Binary(_))
}

/// Whether values have a smallest and a largest one.
pub(crate) fn is_ordered(dtype: &DType) -> bool {
    dtype.is_number() || is_string(dtype) || matches!(dtype.storage(), DType::Bool(_))
}
