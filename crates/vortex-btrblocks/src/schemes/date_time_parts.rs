use vortex_array_core::{Array, DType, Result, VTable};
use vortex_encodings::DateTimeParts;

use crate::{Cascade, Input, Output, Scheme, SchemeId};

/// Splits timestamps that are coarser than their unit, such as whole seconds kept in nanoseconds.
#[derive(Clone, Copy, Debug)]
pub struct DateTimePartsScheme;

impl Scheme for DateTimePartsScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new("date_time_parts")
    }

    fn produces(&self) -> Vec<Output> {
        vec![DateTimeParts::ID.into()]
    }

    fn matches(&self, dtype: &DType) -> bool {
        DateTimeParts::supports(dtype)
    }

    fn estimate(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<f64>> {
        cascade.estimate_children(input, DateTimeParts::encode).map(Some)
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        DateTimeParts::encode(input.rows(), &mut |_, part| cascade.compress_narrowed(part))
            .map(Some)
    }
}
