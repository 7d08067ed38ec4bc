use std::sync::Arc;

use vortex_array_core::{Array, DType, Result, VTable};
use vortex_entropy::{Binned, Plan};

use crate::{Cascade, Input, Output, Scheme, SchemeId, sample};

/// Entropy-codes skewed numbers, or the steps between them: frequent values, round amounts, and
/// magnitudes of every size.
#[derive(Clone, Copy, Debug)]
pub struct BinnedScheme;

/// Fewer rows do not pay for a model.
const MIN_ROWS: usize = 48;

impl Scheme for BinnedScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new("binned")
    }

    fn produces(&self) -> Vec<Output> {
        vec![Binned::ID.into()]
    }

    fn matches(&self, dtype: &DType) -> bool {
        Binned::supports(dtype)
    }

    fn slowness(&self) -> f64 {
        1.25
    }

    /// Below this, columns gain a few percent in size and filter and sum far more slowly.
    fn query_slowness(&self) -> f64 {
        5.0
    }

    fn estimate(&self, input: &Input, _: &Cascade<'_>) -> Result<Option<f64>> {
        (input.row_count() >= MIN_ROWS).then(|| Ok(plan(input)?.bytes())).transpose()
    }

    fn compress(&self, input: &Input, _: &Cascade<'_>) -> Result<Option<Array>> {
        Binned::encode(input.rows(), &*plan(input)?).map(Some)
    }
}

fn plan(input: &Input) -> Result<Arc<Plan>> {
    input.cached(|| Plan::new(input.sample()?, sample::WINDOW, input.row_count()))
}
