//! Dates and timestamps as people write them.

use arrow_schema::TimeUnit;
use chrono::{Month, NaiveDate, NaiveTime, Timelike};
use clap::ValueEnum;

use super::number::split_digits;

const NANOSECONDS_PER_SECOND: i128 = 1_000_000_000;
const SECONDS_PER_DAY: i64 = 86_400;

/// Which comes first in a numeric date that ends with its year.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(super) enum DateOrder {
    Dmy,
    Mdy,
}

impl DateOrder {
    pub(super) const BOTH: [Self; 2] = [Self::Dmy, Self::Mdy];
}

/// A date, perhaps with a time of day and an offset from UTC.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Moment {
    /// Since 1970, and in UTC if `zoned`.
    seconds: i64,
    nanoseconds: u32,
    pub(super) fraction_digits: usize,
    pub(super) has_time: bool,
    pub(super) zoned: bool,
}

impl Moment {
    pub(super) fn parse(text: &str, order: DateOrder) -> Option<Self> {
        let mut rest = Scanner(text);
        let midnight = rest.date(order)?.and_time(NaiveTime::MIN).and_utc().timestamp();
        let mut moment = Self { seconds: midnight, ..Self::default() };
        if rest.skip(&["T", ", ", " "]) {
            rest.add_time(&mut moment)?;
        }
        rest.0.is_empty().then_some(moment)
    }

    /// What `text` means in each of [`DateOrder::BOTH`].
    pub(super) fn parse_both(text: &str) -> [Option<Self>; 2] {
        let day_first = Self::parse(text, DateOrder::Dmy);
        let order_matters = matches!(split_digits(text).0.len(), 1 | 2);
        [day_first, if order_matters { Self::parse(text, DateOrder::Mdy) } else { day_first }]
    }

    /// The days since 1970, unless that would drop a time of day.
    pub(super) fn days(self) -> Option<i32> {
        let is_date = self.seconds % SECONDS_PER_DAY == 0 && self.nanoseconds == 0 && !self.zoned;
        is_date.then_some((self.seconds / SECONDS_PER_DAY) as i32)
    }

    /// The units since 1970, if that is a whole number that fits.
    pub(super) fn ticks(self, unit: TimeUnit) -> Option<i64> {
        let nanoseconds_per_tick = match unit {
            TimeUnit::Second => 1_000_000_000,
            TimeUnit::Millisecond => 1_000_000,
            TimeUnit::Microsecond => 1_000,
            TimeUnit::Nanosecond => 1,
        };
        let whole = i128::from(self.seconds) * (NANOSECONDS_PER_SECOND / nanoseconds_per_tick);
        let nanoseconds = i128::from(self.nanoseconds);
        let ticks = i64::try_from(whole + nanoseconds / nanoseconds_per_tick).ok();
        ticks.filter(|_| nanoseconds % nanoseconds_per_tick == 0)
    }
}

/// The text that is still to be read.
struct Scanner<'a>(&'a str);

#[derive(Clone, Copy)]
enum DatePart {
    Year(u32),
    NamedMonth(u32),
    DayOrMonth(u32),
}

impl Scanner<'_> {
    fn date(&mut self, order: DateOrder) -> Option<NaiveDate> {
        use DatePart::*;
        let first = self.date_part()?;
        let separator = ["-", "/", ". ", ".", " "].into_iter().find(|s| self.skip(&[s]))?;
        let second = self.date_part()?;
        let is_named = matches!((first, second), (NamedMonth(_), _) | (_, NamedMonth(_)));
        let separated = self.skip(&[separator]) || is_named && self.skip(&[", ", " "]);
        if !separated || separator == " " && !is_named {
            return None;
        }
        let (year, month, day) = match (first, second, self.date_part()?, order) {
            (Year(y), DayOrMonth(m) | NamedMonth(m), DayOrMonth(d), _)
            | (DayOrMonth(d), NamedMonth(m), Year(y), _)
            | (NamedMonth(m), DayOrMonth(d), Year(y), _)
            | (DayOrMonth(d), DayOrMonth(m), Year(y), DateOrder::Dmy)
            | (DayOrMonth(m), DayOrMonth(d), Year(y), DateOrder::Mdy) => (y, m, d),
            _ => return None,
        };
        NaiveDate::from_ymd_opt(year as i32, month, day)
    }

    fn date_part(&mut self) -> Option<DatePart> {
        match split_digits(self.0).0.len() {
            0 => {
                let letters = self.0.bytes().take_while(u8::is_ascii_alphabetic).count();
                let (name, rest) = self.0.split_at(letters);
                self.0 = rest;
                Some(DatePart::NamedMonth(name.parse::<Month>().ok()?.number_from_month()))
            }
            length @ (1 | 2) => self.digits(length).map(DatePart::DayOrMonth),
            4 => self.digits(4).map(DatePart::Year),
            _ => None,
        }
    }

    fn add_time(&mut self, moment: &mut Moment) -> Option<()> {
        let mut hour = self.digits(2).or_else(|| self.digits(1))?;
        let minute = self.skip(&[":"]).then(|| self.digits(2))??;
        let mut second = 0;
        if self.skip(&[":"]) {
            second = self.digits(2)?;
            if self.skip(&[".", ","]) {
                moment.fraction_digits = split_digits(self.0).0.len();
                let padding = 9_usize.checked_sub(moment.fraction_digits)? as u32;
                moment.nanoseconds = self.digits(moment.fraction_digits)? * 10_u32.pow(padding);
            }
        }
        self.skip(&[" ", "\u{202f}"]);
        let afternoon = self.skip(&["PM", "pm"]);
        if afternoon || self.skip(&["AM", "am"]) {
            hour = (1..=12).contains(&hour).then_some(hour % 12 + 12 * u32::from(afternoon))?;
            self.skip(&[" "]);
        }
        let time = NaiveTime::from_hms_opt(hour, minute, second)?;
        moment.has_time = true;
        moment.zoned = !self.0.is_empty();
        moment.seconds += i64::from(time.num_seconds_from_midnight()) - self.offset_seconds()?;
        Some(())
    }

    fn offset_seconds(&mut self) -> Option<i64> {
        if self.0.is_empty() || self.skip(&["Z", "UTC", "GMT"]) {
            return Some(0);
        }
        let sign = if self.skip(&["-"]) { -1 } else { self.skip(&["+"]).then_some(1)? };
        let hours = self.digits(2).filter(|&hours| hours < 24)?;
        self.skip(&[":"]);
        let minutes = if self.0.is_empty() { 0 } else { self.digits(2).filter(|&m| m < 60)? };
        Some(sign * i64::from(hours * 3600 + minutes * 60))
    }

    fn digits(&mut self, count: usize) -> Option<u32> {
        let value = split_digits(self.0).0.get(..count)?.parse().ok()?;
        self.0 = &self.0[count..];
        Some(value)
    }

    /// Skips the first of `prefixes` that is there.
    fn skip(&mut self, prefixes: &[&str]) -> bool {
        // For a byte or two, a loop is much faster than the `memcmp` of `strip_prefix`.
        let is_next = |prefix: &&&str| self.0.bytes().take(prefix.len()).eq(prefix.bytes());
        let found = prefixes.iter().find(is_next);
        self.0 = &self.0[found.map_or(0, |prefix| prefix.len())..];
        found.is_some()
    }
}
