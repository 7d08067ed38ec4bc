//! Stores long values that repeat only once.
//!
//! A hash takes so many bytes that it pays to find repeats that are too rare for a sample to show, or
//! for a dictionary of all rows to gain from.

use std::cmp::Reverse;

use vortex_array_core::{Array, Distinct, Plain, Result};
use vortex_encodings::Dict;

use super::streams::{self, Encode};
use crate::Cascade;
use crate::cascade::NODE_BYTES;
use crate::schemes::{dict, distinct};

/// Shorter values are numbers, whose own schemes find their repeats and more.
pub(super) const MIN_VALUE_BYTES: f64 = 14.0;

/// Sorting `n` random values saves `log2(n)` bits on each, less about these.
const UNSAVED_BITS: f64 = 4.0;

/// The rows, with `encode` given each value once. That is `None` if too little would be saved, for
/// values that `encode` stores in about `value_bytes`.
pub(super) fn compress(
    rows: &Plain,
    value_bytes: f64,
    cascade: &Cascade<'_>,
    encode: Encode<'_>,
) -> Result<Option<Array>> {
    // A pass over the rows has to save this share of them.
    const MIN_SHARE: f64 = 1.0 / 200.0;
    const OVERHEAD: f64 = 12.0 * NODE_BYTES;
    if value_bytes < MIN_VALUE_BYTES {
        return Ok(None);
    }
    let Some(tally) = Tally::of(rows)? else { return Ok(None) };
    let valid = rows.len() - rows.validity().null_count();
    let repeats = (valid - tally.used().count()) as f64;
    if repeats < MIN_SHARE * valid as f64 || repeats * value_bytes < OVERHEAD {
        return Ok(None);
    }
    // Runs need next to no codes, so there is less to save by giving single values none.
    let singles = tally.uses.iter().filter(|&&uses| uses == 1).count();
    if 4 * singles < if tally.comes_in_runs() { 3 * valid } else { valid } {
        return tally.into_dictionary(rows, cascade, encode).map(Some);
    }
    let tags = tally.distinct.codes.iter().map(|&code| u8::from(tally.uses[code as usize] > 1));
    let array = streams::compress(rows, tags.collect(), 2, cascade, |tag, stream| {
        match (tag == 1).then(|| Tally::of(stream)).transpose()?.flatten() {
            Some(tally) => tally.into_dictionary(stream, cascade, encode),
            None => encode(stream),
        }
    });
    array.map(Some)
}

/// The distinct values, and how many valid rows hold each.
struct Tally {
    distinct: Distinct,
    uses: Vec<u32>,
}

impl Tally {
    fn of(rows: &Plain) -> Result<Option<Self>> {
        Ok(distinct::at_most(rows, rows.len())?.map(|distinct| {
            let mut uses = vec![0; distinct.first_rows.len()];
            for (row, &code) in distinct.codes.iter().enumerate() {
                uses[code as usize] += u32::from(rows.validity().is_valid(row));
            }
            Self { distinct, uses }
        }))
    }

    fn used(&self) -> impl Iterator<Item = usize> {
        (0..self.uses.len()).filter(|&code| self.uses[code] > 0)
    }

    /// Whether few values come back after another has followed them.
    fn comes_in_runs(&self) -> bool {
        let runs = self.distinct.codes.chunk_by(|a, b| a == b).count();
        4 * runs < 5 * self.uses.len()
    }

    fn into_dictionary(
        self,
        rows: &Plain,
        cascade: &Cascade<'_>,
        encode: Encode<'_>,
    ) -> Result<Array> {
        let (strings, first_rows) = (rows.strings()?, &self.distinct.first_rows);
        let mut order: Vec<usize> = self.used().collect();
        let renumbered =
            |order: &[usize]| dict::renumbered(&self.distinct, order.iter().copied()).into();
        // In the order of first use, the codes of runs and of repeated sequences ascend. In the other,
        // common values get small codes, and those that are about as common ascend, so that only
        // their steps are stored.
        let count = order.len() as f64;
        let leading_bytes = count * (count.log2() - UNSAVED_BITS).max(0.0) / 8.0;
        let mut orders = vec![(renumbered(&order), leading_bytes)];
        if !self.comes_in_runs() {
            order.sort_by_cached_key(|&code| {
                (Reverse(self.uses[code].ilog2()), strings.get(first_rows[code]))
            });
            orders.push((renumbered(&order), 0.0));
        }
        let (codes, first_rows) = dict::compress_codes(rows, orders, cascade)?;
        Dict::array(codes, encode(&dict::values_at(rows, &first_rows)?)?)
    }
}
