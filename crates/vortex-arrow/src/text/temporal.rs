//! Text as a value of a temporal type. Each value passes through nanoseconds.
//!
//! Zones come from `jiff`. Arrow's own are tables of pointers, whose relocation adds milliseconds to
//! the start of every program that links them.

use std::sync::Arc;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_schema::{DataType, TimeUnit};
use jiff::SignedDuration;
use jiff::civil::DateTime;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::{AmbiguousOffset, TimeZone};
use vortex_array_core::{Error, Result, bail, ensure};

use super::moment::{DAY, SECOND, parse_duration, parse_time};
use super::{Moment, Notation};

/// What the ticks of a type count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Clock {
    /// From 1970, in no particular zone.
    Local,
    /// From 1970 in UTC.
    Instant,
    OfDay,
    Elapsed,
}

impl Clock {
    /// A type's clock, and the nanoseconds in one of its ticks.
    pub(crate) fn of(data_type: &DataType) -> Option<(Self, i128)> {
        let nanoseconds = |unit: &TimeUnit| match unit {
            TimeUnit::Second => SECOND,
            TimeUnit::Millisecond => 1_000_000,
            TimeUnit::Microsecond => 1_000,
            TimeUnit::Nanosecond => 1,
        };
        Some(match data_type {
            DataType::Date32 => (Self::Local, DAY),
            DataType::Date64 => (Self::Local, nanoseconds(&TimeUnit::Millisecond)),
            DataType::Timestamp(unit, None) => (Self::Local, nanoseconds(unit)),
            DataType::Timestamp(unit, Some(_)) => (Self::Instant, nanoseconds(unit)),
            DataType::Time32(unit) | DataType::Time64(unit) => (Self::OfDay, nanoseconds(unit)),
            DataType::Duration(unit) => (Self::Elapsed, nanoseconds(unit)),
            _ => return None,
        })
    }
}

/// The nanoseconds of the value at each index of a temporal array.
pub(crate) fn nanoseconds(array: &dyn Array) -> Option<impl Fn(usize) -> i128 + use<>> {
    let (_, tick) = Clock::of(array.data_type())?;
    let ticks = arrow_cast::cast(array, &DataType::Int64).ok()?;
    let ticks = ticks.as_primitive::<Int64Type>().values().clone();
    Some(move |index: usize| i128::from(ticks[index]) * tick)
}

/// Reads dates, timestamps, times or durations for one Arrow type.
#[derive(Debug)]
pub struct TemporalParser {
    clock: Clock,
    tick: i128,
    /// The largest value of the type, which is what Postgres and DuckDB store for `infinity`.
    max_ticks: i64,
    zone: Option<Zone>,
    reads_offsets: bool,
}

impl TemporalParser {
    /// The parser for a type, if that is temporal.
    pub fn new(data_type: &DataType) -> Option<Self> {
        let (clock, tick) = Clock::of(data_type)?;
        let max_ticks = if data_type.primitive_width()? == 4 { i32::MAX.into() } else { i64::MAX };
        let zone = match data_type {
            DataType::Timestamp(_, Some(name)) => Some(Zone::new(name.clone())),
            _ => None,
        };
        Some(Self { clock, tick, max_ticks, reads_offsets: zone.is_some(), zone })
    }

    /// Takes a type without a zone to be in UTC, rather than refuse text with an offset.
    #[must_use]
    pub fn assuming_utc(self) -> Self {
        Self { reads_offsets: true, ..self }
    }

    /// The nanoseconds in one tick of the type.
    pub fn tick(&self) -> i128 {
        self.tick
    }

    /// The nanoseconds of the text on the type's clock. They may lie between two ticks.
    ///
    /// # Errors
    ///
    /// If the text is no such value, or names a time that the type's zone skips or repeats.
    pub fn nanoseconds(&self, text: &str, notation: &Notation) -> Result<i128> {
        let expected = |what| Error::invalid(format_args!("{text:?} is no {what}"));
        match (self.clock, text) {
            (Clock::OfDay, _) => parse_time(text).ok_or_else(|| expected("time such as 09:30:00")),
            (Clock::Elapsed, _) => {
                parse_duration(text).ok_or_else(|| expected("duration such as PT1.5S"))
            }
            (_, "infinity") => Ok(i128::from(self.max_ticks) * self.tick),
            (_, "-infinity") => Ok(-i128::from(self.max_ticks) * self.tick),
            _ => {
                let moment = notation.moment(text);
                let moment = moment
                    .ok_or_else(|| expected("date such as 2026-01-31 or 2026-01-31 09:30:00"))?;
                ensure!(self.reads_offsets || !moment.has_offset, "{text:?} has a time zone");
                self.zone.as_ref().map_or(Ok(moment.nanoseconds), |zone| zone.instant(moment))
            }
        }
    }
}

impl Moment {
    /// The nanoseconds since 1970 in UTC. Without an offset, the moment is in `zone`, or else in UTC.
    ///
    /// # Errors
    ///
    /// If the zone is needed and is unknown, or its clocks skip or repeat the time.
    pub fn nanoseconds_in(self, zone: Option<&str>) -> Result<i128> {
        zone.map_or(Ok(self.nanoseconds), |zone| Zone::new(zone.into()).instant(self))
    }
}

#[derive(Debug)]
struct Zone {
    name: Arc<str>,
    /// An unknown zone matters only to text without an offset.
    rules: Option<TimeZone>,
}

impl Zone {
    fn new(name: Arc<str>) -> Self {
        Self { rules: DateTimeParser::new().parse_time_zone(&*name).ok(), name }
    }

    fn instant(&self, moment: Moment) -> Result<i128> {
        const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
        if moment.has_offset || moment.is_count {
            return Ok(moment.nanoseconds);
        }
        let name = &self.name;
        let Some(rules) = &self.rules else { bail!("the time zone {name:?} is unknown") };
        let seconds =
            i64::try_from(moment.nanoseconds.div_euclid(SECOND)).map_err(Error::invalid)?;
        let time = EPOCH.saturating_add(SignedDuration::from_secs(seconds));
        match rules.to_ambiguous_timestamp(time).offset() {
            AmbiguousOffset::Unambiguous { offset } => {
                Ok(moment.nanoseconds - i128::from(offset.seconds()) * SECOND)
            }
            _ => bail!("clocks in {name:?} skip or repeat {time}; add an offset such as +01:00"),
        }
    }
}
