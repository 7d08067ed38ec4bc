//! Casts to dates, timestamps, times and durations. Each value passes through nanoseconds.

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, Field};

use super::numbers::{Fitted, primitives};
use crate::text::{Clock, Notation, TemporalParser, nanoseconds};

/// The values as ticks of the target, in an `Int64Array`. `None` if the types do not go together.
pub(super) fn to_ticks(array: &ArrayRef, to: &DataType, notation: &Notation) -> Option<Fitted> {
    let (target, tick) = Clock::of(to)?;
    let narrow = to.primitive_width() == Some(4);
    let fit = |nanoseconds: i128| {
        let ticks = i64::try_from(nanoseconds / tick).ok()?;
        let is_whole = i128::from(ticks) * tick == nanoseconds;
        (is_whole && (!narrow || i32::try_from(ticks).is_ok())).then_some(ticks)
    };
    let int64 = Field::new("", DataType::Int64, true);
    if let Some(texts) = array.as_string_view_opt() {
        let parser = TemporalParser::new(to)?;
        return Some(primitives::<Int64Type>(array, &int64, |index| {
            fit(parser.nanoseconds(texts.value(index).trim(), notation).ok()?)
        }));
    }
    let is_utc =
        matches!(to, DataType::Timestamp(_, Some(zone)) if matches!(&**zone, "UTC" | "+00:00"));
    let (source, _) = Clock::of(array.data_type())?;
    let values =
        nanoseconds(array).filter(|_| source == target || source == Clock::Local && is_utc)?;
    Some(primitives::<Int64Type>(array, &int64, |index| fit(values(index))))
}
