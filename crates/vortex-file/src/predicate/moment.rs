//! Dates and times in ISO 8601, as nanoseconds.
//!
//! Zones come from `jiff`. Arrow's own are tables of pointers, whose relocation adds milliseconds to
//! the start of every program that links them.

use jiff::SignedDuration;
use jiff::civil::{DateTime, Time};
use jiff::fmt::temporal::{DateTimeParser, Pieces};
use jiff::tz::{AmbiguousOffset, Offset};
use vortex_array_core::{Error, Result, bail};

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

pub(super) fn since_midnight(text: &str) -> Result<i128> {
    // A time of day has no offset, and parsing one alone would drop it.
    match Pieces::parse(&format!("{} {text}", EPOCH.date())) {
        Ok(pieces) if pieces.offset().is_none() => Ok(on_the_clock(&pieces).as_nanos()),
        _ => bail!("{text:?} is no time such as 09:30:00"),
    }
}

/// Text without an offset is in `zone`, or else in UTC.
pub(super) fn since_epoch(text: &str, zone: Option<&str>) -> Result<i128> {
    let pieces = Pieces::parse(text).ok().filter(|pieces| pieces.time_zone_annotation().is_none());
    let Some(pieces) = pieces else {
        bail!("{text:?} is no date such as 2026-01-31 or 2026-01-31 09:30:00")
    };
    let offset = match (pieces.to_numeric_offset(), zone) {
        (Some(offset), _) => offset,
        (None, None) => Offset::UTC,
        (None, Some(zone)) => offset_in(zone, local(&pieces))?,
    };
    Ok((on_the_clock(&pieces) - offset.duration_since(Offset::UTC)).as_nanos())
}

fn local(pieces: &Pieces<'_>) -> DateTime {
    pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()))
}

fn on_the_clock(pieces: &Pieces<'_>) -> SignedDuration {
    local(pieces).duration_since(EPOCH)
}

fn offset_in(zone: &str, time: DateTime) -> Result<Offset> {
    let rules = DateTimeParser::new().parse_time_zone(zone).map_err(Error::invalid)?;
    match rules.to_ambiguous_timestamp(time).offset() {
        AmbiguousOffset::Unambiguous { offset } => Ok(offset),
        _ => bail!("clocks in {zone:?} skip or repeat {time}; add an offset such as +01:00"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: i128 = 1_000_000_000;
    const PARIS: Option<&str> = Some("Europe/Paris");

    #[test]
    fn an_offset_wins_over_the_zone() {
        let cases = [
            ("1970-01-02", None, 86_400 * SECOND),
            ("1970-01-01 00:01", Some("UTC"), 60 * SECOND),
            ("1970-01-01 00:00:00.000000001", Some("-05:30"), 19_800 * SECOND + 1),
            ("2026-01-01 01:00:00", PARIS, 1_767_225_600 * SECOND),
            ("2026-07-01 02:00:00", PARIS, 1_782_864_000 * SECOND),
            ("2026-07-01T00:00:00Z", PARIS, 1_782_864_000 * SECOND),
            ("1970-01-01 00:00:00+01:00", Some("Nowhere/Known"), -3600 * SECOND),
            ("9999-12-31 23:59:59", None, 253_402_300_799 * SECOND),
        ];
        for (text, zone, expected) in cases {
            assert_eq!(since_epoch(text, zone).unwrap(), expected, "{text}");
        }
        assert_eq!(since_midnight("09:30:00.5").unwrap(), 34_200 * SECOND + SECOND / 2);
    }

    #[test]
    fn what_names_no_single_moment_is_refused() {
        for text in ["2026-03-29 02:30:00", "2026-10-25 02:30:00"] {
            assert!(since_epoch(text, PARIS).unwrap_err().to_string().contains("add an offset"));
        }
        for text in ["2026-02-30", "31/01/2026", "2026-01-31 09:30[Asia/Tokyo]"] {
            assert!(since_epoch(text, None).unwrap_err().to_string().contains("is no date"));
        }
        assert!(since_epoch("2026-01-31", Some("Nowhere/Known")).is_err());
        assert!(since_midnight("25:00").is_err() && since_midnight("09:30+01:00").is_err());
    }
}
