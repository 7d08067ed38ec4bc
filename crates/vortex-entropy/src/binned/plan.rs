//! Decides from a sample what the bins will hold, and estimates the size.

use vortex_array_core::{BLOCK, Buffer, Plain, Result, Validity, Values, Word, ensure};

use crate::binned::contexts;
use crate::binned::fit::{Census, Effort, Grid, spread_bits};

/// Evaluates an expression with the rows as a buffer of words of at least 64 bits, in which a null
/// repeats the row before it.
macro_rules! with_numbers {
    ($rows:expr, $numbers:ident => $body:expr) => {
        match $rows.words().map(vortex_array_core::Words::width) {
            Ok(vortex_array_core::Width::W256) => {
                let $numbers = $crate::binned::plan::numbers::<vortex_array_core::i256>($rows)?;
                $body
            }
            Ok(vortex_array_core::Width::W128) => {
                let $numbers = $crate::binned::plan::numbers::<i128>($rows)?;
                $body
            }
            _ => {
                let $numbers = $crate::binned::plan::numbers::<i64>($rows)?;
                $body
            }
        }
    };
}
pub(crate) use with_numbers;

pub(crate) fn numbers<W: Word>(rows: &Plain) -> Result<Buffer<W>> {
    let numbers = match rows.values() {
        Values::Bool(bits) => bits.iter().map(|bit| i8::from(bit).resize()).collect(),
        _ => rows.words()?.to_buffer(rows.dtype().is_unsigned()),
    };
    if rows.validity().bitmap().is_none() {
        return Ok(numbers);
    }
    let mut filled = numbers.to_vec();
    rows.validity().fill_nulls(&mut filled);
    Ok(filled.into())
}

/// The step into each value. The first of a window has none, and repeats the next.
pub(crate) fn steps<W: Word>(values: &[W], window: usize) -> Vec<W> {
    let mut steps = Vec::with_capacity(values.len());
    for window in values.chunks(window) {
        steps.push(window.get(1).map_or(W::ZERO, |second| second.wrapping_sub(window[0])));
        steps.extend(window.iter().zip(&window[1..]).map(|(&from, to)| to.wrapping_sub(from)));
    }
    steps
}

/// How [`Binned::encode`](crate::Binned::encode) looks at rows: whole or as steps, around which
/// centre, and as multiples of what.
#[derive(Clone, Debug)]
pub struct Plan {
    pub(crate) differences: bool,
    pub(crate) grid: Grid,
    bytes: f64,
}

impl Plan {
    /// The best plan for `row_count` rows like those of a sample, which consists of windows of
    /// `window` neighbouring rows.
    ///
    /// # Errors
    ///
    /// If the sample or the window is empty, or the rows are neither numbers nor booleans.
    pub fn new(sample: &Plain, window: usize, row_count: usize) -> Result<Self> {
        Self::of(sample, window, row_count, false)
    }

    /// Like [`new`](Self::new), for [`encode_v2`](crate::Binned::encode_v2), which can code a row by
    /// the one before it.
    pub fn for_v2(sample: &Plain, window: usize, row_count: usize) -> Result<Self> {
        Self::of(sample, window, row_count, true)
    }

    fn of(sample: &Plain, window: usize, row_count: usize, has_contexts: bool) -> Result<Self> {
        ensure!(!sample.is_empty() && window > 0, "there are no rows to put in bins");
        let in_contexts =
            if has_contexts { contexts::estimate(sample, window, row_count)? } else { None };
        Ok(
            with_numbers!(sample, numbers => Self::best(numbers.to_vec(), sample.validity(), window, row_count, in_contexts)),
        )
    }

    /// About how many bytes all rows will take.
    pub fn bytes(&self) -> f64 {
        self.bytes
    }

    fn best<W: Word>(
        values: Vec<W>,
        validity: &Validity,
        window: usize,
        row_count: usize,
        bytes_in_contexts: Option<f64>,
    ) -> Self {
        /// The states of the entropy coder, the size of the block, and its last byte.
        const BYTES_PER_BLOCK: f64 = 11.0;
        const FIXED_BYTES: f64 = 64.0;
        let (scale, blocks) = (row_count as f64 / values.len() as f64, row_count.div_ceil(BLOCK));
        let plan = |numbers: Vec<W>, differences, anchor_bytes: f64| {
            let grid = Grid::choose(&numbers);
            let bits =
                Census::take(numbers, validity, &grid, Effort::Sample { window }).bits(scale);
            let overhead = FIXED_BYTES + (BYTES_PER_BLOCK + anchor_bytes) * blocks as f64;
            Self { differences, grid, bytes: bits * scale / 8.0 + overhead }
        };
        let (steps, value_bits) = (steps(&values, window), spread_bits(&values));
        let stepped =
            (spread_bits(&steps) < value_bits).then(|| plan(steps, true, value_bits / 8.0));
        let mut direct = plan(values, false, 0.0);
        direct.bytes =
            bytes_in_contexts.map_or(direct.bytes, |bytes| direct.bytes.min(FIXED_BYTES + bytes));
        stepped.filter(|stepped| stepped.bytes < direct.bytes).unwrap_or(direct)
    }
}
