//! Dates, times and durations as people write them.

use std::str::FromStr;

use jiff::civil::Date;
use vortex_array_core::{Error, Result, bail};

use super::split_digits;

pub(super) const SECOND: i128 = 1_000_000_000;
pub(super) const DAY: i128 = 86_400 * SECOND;
const EPOCH: Date = Date::constant(1970, 1, 1);
/// The calendar repeats after 400 years, which takes `jiff`'s dates to any year.
const DAYS_PER_ERA: i128 = 146_097;
#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
];

/// The order of the parts of a date that does not start with a four-digit year.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DateOrder {
    /// `31/01/2024`
    Dmy,
    /// `01/31/2024`
    Mdy,
    /// `24-01-31`
    Ymd,
}

impl DateOrder {
    /// The orders that the dates of a column can show by themselves.
    pub const BOTH: [Self; 2] = [Self::Dmy, Self::Mdy];
}

impl FromStr for DateOrder {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "dmy" => Ok(Self::Dmy),
            "mdy" => Ok(Self::Mdy),
            "ymd" => Ok(Self::Ymd),
            _ => bail!("expected dmy, mdy or ymd"),
        }
    }
}

/// A date, perhaps with a time of day and an offset from UTC.
///
/// ```
/// use vortex_arrow::text::{DateOrder, Moment};
///
/// assert_eq!(Moment::parse("01/02/1970", None), None);
/// let moment = Moment::parse("01/02/1970 00:00:01", Some(DateOrder::Mdy)).unwrap();
/// assert_eq!(moment.nanoseconds, 86_401_000_000_000);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Moment {
    /// Since 1970, and in UTC if it [`has_offset`](Self::has_offset).
    pub nanoseconds: i128,
    /// Whether a time of day was written.
    pub has_time: bool,
    /// Whether an offset was written.
    pub has_offset: bool,
    /// The digits that were written after the seconds.
    pub fraction_digits: usize,
    /// Whether it is a date only to someone who expects one, as `20240131` and `31.12.23` are.
    pub is_terse: bool,
    /// Whether its year has two digits, which stand for 1969 to 2068 as in POSIX.
    pub has_short_year: bool,
    /// Whether it is written like `24-01-15`, which starts with its year as often as not.
    pub may_start_with_year: bool,
    /// Whether it was written as a count since 1970, which no zone changes.
    pub(super) is_count: bool,
}

impl Moment {
    /// Reads a date or a timestamp. Without an order, one that has two readings is refused.
    pub fn parse(text: &str, order: Option<DateOrder>) -> Option<Self> {
        if let Some(order) = order {
            return Self::scan(text, order).or_else(|| Self::parse_count(text));
        }
        match Self::parse_both(text) {
            [Some(one), Some(other)] if one != other => None,
            [one, other] => one.or(other).filter(|moment| !moment.may_start_with_year),
        }
    }

    /// What `text` means in each of [`DateOrder::BOTH`].
    pub fn parse_both(text: &str) -> [Option<Self>; 2] {
        let day_first = Self::parse(text, Some(DateOrder::Dmy));
        let order_matters = matches!(split_digits(text).0.len(), 1 | 2);
        [day_first, if order_matters { Self::scan(text, DateOrder::Mdy) } else { day_first }]
    }

    /// The seconds, milliseconds, microseconds or nanoseconds since 1970 of the years 2001 to 2286.
    fn parse_count(text: &str) -> Option<Self> {
        let (whole, rest) = split_digits(text);
        let fraction = match whole.len() {
            10 if !rest.is_empty() => rest.strip_prefix('.')?,
            10 | 13 | 16 | 19 if rest.is_empty() => &whole[10..],
            _ => return None,
        };
        let seconds: i128 = whole[..10].parse().ok().filter(|_| !whole.starts_with('0'))?;
        let mut rest = Scanner::new(fraction);
        let nanoseconds = seconds * SECOND + if fraction.is_empty() { 0 } else { rest.fraction()? };
        Some(Self { has_time: true, is_terse: true, is_count: true, ..rest.finish(nanoseconds)? })
    }

    fn scan(text: &str, order: DateOrder) -> Option<Self> {
        let mut rest = Scanner::new(text);
        let is_compact = matches!(split_digits(text).0.len(), 8 | 14);
        let days = if is_compact {
            rest.moment.is_terse = true;
            days_since_epoch(rest.digits(4)?, rest.digits(2)?, rest.digits(2)?)?
        } else {
            rest.date(order)?
        };
        let mut nanoseconds = days * DAY;
        if rest.skip(&["T", "t", ", ", " "]) || is_compact && !rest.text.is_empty() {
            let time = rest.time().filter(|&time| time < DAY)?;
            (rest.moment.has_time, rest.moment.has_offset) = (true, !rest.text.is_empty());
            nanoseconds += time - rest.offset()?;
        }
        rest.finish(nanoseconds)
    }
}

/// The nanoseconds since midnight, up to Postgres's `24:00:00`.
pub(super) fn parse_time(text: &str) -> Option<i128> {
    let mut rest = Scanner::new(text);
    let time = rest.time().filter(|&time| time <= DAY)?;
    rest.text.is_empty().then_some(time)
}

/// The nanoseconds of an ISO 8601 duration in days, hours, minutes and seconds.
pub(super) fn parse_duration(text: &str) -> Option<i128> {
    let mut rest = Scanner::new(text);
    let sign = if rest.skip(&["-"]) { -1 } else { 1 };
    rest.skip(&["P"]).then_some(())?;
    let mut parts = vec![rest.count_of("D", DAY)];
    if rest.skip(&["T"]) {
        let units = [("H", 3600 * SECOND), ("M", 60 * SECOND), ("S", SECOND)];
        parts.extend(units.map(|(letter, unit)| rest.count_of(letter, unit)));
    }
    let total = parts.into_iter().flatten().reduce(|total, part| total + part)?;
    rest.text.is_empty().then_some(sign * total)
}

fn days_since_epoch(year: i64, month: i64, day: i64) -> Option<i128> {
    let (eras, year) = ((year - 2000).div_euclid(400), 2000 + year.rem_euclid(400));
    let date = Date::new(year as i16, month as i8, day as i8).ok()?;
    Some(i128::from(date.duration_since(EPOCH).as_hours() / 24) + i128::from(eras) * DAYS_PER_ERA)
}

/// The year, month and day of a moment, however far off.
pub(super) fn civil_date(nanoseconds: i128) -> (i64, i8, i8) {
    let days = nanoseconds.div_euclid(DAY);
    let hours = jiff::SignedDuration::from_hours(days.rem_euclid(DAYS_PER_ERA) as i64 * 24);
    let date = EPOCH.saturating_add(hours);
    (i64::from(date.year()) + days.div_euclid(DAYS_PER_ERA) as i64 * 400, date.month(), date.day())
}

/// The text that is still to be read, and how the rest was written.
#[derive(Clone, Copy)]
struct Scanner<'a> {
    text: &'a str,
    moment: Moment,
}

#[derive(Clone, Copy)]
enum DatePart {
    Year(i64),
    NamedMonth(i64),
    DayOrMonth(i64),
}

impl<'a> Scanner<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, moment: Moment::default() }
    }

    fn finish(self, nanoseconds: i128) -> Option<Moment> {
        self.text.is_empty().then_some(Moment { nanoseconds, ..self.moment })
    }

    /// The days since 1970.
    fn date(&mut self, order: DateOrder) -> Option<i128> {
        use DatePart::*;
        let first_digits = self.next_digits();
        let first = self.expanded_year().or_else(|| self.date_part())?;
        let separator = ["-", "/", ". ", ".", " "].into_iter().find(|s| self.skip(&[s]))?;
        let second = self.date_part()?;
        let is_named = matches!((first, second), (NamedMonth(_), _) | (_, NamedMonth(_)));
        let separated = self.skip(&[separator]) || is_named && self.skip(&[", ", " "]);
        if !separated || separator == " " && !is_named {
            return None;
        }
        let (last_digits, last) = (self.next_digits(), self.date_part()?);
        if !matches!((first, last), (Year(_), _) | (_, Year(_))) {
            (self.moment.has_short_year, self.moment.is_terse) = (true, true);
        }
        let full = |year| Year(year + if year < 69 { 2000 } else { 1900 });
        let (first, last) = match (first, last) {
            (DayOrMonth(year), DayOrMonth(_)) if order == DateOrder::Ymd => {
                (full((first_digits == 2).then_some(year)?), last)
            }
            (DayOrMonth(_) | NamedMonth(_), DayOrMonth(year)) if last_digits == 2 => {
                self.moment.may_start_with_year =
                    separator == "-" && first_digits == 2 && !is_named;
                (first, full(year))
            }
            parts => parts,
        };
        match (first, second, last, order) {
            (Year(y), DayOrMonth(m) | NamedMonth(m), DayOrMonth(d), _)
            | (DayOrMonth(d), NamedMonth(m), Year(y), _)
            | (NamedMonth(m), DayOrMonth(d), Year(y), _)
            | (DayOrMonth(d), DayOrMonth(m), Year(y), DateOrder::Dmy)
            | (DayOrMonth(m), DayOrMonth(d), Year(y), DateOrder::Mdy) => days_since_epoch(y, m, d),
            _ => None,
        }
    }

    /// ISO 8601 writes a year outside 0 to 9999 with a sign.
    fn expanded_year(&mut self) -> Option<DatePart> {
        let unsigned = self.text.strip_prefix(['+', '-'])?;
        let digits = Some(split_digits(unsigned).0.len()).filter(|n| (4..=12).contains(n))?;
        let (year, rest) = self.text.split_at(1 + digits);
        (self.text, self.moment.is_terse) = (rest, true);
        year.parse().ok().map(DatePart::Year)
    }

    fn date_part(&mut self) -> Option<DatePart> {
        match self.next_digits() {
            0 => {
                let letters = self.text.bytes().take_while(u8::is_ascii_alphabetic).count();
                let (name, rest) = self.text.split_at(letters);
                self.text = rest;
                let is_named = |month: &&str| {
                    name.eq_ignore_ascii_case(month) || name.eq_ignore_ascii_case(&month[..3])
                };
                Some(DatePart::NamedMonth(MONTHS.iter().position(is_named)? as i64 + 1))
            }
            length @ (1 | 2) => self.digits(length).map(DatePart::DayOrMonth),
            4 => self.digits(4).map(DatePart::Year),
            _ => None,
        }
    }

    /// The nanoseconds since midnight. A leap second has no number of its own, and is refused.
    fn time(&mut self) -> Option<i128> {
        let lacks_colons = matches!(self.next_digits(), 4 | 6);
        let mut hour = self.digits(2).or_else(|| self.digits(1))?;
        let mut parts = [None; 2];
        for part in &mut parts {
            if self.skip(&[":"]) || lacks_colons && self.next_digits() > 0 {
                *part = Some(self.digits(2).filter(|&count| count < 60)?);
            }
        }
        self.moment.is_terse |= lacks_colons || parts[0].is_none();
        let has_fraction = parts[1].is_some() && self.skip(&[".", ","]);
        let fraction = if has_fraction { self.fraction()? } else { 0 };
        self.skip(&[" ", "\u{202f}"]);
        let afternoon = self.skip(&["PM", "pm"]);
        if afternoon || self.skip(&["AM", "am"]) {
            hour = (1..=12).contains(&hour).then_some(hour % 12 + 12 * i64::from(afternoon))?;
            self.skip(&[" "]);
        }
        let seconds = parts.into_iter().fold(hour, |total, part| total * 60 + part.unwrap_or(0));
        Some(i128::from(seconds) * SECOND + fraction)
    }

    /// The nanoseconds of the digits after a point.
    fn fraction(&mut self) -> Option<i128> {
        let digits = self.next_digits();
        self.moment.fraction_digits = digits;
        let padding = 9_usize.checked_sub(digits)? as u32;
        Some((self.digits(digits)? * 10_i64.pow(padding)).into())
    }

    /// The nanoseconds ahead of UTC.
    fn offset(&mut self) -> Option<i128> {
        if self.text.is_empty() || self.skip(&["Z", "z", "UTC", "GMT"]) {
            return Some(0);
        }
        let sign = if self.skip(&["-"]) { -1 } else { self.skip(&["+"]).then_some(1)? };
        let mut seconds = self.digits(2).filter(|&hours| hours < 24)? * 3600;
        for unit in [60, 1] {
            if self.skip(&[":"]) || self.next_digits() > 0 {
                seconds += self.digits(2).filter(|&count| count < 60)? * unit;
            }
        }
        // Java also names the zone, which adds nothing to the offset.
        if self.text.starts_with('[') && self.text.ends_with(']') {
            self.text = "";
        }
        Some(sign * i128::from(seconds) * SECOND)
    }

    /// The nanoseconds of a part of a duration, such as `1.5S`, if that is next.
    fn count_of(&mut self, letter: &str, unit: i128) -> Option<i128> {
        let (whole, rest) = split_digits(self.text);
        let mut rest = Self::new(rest);
        let fraction = if rest.skip(&["."]) { rest.fraction()? } else { 0 };
        let count = whole.parse::<u64>().ok().filter(|_| rest.skip(&[letter]))?;
        *self = rest;
        Some(i128::from(count) * unit + fraction * (unit / SECOND))
    }

    fn next_digits(&self) -> usize {
        split_digits(self.text).0.len()
    }

    fn digits(&mut self, count: usize) -> Option<i64> {
        let value = split_digits(self.text).0.get(..count)?.parse().ok()?;
        self.text = &self.text[count..];
        Some(value)
    }

    /// Skips the first of `prefixes` that is there.
    fn skip(&mut self, prefixes: &[&str]) -> bool {
        // For a byte or two, a loop is much faster than the `memcmp` of `strip_prefix`.
        let is_next = |prefix: &&&str| self.text.bytes().take(prefix.len()).eq(prefix.bytes());
        let found = prefixes.iter().find(is_next);
        self.text = &self.text[found.map_or(0, |prefix| prefix.len())..];
        found.is_some()
    }
}
