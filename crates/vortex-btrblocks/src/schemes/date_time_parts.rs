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
        if has_negative_times(input)? {
            return Ok(None);
        }
        DateTimeParts::encode(input.rows(), &mut |_, part| cascade.compress_narrowed(part))
            .map(Some)
    }
}

/// Whether a row lies before 1970 and not at midnight. Its time of day would be negative, which
/// Vortex 0.36 refuses.
fn has_negative_times(input: &Input) -> Result<bool> {
    let DType::Extension(extension) = input.rows().dtype() else { return Ok(false) };
    let per_day = extension.time_unit().map_or(1, |unit| unit.per_day());
    let moments = input.rows().words()?.as_slice::<i64>();
    Ok(input.range().min() < 0 && moments.iter().any(|moment| moment % per_day < 0))
}
