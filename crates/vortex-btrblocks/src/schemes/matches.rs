use std::sync::Arc;

use vortex_array_core::{Array, DType, Result, Slots, VTable};
use vortex_entropy::{Matches, Parse};

use super::{BinnedScheme, is_worth_a_pass};
use crate::cascade::NODE_BYTES;
use crate::{Cascade, Input, Output, Scheme, SchemeId};

/// Copies sequences of numbers that have occurred before, such as the keys of each snapshot.
#[derive(Clone, Copy, Debug)]
pub struct MatchesScheme;

/// About what the gap, the length and the distance of a match take.
const BYTES_PER_MATCH: f64 = 2.5;

impl Scheme for MatchesScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new("matches")
    }

    fn produces(&self) -> Vec<Output> {
        vec![Matches::ID.into()]
    }

    fn matches(&self, dtype: &DType) -> bool {
        matches!(dtype, DType::Primitive(..) | DType::Decimal(..))
    }

    fn slowness(&self) -> f64 {
        0.4
    }

    fn query_slowness(&self) -> f64 {
        2.0
    }

    /// No sample shows repeats that lie far apart, so all rows are parsed.
    fn estimate(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<f64>> {
        let min_share_matched = if cascade.is_compact() { 0.05 } else { 0.3 };
        if !is_worth_a_pass(input, cascade) {
            return Ok(None);
        }
        let parse = parse(input)?;
        let (literals, len) = (parse.literals(), input.row_count());
        if ((len - literals.len()) as f64) < min_share_matched * len as f64 {
            return Ok(None);
        }
        let matches = BYTES_PER_MATCH * parse.match_count() as f64 + 5.0 * NODE_BYTES;
        Ok(Some(
            cascade.estimate(literals.clone(), literals.len())? + matches + input.bytes_at(0.0),
        ))
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        let hidden = cascade.hidden_from_vortex();
        let array = Matches::encode(input.rows(), &*parse(input)?, &mut |slot, child| match slot {
            Matches::LITERALS | Slots::VALIDITY => hidden.compress(child),
            _ => hidden.compress_narrowed(child),
        });
        array.map(Some)
    }
}

/// A match has to stand for about twice its own bytes, as the rows that repeat are the cheap ones.
fn parse(input: &Input) -> Result<Arc<Parse>> {
    input.cached(|| {
        let bytes_per_row = BinnedScheme::V2.plan(input)?.bytes() / input.row_count() as f64;
        let min_length = (2.4 * BYTES_PER_MATCH / bytes_per_row).ceil() as usize;
        Parse::new(input.rows(), min_length.clamp(1, 48))
    })
}
