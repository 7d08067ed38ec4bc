use std::sync::Arc;

use vortex_array_core::{Array, DType, Result, VTable};
use vortex_entropy::{Binned, Goal, Plan};

use crate::{Cascade, Input, Output, Scheme, SchemeId, sample};

/// Entropy-codes skewed numbers, or the steps between them: frequent values, round amounts, and
/// magnitudes of every size.
#[derive(Clone, Copy, Debug)]
pub struct BinnedScheme {
    is_v2: bool,
}

impl BinnedScheme {
    /// Writes `vxc.binned`.
    pub const V1: Self = Self { is_v2: false };
    /// Writes `vxc.binned_v2`, which decodes on vector instructions. It replaces [`V1`](Self::V1).
    pub const V2: Self = Self { is_v2: true };

    pub(super) fn plan(self, input: &Input) -> Result<Arc<Plan>> {
        let new = if self.is_v2 { Plan::for_v2 } else { Plan::new };
        input.cached(|| new(input.sample()?, sample::WINDOW, input.row_count()))
    }
}

/// Fewer rows do not pay for a model.
const MIN_ROWS: usize = 48;

impl Scheme for BinnedScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new(if self.is_v2 { "binned.v2" } else { "binned" })
    }

    fn replaces(&self) -> Vec<SchemeId> {
        self.is_v2.then(|| Self::V1.id()).into_iter().collect()
    }

    fn produces(&self) -> Vec<Output> {
        vec![if self.is_v2 { Binned::V2_ID } else { Binned::ID }.into()]
    }

    fn matches(&self, dtype: &DType) -> bool {
        Binned::supports(dtype)
    }

    fn slowness(&self) -> f64 {
        if self.is_v2 { 0.8 } else { 1.25 }
    }

    /// Below this, columns gain a few percent in size and filter and sum far more slowly.
    fn query_slowness(&self) -> f64 {
        if self.is_v2 { 3.0 } else { 5.0 }
    }

    fn estimate(&self, input: &Input, _: &Cascade<'_>) -> Result<Option<f64>> {
        (input.row_count() >= MIN_ROWS).then(|| Ok(self.plan(input)?.bytes())).transpose()
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        let (rows, plan) = (input.rows(), self.plan(input)?);
        let goal = if cascade.is_compact() { Goal::Size } else { Goal::Speed };
        if self.is_v2 { Binned::encode_v2(rows, &plan, goal) } else { Binned::encode(rows, &plan) }
            .map(Some)
    }
}
