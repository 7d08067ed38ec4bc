use vortex_array_core::{Array, DType, Result, VTable, Values};
use vortex_encodings::Constant;

use super::{is_decimal, is_small_scalar};
use crate::{Cascade, Input, Output, Scheme, SchemeId};

/// One scalar for rows that are all equal, or all null.
#[derive(Clone, Copy, Debug)]
pub struct ConstantScheme;

impl Scheme for ConstantScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new("constant")
    }

    fn produces(&self) -> Vec<Output> {
        vec![Constant::ID.into()]
    }

    fn matches(&self, dtype: &DType) -> bool {
        is_small_scalar(dtype)
            || is_decimal(dtype)
            || matches!(dtype, DType::Utf8(_) | DType::Binary(_))
    }

    fn estimate(&self, input: &Input, _: &Cascade<'_>) -> Result<Option<f64>> {
        let rows = input.rows();
        let equal = || match rows.values() {
            Values::Bool(bits) => [0, bits.len()].contains(&bits.count_ones()),
            Values::Strings(strings) => strings.iter().all(|bytes| bytes == strings.get(0)),
            _ => input.range().min() == input.range().max(),
        };
        let nulls = rows.validity().null_count();
        let constant = nulls == rows.len() || (nulls == 0 && equal());
        Ok((constant && input.is_accepted_scalar(&rows.scalar_at(0)?)).then_some(0.0))
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        if self.estimate(input, cascade)?.is_none() {
            return Ok(None);
        }
        let rows = input.rows();
        Constant::array(rows.dtype().clone(), rows.scalar_at(0)?, rows.len()).map(Some)
    }
}
