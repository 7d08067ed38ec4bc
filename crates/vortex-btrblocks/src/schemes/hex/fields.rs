use std::cmp::Reverse;
use std::collections::HashMap;

use foldhash::fast::FixedState;
use itertools::Itertools;
use vortex_array_core::{Array, DType, Plain, Result, Strings, VTable};
use vortex_encodings::Dict;
use vortex_hex::{Field, Fields, Streams};

use super::model::{self, Excerpt, SELECTOR, WORD};
use super::{PiecesScheme, repeats, streams};
use crate::cascade::{NODE_BYTES, size};
use crate::{Cascade, Input, Output, Scheme, SchemeId};

/// Sorts byte strings by their length and selector, cuts each kind into 32-byte words, and compresses
/// each word as a column of integers. It suits `uint256`, hashes, addresses, call data and logs.
#[derive(Clone, Copy, Debug)]
pub struct FieldsScheme;

impl Scheme for FieldsScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new("fields")
    }

    fn produces(&self) -> Vec<Output> {
        vec![Fields::ID.into(), Streams::ID.into(), Dict::ID.into()]
    }

    fn matches(&self, dtype: &DType) -> bool {
        matches!(dtype, DType::Binary(_))
    }

    /// Rows of rare shapes are cut into pieces, which come back here.
    fn max_nesting(&self) -> usize {
        2
    }

    fn estimate(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<f64>> {
        value_bytes(input, cascade)?.map(|bytes| model::total_bytes(input, bytes)).transpose()
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        let Some(value_bytes) = value_bytes(input, cascade)? else { return Ok(None) };
        let encode = |rows: &Plain| match by_shape(rows, cascade)? {
            Some(array) => Ok(array),
            None => cascade.compress(rows.clone()),
        };
        // Pieces mix addresses that repeat with numbers, which hide them in an average.
        let least = if is_piece(cascade) { repeats::MIN_VALUE_BYTES } else { 0.0 };
        let value_bytes = value_bytes.max(least);
        match repeats::compress(input.rows(), value_bytes, cascade, &encode)? {
            None => by_shape(input.rows(), cascade),
            array => Ok(array),
        }
    }
}

/// The bytes that a distinct row needs, if a good part of the rows have a common length.
fn value_bytes(input: &Input, cascade: &Cascade<'_>) -> Result<Option<f64>> {
    // Below these schemes, only pieces can have shapes that have not been looked for.
    if cascade.nesting(FieldsScheme.id()) > 1 + cascade.nesting(PiecesScheme.id()) {
        return Ok(None);
    }
    let excerpt = Excerpt::of(input)?;
    let rows = excerpt.rows()?;
    let lengths = rows.iter().map(<[u8]>::len).filter(|&len| len > 0).counts();
    let (commonest, all) = (lengths.values().max().unwrap_or(&0), lengths.values().sum::<usize>());
    Ok((4 * commonest > all || PiecesScheme::suits(rows)).then(|| model::value_bytes(rows)))
}

fn is_piece(cascade: &Cascade<'_>) -> bool {
    cascade.nesting(PiecesScheme.id()) > 0
}

/// What rows must share to be cut alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Shape {
    len: usize,
    /// A call's selector, or where a piece has its padding.
    kind: u32,
}

impl Shape {
    #[inline]
    fn of(row: &[u8], is_piece: bool) -> Self {
        let kind = match (row.first_chunk::<SELECTOR>(), row.as_array::<WORD>()) {
            (Some(&selector), _) if row.len() > WORD && row.len() % WORD == SELECTOR => {
                u32::from_be_bytes(selector)
            }
            // Text, and words that a nested call has shifted, are padded at the end. As integers
            // they would be as wide as hashes.
            (_, Some(word)) if is_piece && word.ends_with(&[0; SELECTOR]) => {
                let zeros =
                    word.as_chunks::<SELECTOR>().0.iter().map(|&part| part == [0; SELECTOR]);
                let leading = zeros.clone().take_while(|&zero| zero).count();
                (leading << 8 | zeros.rev().take_while(|&zero| zero).count()) as u32
            }
            _ => 0,
        };
        Self { len: row.len(), kind }
    }

    /// Whether so many rows repay the nodes of their fields, and the time to compress each.
    fn pays(self, count: usize) -> bool {
        let least = if self.len <= 2 * WORD + SELECTOR { 32 } else { 256 };
        count >= least && self.can_be_cut()
    }

    fn can_be_cut(self) -> bool {
        self.len.div_ceil(WORD) <= Fields::MAX_FIELDS
    }
}

/// The rows with a stream for each common shape, and one for the rest, if a shape is common.
fn by_shape(rows: &Plain, cascade: &Cascade<'_>) -> Result<Option<Array>> {
    let (runs, valid) = (
        runs_of_shapes(rows.strings()?, is_piece(cascade)),
        rows.len() - rows.validity().null_count(),
    );
    let mut counts = HashMap::with_hasher(FixedState::default());
    runs.iter().for_each(|&(shape, count)| *counts.entry(shape).or_default() += count);
    // Null rows are empty.
    counts.entry(Shape::of(&[], false)).and_modify(|count| *count -= rows.validity().null_count());

    let common = counts.into_iter().filter(|&(shape, count)| {
        shape.pays(count) || (count == valid && count > 1 && shape.can_be_cut())
    });
    let common: Vec<(Shape, usize)> = common
        .sorted_by_key(|&(shape, count)| (Reverse(count), shape))
        .take(Streams::MAX_STREAMS - 1)
        .collect();
    if common.is_empty() {
        return Ok(None);
    }
    let mut tags = Vec::with_capacity(rows.len());
    for (shape, count) in runs {
        let tag = common.iter().position(|(other, _)| *other == shape).unwrap_or(common.len());
        tags.resize(tags.len() + count, tag as u8);
    }
    let has_rest = common.iter().map(|(_, count)| count).sum::<usize>() < valid;
    let stream_count = common.len() + usize::from(has_rest);
    let array =
        streams::compress(rows, tags, stream_count, cascade, |tag, stream| match common.get(tag) {
            Some((shape, _)) => Fields::encode(stream, model::widths(shape.len), |field| {
                compress_field(field, cascade)
            }),
            None => cascade.compress(stream.clone()),
        });
    array.map(Some)
}

fn runs_of_shapes(rows: &Strings, is_piece: bool) -> Vec<(Shape, usize)> {
    let shapes = rows.iter().map(|row| Shape::of(row, is_piece));
    shapes.dedup_with_count().map(|(count, shape)| (shape, count)).collect()
}

/// The field's integers, if they are clearly smaller than its raw bytes, which decode faster.
fn compress_field(field: &Field<'_>, cascade: &Cascade<'_>) -> Result<Option<Array>> {
    const WORTH_DECODING: f64 = 0.99;
    let raw = field.raw_rows();
    let raw_bytes = (raw.len() * raw.clone().next().map_or(0, <[u8]>::len)) as f64;
    if raw_bytes < 3.0 * NODE_BYTES || is_noise(raw) {
        return Ok(None);
    }
    let integers = cascade.compress(field.integers()?)?;
    Ok((size(&integers) + NODE_BYTES < WORTH_DECODING * raw_bytes).then_some(integers))
}

/// Whether rows look like hashes: the steps between their first bytes are of every size, and their
/// last bytes differ as often as chance has it.
fn is_noise<'a>(rows: impl ExactSizeIterator<Item = &'a [u8]> + Clone) -> bool {
    const MIN_ROWS: usize = 512;
    let count = rows.len();
    if count < MIN_ROWS || rows.clone().next().is_none_or(|row| row.len() < 16) {
        return false;
    }
    let mut steps = [0; 16];
    for (before, row) in rows.clone().tuple_windows() {
        steps[usize::from(row[0].wrapping_sub(before[0]).wrapping_add(8) >> 4)] += 1;
    }
    if steps.iter().any(|&steps| steps > count / 10) {
        return false;
    }
    // With 32 bits for each row, one row in 64 meets a bit that another has set.
    let mut seen = vec![0_u32; count];
    let collisions = rows.filter_map(<[u8]>::last_chunk).filter(|&&end| {
        let bit = ((u64::from(u32::from_le_bytes(end)) * 32 * count as u64) >> 32) as usize;
        let before = seen[bit / 32];
        seen[bit / 32] |= 1 << (bit % 32);
        before == seen[bit / 32]
    });
    collisions.count() < count / 25
}
