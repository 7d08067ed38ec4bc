//! Dates and timestamps as people write them.

use std::str::FromStr;

use arrow_schema::{DataType, TimeUnit};
use jiff::civil::{Date, Time};
use vortex_array_core::Error;

use super::number::split_digits;
use super::tally::{Tally, Verdict};

const NANOSECONDS_PER_SECOND: i128 = 1_000_000_000;
const SECONDS_PER_DAY: i64 = 86_400;
const EPOCH: Date = Date::constant(1970, 1, 1);
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// The order of the parts of a date that does not start with a four-digit year.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    /// 31/01/2024
    Dmy,
    /// 01/31/2024
    Mdy,
    /// 24-01-31
    Ymd,
}

impl FromStr for DateOrder {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "dmy" => Ok(Self::Dmy),
            "mdy" => Ok(Self::Mdy),
            "ymd" => Ok(Self::Ymd),
            _ => Err(Error::invalid("expected dmy, mdy or ymd")),
        }
    }
}

impl DateOrder {
    /// The orders that a file can show by itself.
    pub(in crate::formats) const BOTH: [Self; 2] = [Self::Dmy, Self::Mdy];
}

/// A date, perhaps with a time of day and an offset from UTC.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::formats) struct Moment {
    /// Since 1970, and in UTC if `zoned`.
    seconds: i64,
    nanoseconds: u32,
    fraction_digits: usize,
    has_time: bool,
    pub(in crate::formats) zoned: bool,
    /// Written like `24-01-15`, which starts with its year as often as not.
    pub(in crate::formats) may_start_with_year: bool,
}

impl Moment {
    pub(in crate::formats) fn parse(text: &str, order: DateOrder) -> Option<Self> {
        Self::scan(text, order, false)
    }

    /// Also reads what is a date only to someone who knows: two-digit years, `20240131093000`, and
    /// the seconds, milliseconds, microseconds or nanoseconds since 1970 of the years 2001 to 2286.
    pub(in crate::formats) fn parse_declared(text: &str, order: DateOrder) -> Option<Self> {
        Self::scan(text, order, true).or_else(|| Self::parse_count(text))
    }

    /// Reads only `2024-01-31`, and `2024-01-31T09:30:00` with any fraction and offset.
    pub(in crate::formats) fn parse_iso(text: &str) -> Option<Self> {
        let matches = |pattern: &str| {
            let is_like = |(byte, wanted): (u8, u8)| {
                byte == wanted || wanted == b'0' && byte.is_ascii_digit()
            };
            text.len() >= pattern.len() && text.bytes().zip(pattern.bytes()).all(is_like)
        };
        let is_iso = text.len() == 10 && matches("0000-00-00")
            || matches("0000-00-00T00:00:00")
                && text[19..].chars().all(|c| "0123456789.:+-Z".contains(c));
        is_iso.then(|| Self::parse(text, DateOrder::Dmy))?
    }

    pub(in crate::formats) fn has_short_year(text: &str) -> bool {
        let has_one =
            |order| Self::parse(text, order).is_none() && Self::scan(text, order, true).is_some();
        split_digits(text).0.len() <= 2 && DateOrder::BOTH.into_iter().any(has_one)
    }

    fn parse_count(text: &str) -> Option<Self> {
        let (whole, rest) = split_digits(text);
        let fraction = match whole.len() {
            10 if !rest.is_empty() => rest.strip_prefix('.')?,
            10 | 13 | 16 | 19 if rest.is_empty() => &whole[10..],
            _ => return None,
        };
        let seconds = whole[..10].parse().ok().filter(|_| !whole.starts_with('0'))?;
        let mut moment = Self { seconds, has_time: true, ..Self::default() };
        let mut rest = Scanner(fraction);
        if !fraction.is_empty() {
            rest.add_fraction(&mut moment)?;
        }
        rest.0.is_empty().then_some(moment)
    }

    fn scan(text: &str, order: DateOrder, is_declared: bool) -> Option<Self> {
        let (mut rest, mut moment) = (Scanner(text), Self::default());
        let is_compact = is_declared && matches!(split_digits(text).0.len(), 8 | 14);
        let date = if is_compact {
            Date::new(rest.digits(4)? as i16, rest.digits(2)? as i8, rest.digits(2)? as i8).ok()?
        } else {
            rest.date(order, is_declared, &mut moment)?
        };
        moment.seconds = date.duration_since(EPOCH).as_secs();
        if rest.skip(&["T", ", ", " "]) || is_compact && !rest.0.is_empty() {
            rest.add_time(&mut moment, is_compact)?;
        }
        rest.0.is_empty().then_some(moment)
    }

    /// What `text` means in each of [`DateOrder::BOTH`].
    pub(in crate::formats) fn parse_both(text: &str) -> [Option<Self>; 2] {
        let day_first = Self::parse(text, DateOrder::Dmy);
        let order_matters = matches!(split_digits(text).0.len(), 1 | 2);
        [day_first, if order_matters { Self::parse(text, DateOrder::Mdy) } else { day_first }]
    }

    /// The days since 1970, unless that would drop a time of day.
    pub(in crate::formats) fn days(self) -> Option<i32> {
        let is_date = self.seconds % SECONDS_PER_DAY == 0 && self.nanoseconds == 0 && !self.zoned;
        is_date.then_some((self.seconds / SECONDS_PER_DAY) as i32)
    }

    /// The units since 1970, if that is a whole number that fits.
    pub(in crate::formats) fn ticks(self, unit: TimeUnit) -> Option<i64> {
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

/// A column read as dates and timestamps, in one of the orders.
#[derive(Default)]
pub(in crate::formats) struct Moments {
    pub(in crate::formats) misfits: Tally,
    has_time: bool,
    fraction_digits: usize,
    zoned: Tally,
    local: Tally,
    beyond_nanoseconds: Tally,
}

impl Moments {
    pub(in crate::formats) fn observe(&mut self, moment: Option<Moment>, line: u64, text: &str) {
        self.misfits.add_if(moment.is_none(), line, text);
        let Some(moment) = moment else { return };
        self.has_time |= moment.has_time;
        self.fraction_digits = self.fraction_digits.max(moment.fraction_digits);
        self.zoned.add_if(moment.zoned, line, text);
        self.local.add_if(!moment.zoned, line, text);
        self.beyond_nanoseconds.add_if(moment.ticks(TimeUnit::Nanosecond).is_none(), line, text);
    }

    pub(in crate::formats) fn data_type(&self) -> Verdict {
        if !self.has_time {
            return Ok(DataType::Date32);
        }
        if let (Some(zoned), Some(local)) = (&self.zoned.first, &self.local.first) {
            return Err(format!(
                "{zoned} has a time zone and {local} has none; \
             with the --type timestamp(us,UTC), such times are taken as UTC"
            ));
        }
        let unit = match (self.fraction_digits, &self.beyond_nanoseconds.first) {
            (0, _) => TimeUnit::Second,
            (1..=3, _) => TimeUnit::Millisecond,
            (4..=6, _) => TimeUnit::Microsecond,
            (_, None) => TimeUnit::Nanosecond,
            (_, Some(cell)) => return Err(format!("{cell} is out of range for nanoseconds")),
        };
        Ok(DataType::Timestamp(unit, (self.zoned.count > 0).then(|| "UTC".into())))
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
    fn date(&mut self, order: DateOrder, short_years: bool, moment: &mut Moment) -> Option<Date> {
        use DatePart::*;
        let first_digits = split_digits(self.0).0.len();
        let first = self.date_part()?;
        let separator = ["-", "/", ". ", ".", " "].into_iter().find(|s| self.skip(&[s]))?;
        let second = self.date_part()?;
        let is_named = matches!((first, second), (NamedMonth(_), _) | (_, NamedMonth(_)));
        let separated = self.skip(&[separator]) || is_named && self.skip(&[", ", " "]);
        if !separated || separator == " " && !is_named {
            return None;
        }
        let last_digits = split_digits(self.0).0.len();
        // As in POSIX, two digits stand for 1969 to 2068.
        let full = |year| Year(year + if year < 69 { 2000 } else { 1900 });
        let (first, last) = match (first, self.date_part()?) {
            (first @ Year(_), last) => (first, last),
            (DayOrMonth(year), last @ DayOrMonth(_)) if short_years && order == DateOrder::Ymd => {
                (full((first_digits == 2).then_some(year)?), last)
            }
            (first, DayOrMonth(year)) if short_years && last_digits == 2 => {
                moment.may_start_with_year = separator == "-" && first_digits == 2 && !is_named;
                (first, full(year))
            }
            parts => parts,
        };
        let (year, month, day) = match (first, second, last, order) {
            (Year(y), DayOrMonth(m) | NamedMonth(m), DayOrMonth(d), _)
            | (DayOrMonth(d), NamedMonth(m), Year(y), _)
            | (NamedMonth(m), DayOrMonth(d), Year(y), _)
            | (DayOrMonth(d), DayOrMonth(m), Year(y), DateOrder::Dmy)
            | (DayOrMonth(m), DayOrMonth(d), Year(y), DateOrder::Mdy) => (y, m, d),
            _ => return None,
        };
        Date::new(year as i16, month as i8, day as i8).ok()
    }

    fn date_part(&mut self) -> Option<DatePart> {
        match split_digits(self.0).0.len() {
            0 => {
                let letters = self.0.bytes().take_while(u8::is_ascii_alphabetic).count();
                let (name, rest) = self.0.split_at(letters);
                self.0 = rest;
                let is_named = |month: &&str| {
                    name.eq_ignore_ascii_case(month) || name.eq_ignore_ascii_case(&month[..3])
                };
                Some(DatePart::NamedMonth(MONTHS.iter().position(is_named)? as u32 + 1))
            }
            length @ (1 | 2) => self.digits(length).map(DatePart::DayOrMonth),
            4 => self.digits(4).map(DatePart::Year),
            _ => None,
        }
    }

    fn add_time(&mut self, moment: &mut Moment, is_compact: bool) -> Option<()> {
        let lacks_colons = is_compact && split_digits(self.0).0.len() == 6;
        let mut hour = self.digits(2).or_else(|| self.digits(1))?;
        let minute = (self.skip(&[":"]) || lacks_colons).then(|| self.digits(2))??;
        let mut second = 0;
        if self.skip(&[":"]) || lacks_colons {
            second = self.digits(2)?;
            if self.skip(&[".", ","]) {
                self.add_fraction(moment)?;
            }
        }
        self.skip(&[" ", "\u{202f}"]);
        let afternoon = self.skip(&["PM", "pm"]);
        if afternoon || self.skip(&["AM", "am"]) {
            hour = (1..=12).contains(&hour).then_some(hour % 12 + 12 * u32::from(afternoon))?;
            self.skip(&[" "]);
        }
        let time = Time::new(hour as i8, minute as i8, second as i8, 0).ok()?;
        moment.has_time = true;
        moment.zoned = !self.0.is_empty();
        moment.seconds +=
            time.duration_since(Time::midnight()).as_secs() - self.offset_seconds()?;
        Some(())
    }

    fn add_fraction(&mut self, moment: &mut Moment) -> Option<()> {
        moment.fraction_digits = split_digits(self.0).0.len();
        let padding = 9_usize.checked_sub(moment.fraction_digits)? as u32;
        moment.nanoseconds = self.digits(moment.fraction_digits)? * 10_u32.pow(padding);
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
