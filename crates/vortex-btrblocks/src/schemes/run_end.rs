use vortex_array_core::edition::form;
use vortex_array_core::{
    Array, Bitmap, DType, Plain, Result, VTable, Values, Word, vectorized, with_word,
};
use vortex_encodings::RunEnd;

use super::{is_decimal, position_bytes};
use crate::cascade::NODE_BYTES;
use crate::{Cascade, Input, Output, Scheme, SchemeId, sample};

/// One value for each run of equal rows.
#[derive(Clone, Copy, Debug)]
pub struct RunEndScheme {
    decimals: bool,
}

impl RunEndScheme {
    /// For booleans, integers and floats.
    pub const PRIMITIVES: Self = Self { decimals: false };
    /// For whole decimals, which the oldest readers lack.
    pub const DECIMALS: Self = Self { decimals: true };
}

impl Scheme for RunEndScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new(if self.decimals { "run_end.decimals" } else { "run_end" })
    }

    fn produces(&self) -> Vec<Output> {
        let forms = [form::WIDE_RUNS, form::DECIMAL_RUNS].into_iter().filter(|_| self.decimals);
        [RunEnd::ID].into_iter().chain(forms).map(Output::from).collect()
    }

    fn matches(&self, dtype: &DType) -> bool {
        if self.decimals {
            is_decimal(dtype)
        } else {
            matches!(dtype, DType::Bool(_) | DType::Primitive(..))
        }
    }

    fn slowness(&self) -> f64 {
        0.75
    }

    fn estimate(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<f64>> {
        const MIN_AVERAGE_RUN: f64 = 1.2;
        let sample = input.sample()?;
        let starts = run_starts(sample)?;
        // A window's first row starts a run only because its neighbour was left out.
        let windows = sample.len().div_ceil(sample::WINDOW);
        let edges = (0..windows).filter(|window| starts.get(window * sample::WINDOW)).count();
        let share = (starts.count_ones() - edges + 1) as f64 / (sample.len() - windows + 1) as f64;
        if share * MIN_AVERAGE_RUN > 1.0 {
            return Ok(None);
        }
        let runs = share * input.row_count() as f64;
        let values = cascade.estimate(sample.filter(&starts)?, runs.ceil() as usize)?;
        Ok(Some(values + position_bytes(runs, input.row_count()) + 2.0 * NODE_BYTES))
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        let rows = input.rows();
        let starts: Vec<_> = run_starts(rows)?.ones().collect();
        let ends = cascade.compress_positions(starts[1..].iter().copied().chain([rows.len()]))?;
        RunEnd::array(ends, cascade.compress(rows.take(&starts)?)?, rows.len()).map(Some)
    }
}

/// The first row, and each that differs from the one before it.
fn run_starts(rows: &Plain) -> Result<Bitmap> {
    let flips = |bits: &Bitmap| {
        let carries = std::iter::once(u64::from(!bits.get(0)))
            .chain(bits.words().iter().map(|word| word >> 63));
        let words =
            bits.words().iter().zip(carries).map(|(word, carry)| word ^ (word << 1 | carry));
        Bitmap::from_words(words.collect(), bits.len())
    };
    let starts = match rows.values() {
        Values::Bool(bits) => flips(bits),
        _ => with_word!(rows.words()?.width(), W => changes::<W>(rows.words()?.as_slice())),
    };
    Ok(rows.validity().bitmap().map_or_else(|| starts.clone(), |valid| &starts | &flips(valid)))
}

fn changes<W: Word>(values: &[W]) -> Bitmap {
    let mut changed = vec![true; values.len()];
    vectorized!(for ((changed, before), value) in
        changed[1..].iter_mut().zip(values).zip(&values[1..])
    {
        *changed = before != value;
    });
    Bitmap::from_values(&changed, |changed| changed)
}
