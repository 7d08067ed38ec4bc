//! Writes rows as blocks of tokens and raw bits.

use vortex_array_core::{BLOCK, Interval, Plain, Result, Validity, Word, ensure, i256, vectorized};

use crate::ans::{self, LANES, MAX_STATE_BITS, Weights};
use crate::bits::BitWriter;
use crate::decode::Blocks;
use crate::fit::{Census, Effort};
use crate::model::Model;
use crate::plan::{Plan, steps, with_numbers};
use crate::symbols::Symbols;

/// The most that a block takes: an anchor, and for each row a symbol and 255 raw bits.
const MAX_BLOCK_BYTES: usize = (BLOCK + 1) * (MAX_STATE_BITS as usize + 256) / 8;

pub(crate) fn blocks(rows: &Plain, plan: &Plan) -> Result<Blocks> {
    ensure!(!rows.is_empty(), "there are no rows to put in bins");
    Ok(with_numbers!(rows, numbers => encode(numbers, rows.validity(), plan)))
}

fn encode<W: Word>(values: Vec<W>, validity: &Validity, plan: &Plan) -> Blocks {
    let (min, max) = vectorized!(
        values.iter().fold((W::MAX, W::MIN), |(min, max), &value| (min.min(value), max.max(value)))
    );
    let span_bits = Interval::new(min.resize(), max.resize()).span_bits();
    let len = values.len();
    let (numbers, anchors) = if plan.differences {
        let steps = steps(&values, len);
        let anchor = |row: usize| {
            let step = if validity.is_valid(row) { steps[row] } else { W::ZERO };
            values[row].wrapping_sub(step).wrapping_sub(min)
        };
        let anchors = (0..len).step_by(BLOCK).map(anchor).collect();
        (steps, anchors)
    } else {
        (values, Vec::new())
    };

    let census = Census::take(numbers, validity, &plan.grid, Effort::Thorough);
    let (bins, tokens, multiples) = census.into_tokens();
    let has_nulls = validity.bitmap().is_some();
    let Symbols { token_bits, bytes: symbols, counts } =
        Symbols::new(&tokens, bins.len() + usize::from(has_nulls));
    let weights = Weights::from_counts(&counts);

    let mut raw_bits = [0; ans::SYMBOLS];
    raw_bits.iter_mut().zip(&bins).for_each(|(bits, bin)| *bits = bin.bits);
    let has_raw_bits = raw_bits.iter().any(|&bits| bits > 0);
    let (mut encoder, mut scratch) = (ans::Encoder::new(&weights), vec![0; MAX_BLOCK_BYTES + 8]);
    let (mut bytes, mut starts) = (Vec::new(), vec![0]);
    let rounds = symbols.as_chunks::<LANES>().0.chunks(token_bits.rounds(BLOCK));
    let rows = tokens.chunks(BLOCK).zip(multiples.chunks(BLOCK));
    for (index, (rounds, (tokens, multiples))) in rounds.zip(rows).enumerate() {
        bytes.extend_from_slice(vectorized!({
            let mut writer = BitWriter::new(&mut scratch);
            encoder.write(&mut writer, rounds);
            if let Some(&anchor) = anchors.get(index) {
                writer.write::<W>(anchor, span_bits);
            }
            if has_raw_bits {
                for (&token, &multiple) in tokens.iter().zip(multiples) {
                    writer.write(multiple, raw_bits[usize::from(token)].into());
                }
            }
            writer.finish()
        }));
        starts.push(bytes.len());
    }

    let (min, centre): (i256, i256) = (min.resize(), plan.grid.centre.resize::<W>().resize());
    let differences = plan.differences;
    let model = Model { min, span_bits, differences, centre, bins, has_nulls, token_bits, weights };
    Blocks::new(model, bytes.into(), starts, len)
}
