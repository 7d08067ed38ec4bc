use vortex_array_core::{Array, DType, Interval, Plain, Result, VTable, Word, i256, with_word};
use vortex_encodings::Sequence;

use super::is_integer;
use crate::{Cascade, Input, Output, Scheme, SchemeId};

/// A base and a step for integers that are evenly spaced.
#[derive(Clone, Copy, Debug)]
pub struct SequenceScheme;

impl Scheme for SequenceScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new("sequence")
    }

    fn produces(&self) -> Vec<Output> {
        vec![Sequence::ID.into()]
    }

    fn matches(&self, dtype: &DType) -> bool {
        is_integer(dtype)
    }

    fn estimate(&self, input: &Input, _: &Cascade<'_>) -> Result<Option<f64>> {
        Ok(progression(input.rows())?.map(|_| 0.0))
    }

    fn compress(&self, input: &Input, _: &Cascade<'_>) -> Result<Option<Array>> {
        let rows = input.rows();
        let array = |(base, step)| Sequence::array(rows.dtype().clone(), base, step, rows.len());
        progression(rows)?.map(array).transpose()
    }
}

/// The base and the step. Old readers compute in the dtype itself, so each term of
/// `base + step * (len - 1)` has to fit it.
fn progression(rows: &Plain) -> Result<Option<(i256, i256)>> {
    let (words, unsigned) = (rows.words()?, rows.dtype().is_unsigned());
    let Some(room) = rows.dtype().ptype().map(Interval::of_ptype) else { return Ok(None) };
    Ok(with_word!(words.width(), W => {
        let values @ [first, second, ..] = words.as_slice::<W>() else { return Ok(None) };
        let (base, wrapped) = (first.extend::<i256>(unsigned), second.wrapping_sub(*first));
        let (step, steps) = (wrapped.extend::<i256>(unsigned), i256::from(values.len() as u64 - 1));
        let suits = rows.validity().bitmap().is_none()
            && [steps, step * steps, base + step * steps].into_iter().all(|term| room.contains(term))
            && values.array_windows().all(|[before, value]| value.wrapping_sub(*before) == wrapped);
        suits.then_some((base, step))
    }))
}
