//! Writes rows as blocks of tokens and raw bits.

use vortex_array_core::{BLOCK, Interval, Plain, Result, Validity, Word, ensure, i256, vectorized};

use super::Goal;
use super::bits::{BitWriter, SHORT};
use super::contexts::Contexts;
use super::decode::Blocks;
use super::fit::{Census, Effort};
use super::model::Model;
use super::plan::{Plan, steps, with_numbers};
use super::rans::Pages;
use super::symbols::Symbols;
use super::tans::{self, LANES};
use super::weights::{MAX_STATE_BITS, SYMBOLS};

/// The most that a block takes: an anchor, and for each row a symbol and 255 raw bits.
const MAX_BLOCK_BYTES: usize = (BLOCK + 1) * (MAX_STATE_BITS as usize + 256) / 8;

/// Encodes for `vxc.binned_v2` if there is a goal, and else for `vxc.binned`.
pub(crate) fn blocks(rows: &Plain, plan: &Plan, goal: Option<Goal>) -> Result<Blocks> {
    ensure!(!rows.is_empty(), "there are no rows to put in bins");
    ensure!(u32::try_from(rows.len() + LANES).is_ok(), "{} rows are too many for bins", rows.len());
    with_numbers!(rows, numbers => encode(&numbers, rows.validity(), plan, goal))
}

fn encode<W: Word>(
    values: &[W],
    validity: &Validity,
    plan: &Plan,
    goal: Option<Goal>,
) -> Result<Blocks> {
    let (min, max) = vectorized!(
        values.iter().fold((W::MAX, W::MIN), |(min, max), &value| (min.min(value), max.max(value)))
    );
    let span_bits = Interval::new(min.resize(), max.resize()).span_bits();
    let len = values.len();
    let (numbers, anchors) = if plan.differences {
        let steps = steps(values, len);
        let anchor = |row: usize| {
            let step = if validity.is_valid(row) { steps[row] } else { W::ZERO };
            values[row].wrapping_sub(step).wrapping_sub(min)
        };
        let anchors = (0..len).step_by(BLOCK).map(anchor).collect();
        (steps, anchors)
    } else {
        (values.to_vec(), Vec::new())
    };

    let census = Census::take(numbers, validity, &plan.grid, Effort::Thorough);
    let wants_few_bins = goal == Some(Goal::Speed) && span_bits <= 32 && len >= 16 * BLOCK;
    let (mut bins, tokens, multiples) = census.into_tokens(if wants_few_bins { 0.06 } else { 0.0 });
    let mut raw_bits = [0; SYMBOLS];
    raw_bits.iter_mut().zip(&bins).for_each(|(bits, bin)| *bits = bin.bits);

    let has_nulls = validity.bitmap().is_some();
    let token_count = bins.len() + usize::from(has_nulls);
    let mut symbols = Symbols::new(&tokens, token_count, goal.unwrap_or(Goal::Speed));
    if let Some(goal) = goal
        && let Some(contexts) = Contexts::fit(&tokens, bins.len(), goal)
        && contexts.symbols.cost(goal) < symbols.cost(goal)
    {
        bins = contexts.reorder(&bins);
        symbols = contexts.symbols;
    }
    let pages =
        goal.map(|goal| Pages::encode(&symbols.bytes, &symbols.weights, symbols.lane_bits(goal)));
    let mut encoder = pages.is_none().then(|| tans::Encoder::new(&symbols.weights[0]));

    let max_bits = raw_bits.into_iter().map(u32::from).fold(0, u32::max);
    let (mut bytes, mut starts, mut scratch) = (Vec::new(), vec![0], vec![0; MAX_BLOCK_BYTES + 8]);
    let block_symbols = symbols.bytes.chunks(symbols.token_bits.symbols(BLOCK));
    let rows = tokens.chunks(BLOCK).zip(multiples.chunks(BLOCK));
    for (index, (symbols, (tokens, multiples))) in block_symbols.zip(rows).enumerate() {
        bytes.extend_from_slice(vectorized!({
            let mut writer = BitWriter::new(&mut scratch);
            if let Some(encoder) = &mut encoder {
                encoder.write(&mut writer, symbols.as_chunks().0);
            }
            if let Some(&anchor) = anchors.get(index) {
                writer.write::<W>(anchor, span_bits);
            }
            let done = match SHORT.checked_div(max_bits) {
                None => tokens.len(),
                Some(0 | 1) => 0,
                Some(2 | 3) => write_short::<W, 2>(&mut writer, &raw_bits, tokens, multiples),
                Some(_) => write_short::<W, 4>(&mut writer, &raw_bits, tokens, multiples),
            };
            for (&token, &multiple) in tokens[done..].iter().zip(&multiples[done..]) {
                writer.write(multiple, raw_bits[usize::from(token)].into());
            }
            writer.finish()
        }));
        starts.push(bytes.len());
    }
    if pages.is_some() && bytes.is_empty() {
        starts.truncate(1);
    }

    let (min, centre): (i256, i256) = (min.resize(), plan.grid.centre.resize::<W>().resize());
    let (differences, Symbols { token_bits, weights, .. }) = (plan.differences, symbols);
    let model = Model { min, span_bits, differences, centre, bins, has_nulls, token_bits, weights };
    Ok(Blocks::new(model, bytes.into(), starts, pages.transpose()?, len))
}

/// Writes groups of `N` rows, whose raw bits one store holds, and returns the number of rows.
#[inline(always)]
fn write_short<W: Word, const N: usize>(
    writer: &mut BitWriter<'_>,
    raw_bits: &[u8; SYMBOLS],
    tokens: &[u8],
    multiples: &[W],
) -> usize {
    let groups = tokens.as_chunks::<N>().0;
    for (tokens, multiples) in groups.iter().zip(multiples.as_chunks::<N>().0) {
        let (mut joined, mut count) = (0, 0);
        for (&token, multiple) in tokens.iter().zip(multiples) {
            let bits = u32::from(raw_bits[usize::from(token)]);
            joined |= (multiple.limbs()[0] & !(u64::MAX << bits)) << count;
            count += bits;
        }
        writer.write_short(joined, count);
    }
    N * groups.len()
}
