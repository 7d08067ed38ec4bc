//! What is found out about a column of a chunk before anything is decided.

use std::sync::Arc;

use itertools::Itertools;
use vortex_array_core::{DType, Distinct, Plain, Result, Values, Width};

use super::sketch::Sketch;
use crate::stats::Tally;

/// One column of one chunk.
pub(super) struct ColumnChunk {
    /// The rows, or their codes once they are in a dictionary layout.
    pub(super) rows: Plain,
    /// The number of that dictionary.
    pub(super) dictionary: Option<usize>,
    /// The numbering of the rows, which is that of their codes too.
    pub(super) distinct: Option<Arc<Distinct>>,
    /// For rows that a dictionary layout could hold.
    pub(super) values: Option<DistinctValues>,
    pub(super) summary: Summary,
}

pub(super) struct DistinctValues {
    /// Each value once, in the order of the numbering. Without a numbering, the rows themselves.
    pub(super) values: Plain,
    pub(super) sketch: Sketch,
}

/// What the tail and the summary of a file need to know of some rows.
#[derive(Clone)]
pub(super) struct Summary {
    pub(super) tally: Tally,
    pub(super) beyond_precision: bool,
    /// Whether some decimal, at any depth, needs more than 64 bits.
    pub(super) has_wide_decimals: bool,
}

impl ColumnChunk {
    pub(super) fn new(rows: Plain, may_use_dictionary: bool) -> Result<Self> {
        /// Codes save too little on narrower numbers.
        const MIN_SPAN_BITS: u32 = 48;
        let is_string = matches!(rows.dtype(), DType::Utf8(_) | DType::Binary(_));
        let tally = (!(is_string && may_use_dictionary)).then(|| Tally::of(&rows)).transpose()?;
        let range = tally.as_ref().and_then(Tally::interval);
        let is_wide_number = matches!(rows.dtype(), DType::Decimal(..))
            && range.is_some_and(|range| range.span_bits() >= MIN_SPAN_BITS);
        let suits = may_use_dictionary && (is_string || is_wide_number);
        let distinct = (suits && has_repeats(&rows)?).then(|| Distinct::of(&rows)).transpose()?;
        let values = match &distinct {
            Some(distinct) => rows.take(&distinct.first_rows)?,
            None => rows.clone(),
        };
        let tally = match tally {
            Some(tally) => tally,
            None => Tally::of(&values)?.with_nulls(rows.validity().null_count()),
        };
        let sketch = suits.then(|| Sketch::of(&values)).transpose()?;
        Ok(Self {
            summary: Summary::new(&rows, tally)?,
            rows,
            dictionary: None,
            distinct: distinct.map(Arc::new),
            values: sketch.map(|sketch| DistinctValues { values, sketch }),
        })
    }
}

/// Whether enough values repeat to be worth numbering. In a sample of a thousand rows, a few do
/// until nearly all rows differ.
fn has_repeats(rows: &Plain) -> Result<bool> {
    const MIN_REPEATS: usize = 3;
    let sample = sample(rows)?;
    let valid = sample.len() - sample.validity().null_count();
    Ok(Distinct::of(&sample)?.first_rows.len() + MIN_REPEATS <= valid)
}

/// Windows of neighbouring rows, evenly spread.
pub(super) fn sample(rows: &Plain) -> Result<Plain> {
    const WINDOWS: usize = 32;
    const WINDOW_ROWS: usize = 32;
    let start = |window: usize| window * rows.len() / WINDOWS;
    let window = |window| start(window)..start(window + 1).min(start(window) + WINDOW_ROWS);
    rows.take(&(0..WINDOWS).flat_map(window).collect_vec())
}

impl Summary {
    fn new(rows: &Plain, tally: Tally) -> Result<Self> {
        let (mut beyond_precision, mut has_wide_decimals) = (false, false);
        for decimals in nested_decimals(rows)? {
            let nested = rows.dtype().decimal().is_none();
            let found = if nested { Tally::of(&decimals)?.interval() } else { tally.interval() };
            if let Some((found, decimal)) = found.zip(decimals.dtype().decimal()) {
                beyond_precision |= !decimal.range().covers(found);
                has_wide_decimals |= found.width() > Width::W64;
            }
        }
        Ok(Self { tally, beyond_precision, has_wide_decimals })
    }
}

/// The decimals that these rows are or hold, at any depth.
fn nested_decimals(rows: &Plain) -> Result<Vec<Plain>> {
    match (rows.values(), rows.dtype().storage()) {
        (_, DType::Decimal(..)) => Ok(vec![rows.clone()]),
        (Values::Struct(fields), _) => {
            Ok(fields.iter().map(nested_decimals).collect::<Result<Vec<_>>>()?.concat())
        }
        (Values::List(offsets, elements), _) => nested_decimals(&elements.slice(offsets.span())?),
        (Values::FixedSizeList(elements), _) => nested_decimals(elements),
        _ => Ok(Vec::new()),
    }
}
