//! What a first pass over text keeps of its values, and the types that hold a column of them.

use std::fmt;

use arrow_schema::{DECIMAL256_MAX_PRECISION, DataType, TimeUnit};
use vortex_array_core::{Error, bail};
use vortex_arrow::decimal_type;
use vortex_arrow::text::{Moment, Numeral};

/// A type or, for a column that seems to be more than text, the reason why it has none.
pub(super) type Inferred = Result<DataType, String>;

/// A value to show in a message.
#[derive(Clone)]
pub(super) struct Example {
    line: u64,
    text: String,
}

impl Example {
    pub(super) fn new(line: u64, text: &str) -> Self {
        const SHOWN_CHARS: usize = 100;
        let cut = text.char_indices().nth(SHOWN_CHARS);
        let text = cut.map_or_else(|| text.to_owned(), |(end, _)| format!("{}...", &text[..end]));
        Self { line, text }
    }
}

impl fmt::Display for Example {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?} on line {}", self.text, self.line)
    }
}

/// The values of some kind: how many, and the first.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) count: u64,
    pub(super) first: Option<Example>,
}

impl Tally {
    pub(super) fn add_if(&mut self, condition: bool, line: u64, text: &str) {
        if condition {
            self.count += 1;
            self.first.get_or_insert_with(|| Example::new(line, text));
        }
    }
}

/// The digits that the numbers of a column need.
#[derive(Default)]
pub(super) struct Digits {
    whole: i64,
    pub(super) scale: i64,
    /// The number that last raised the precision.
    pub(super) widest: Option<Example>,
    exceeds_i64: bool,
    has_negative: bool,
}

impl Digits {
    pub(super) fn observe(&mut self, numeral: Numeral<'_>, line: u64, text: &str) {
        let (whole, scale) = (numeral.whole_digits(), numeral.scale());
        if whole > self.whole || scale > self.scale {
            self.whole = self.whole.max(whole);
            self.scale = self.scale.max(scale);
            self.widest = Some(Example::new(line, text));
        }
        let limit = if numeral.is_negative() { i64::MIN } else { i64::MAX }.unsigned_abs();
        let exceeds = || numeral.magnitude(0).is_none_or(|value| value > u128::from(limit));
        self.exceeds_i64 = self.exceeds_i64 || whole > 18 && exceeds();
        self.has_negative |= numeral.is_negative();
    }

    pub(super) fn data_type(&self, column: &str) -> Inferred {
        const UINT256_DIGITS: i64 = 78;
        let precision = (self.whole + self.scale).max(1);
        match &self.widest {
            Some(widest) if precision > DECIMAL256_MAX_PRECISION.into() => {
                let advice = if self.scale == 0 && !self.has_negative && precision <= UINT256_DIGITS
                {
                    format!("--type {column}=uint256 holds up to 2^256 - 1")
                } else {
                    format!("--type {column}=float64 would round it")
                };
                Err(format!(
                    "with {widest} it needs {precision} digits, and a decimal holds 76; {advice}"
                ))
            }
            _ if self.scale == 0 && !self.exceeds_i64 => Ok(DataType::Int64),
            _ => Ok(decimal_type(precision as u8, self.scale as i8)),
        }
    }
}

/// A column read as dates and timestamps.
#[derive(Default)]
pub(super) struct Moments {
    pub(super) misfits: Tally,
    has_time: bool,
    fraction_digits: usize,
    zoned: Tally,
    local: Tally,
    beyond_nanoseconds: Tally,
}

impl Moments {
    pub(super) fn observe(&mut self, moment: Option<Moment>, line: u64, text: &str) {
        self.misfits.add_if(moment.is_none(), line, text);
        let Some(moment) = moment else { return };
        self.has_time |= moment.has_time;
        self.fraction_digits = self.fraction_digits.max(moment.fraction_digits);
        self.zoned.add_if(moment.has_offset, line, text);
        self.local.add_if(!moment.has_offset, line, text);
        self.beyond_nanoseconds.add_if(i64::try_from(moment.nanoseconds).is_err(), line, text);
    }

    pub(super) fn data_type(&self) -> Inferred {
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

/// The currencies in a column that is declared to hold numbers.
#[derive(Default)]
pub(super) struct Currencies {
    first: Option<(String, Example)>,
    other: Tally,
}

impl Currencies {
    pub(super) fn observe(&mut self, currency: &str, line: u64, text: &str) {
        let (first, _) =
            self.first.get_or_insert_with(|| (currency.into(), Example::new(line, text)));
        self.other.add_if(first != currency, line, text);
    }

    /// The one currency, if there is any. Amounts in two must not become numbers of one column.
    pub(super) fn only(&self, column: &str) -> Result<Option<String>, Error> {
        if let (Some((_, one)), Some(other)) = (&self.first, &self.other.first) {
            bail!("{one} and {other} are in different currencies; --type {column}=text keeps both");
        }
        Ok(self.first.as_ref().map(|(currency, _)| currency.clone()))
    }
}
