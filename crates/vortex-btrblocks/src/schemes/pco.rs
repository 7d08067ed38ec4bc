use vortex_array_core::edition::form;
use vortex_array_core::{Array, DType, Result, VTable, Width};
use vortex_encodings::Pco;

use crate::{Cascade, Input, Output, Scheme, SchemeId};

/// Entropy-codes integers and floats. It is smaller than packing bits, and several times as slow.
#[derive(Clone, Copy, Debug)]
pub struct PcoScheme;

/// Fewer rows do not pay for a model.
const MIN_ROWS: usize = 32;

impl Scheme for PcoScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new("pco")
    }

    fn produces(&self) -> Vec<Output> {
        vec![Pco::ID.into()]
    }

    fn matches(&self, dtype: &DType) -> bool {
        matches!(dtype, DType::Primitive(ptype, _) if ptype.width() >= self.min_width())
    }

    fn min_width(&self) -> Width {
        Width::W16
    }

    fn estimate(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<f64>> {
        // All rows get finer bins than a sample does, and have no jumps between windows.
        const GAIN_ON_ALL_ROWS: f64 = 0.93;
        let has_nulls = input.rows().validity().bitmap().is_some();
        if input.row_count() < MIN_ROWS || has_nulls && !cascade.permits(form::PCO_VALIDITY) {
            return Ok(None);
        }
        let sample = Pco::encode(input.sample()?, &mut |_, valid| valid.into_array())?;
        let model = sample.view::<Pco>().map_or(0, |pco| pco.data().model_bytes());
        let scale = input.row_count() as f64 / sample.len() as f64;
        Ok(Some(model as f64 + GAIN_ON_ALL_ROWS * scale * (sample.nbytes() - model) as f64))
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        Pco::encode(input.rows(), &mut |_, valid| cascade.compress(valid)).map(Some)
    }
}
