//! Casts to dates, timestamps, times and durations. Each value passes through nanoseconds.

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, Field, TimeUnit};
use jiff::civil::{DateTime, Time};
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

use super::numbers::{Fitted, primitives};

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
const SECOND: i128 = 1_000_000_000;
const DAY: i128 = 86_400 * SECOND;
/// The calendar repeats after 400 years.
const DAYS_PER_ERA: i128 = 146_097;

/// What the ticks of a type count.
#[derive(Clone, Copy, PartialEq)]
enum Clock {
    /// From 1970, in no particular zone.
    Local,
    /// From 1970 in UTC.
    Instant,
    OfDay,
    Elapsed,
}

/// A type's clock, and the nanoseconds in one of its ticks.
fn clock(data_type: &DataType) -> Option<(Clock, i128)> {
    let nanoseconds = |unit: &TimeUnit| match unit {
        TimeUnit::Second => SECOND,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    };
    Some(match data_type {
        DataType::Date32 => (Clock::Local, DAY),
        DataType::Date64 => (Clock::Local, nanoseconds(&TimeUnit::Millisecond)),
        DataType::Timestamp(unit, None) => (Clock::Local, nanoseconds(unit)),
        DataType::Timestamp(unit, Some(_)) => (Clock::Instant, nanoseconds(unit)),
        DataType::Time32(unit) | DataType::Time64(unit) => (Clock::OfDay, nanoseconds(unit)),
        DataType::Duration(unit) => (Clock::Elapsed, nanoseconds(unit)),
        _ => return None,
    })
}

/// The nanoseconds of the value at each index.
pub(super) fn nanoseconds(array: &dyn Array) -> Option<impl Fn(usize) -> i128 + use<>> {
    let (_, tick) = clock(array.data_type())?;
    let ticks = arrow_cast::cast(array, &DataType::Int64).ok()?;
    let ticks = ticks.as_primitive::<Int64Type>().values().clone();
    Some(move |index: usize| i128::from(ticks[index]) * tick)
}

/// The value as ticks of the target, in an `Int64Array`. `None` if the types do not go together.
pub(super) fn to_ticks(array: &ArrayRef, to: &DataType) -> Option<Fitted> {
    let (target, tick) = clock(to)?;
    let is_utc =
        matches!(to, DataType::Timestamp(_, Some(zone)) if matches!(&**zone, "UTC" | "+00:00"));
    let suits = |source| source == target || source == Clock::Local && is_utc;
    let narrow = to.primitive_width() == Some(4);
    let fit = |nanoseconds: i128| {
        let ticks = i64::try_from(nanoseconds / tick).ok()?;
        (nanoseconds % tick == 0 && (!narrow || i32::try_from(ticks).is_ok())).then_some(ticks)
    };
    let int64 = Field::new("", DataType::Int64, true);
    if let (Some(texts), Clock::Local | Clock::Instant) = (array.as_string_view_opt(), target) {
        return Some(primitives::<Int64Type>(array, &int64, |index| {
            let (source, nanoseconds) = parse(texts.value(index).trim())?;
            fit(nanoseconds).filter(|_| suits(source))
        }));
    }
    let values =
        nanoseconds(array).filter(|_| clock(array.data_type()).is_some_and(|c| suits(c.0)))?;
    Some(primitives::<Int64Type>(array, &int64, |index| fit(values(index))))
}

fn parse(text: &str) -> Option<(Clock, i128)> {
    // BigQuery names the zone.
    let in_utc = text.strip_suffix(" UTC");
    let pieces = Pieces::parse(in_utc.unwrap_or(text)).ok()?;
    let local = pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()));
    let offset = pieces.to_numeric_offset().or(in_utc.map(|_| Offset::UTC));
    // jiff would read a leap second as the second before it.
    let is_leap = local.second() == 59 && text.contains(":60");
    if is_leap || offset.is_none() && pieces.time_zone_annotation().is_some() {
        return None;
    }
    let ahead = offset.map_or(0, |offset| i128::from(offset.seconds()) * SECOND);
    let clock = if offset.is_some() { Clock::Instant } else { Clock::Local };
    Some((clock, local.duration_since(EPOCH).as_nanos() - ahead))
}

/// The year, month and day of a moment, however far off, and its nanoseconds since midnight.
pub(super) fn civil(nanoseconds: i128) -> (i64, i8, i8, i64) {
    let days = nanoseconds.div_euclid(DAY);
    let hours = jiff::SignedDuration::from_hours(days.rem_euclid(DAYS_PER_ERA) as i64 * 24);
    let date = EPOCH.date().saturating_add(hours);
    let year = i64::from(date.year()) + days.div_euclid(DAYS_PER_ERA) as i64 * 400;
    (year, date.month(), date.day(), nanoseconds.rem_euclid(DAY) as i64)
}
