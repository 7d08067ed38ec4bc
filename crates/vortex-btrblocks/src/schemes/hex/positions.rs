use itertools::Itertools;
use vortex_array_core::{Array, DType, Offsets, Plain, Result, VTable, Values};
use vortex_hex::{Positions, Streams};

use super::streams;
use crate::cascade::NODE_BYTES;
use crate::schemes::distinct;
use crate::{Cascade, Input, Output, Scheme, SchemeId};

/// Gives each position in lists of strings a column of its own, where the positions hold different
/// things. It suits the topics of logs, and Merkle proofs.
#[derive(Clone, Copy, Debug)]
pub struct PositionsScheme;

impl Scheme for PositionsScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new("positions")
    }

    fn produces(&self) -> Vec<Output> {
        vec![Positions::ID.into()]
    }

    fn matches(&self, dtype: &DType) -> bool {
        matches!(dtype, DType::List(element, _) if matches!(**element, DType::Utf8(_) | DType::Binary(_)))
    }

    /// Lists have no other scheme, and only all rows show which positions share their values. So this
    /// asks for a turn, and [`compress`](Self::compress) decides.
    fn estimate(&self, input: &Input, _: &Cascade<'_>) -> Result<Option<f64>> {
        Ok(Some(input.bytes_at(8.0)))
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        /// A position that fewer lists reach shares the last stream.
        const MIN_STREAM_ROWS: usize = 64;
        let rows = input.rows();
        let Values::List(lists, elements) = rows.values() else { return Ok(None) };
        let longest = lists.ranges().map(|list| list.len()).k_largest(MIN_STREAM_ROWS);
        let stream_count = longest.last().unwrap_or(0).min(Streams::MAX_STREAMS);
        let elements = elements.slice(lists.span())?;
        let applies = rows.len() >= MIN_STREAM_ROWS && stream_count > 1;
        if !applies
            || elements.validity().bitmap().is_some()
            || !pays(lists, &elements, stream_count)?
        {
            return Ok(None);
        }
        Positions::encode(rows, stream_count, |child| streams::compress_child(child, cascade))
            .map(Some)
    }
}

/// Whether the shorter codes of a dictionary for each position outweigh the values that several of
/// them would hold, and the time to merge them.
fn pays(lists: &Offsets, elements: &Plain, stream_count: usize) -> Result<bool> {
    const STREAM_BITS: f64 = 8.0 * 8.0 * NODE_BYTES;
    const MIN_BITS_PER_ELEMENT: f64 = 0.5;
    // Text and padded words shrink to about a third.
    const BITS_PER_BYTE: f64 = 3.0;
    let Some(distinct) = distinct::at_most(elements, elements.len())? else { return Ok(false) };
    let tags = Positions::tags(lists, stream_count);
    let strings = elements.strings()?;

    // Each value's uses, by stream.
    let mut uses: Vec<u64> = distinct
        .codes
        .iter()
        .zip(&tags)
        .map(|(&code, &tag)| u64::from(code) << 8 | u64::from(tag))
        .collect();
    uses.sort_unstable();
    let weight = |count: usize| count as f64 * (count.max(1) as f64).log2();
    let mut saved = weight(tags.len()) - MIN_BITS_PER_ELEMENT * tags.len() as f64;
    let mut stream_lengths = vec![0; stream_count];
    tags.iter().for_each(|&tag| stream_lengths[usize::from(tag)] += 1);
    saved -= stream_lengths.into_iter().map(|len| weight(len) + STREAM_BITS).sum::<f64>();
    for (value, &row) in uses.chunk_by(|a, b| a >> 8 == b >> 8).zip(&distinct.first_rows) {
        if value.first() != value.last() {
            let copy = BITS_PER_BYTE * strings.get(row).len() as f64;
            let by_stream = value.chunk_by(|a, b| a == b).map(|uses| weight(uses.len()) - copy);
            saved += by_stream.sum::<f64>() - (weight(value.len()) - copy);
        }
    }
    // Values that never repeat need no codes, so there is nothing to save on them.
    let repeating = 1.0 - distinct.first_rows.len() as f64 / tags.len() as f64;
    Ok(saved > 0.0 && repeating > 0.1)
}
