use vortex_array_core::edition::form;
use vortex_array_core::{
    Array, Bitmap, DType, Plain, Result, Scalar, VTable, Values, Word, with_word,
};
use vortex_encodings::{Patches, Sparse};

use super::{is_decimal, is_small_scalar, position_bytes};
use crate::cascade::NODE_BYTES;
use crate::{Cascade, Input, Output, Scheme, SchemeId, sample};

/// Stores only the rows that differ from one dominant value, or from null.
#[derive(Clone, Copy, Debug)]
pub struct SparseScheme {
    decimals: bool,
}

impl SparseScheme {
    /// For booleans, integers and floats.
    pub const PRIMITIVES: Self = Self { decimals: false };
    /// For whole decimals, which the oldest readers lack.
    pub const DECIMALS: Self = Self { decimals: true };
}

impl Scheme for SparseScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new(if self.decimals { "sparse.decimals" } else { "sparse" })
    }

    fn produces(&self) -> Vec<Output> {
        let form = self.decimals.then_some(form::WIDE_RUNS);
        [Sparse::ID].into_iter().chain(form).map(Output::from).collect()
    }

    fn matches(&self, dtype: &DType) -> bool {
        if self.decimals { is_decimal(dtype) } else { is_small_scalar(dtype) }
    }

    fn slowness(&self) -> f64 {
        0.1
    }

    fn estimate(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<f64>> {
        let sample = input.sample()?;
        let fill = dominant(sample)?;
        let others = differing(sample, &fill)?;
        let share = (others.count_ones() as f64).max(0.5) / sample.len() as f64;
        // A bitmap is so fast that patches must halve it.
        let is_bool = matches!(sample.dtype(), DType::Bool(_));
        if share > if is_bool { 1.0 / 32.0 } else { 0.5 } || !input.is_accepted_scalar(&fill) {
            return Ok(None);
        }
        let count = share * input.row_count() as f64;
        let values = cascade.estimate(sample.filter(&others)?, count.ceil() as usize)?;
        Ok(Some(values + position_bytes(count, input.row_count()) + 2.0 * NODE_BYTES))
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        let (rows, fill) = (input.rows(), dominant(input.sample()?)?);
        let others: Vec<_> = differing(rows, &fill)?.ones().collect();
        if others.is_empty() {
            return Ok(None);
        }
        let values = cascade.compress(rows.take(&others)?)?;
        Sparse::array(fill, &Patches::new(cascade.compress_positions(others)?, values)?, rows.len())
            .map(Some)
    }
}

/// The value of most rows, if there is one: such a value is also the median.
fn dominant(sample: &Plain) -> Result<Scalar> {
    if 2 * sample.validity().null_count() >= sample.len() {
        return Ok(Scalar::Null);
    }
    Ok(match sample.values() {
        Values::Bool(bits) => Scalar::Bool(2 * bits.count_ones() > bits.len()),
        _ => with_word!(sample.words()?.width(), W => {
            Scalar::from_word(sample::median(sample.words()?.as_slice::<W>()), sample.dtype())
        }),
    })
}

fn differing(rows: &Plain, fill: &Scalar) -> Result<Bitmap> {
    let valid = rows.validity().to_bitmap(rows.len());
    let unequal = match (fill, rows.values()) {
        (Scalar::Null, _) => return Ok(valid),
        (Scalar::Bool(true), Values::Bool(bits)) => !bits,
        (_, Values::Bool(bits)) => bits.clone(),
        _ => {
            with_word!(rows.words()?.width(), W => unequal::<W>(rows.words()?.as_slice(), fill.to_word()))
        }
    };
    Ok(&unequal | &!&valid)
}

fn unequal<W: Word>(values: &[W], fill: W) -> Bitmap {
    Bitmap::from_values(values, move |value| value != fill)
}
